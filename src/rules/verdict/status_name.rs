//! The name of the commit status, which forges call its context.

use crate::domain::facts::Repository;
use crate::domain::ids::{Branch, Context};
use crate::policy::Policy;
use crate::rules::input::Input;

pub fn is_gated(policy: Option<&Policy>, repository: &Repository, target: &Branch) -> bool {
    let named = policy.and_then(|policy| policy.gated_branches.as_deref());
    named.unwrap_or(std::slice::from_ref(&repository.default_branch)).contains(target)
}

/// A pass into a branch that is not gated gets a name of its own, so that it cannot open the gate of
/// a branch that is.
pub fn for_target(policy: Option<&Policy>, repository: &Repository, target: &Branch) -> Context {
    let is_advisory = policy.is_some_and(|policy| policy.is_advisory);
    Context::of_gate(is_advisory, (!is_gated(policy, repository, target)).then_some(target))
}

pub(super) fn of(input: &Input<'_>) -> Context {
    let target = &input.pull.target;
    let is_gated = match input.journal.gates().rfind(|gate| gate.target == *target) {
        // A broken policy cannot say which branches are gated, but the journal remembers.
        Some(last) if input.policy.is_err() => last.context.is_for_a_gated_branch(),
        _ => is_gated(input.valid_policy(), &input.repository, target),
    };
    Context::of_gate(input.is_advisory(), (!is_gated).then_some(target))
}
