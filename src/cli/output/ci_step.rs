//! Writes the outputs, the summary page and the masks of a step in GitHub Actions or Gitea Actions.

use std::io::Write as _;

use super::exit::Exit;
use super::printer::Output;
use crate::cli::env::Env;
use crate::domain::facts::State;
use crate::domain::fault::{Code, Fault, Result};
use crate::engine::Outcome;
use crate::render::{Action, ci_summary};
use crate::rules::review::FindingState;

/// Tells the runner to hide our secrets in the logs of later steps. A mask command holds its secret
/// in plain text, so they are printed only when our own action sets RALLYGATE_MASK: a user's script
/// may be saving our stderr.
pub fn mask_secrets(env: &Env) {
    if env.is_actions() && env.get("RALLYGATE_MASK") == Some("true") {
        let mask = |value: &str| {
            format!("::add-mask::{}\n", value.replace('%', "%25").replace('\r', "%0D"))
        };
        let masks: String = env.secrets().values().map(mask).collect();
        // If stderr is closed, there is no log to hide them from.
        let _ = std::io::stderr().write_all(masks.as_bytes());
    }
}

/// Sets the step's outputs and summary. With several pull requests, `state` is the worst,
/// `findings` is the sum and `head` is empty.
pub fn report(
    env: &Env,
    output: &Output,
    outcomes: &[Outcome],
    name: impl Fn(&Outcome) -> String,
    queue: &[Action],
) -> Exit {
    let state = outcomes.iter().map(|outcome| match (&outcome.fault, &outcome.report) {
        (Some(_), _) => State::Unknown,
        (None, Some(seen)) => seen.gate.state,
        (None, None) => State::Pending,
    });
    let head = match outcomes {
        [Outcome { report: Some(seen), .. }] => seen.pull.head.to_string(),
        _ => String::new(),
    };
    let seen = outcomes.iter().filter_map(|outcome| outcome.report.as_ref());
    let open =
        seen.flat_map(|seen| &seen.gate.findings).filter(|it| it.state == FindingState::Open);
    let sections = outcomes.iter().map(|outcome| {
        let gate = outcome.report.as_ref().map(|seen| (&seen.audience, &seen.gate));
        ci_summary::subject(&name(outcome), gate, outcome.fault.as_ref())
    });
    write_step(env, output, state.max(), &head, open.count(), ci_summary::summary(sections, queue))
}

/// Like [`report`], for an error that ends the command.
pub fn report_failure(env: &Env, output: &Output, fault: &Fault) -> Exit {
    write_step(env, output, Some(State::Unknown), "", 0, ci_summary::failure(fault))
}

fn write_step(
    env: &Env,
    output: &Output,
    state: Option<State>,
    head: &str,
    findings: usize,
    mut summary: String,
) -> Exit {
    let state = state.map_or("", State::name);
    let outputs = format!("state={state}\nhead={head}\nfindings={findings}\n");
    env.secrets().scrub(&mut summary);
    match append(env, "GITHUB_OUTPUT", &outputs).and(append(env, "GITHUB_STEP_SUMMARY", &summary)) {
        Ok(()) => Exit::Done,
        Err(fault) => {
            output.error(&fault);
            Exit::Failed
        }
    }
}

/// Adds to the job's summary page, and sets no output.
pub fn summarise(env: &Env, mut markdown: String) -> Result<()> {
    env.secrets().scrub(&mut markdown);
    append(env, "GITHUB_STEP_SUMMARY", &markdown)
}

fn append(env: &Env, variable: &str, text: &str) -> Result<()> {
    if !env.is_actions() {
        return Ok(());
    }
    let Some(path) = env.get(variable) else { return Ok(()) };
    let file = std::fs::OpenOptions::new().append(true).create(true).open(path);
    file.and_then(|mut file| file.write_all(text.as_bytes())).map_err(|error| {
        let message = format!("cannot write to the file in {variable}: {error}");
        Fault::new(Code::Unavailable, message, "let this step write to it, or unset the variable")
            .caused_by(error)
    })
}
