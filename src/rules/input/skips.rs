//! The policy's `[[skip]]` rules, which let a change pass without a model's review.
//!
//! A rule that names authors trusts their code, not their branch. It lapses when someone else has
//! pushed to the branch, or when the forge cannot tell who has. Every rule lapses once a reviewer
//! has reported a finding, as only a review can close that, where a review rule adds a seat, and
//! where the change edits the gate's own rules.

use super::applied::{self, AppliedRule};
use super::folded::Input;
use super::pinned::Pinned;
use crate::domain::change::{Change, Content};
use crate::domain::ids::Login;
use crate::domain::path::RepoPath;
use crate::domain::people::Push;
use crate::domain::record::{Intent, Verb};
use crate::policy::{Globs, Policy};

/// A rule whose authors, paths and size fit the change.
struct Candidate<'a> {
    /// What fits, in words. The journal knows the rule by them.
    words: String,
    authors: Option<&'a [Login]>,
}

/// A rule that fits the change and yet does not apply.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LapsedSkip {
    /// What fits, in words.
    pub rule: String,
    pub why: SkipLapse,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SkipLapse {
    /// Someone who is not among the rule's authors has pushed.
    PushedBy(Login),
    /// The forge does not tell who pushed.
    UnknownPusher,
    HasFindings,
    /// The review rule of this name adds a seat.
    AddedSeat(String),
    /// This file decides how the gate works.
    RuleFile(RepoPath),
}

/// What matches, of the first rule that applies.
pub(super) fn matching(input: &Input<'_>, policy: &Policy, pinned: &Pinned) -> Option<String> {
    let mut rules = candidates(input, policy, &pinned.change).into_iter();
    rules.find(|rule| lapse(input, policy, pinned, rule).is_none()).map(|rule| rule.words)
}

/// Why the change is not skipped, although a rule fits it.
pub fn lapsed(input: &Input<'_>, policy: &Policy, pinned: &Pinned) -> Option<LapsedSkip> {
    let lapsed = |rule: Candidate<'_>| {
        Some(LapsedSkip { why: lapse(input, policy, pinned, &rule)?, rule: rule.words })
    };
    let all: Option<Vec<_>> =
        candidates(input, policy, &pinned.change).into_iter().map(lapsed).collect();
    all?.into_iter().next()
}

/// Whether it depends on who pushed if the change is skipped. `input` must not have the pushes yet.
pub fn needs_pushes(input: &Input<'_>) -> bool {
    let (Some(policy), Some(pinned)) = (input.valid_policy(), &input.pinned) else { return false };
    input.is_change()
        && lapsed(input, policy, pinned).is_some_and(|it| it.why == SkipLapse::UnknownPusher)
}

/// `/rally review` sets the rules aside.
fn candidates<'a>(input: &Input<'_>, policy: &'a Policy, change: &Change) -> Vec<Candidate<'a>> {
    let asks_for_review = |it: &Intent| it.verb == Verb::Review && it.identity == change.identity;
    if input.journal.granted().any(|intent| asks_for_review(&intent)) {
        return Vec::new();
    }
    let author = &input.pull.author;
    let covers =
        |paths: &Globs| !change.files.is_empty() && change.paths().all(|path| paths.matches(path));
    // Nobody knows how much a file changes that cannot be read.
    let is_within = |most: usize| {
        let counted = change.files.iter().filter(|file| !policy.ignores(file));
        !counted.clone().any(|it| matches!(it.content, Content::Unread(why) if why.needs_person()))
            && !applied::has_lines(counted, most.saturating_add(1))
    };
    let fitting = policy.skips.iter().filter(|rule| {
        rule.authors.as_ref().is_none_or(|authors| authors.contains(author))
            && rule.paths.as_ref().is_none_or(covers)
            && rule.max_lines.is_none_or(is_within)
    });
    let candidates = fitting.map(|rule| {
        let by_author = rule.authors.as_ref().map(|_| format!("author {author}"));
        let by_paths = rule.paths.as_ref().map(|it| format!("paths {}", it.patterns.join(" ")));
        let by_size = rule.max_lines.map(|most| format!("at most {most} lines"));
        let words =
            [by_author, by_paths, by_size].into_iter().flatten().collect::<Vec<_>>().join(", ");
        Candidate { words, authors: rule.authors.as_deref() }
    });
    candidates.collect()
}

/// `None` if the rule applies.
fn lapse(
    input: &Input<'_>,
    policy: &Policy,
    pinned: &Pinned,
    rule: &Candidate<'_>,
) -> Option<SkipLapse> {
    if let Some(path) = pinned.rule_files.keys().next() {
        return Some(SkipLapse::RuleFile(path.clone()));
    }
    let change = &pinned.change;
    let is_readable = |at: &usize| pinned.why_unread(policy, &change.files[*at]).is_none();
    let adds_a_seat =
        |it: &AppliedRule<'_>| !it.rule.required.is_empty() && it.files.iter().any(is_readable);
    if let Some(applied) = applied::rules(policy, change).into_iter().find(adds_a_seat) {
        return Some(SkipLapse::AddedSeat(applied.rule.name.clone()));
    }
    let skipped = || input.journal.gates().filter(|it| it.skipped.as_ref() == Some(&rule.words));
    let last_report = input.journal.reviews().rfind(|it| !it.report.claims.is_empty());
    // Anyone may rebase a change that was skipped, as long as it stays the same change.
    let last_skip = skipped().rfind(|gate| gate.identity.as_ref() == input.identity());
    match (last_skip, last_report) {
        (Some(skip), report) if report.is_none_or(|it| it.line < skip.line) => return None,
        (_, Some(_)) => return Some(SkipLapse::HasFindings),
        _ => {}
    }
    let (authors, pushes) = (rule.authors?, &input.lookups.pushes);
    if pushes.last().and_then(|push| push.head.as_ref()) != Some(&input.pull.head) {
        return Some(SkipLapse::UnknownPusher);
    }
    // A head that was skipped held only the authors' code, so what led up to it does not matter.
    let was_skipped = |push: &Push| {
        skipped().any(|it| Some(&it.head) == push.head.as_ref() && it.target == input.pull.target)
    };
    let mut since = pushes.iter().rev().take_while(|push| !was_skipped(push));
    let foreign = since.find(|push| !push.by.as_ref().is_some_and(|by| authors.contains(by)))?;
    Some(foreign.by.clone().map_or(SkipLapse::UnknownPusher, SkipLapse::PushedBy))
}
