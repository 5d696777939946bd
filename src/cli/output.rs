//! The one way to stdout and to errors on stderr. Nothing leaves with a secret or a live control code.

use std::io::{ErrorKind, Write as _};

use serde::Serialize;

use super::exit::Exit;
use super::json;
use crate::domain::facts::State;
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::ids::Oid;
use crate::domain::secrets::Secrets;
use crate::engine::{Left, Outcome};
use crate::render::{self, escape};

pub struct Output {
    pub json: bool,
    secrets: Secrets,
}

impl Output {
    pub fn new(json: bool, secrets: Secrets) -> Self {
        Self { json, secrets }
    }

    fn safe(&self, text: &str) -> String {
        let mut text = text.to_owned();
        self.secrets.scrub(&mut text);
        escape::terminal(&text)
    }

    pub fn text(&self, text: &str) -> Result<()> {
        write(&self.safe(text))
    }

    /// Our own text for another program, byte for byte.
    pub fn script(&self, text: &str) -> Result<()> {
        write(text)
    }

    pub fn document(&self, document: &impl Serialize) -> Result<()> {
        let mut text =
            serde_json::to_string_pretty(document).map_err(|error| unwritable(&error))?;
        self.secrets.scrub(&mut text);
        // The same JSON, spelled so that a CI runner sees no command in it.
        write(&format!("{}\n", text.replace("##[", "#\\u0023[")))
    }

    pub fn error(&self, fault: &Fault) {
        let text = self.safe(&format!("error: {}\n hint: {}\n", fault.message, fault.hint));
        // With stderr gone, the exit code is all that is left to say it with.
        let _ = std::io::stderr().write_all(text.as_bytes());
    }

    /// Reports an error that ends the command.
    pub fn fail(&self, fault: &Fault) -> Exit {
        self.error(fault);
        if self.json
            && let Err(also) =
                self.document(&serde_json::json!({ "error": json::Error::from(fault) }))
        {
            self.error(&also);
        }
        Exit::of_fault(fault)
    }

    /// One subject's gate, for people.
    pub fn outcome(&self, name: &str, outcome: &Outcome) -> Result<()> {
        let state = outcome.seen.as_ref().map_or(State::Unknown, |seen| seen.gate.state);
        let word = console::style(render::state_name(state)).bold();
        let word = match state {
            State::Approved => word.green(),
            State::Pending => word.yellow(),
            State::Changes | State::Unknown => word.red(),
        };
        let mut rest = String::new();
        if let Some(seen) = &outcome.seen {
            let rally = (seen.gate.rally > 0).then(|| format!("rally {}", seen.gate.rally));
            let notes = [
                (seen.pull.head != Oid::null()).then(|| format!("head {}", seen.pull.head.short())),
                rally,
                render::terminal::cost(&seen.gate),
            ];
            let notes = notes.into_iter().flatten().collect::<Vec<_>>().join(", ");
            rest = if notes.is_empty() { notes } else { format!(" ({notes})") };
            rest += &format!("\n{}", render::terminal::gate(&seen.audience, &seen.gate));
        } else {
            rest.push('\n');
        }
        rest += match outcome.left {
            Some(Left::Leased) => "Another run is at work on it, and does what is owed.\n",
            Some(Left::Stopped | Left::RateLimited) => {
                "This run stopped before it was done; the next one goes on from here.\n"
            }
            None => "",
        };
        write(&format!("{}: {word}{}", self.safe(name), self.safe(&rest)))
    }
}

fn write(text: &str) -> Result<()> {
    match std::io::stdout().write_all(text.as_bytes()) {
        // A reader such as `head` has all that it wants.
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(unwritable(&error)),
        _ => Ok(()),
    }
}

fn unwritable(error: &dyn std::error::Error) -> Fault {
    Fault::new(
        Code::Unavailable,
        format!("cannot write the output: {error}"),
        "check where stdout leads",
    )
}
