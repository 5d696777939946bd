//! What a review depends on besides the change. When that changes, the review is made again.

use crate::domain::digest::{Digest, SetupDigest};
use crate::domain::finding::Axis;
use crate::policy::{AgentKind, AgentSpec, Effort};
use crate::rules::input::Rally;

/// A linter has no use for the description, so it has no spec axis.
pub fn axes<'a>(rally: &Rally<'a>, agent: &AgentSpec) -> &'a [Axis] {
    if agent.is_linter() { &[Axis::Standards] } else { &rally.policy.axes }
}

pub fn of_axis(rally: &Rally<'_>, agent: &AgentSpec, axis: Axis) -> SetupDigest {
    let mut fields = vec![axis.name(), agent.model.as_ref()];
    if let AgentKind::Command { program, args, .. } = &agent.kind {
        fields.extend(std::iter::once(program).chain(args).map(String::as_str));
    }
    // Only a level that the policy sets counts, so that a new default pays for no review again.
    fields.extend(agent.asked_effort().map(Effort::name));
    if axis == Axis::Spec {
        let pull = &rally.input.pull;
        // A local branch's description is its commit messages, which grow with every fix.
        let description = if rally.input.abilities.hosted { pull.description.trim() } else { "" };
        fields.extend([pull.title.trim(), description]);
    }
    let guidance = Digest::of(rally.pinned.guidance.iter().map(|file| &file.text));
    fields.push(guidance.as_ref());
    SetupDigest::of(fields)
}

/// One for each of the agent's axes.
pub fn all(rally: &Rally<'_>, agent: &AgentSpec) -> Vec<SetupDigest> {
    axes(rally, agent).iter().map(|axis| of_axis(rally, agent, *axis)).collect()
}
