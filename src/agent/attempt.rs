//! Gets one valid answer from an agent: under its timeout, and with one second chance.

use jiff::SignedDuration;

use super::{Agent, Attempt, Call, Task, prompt};
use crate::domain::finding::{Failure, FailureKind, Usage};
use crate::policy::{AgentSpec, Publish};

pub async fn run<T>(
    agent: &dyn Agent,
    spec: &AgentSpec,
    call: Call<'_>,
    parse: impl Fn(&str) -> Result<T, Failure>,
) -> Attempt<T> {
    let mut usage = Usage::default();
    let asking = async {
        let first = match agent.ask(&call, &mut usage).await.and_then(|text| parse(&text)) {
            Err(failure) if deserves_second_chance(&failure, spec, call.task) => failure,
            settled => return settled,
        };
        tracing::warn!("{}: asking once more, because {first}", spec.name);
        let prompt = prompt::again(call.prompt, &first.message);
        let call = Call { prompt: &prompt, ..call };
        agent.ask(&call, &mut usage).await.and_then(|text| parse(&text)).map_err(|second| {
            Failure::new(second.kind, format!("on the second try, {}", second.message))
        })
    };
    let result = tokio::time::timeout(spec.timeout, asking).await.unwrap_or_else(|_| {
        let timeout = SignedDuration::try_from(spec.timeout).unwrap_or(SignedDuration::MAX);
        let message = format!(
            "no answer within its timeout of {timeout:#}; if it needs longer, raise `timeout` in \
             [agents.{}]",
            spec.name
        );
        Err(Failure::new(FailureKind::Timeout, message))
    });
    Attempt { result, usage }
}

fn deserves_second_chance(failure: &Failure, spec: &AgentSpec, task: Task<'_>) -> bool {
    // Such a reviewer may have posted its comment already, and would post another.
    let posts = matches!((task, &spec.publish), (Task::Review(_), Publish::Itself { .. }));
    !posts
        && matches!(
            failure.kind,
            FailureKind::Malformed | FailureKind::CutOff | FailureKind::Refused
        )
}
