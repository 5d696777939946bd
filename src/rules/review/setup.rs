//! What a review depends on besides the change. When that changes, the review is made again.

use super::asked;
use crate::domain::digest::{Digest, SetupDigest};
use crate::domain::finding::Axis;
use crate::policy::{AgentKind, AgentSpec, Effort};
use crate::rules::input::Rally;

/// A linter has no use for the description, so it has no spec axis.
pub fn axes<'a>(rally: &Rally<'a>, agent: &AgentSpec) -> &'a [Axis] {
    if agent.is_linter() || lacks_spec(rally) { &[Axis::Standards] } else { &rally.policy.axes }
}

/// Whether the spec axis is left out, since there is no description to compare the change with. A
/// policy that has no other axis keeps it, so that the change is read.
pub fn lacks_spec(rally: &Rally<'_>) -> bool {
    rally.policy.axes.len() > 1 && rally.input.pull.description.trim().is_empty()
}

/// The axis whose reviews record their grounds, and are rechecked.
pub fn leading_axis(rally: &Rally<'_>, agent: &AgentSpec) -> Option<Axis> {
    axes(rally, agent).iter().copied().min()
}

/// Release 0.1 found fewer guidance files. Its reviews of this version still count.
pub fn of_axis(rally: &Rally<'_>, agent: &AgentSpec, axis: Axis) -> SetupDigest {
    let mut old_reviews = (rally.journal.reviews())
        .filter(|it| {
            it.grounds.is_none() && (&it.of.identity, it.of.round) == (rally.identity, rally.round)
        })
        .peekable();
    if let (Some(_), Some(guidance)) = (old_reviews.peek(), &rally.pinned.former_guidance)
        && rally.rules.iter().all(|it| it.rule.instructions.is_none())
    {
        let former = with_guidance(rally, agent, axis, guidance);
        if old_reviews.any(|review| review.of.setup == former) {
            return former;
        }
    }
    with_guidance(rally, agent, axis, &Digest::of(rally.guidance().iter().map(|file| &file.text)))
}

fn with_guidance(
    rally: &Rally<'_>,
    agent: &AgentSpec,
    axis: Axis,
    guidance: &Digest,
) -> SetupDigest {
    let mut fields = vec![axis.name(), agent.model.as_ref()];
    if let AgentKind::Command { program, args, .. } = &agent.kind {
        fields.extend(std::iter::once(program).chain(args).map(String::as_str));
    }
    // Only a level that the policy sets counts, so that a new default pays for no review again.
    fields.extend(agent.asked_effort().map(Effort::name));
    let digest = |asked: &[&str]| SetupDigest::of([&fields, asked, &[guidance.as_ref()]].concat());
    if axis != Axis::Spec {
        return digest(&[]);
    }
    let pull = &rally.input.pull;
    // A local branch's description is its commit messages, which grow with every fix.
    let description = if rally.input.abilities.hosted { pull.description.trim() } else { "" };
    // Release 0.1 hashed the text as it was written, and its reviews still count.
    let as_written = digest(&[pull.title.trim(), description]);
    if rally.journal.reviews().any(|review| review.of.setup == as_written) {
        return as_written;
    }
    digest(&[asked::title(&pull.title), &asked::description(description)])
}

/// One for each of the agent's axes.
pub fn all(rally: &Rally<'_>, agent: &AgentSpec) -> Vec<SetupDigest> {
    axes(rally, agent).iter().map(|axis| of_axis(rally, agent, *axis)).collect()
}
