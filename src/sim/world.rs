//! All that exists in a simulation, with its past.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use jiff::Timestamp;
use tokio::sync::Notify;
use tokio::time::Instant;

use super::code::{Diff, Rules};
use super::oracle::Oracle;
use super::runner::Runner;
use super::story::{Cue, Flavour, Knob, Person, Pr, Target};
use crate::domain::facts::{Comment, PeerReview, Status, Thread};
use crate::domain::ids::{CommentId, Login, Oid};
use crate::domain::merge::CheckState;

/// Since the story began.
pub type Time = Duration;

/// The oldest that a read of the forge's API can be.
pub const STALENESS: Duration = Duration::from_secs(3);
pub const BOT: &str = "rallygate-bot";

#[derive(Clone, Debug)]
pub struct Pull {
    /// An index into [`World::commits`], as are the earlier heads.
    pub head: usize,
    pub past: Vec<usize>,
    pub target: Target,
    pub is_open: bool,
    pub is_merged: bool,
    pub is_draft: bool,
    pub description: &'static str,
    pub updated_at: Timestamp,
    /// The moves that this forge's timeline tells of.
    pub moves: Vec<Timestamp>,
    pub reviews: Vec<PeerReview>,
    pub comments: Vec<Arc<Comment>>,
    pub threads: Vec<Arc<Thread>>,
}

/// What the forge's API holds at one moment.
#[derive(Clone, Default)]
pub struct Forge {
    pub pulls: BTreeMap<Pr, Arc<Pull>>,
    /// By commit and context.
    pub statuses: Arc<BTreeMap<(usize, String), Status>>,
    /// The other checks that have started on each commit.
    pub checks: Arc<BTreeMap<usize, (&'static [&'static str], CheckState)>>,
    pub is_expert_barred: bool,
    /// Who has joined or left the team an odd number of times.
    pub movers: [bool; Person::ALL.len()],
}

/// The other checks, when all start.
pub const CHECKS: &[&str] = &["lint", "build"];

impl Forge {
    pub fn may_write(&self, person: Person) -> bool {
        match person {
            Person::Author | Person::Writer | Person::Admin => true,
            Person::Expert => !self.is_expert_barred,
            Person::Outsider | Person::ReviewBot | Person::SecurityBot => false,
        }
    }

    pub fn is_in_team(&self, person: Person) -> bool {
        matches!(person, Person::Author | Person::Admin | Person::Expert)
            != self.movers[person as usize]
    }
}

#[derive(Clone, Copy)]
pub struct Commit {
    pub work: Diff,
    /// An index into [`World::trunk`].
    pub base: usize,
    /// Replaced by a force-push.
    pub is_gone: bool,
    pub parent: Option<usize>,
}

/// A pull request's branch, which git shows before the forge's API does.
#[derive(Clone, Copy, Default)]
pub struct Tip {
    pub commit: usize,
    /// The forge takes longer to report it than a run waits.
    pub is_overdue: bool,
}

/// The journal branch: each subject's file, and the number of the push that last changed it.
pub type Journals = BTreeMap<Pr, (usize, Arc<Vec<u8>>)>;

/// The kinds of git object, each numbered from 0.
#[derive(Clone, Copy, PartialEq)]
pub enum Object {
    Head,
    Trunk,
    Legacy,
    Journal,
}

impl Object {
    pub fn oid(self, number: usize) -> Oid {
        let mut bytes = [0; 20];
        bytes[..3].copy_from_slice(&[0xa0 + self as u8, (number >> 8) as u8, number as u8]);
        Oid::from_bytes(&bytes)
    }

    pub fn of(oid: &str) -> (Self, usize) {
        let number = |digits| usize::from_str_radix(digits, 16).unwrap();
        let kinds = [Self::Head, Self::Trunk, Self::Legacy, Self::Journal];
        (kinds[number(&oid[1..2])], number(&oid[2..6]))
    }
}

/// A value and all that it has been.
pub struct Past<T>(pub Vec<(Time, T)>);

impl<T> Past<T> {
    pub fn now(&self) -> &T {
        &self.0[self.0.len() - 1].1
    }

    /// What it was at `time`, and all that it has been since.
    pub fn since(&self, time: Time) -> &[(Time, T)] {
        &self.0[self.0.partition_point(|(from, _)| *from < time).saturating_sub(1)..]
    }
}

/// How often each thing has happened.
pub type Counts = BTreeMap<&'static str, u64>;

