//! All that the rules know about one pull request at one moment.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::Timestamp;

use super::budget::Spending;
use super::ledger::Ledger;
use super::marker::{self, Marker};
use super::people::{self, Owned};
use super::units::Units;
use crate::domain::anchor::Place;
use crate::domain::brief::{Guidance, QuoteIs};
use crate::domain::change::Change;
use crate::domain::facts::{
    Abilities, Access, Comment, Issue, Labelling, PeerReview, PostedStatus, Pull, Repository,
    State, Thread,
};
use crate::domain::fault::{Fault, Result};
use crate::domain::finding::{Citation, Failure};
use crate::domain::ids::{
    AgentName, Context, Digest, Identity, Login, Number, Oid, RunId, Subject,
};
use crate::domain::merge::{Check, Mergeable};
use crate::domain::people::Group;
use crate::domain::record::{Cause, Damage, Entry, Intent, Journal, Record, Verb};
use crate::policy::Policy;
use crate::policy::codeowners::CodeOwners;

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
    /// Whose journal this is.
    pub subject: Subject,
    /// For an issue or a document, as much of a pull request as they have. Its subject is where
    /// the comments are.
    pub pull: Pull,
    pub issue: Option<Issue>,
    /// The issue that asked for this pull request.
    pub origin: Option<Origin>,
    /// The tips of the target and of the pull request's own branch, as git has them.
    pub target_tip: Option<Oid>,
    pub branch_tip: Option<Oid>,
    /// `None` once the pull request is closed or merged.
    pub pinned: Option<Arc<Pinned>>,
    /// The stored records, then those that this run is about to store.
    pub journal: Journal,
    pub comments: Vec<Comment>,
    pub threads: Vec<Thread>,
    pub statuses: Vec<PostedStatus>,
    pub reviews: Vec<PeerReview>,
    pub found: Lookups,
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
    /// The ids of the jobs that this run has under way.
    pub running: BTreeSet<Digest>,
}

/// The answers to what [`needs`](super::needs) asks.
#[derive(Clone, Debug, Default)]
pub struct Lookups {
    pub access: Vec<(Login, Access)>,
    pub members: BTreeMap<Group, Result<Vec<Login>>>,
    /// When the head or the target moved in a way that a review would not show: at least the last
    /// two times.
    pub moves: Vec<Timestamp>,
    pub labelling: Option<Labelling>,
    /// The pull request from an issue's branch.
    pub proposal: Option<Number>,
    /// The head's other checks.
    pub checks: Option<Vec<Check>>,
    /// Those of the last head that a person pushed.
    pub checks_before: Vec<Check>,
    /// Whether the target's tip, or the pull request that was merged last, has any.
    pub has_ci: bool,
    pub mergeable: Option<Mergeable>,
    /// Whether the head holds the commits whose push has no record.
    pub has_landed: bool,
    /// What all other subjects have spent in this month.
    pub month: Spending,
}

#[derive(Clone, Debug)]
pub struct Origin {
    pub issue: Number,
    pub askers: Vec<Login>,
}

#[derive(Clone, Debug)]
pub struct Run {
    pub id: RunId,
    pub mode: Mode,
    /// A command from the command line: any on the local forge, and `--fix` for an issue. Other
    /// forges take commands as comments, so there a report only tells what it would do.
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
    /// `None` if the policy does not use the file, or there is none.
    pub owners: Option<Arc<CodeOwners>>,
    pub(super) units: Units,
    pub(super) owned: Vec<Owned>,
}

impl Pinned {
    pub fn new(
        change: Change,
        guidance: Vec<Guidance>,
        policy_error: Option<Fault>,
        owners: Option<Arc<CodeOwners>>,
    ) -> Self {
        let owned =
            owners.as_ref().map(|owners| people::owned(owners, &change)).unwrap_or_default();
        Self { units: Units::of(&change), change, guidance, policy_error, owners, owned }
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

    /// The command from the command line, as it was judged.
    pub fn typed(&self) -> Option<&Intent> {
        let cause = Cause::CommandLine(self.run.id.clone());
        self.ledger().intents().map(|row| row.it).find(|intent| intent.cause == cause)
    }

    pub fn identity(&self) -> Option<&Identity> {
        self.pinned.as_ref().map(|pinned| &pinned.change.identity)
    }

    pub(super) fn access_of(&self, user: &Login) -> Option<Access> {
        self.found.access.iter().find(|(login, _)| login == user).map(|(_, access)| *access)
    }

    pub(super) fn is_writer(&self, user: &Login) -> bool {
        self.access_of(user) >= Some(Access::Writer)
    }

    /// Whether the change is this person's: as its author, or by asking for it.
    pub(super) fn is_author(&self, user: &Login) -> bool {
        *user == self.pull.author || self.origin.as_ref().is_some_and(|it| it.askers.contains(user))
    }

    /// Whether rallygate made the head, or the pull request.
    pub(super) fn is_our_work(&self) -> bool {
        self.origin.is_some() || self.ledger().is_ours(&self.pull.head)
    }

    /// Whether it is a pull request or a branch, and so has code and a status.
    pub fn is_change(&self) -> bool {
        matches!(self.subject, Subject::Pull(_) | Subject::Branch(_))
    }

    pub(super) fn valid_policy(&self) -> Option<&Policy> {
        self.policy.as_deref().ok()
    }

    /// A comment's marker, if we wrote it. The author alone does not tell: the token may be a person's.
    pub(super) fn marker_of(&self, comment: &Comment) -> Option<Marker> {
        marker::read(&comment.body).filter(|_| comment.author == self.repository.me)
    }

    /// The oldest comment of ours for this effect.
    pub(super) fn comment_for(&self, effect: &Digest) -> Option<(&Comment, Marker)> {
        let mut ours =
            self.comments.iter().filter_map(|comment| Some((comment, self.marker_of(comment)?)));
        ours.find(|(_, marker)| marker.effect == *effect)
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
