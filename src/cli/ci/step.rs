//! What a step of GitHub Actions or Gitea Actions leaves behind: outputs, a summary and masks.

use std::io::Write as _;

use crate::cli::env::Env;
use crate::cli::exit::Exit;
use crate::cli::{Context, ci};
use crate::domain::facts::State;
use crate::domain::fault::{Code, Fault, Result};
use crate::engine::Outcome;
use crate::render::{self, Action, job};
use crate::rules::FindingState;

/// Has the runner hide our secrets from later steps too; our own output never holds one. A mask
/// spells out its secret, so only the action asks for them: a script may be keeping our stderr.
pub fn mask_secrets(env: &Env) {
    if ci::is_actions(env) && env.get("RALLYGATE_MASK") == Some("true") {
        let mask = |value: &str| {
            format!("::add-mask::{}\n", value.replace('%', "%25").replace('\r', "%0D"))
        };
        let masks: String = env.secrets().values().map(mask).collect();
        // With stderr gone there is no log to keep them out of.
        let _ = std::io::stderr().write_all(masks.as_bytes());
    }
}

/// Over several pull requests, `state` is the worst, `findings` is the sum and `head` is empty.
pub fn report(
    context: &Context,
    outcomes: &[Outcome],
    name: impl Fn(&Outcome) -> String,
    queue: &[Action],
) -> Exit {
    let state = outcomes.iter().map(|outcome| match (&outcome.fault, &outcome.seen) {
        (Some(_), _) => State::Unknown,
        (None, Some(seen)) => seen.gate.state,
        (None, None) => State::Pending,
    });
    let head = match outcomes {
        [Outcome { seen: Some(seen), .. }] => seen.pull.head.to_string(),
        _ => String::new(),
    };
    let seen = outcomes.iter().filter_map(|outcome| outcome.seen.as_ref());
    let open =
        seen.flat_map(|seen| &seen.gate.findings).filter(|it| it.standing == FindingState::Open);
    let sections = outcomes.iter().map(|outcome| {
        let gate = outcome.seen.as_ref().map(|seen| (&seen.audience, &seen.gate));
        job::subject(&name(outcome), gate, outcome.fault.as_ref())
    });
    leave(context, state.max(), &head, open.count(), job::summary(sections, queue))
}

/// For an error that ends the command.
pub fn report_failure(context: &Context, fault: &Fault) -> Exit {
    leave(context, Some(State::Unknown), "", 0, job::failure(fault))
}

fn leave(
    context: &Context,
    state: Option<State>,
    head: &str,
    findings: usize,
    mut summary: String,
) -> Exit {
    let env = &context.env;
    let state = state.map_or("", render::state_name);
    let outputs = format!("state={state}\nhead={head}\nfindings={findings}\n");
    env.secrets().scrub(&mut summary);
    match append(env, "GITHUB_OUTPUT", &outputs).and(append(env, "GITHUB_STEP_SUMMARY", &summary)) {
        Ok(()) => Exit::Done,
        Err(fault) => {
            context.output.error(&fault);
            Exit::Failed
        }
    }
}

/// Adds to the job's summary page, and sets no output.
pub fn summarise(context: &Context, mut markdown: String) -> Result<()> {
    context.env.secrets().scrub(&mut markdown);
    append(&context.env, "GITHUB_STEP_SUMMARY", &markdown)
}

fn append(env: &Env, variable: &str, text: &str) -> Result<()> {
    let Some(path) = env.get(variable).filter(|_| ci::is_actions(env)) else { return Ok(()) };
    let file = std::fs::OpenOptions::new().append(true).create(true).open(path);
    file.and_then(|mut file| file.write_all(text.as_bytes())).map_err(|error| {
        let message = format!("cannot write to the file in {variable}: {error}");
        Fault::new(Code::Unavailable, message, "let this step write to it, or unset the variable")
    })
}
