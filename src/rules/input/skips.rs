//! The policy's `[[skip]]` rules, which let a change pass without a model's review.

use super::folded::Input;
use crate::domain::change::Change;
use crate::domain::record::{Intent, Verb};
use crate::policy::{Globs, Policy};

/// What matches, of the first rule that does. `/rally review` sets the rules aside.
pub(super) fn matching(input: &Input<'_>, policy: &Policy, change: &Change) -> Option<String> {
    let asks_for_review = |it: &Intent| it.verb == Verb::Review && it.identity == change.identity;
    if input.journal.granted().any(|intent| asks_for_review(&intent)) {
        return None;
    }
    let author = &input.pull.author;
    let covers =
        |paths: &Globs| !change.files.is_empty() && change.paths().all(|path| paths.matches(path));
    let rule = policy.skips.iter().find(|rule| {
        rule.authors.as_ref().is_none_or(|authors| authors.contains(author))
            && rule.paths.as_ref().is_none_or(covers)
    })?;
    let by_author = rule.authors.as_ref().map(|_| format!("author {author}"));
    let by_paths = rule.paths.as_ref().map(|paths| format!("paths {}", paths.patterns.join(" ")));
    Some(by_author.into_iter().chain(by_paths).collect::<Vec<_>>().join(", "))
}
