//! The local forge keeps no list of merges, so the heads in its journals are looked for on the line.

use std::collections::HashMap;

use crate::domain::digest::Identity;
use crate::domain::history::{Commit, MergedPull};
use crate::domain::ids::{Branch, Login, Oid, Subject};
use crate::domain::record::Journal;
use crate::rules::input::JournalView;

/// One head of a branch that a run has seen.
pub struct SeenHead {
    pub subject: Subject,
    pub head: Oid,
    pub target: Branch,
    pub identity: Identity,
    /// `None` once git has dropped the commit.
    pub commit: Option<Commit>,
}

/// Oldest first, and without their commits.
pub fn seen_heads(subject: &Subject, journal: &Journal) -> Vec<SeenHead> {
    let journal = JournalView::of(journal);
    let mut heads = Vec::from_iter(journal.gates().filter_map(|gate| {
        let (head, target, identity) =
            (gate.head.clone(), gate.target.clone(), gate.identity.clone()?);
        Some(SeenHead { subject: subject.clone(), head, target, identity, commit: None })
    }));
    heads.dedup_by(|a, b| a.head == b.head);
    heads
}

/// Where several heads fit, the last one wins.
pub struct SeenHeads<'a> {
    by_id: HashMap<&'a Oid, &'a SeenHead>,
    by_identity: HashMap<&'a Identity, &'a SeenHead>,
    by_likeness: HashMap<(&'a str, jiff::Timestamp, &'a str), &'a SeenHead>,
}

impl<'a> SeenHeads<'a> {
    pub fn new(heads: &'a [SeenHead]) -> Self {
        Self {
            by_id: heads.iter().map(|it| (&it.head, it)).collect(),
            by_identity: heads.iter().map(|it| (&it.identity, it)).collect(),
            by_likeness: heads
                .iter()
                .filter_map(|it| Some((it.commit.as_ref()?.likeness(), it)))
                .collect(),
        }
    }

    /// The branch that this commit is the merge, the head, the squash or the rebased head of.
    /// `change` is the identity of what the commit changes.
    pub fn merged_as(&self, commit: &'a Commit, change: &Identity) -> Option<MergedPull> {
        let seen = (self.by_id.get(&commit.id))
            .or_else(|| self.by_id.get(commit.merged.as_ref()?))
            .or_else(|| self.by_identity.get(change))
            .or_else(|| self.by_likeness.get(&commit.likeness()))?;
        Some(MergedPull {
            subject: seen.subject.clone(),
            url: None,
            title: commit.title().into(),
            author: Login::new(&seen.commit.as_ref().unwrap_or(commit).author),
            head: seen.head.clone(),
            target: seen.target.clone(),
            commit: commit.id.clone(),
            merged_by: None,
            merged_at: None,
        })
    }
}