pub struct World {
    start: Instant,
    pub flavour: Flavour,
    pub forge: Past<Forge>,
    pub trunk: Past<Rules>,
    pub commits: Vec<Commit>,
    pub tips: [Tip; 4],
    /// The date and the message of each commit that a run made.
    pub authored: BTreeMap<usize, (Timestamp, String)>,
    pub journals: Journals,
    pub pushes: usize,
    /// The identity that each diff was given.
    pub identities: BTreeMap<String, Diff>,
    pub runners: Vec<Runner>,
    pub requests: u64,
    pub effects: u64,
    pub cues: Vec<Cue>,
    /// Told of each request, and of the end of each run.
    pub stirred: Arc<Notify>,
    pub oracle: Oracle,
    pub counts: Counts,
    /// `None` unless someone will read it.
    pub trace: Option<String>,
    last_comment: i64,
}

#[derive(Clone)]
pub struct Shared(Arc<Mutex<World>>);

impl Shared {
    pub fn new(is_traced: bool) -> Self {
        Self(Arc::new(Mutex::new(World {
            start: Instant::now(),
            flavour: Flavour::GitHub,
            forge: Past(vec![Default::default()]),
            trunk: Past(vec![Default::default()]),
            commits: Vec::new(),
            tips: Default::default(),
            authored: BTreeMap::new(),
            journals: Journals::new(),
            pushes: 0,
            identities: BTreeMap::new(),
            runners: Vec::new(),
            requests: 0,
            effects: 0,
            cues: Vec::new(),
            stirred: Arc::default(),
            oracle: Oracle::default(),
            counts: Counts::new(),
            trace: is_traced.then(String::new),
            last_comment: 0,
        })))
    }

    pub fn lock(&self) -> MutexGuard<'_, World> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl World {
    pub fn now(&self) -> Time {
        self.start.elapsed()
    }

    /// The forge's clock, which tells whole seconds.
    pub fn date(&self) -> Timestamp {
        Timestamp::from_second(1_800_000_000 + self.now().as_secs() as i64).unwrap()
    }

    pub fn count(&mut self, what: &'static str) {
        *self.counts.entry(what).or_default() += 1;
    }

    pub fn note(&mut self, line: impl FnOnce() -> String) {
        let now = self.now().as_secs_f64();
        if let Some(trace) = &mut self.trace {
            trace.push_str(&format!("{now:9.3} {}\n", line()));
        }
    }

    pub fn pull(&self, pr: Pr) -> &Pull {
        &self.forge.now().pulls[&pr]
    }

    pub fn diff(&self, pull: &Pull) -> Diff {
        self.commits[pull.head].work.against(pull.target)
    }

    /// A commit and its ancestors, newest first.
    pub fn history(&self, commit: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(commit), |it| self.commits[*it].parent)
    }

    pub fn edit_forge(&mut self, edit: impl FnOnce(&mut Forge)) {
        let mut forge = self.forge.now().clone();
        edit(&mut forge);
        self.forge.0.push((self.now(), forge));
    }

    pub fn edit_pull(&mut self, pr: Pr, edit: impl FnOnce(&mut Pull)) {
        let date = self.date();
        self.edit_forge(|forge| {
            let pull = Arc::make_mut(forge.pulls.get_mut(&pr).unwrap());
            pull.updated_at = date;
            edit(pull);
        });
    }

    pub fn set_checks(&mut self, commit: usize, names: &'static [&'static str], state: CheckState) {
        self.edit_forge(|forge| {
            Arc::make_mut(&mut forge.checks).insert(commit, (names, state));
        });
    }

    /// Makes the forge report an open pull request's branch as its head.
    pub fn report_head(&mut self, pr: Pr) {
        let (head, pull) = (self.tips[pr].commit, self.pull(pr));
        if !pull.is_open || pull.head == head {
            return;
        }
        let is_forced = self.history(head).all(|it| it != pull.head);
        let is_dated =
            self.flavour == Flavour::GitLab || (self.flavour == Flavour::GitHub && is_forced);
        let moved_at = is_dated.then(|| self.date());
        self.tips[pr].is_overdue = false;
        self.edit_pull(pr, |pull| {
            pull.past.push(std::mem::replace(&mut pull.head, head));
            pull.moves.extend(moved_at);
        });
        self.start_checks(head);
    }

    pub fn start_checks(&mut self, commit: usize) {
        let (rules, is_ours) = (*self.trunk.now(), self.authored.contains_key(&commit));
        if self.forge.now().checks.contains_key(&commit)
            || (is_ours && rules.has(Knob::NoChecksForUs))
        {
            return;
        }
        let names = if is_ours && rules.has(Knob::OneCheckForUs) { &CHECKS[..1] } else { CHECKS };
        let state =
            if rules.has(Knob::QuickChecks) { CheckState::Passed } else { CheckState::Pending };
        self.set_checks(commit, names, state);
    }

    pub fn new_comment(&mut self, author: &str, body: String) -> Comment {
        self.last_comment += 1;
        let (id, author) = (CommentId(self.last_comment), Login::new(author));
        Comment { id, author, body, created_at: self.date(), edited: false }
    }
}
