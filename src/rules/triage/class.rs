//! Sorts one note by its text and its author.

use crate::domain::ids::Login;
use crate::policy::Triage;
use crate::rules::{command, marker};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Blocking,
    Question,
    Remember,
    Escalate,
    ReviewBot,
    SecurityBot,
    Unprefixed,
}

impl Class {
    pub fn is_prefixed(self) -> bool {
        matches!(self, Self::Blocking | Self::Question | Self::Remember | Self::Escalate)
    }
}

/// The class that a note's first word asks for, and the rest of it.
pub fn prefix(body: &str) -> Option<(Class, &str)> {
    let (word, rest) = body.trim_start().split_once(':')?;
    let class = match word.trim_matches(['*', '_']).to_lowercase().as_str() {
        "blocking" => Class::Blocking,
        "question" => Class::Question,
        "remember" => Class::Remember,
        "escalate" => Class::Escalate,
        _ => return None,
    };
    let is_bold = word.starts_with(['*', '_']) && !word.ends_with(['*', '_']);
    Some((class, if is_bold { rest.trim_start_matches(['*', '_']) } else { rest }.trim()))
}

/// What follows the suggestion blocks that a note opens with.
fn behind_suggestions(mut text: &str) -> &str {
    loop {
        text = text.trim_start();
        let fence = &text[..text.len() - text.trim_start_matches('`').len()];
        let block = text[fence.len()..].strip_prefix("suggestion").filter(|_| fence.len() >= 3);
        match block.and_then(|block| block.split_once(&format!("\n{fence}"))) {
            Some((_, rest)) => text = rest.trim_start_matches('`'),
            None => return text,
        }
    }
}

/// `None` for a note that is never triaged.
pub fn of(policy: Option<&Triage>, author: &Login, body: &str) -> Option<Class> {
    let is_in = |list: fn(&Triage) -> &[Login]| policy.is_some_and(|it| list(it).contains(author));
    let is_skipped = body.trim().is_empty()
        || marker::read(body).is_some()
        || behind_suggestions(body).starts_with('🤖');
    if is_skipped {
        None
    } else if is_in(|it| &it.security_bots) {
        Some(Class::SecurityBot)
    } else if is_in(|it| &it.review_bots) {
        Some(Class::ReviewBot)
    } else if let Some((class, _)) = prefix(body) {
        Some(class)
    } else {
        command::in_comment(body).is_empty().then_some(Class::Unprefixed)
    }
}
