//! All that the rules know about one pull request at one moment.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::Timestamp;

use super::ledger::Ledger;
use super::marker::{self, Marker};
use super::units::Units;
use crate::domain::anchor::Place;
use crate::domain::brief::{Guidance, QuoteIs};
use crate::domain::change::Change;
use crate::domain::facts::{
    Abilities, Access, Comment, PostedStatus, Pull, Repository, State, Thread,
};
use crate::domain::fault::{Fault, Result};
use crate::domain::finding::{Citation, Failure};
use crate::domain::ids::{AgentName, Context, Digest, Identity, Login, RunId, Subject};
use crate::domain::record::{Damage, Entry, Page, Record, Verb};
use crate::policy::Policy;

#[derive(Clone, Debug)]
pub struct Snapshot {
    /// By the forge's clock.
    pub now: Timestamp,
    /// When the reading began. What was written since may be missing.
    pub read_at: Timestamp,
    pub run: Run,
    pub abilities: Abilities,
    pub repository: Repository,
    pub policy: Result<Arc<Policy>>,
    pub pull: Pull,
    /// `None` once the pull request is closed or merged.
    pub pinned: Option<Arc<Pinned>>,
    /// The stored records, then those that this run is about to store.
    pub journal: Page,
    pub comments: Vec<Comment>,
    pub threads: Vec<Thread>,
    pub statuses: Vec<PostedStatus>,
    /// For the people in [`needs::logins`](super::needs::logins).
    pub access: Vec<(Login, Access)>,
    /// For the citations in [`needs::citations`](super::needs::citations).
    pub places: Places,
    /// For the pins in [`needs::earlier`](super::needs::earlier), where their commits still exist.
    pub earlier: BTreeMap<Identity, Arc<Change>>,
    /// The other open pull requests with the same head.
    pub siblings: Vec<Sibling>,
    /// The agents that lack a key or a program here.
    pub unready: BTreeMap<AgentName, Failure>,
    /// The keys of the effects that this run has given up on.
    pub abandoned: BTreeSet<Digest>,
}

#[derive(Clone, Debug)]
pub struct Run {
    pub id: RunId,
    pub mode: Mode,
    /// A command from the command line, on the local forge.
    pub command: Option<Verb>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// Only reports, so the keys at hand say nothing about the runs that act.
    Look,
    Act,
    /// Acts, and leaves a note that lets the next sweep skip an unchanged pull request.
    Sweep,
}

/// The change at one head, with what the default branch says about it.
#[derive(Debug)]
pub struct Pinned {
    pub change: Change,
    pub guidance: Vec<Guidance>,
    /// Why the policy file, as this change leaves it, does not parse.
    pub policy_error: Option<Fault>,
    pub(super) units: Units,
}

impl Pinned {
    pub fn new(change: Change, guidance: Vec<Guidance>, policy_error: Option<Fault>) -> Self {
        Self { units: Units::of(&change), change, guidance, policy_error }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sibling {
    pub subject: Subject,
    pub context: Context,
    pub state: State,
}

/// Where citations point at one head.
#[derive(Clone, Debug, Default)]
pub struct Places(pub BTreeMap<Citation, Place>);

impl Places {
    pub fn of(&self, cited: &Citation) -> Place {
        self.0.get(cited).cloned().unwrap_or_else(|| Place {
            path: cited.path.clone(),
            lines: (cited.line, cited.line),
            quote: QuoteIs::Missing,
            whole_lines: false,
        })
    }
}

impl Snapshot {
    pub(super) fn ledger(&self) -> Ledger<'_> {
        Ledger(&self.journal.records)
    }

    pub fn identity(&self) -> Option<&Identity> {
        self.pinned.as_ref().map(|pinned| &pinned.change.identity)
    }

    pub(super) fn access_of(&self, user: &Login) -> Option<Access> {
        self.access.iter().find(|(login, _)| login == user).map(|(_, access)| *access)
    }

    /// A comment's marker, if we wrote it. The author alone does not tell: the token may be a person's.
    pub(super) fn marker_of(&self, comment: &Comment) -> Option<Marker> {
        marker::read(&comment.body).filter(|_| comment.author == self.repository.me)
    }

    /// The oldest comment of ours for this effect.
    pub(super) fn comment_for(&self, effect: &Digest) -> Option<(&Comment, Marker)> {
        let ours =
            self.comments.iter().filter_map(|comment| Some((comment, self.marker_of(comment)?)));
        ours.into_iter().find(|(_, marker)| marker.effect == *effect)
    }

    pub fn damage(&self) -> Option<Damage> {
        let seen = self.comment_for(&marker::summary()).and_then(|(_, marker)| marker.seen);
        let is_lost = |seen| {
            let holds = |record: &Record| match &record.entry {
                Entry::Restart(Some(forgiven)) => *forgiven == seen,
                _ => record.id == seen,
            };
            !self.journal.records.iter().any(holds)
        };
        self.journal.damage.clone().or(seen.is_some_and(is_lost).then_some(Damage::Rewound))
    }

    /// A record whose cause is this run's decision on the journal as it stands.
    pub(super) fn decide(&self, entry: Entry) -> Record {
        let last = self.journal.records.last().map_or("", |record| record.id.as_ref());
        Record::new(&[self.run.id.as_ref(), last], self.now, entry)
    }
}
