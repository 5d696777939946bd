//! How a sweep finds a `/rally fix` whose event was lost. Such an issue has no label and no journal,
//! so only its comments tell, and those cost a request for each issue.

use std::cmp::Reverse;

use jiff::{SignedDuration, Timestamp};

use super::sweep;
use crate::domain::facts::{Comment, Issue};
use crate::domain::record::{Cause, Verb};
use crate::rules::input::{JournalView, command, marker};

/// How long a command may wait for a sweep.
const LOOK_BACK: SignedDuration = SignedDuration::from_hours(7 * 24);
/// How many of the most recently updated issues every sweep reads.
const NEWEST: usize = 5;
/// How many of the others a sweep reads, by turns.
const BY_TURNS: usize = 3;

/// The oldest time at which a sweep looks for commands.
pub fn since(now: Timestamp) -> Timestamp {
    now.saturating_sub(LOOK_BACK).unwrap_or(Timestamp::MIN)
}

/// The issues whose comments this sweep reads.
pub fn to_read(mut issues: Vec<Issue>, now: Timestamp) -> Vec<Issue> {
    issues.sort_by_key(|issue| Reverse((issue.updated_at, issue.number)));
    let newest = NEWEST.min(issues.len());
    sweep::rotate(&mut issues[newest..], now);
    issues.truncate(NEWEST + BY_TURNS);
    issues
}

/// Whether a recent comment asks for work on the issue, and no run has dealt with it.
pub fn is_waiting(comments: &[Comment], journal: &JournalView<'_>, now: Timestamp) -> bool {
    let is_recorded = |comment: &Comment| {
        journal.intents().any(|it| matches!(it.cause, Cause::Comment(id, _) if id == comment.id))
    };
    let asks_for_work = |verb: &Verb| matches!(verb, Verb::Fix { .. } | Verb::Retry);
    comments.iter().any(|comment| {
        comment.created_at >= since(now)
            && marker::read(&comment.body).is_none()
            && command::in_comment(&comment.body).iter().any(asks_for_work)
            && !is_recorded(comment)
    })
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::domain::ids::{CommentId, Login, Number};

    fn at(hour: i64) -> Timestamp {
        Timestamp::from_second(1_800_000_000 + hour * 3600).unwrap()
    }

    #[test]
    fn each_sweep_reads_the_newest_issues_and_the_others_get_their_turn() {
        let issue = |n: u32| Issue {
            number: Number(n.into()),
            url: String::new(),
            title: String::new(),
            body: String::new(),
            author: Login::new("bob"),
            open: true,
            labels: Vec::new(),
            updated_at: at(n.into()),
        };
        let mut read = BTreeSet::new();
        for hour in 100..200 {
            let chosen = to_read((1..=100).map(issue).collect(), at(hour));
            let numbers: Vec<u64> = chosen.iter().map(|it| it.number.0).collect();
            assert_eq!((numbers.len(), &numbers[..5]), (8, &[100, 99, 98, 97, 96][..]));
            read.extend(numbers);
        }
        assert_eq!(read.len(), 100);
        assert_eq!(to_read(Vec::new(), at(0)), []);
    }

    #[test]
    fn only_a_recent_request_for_work_waits() {
        let waits = |body: &str, hours_later| {
            let (id, author, body) = (CommentId(1), Login::new("bob"), body.into());
            let comment = Comment { id, author, body, created_at: at(0), edited: false };
            is_waiting(&[comment], &JournalView::default(), at(hours_later))
        };
        assert!(waits("/rally fix", 1) && waits("/rally retry", 168));
        assert!(!waits("/rally fix", 169));
        assert!(!waits("> /rally fix", 1) && !waits("/rally approve", 1));
    }
}
