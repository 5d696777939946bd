//! Bounds the records and answers that people without write access can cause.

use super::requests::Request;
use crate::domain::ids::Login;
use crate::domain::record::{Intent, Refusal, Verb};
use crate::rules::input::Input;

/// On one subject: for each such person, and for all of them together.
pub const MOST_EACH: usize = 5;
pub const MOST_IN_ALL: usize = 20;

/// Splits new requests into those that are recorded, and those that are passed over for good.
pub(super) fn admit<'a>(input: &Input<'_>, requests: Vec<Request<'a>>) -> Admission<'a> {
    let earlier = input.journal.intents().filter(|intent| anyone_can_cause(intent));
    let mut actors: Vec<&Login> = earlier.map(|intent| &intent.it.actor).collect();
    let mut admission = Admission { admitted: Vec::new(), is_any_over_the_limit: false };
    for request in requests {
        if request.written.is_none() || !input.is_outsider(request.actor) {
            admission.admitted.push(request);
        } else if request.continues_a_comment() {
            // The answer to the comment's first command stands for all of them.
        } else if actors.len() < MOST_IN_ALL
            && actors.iter().filter(|actor| **actor == request.actor).count() < MOST_EACH
        {
            actors.push(request.actor);
            admission.admitted.push(request);
        } else {
            admission.is_any_over_the_limit = true;
        }
    }
    admission
}

pub(super) struct Admission<'a> {
    pub admitted: Vec<Request<'a>>,
    pub is_any_over_the_limit: bool,
}

/// A record does not say what access its actor had, so all such records count towards the limits.
fn anyone_can_cause(intent: &Intent) -> bool {
    matches!(intent.verb, Verb::Help | Verb::Ask { .. })
        || (matches!(intent.verb, Verb::Dispute { .. }) && intent.refusal.is_some())
        || matches!(
            intent.refusal,
            Some(Refusal::NotWriter | Refusal::UnknownCommand | Refusal::Edited)
        )
}
