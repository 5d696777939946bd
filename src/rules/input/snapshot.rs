//! All that the observer has read about one subject at one moment.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::Timestamp;

use super::lookups::Lookups;
use super::marker;
use super::marker::Marker;
use super::pinned::{Pinned, Places};
use crate::domain::change::Change;
use crate::domain::commits::Committer;
use crate::domain::digest::{EffectId, Identity, JobId, WriteKey};
use crate::domain::facts::{
    Abilities, Access, Comment, Issue, PeerReview, PostedStatus, Pull, Repository, State, Thread,
};
use crate::domain::fault::Result;
use crate::domain::finding::Failure;
use crate::domain::ids::{AgentName, Context, Login, Number, Oid, RunId, Subject};
use crate::domain::record::{Cause, Damage, Entry, Intent, Journal, Record, Verb};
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
    /// What the policy's files say of `gate.mode`, even if they are not valid.
    pub says_advisory: Option<bool>,
    /// The pull request, branch, issue or document that the journal is about.
    pub subject: Subject,
    /// An issue or a document is shown as a pull request without code, whose own subject is the
    /// issue that holds the comments.
    pub pull: Pull,
    pub issue: Option<Issue>,
    /// Set if rallygate opened this pull request for an issue.
    pub origin: Option<Origin>,
    /// The tips of the target and of the pull request's own branch, as git has them.
    pub target_tip: Option<Oid>,
    pub branch_tip: Option<Oid>,
    /// `None` once the pull request is closed or merged.
    pub pinned: Option<Arc<Pinned>>,
    /// The stored records, followed by those that this run is about to store.
    pub journal: Journal,
    pub comments: Vec<Comment>,
    pub threads: Vec<Thread>,
    pub statuses: Vec<PostedStatus>,
    pub reviews: Vec<PeerReview>,
    pub lookups: Lookups,
    /// Where the findings' quotes are at the head.
    pub places: Places,
    /// The diffs of the earlier versions that the rules asked for, where their commits still exist.
    pub earlier: BTreeMap<Identity, Arc<Change>>,
    /// The other open pull requests with the same head.
    pub siblings: Vec<Sibling>,
    /// The agents whose key or program is missing on this machine.
    pub unready: BTreeMap<AgentName, Failure>,
    /// The writes that this run has given up on.
    pub abandoned: BTreeSet<WriteKey>,
    /// The jobs that this run has under way.
    pub running: BTreeSet<JobId>,
}

/// The issue for which rallygate opened a pull request.
#[derive(Clone, Debug)]
pub struct Origin {
    pub issue: Number,
    /// Those who asked for the work. They count as its authors.
    pub askers: Vec<Login>,
}

/// One invocation of the binary.
#[derive(Clone, Debug)]
pub struct Run {
    pub id: RunId,
    pub mode: Mode,
    /// A command from the command line: any on the local forge, and `--fix` for an issue. Hosted
    /// forges take commands as comments, so there only a report uses it, to tell what it would do.
    pub command: Option<Verb>,
    /// For `review`: how many of the journal's records are recalled from earlier reviews. Their
    /// calls are in no bill, and count against no budget.
    pub earlier_records: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// The run only reports. Its machine may lack keys that the runs which act do have.
    Look,
    Act,
    /// The run acts, and records that nothing is owed, so that the next sweep can skip the subject.
    Sweep,
}

/// Another open pull request with the same head. A status belongs to a commit, so they share one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sibling {
    pub subject: Subject,
    pub context: Context,
    /// Its state, without regard to its own siblings.
    pub state: State,
}

impl Snapshot {
    /// The command from the command line, once it has been granted or refused.
    pub fn typed(&self) -> Option<&Intent> {
        let cause = Cause::CommandLine(self.run.id.clone());
        self.journal.records.iter().find_map(|record| match &record.entry {
            Entry::Intent(intent) if intent.cause == cause => Some(intent),
            _ => None,
        })
    }

    /// `None` once the pull request is closed or merged.
    pub fn identity(&self) -> Option<&Identity> {
        self.pinned.as_ref().map(|pinned| &pinned.change.identity)
    }

