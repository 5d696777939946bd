//! Who has pushed code to a change, besides its author.
//!
//! A forge can forget a push, as Gitea does after a force-push, so each `gate` record keeps the
//! names that were known by then.

use super::{requests, roles};
use crate::domain::digest::Identity;
use crate::domain::ids::{Login, Oid};
use crate::domain::list::distinct;
use crate::domain::record::Verb;
use crate::rules::input::{Input, Mode};

/// Whether the forge is asked who pushed. A report asks only where the answer can decide the gate.
pub fn are_needed(input: &Input<'_>) -> bool {
    let is_approval = |verb: &Verb| matches!(verb, Verb::Approve { .. });
    let has_approval = || {
        input.journal.granted().any(|it| is_approval(&it.verb))
            || requests::unrecorded(input).iter().any(|it| is_approval(&it.verb))
    };
    input.is_change()
        && (roles::known(input).iter().any(|role| role.is_independent && role.need.is_some())
            || (input.run.mode != Mode::Look && has_approval()))
}

/// A push that leaves the change as it was, such as a clean rebase, brings no code.
pub fn all(input: &Input<'_>) -> Vec<Login> {
    let recorded = input.journal.gates().next_back().into_iter().flat_map(|it| &it.it.pushers);
    let pushes = &input.lookups.pushes;
    let before = std::iter::once(None).chain(pushes.iter().map(|push| push.head.as_ref()));
    let with_code = pushes.iter().zip(before).filter(|(push, before)| {
        if before.is_none() && push.head.as_ref().is_some_and(|it| was_retargeted_at(input, it)) {
            return false;
        }
        let [before, after] = [*before, push.head.as_ref()].map(|it| version_of(input, it?));
        let is_ours = push.head.as_ref().is_some_and(|head| input.journal.is_our_commit(head));
        !is_ours && (before.is_none() || before != after)
    });
    let pushers = recorded.chain(with_code.filter_map(|(push, _)| push.by.as_ref()));
    distinct(pushers.filter(|user| **user != input.pull.author).cloned())
}

/// Whether the forge says who pushed the head.
pub(super) fn is_last_known(input: &Input<'_>) -> bool {
    let mut pushes = input.lookups.pushes.iter();
    pushes.any(|push| push.by.is_some() && push.head.as_ref() == Some(&input.pull.head))
}

/// `None` for a head that no run has seen.
fn version_of<'a>(input: &'a Input<'_>, head: &Oid) -> Option<&'a Identity> {
    if *head == input.pull.head {
        return input.identity();
    }
    input.journal.gates().rev().filter(|it| it.head == *head).find_map(|it| it.it.identity.as_ref())
}

/// Gitea notes a retarget as a push of the same head.
fn was_retargeted_at(input: &Input<'_>, head: &Oid) -> bool {
    input.journal.gates().any(|it| it.head == *head && it.target != input.pull.target)
}
