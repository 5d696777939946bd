//! Writes to stdout, and errors to stderr. Secrets and terminal control codes are removed from all
//! of it.

use std::io::{ErrorKind, Write as _};

use serde::Serialize;
use serde_json::Value;

use super::exit::Exit;
use super::json;
use crate::domain::facts::State;
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::secrets::Secrets;
use crate::engine::{Outcome, Postponed};
use crate::render::{self, escape};

pub struct Output {
    pub json: bool,
    /// Whether an error is shown with its causes.
    pub verbose: bool,
    pub secrets: Secrets,
}

impl Output {
    fn sanitise(&self, text: &str) -> String {
        let mut text = text.to_owned();
        self.secrets.scrub(&mut text);
        escape::terminal(&text)
    }

    pub fn text(&self, text: &str) -> Result<()> {
        write(&self.sanitise(text))
    }

    /// Prints Markdown, with the invisible marks that keep foreign text in it from being a mention.
    pub fn markdown(&self, text: &str) -> Result<()> {
        let pieces = Vec::from_iter(text.split(escape::JOINER).map(|piece| self.sanitise(piece)));
        write(&pieces.join(&escape::JOINER.to_string()))
    }

    /// Prints our own text for another program, unchanged.
    pub fn script(&self, text: &str) -> Result<()> {
        write(text)
    }

    pub fn document(&self, document: &impl Serialize) -> Result<()> {
        let mut document = serde_json::to_value(document).map_err(unwritable)?;
        scrub(&self.secrets, &mut document);
        // A CI runner reads `##[` as a command. This spelling is the same JSON without it.
        write(&format!("{document:#}\n").replace("##[", "#\\u0023["))
    }

    pub fn error(&self, fault: &Fault) {
        let Fault { message, hint, .. } = fault;
        self.stderr(&format!("error: {message}\n{} hint: {hint}\n", self.cause_lines(fault)));
    }

    /// Prints only the causes, for a fault whose message and hint are shown in another way.
    pub fn causes(&self, fault: &Fault) {
        self.stderr(&self.cause_lines(fault));
    }

    /// Empty without `--verbose`.
    fn cause_lines(&self, fault: &Fault) -> String {
        let causes = if self.verbose { fault.causes() } else { Vec::new() };
        causes.iter().map(|cause| format!("cause: {cause}\n")).collect()
    }

    fn stderr(&self, text: &str) {
        // If stderr is closed, only the exit code can still report the error.
        let _ = std::io::stderr().write_all(self.sanitise(text).as_bytes());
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

    /// Prints one subject's gate for people to read.
    pub fn outcome(&self, name: &str, outcome: &Outcome) -> Result<()> {
        let state = outcome.report.as_ref().map_or(State::Unknown, |seen| seen.gate.state);
        let word = console::style(state.name()).bold();
        let word = match state {
            State::Approved => word.green(),
            State::Pending => word.yellow(),
            State::Changes | State::Unknown => word.red(),
        };
        let seen = outcome.report.as_ref();
        // Wider lines are hard to read. What goes to a file or a pipe is not wrapped.
        let width = console::Term::stdout().size_checked().map(|(_, it)| usize::from(it).min(120));
        let mut rest =
            seen.map_or("\n".into(), |it| render::terminal::gate(&it.audience, &it.gate, width));
        rest += match outcome.postponed {
            Some(Postponed::Leased) => "Another run is at work on it, and does the rest.\n",
            Some(Postponed::Stopped | Postponed::RateLimited) => {
                "This run stopped before it was done; the next one goes on from here.\n"
            }
            None => "",
        };
        write(&format!("{}: {word}{}", self.sanitise(name), self.sanitise(&rest)))
    }
}

/// Removes secrets from each string before it is serialised, since escaping would disguise a secret
/// that holds a quote.
fn scrub(secrets: &Secrets, value: &mut Value) {
    match value {
        Value::String(text) => secrets.scrub(text),
        Value::Array(items) => items.iter_mut().for_each(|item| scrub(secrets, item)),
        Value::Object(fields) => fields.values_mut().for_each(|field| scrub(secrets, field)),
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}

fn write(text: &str) -> Result<()> {
    match std::io::stdout().write_all(text.as_bytes()) {
        // A closed pipe is no error: a reader such as `head` has read all that it wants.
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(unwritable(error)),
        _ => Ok(()),
    }
}

fn unwritable(error: impl std::error::Error + Send + Sync + 'static) -> Fault {
    Fault::new(
        Code::Unavailable,
        format!("cannot write the output: {error}"),
        "check where stdout leads",
    )
    .caused_by(error)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_secret_leaves_json_whatever_it_holds_and_numbers_stay_numbers() {
        let variables = [("DB_PASSWORD", r#"pa"ss\word"#), ("PIN_KEY", "12345678")];
        let mut document = json!({"reasons": [r#"it said pa"ss\word"#], "tokens": 12_345_678});
        scrub(&Secrets::among(variables.into_iter()), &mut document);
        assert_eq!(document, json!({"reasons": ["it said [secret]"], "tokens": 12_345_678}));
    }
}