    pub fn committer(&self) -> Committer {
        Policy::committer(self.valid_policy(), &self.repository)
    }

    /// Whether the user is known to have write access.
    pub fn is_writer(&self, user: &Login) -> bool {
        self.lookups.access_of(user) >= Some(Access::Writer)
    }

    /// Whether the user is known to lack write access. Someone who was not looked up is neither
    /// this nor a writer.
    pub fn is_outsider(&self, user: &Login) -> bool {
        self.lookups.access_of(user) == Some(Access::Outsider)
    }

    pub fn is_maintainer(&self, user: &Login) -> bool {
        match self.valid_policy().and_then(|policy| policy.maintainers.as_ref()) {
            Some(named) if self.abilities.hosted => self.is_writer(user) && named.contains(user),
            _ => self.lookups.access_of(user) == Some(Access::Admin),
        }
    }

    /// Whether the gate only advises. Under a broken policy, its text tells, or else the journal.
    pub fn is_advisory(&self) -> bool {
        let last_recorded = || {
            self.journal.records.iter().rev().find_map(|record| match &record.entry {
                Entry::Gate(gate) => Some(gate.context.is_advisory()),
                _ => None,
            })
        };
        let of_policy = self.valid_policy().map(|policy| policy.is_advisory);
        self.is_change() && of_policy.or(self.says_advisory).or_else(last_recorded) == Some(true)
    }

    /// Whether the user wrote the change, or asked rallygate to write it.
    pub fn is_author(&self, user: &Login) -> bool {
        *user == self.pull.author || self.origin.as_ref().is_some_and(|it| it.askers.contains(user))
    }

    /// Whether the subject is a pull request or a branch, and so has code and a status.
    pub fn is_change(&self) -> bool {
        matches!(self.subject, Subject::Pull(_) | Subject::Branch(_))
    }

    pub fn valid_policy(&self) -> Option<&Policy> {
        self.policy.as_deref().ok()
    }

    pub fn is_security_bot(&self, user: &Login) -> bool {
        let triage = self.valid_policy().and_then(|policy| policy.triage.as_ref());
        triage.is_some_and(|it| it.security_bots.contains(user))
    }

    /// Why an agent cannot be called here. A run that only reports calls none, so it never knows.
    pub fn why_unready(&self, agent: &AgentName) -> Option<&Failure> {
        if self.run.mode == Mode::Look { None } else { self.unready.get(agent) }
    }

    /// A comment's marker, if rallygate wrote the comment. The author alone does not tell, as the
    /// token may be a person's.
    pub fn marker_of(&self, comment: &Comment) -> Option<Marker> {
        if comment.author == self.repository.me { marker::read(&comment.body) } else { None }
    }

    /// The oldest comment of ours that carries this effect id.
    pub fn comment_for(&self, effect: &EffectId) -> Option<(&Comment, Marker)> {
        let mut ours =
            self.comments.iter().filter_map(|comment| Some((comment, self.marker_of(comment)?)));
        ours.find(|(_, marker)| marker.effect == *effect)
    }

    /// Why the journal cannot be trusted: it is unreadable, or lacks the record that the summary
    /// comment names.
    pub fn damage(&self) -> Option<Damage> {
        let seen = self.comment_for(&marker::summary()).and_then(|(_, marker)| marker.seen);
        let is_lost = |seen| {
            let holds = |record: &Record| match &record.entry {
                Entry::Restart(Some(set_aside)) => *set_aside == seen,
                _ => record.id == seen,
            };
            !self.journal.records.iter().any(holds)
        };
        self.journal.damage.clone().or(seen.is_some_and(is_lost).then_some(Damage::Rewound))
    }

    /// Makes the record of a decision. Its id derives from this run and the journal's last record.
    pub fn decide(&self, entry: Entry) -> Record {
        let last = self.journal.records.last().map_or("", |record| record.id.as_ref());
        Record::new(&[self.run.id.as_ref(), last], self.now, entry)
    }
}
