//! The whole state of one simulation.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use jiff::Timestamp;
use tokio::sync::Notify;
use tokio::time::Instant;

use super::evidence::Evidence;
use super::forge::{CHECKS, Commit, Forge, Journals, Pull, Push, Tip};
use super::run::RunState;
use super::time::{History, Time};
use super::violation::{Check, Violation};
use crate::domain::facts::{Comment, Move, MoveKind};
use crate::domain::ids::{CommentId, Login};
use crate::domain::merge::CheckState;
use crate::sim::code::{Diff, Settings};
use crate::sim::story::{EffectKind, Person, Platform, Pr, Setting};

/// How often each thing has happened.
pub type Counts = BTreeMap<&'static str, u64>;

pub struct World {
    start: Instant,
    pub platform: Platform,
    pub forge: History<Forge>,
    pub trunk: History<Settings>,
    pub commits: Vec<Commit>,
    pub tips: [Tip; 4],
    /// The date and the message of each commit that a run made.
    pub authored: BTreeMap<usize, (Timestamp, String)>,
    pub journals: Journals,
    pub pushes: usize,
    /// The identity that each diff was given.
    pub identities: BTreeMap<String, Diff>,
    pub runs: Vec<RunState>,
    pub requests: u64,
    pub effects: u64,
    pub effect_kinds: Vec<EffectKind>,
    /// Wakes the story's player at each request, and at the end of each run.
    pub activity: Arc<Notify>,
    pub evidence: Evidence,
    pub counts: Counts,
    /// A log of all that happens. `None` unless it was asked for.
    pub trace: Option<String>,
    last_comment: i64,
}

#[derive(Clone)]
pub struct Shared(Arc<Mutex<World>>);

impl Shared {
    pub fn new(is_traced: bool) -> Self {
        Self(Arc::new(Mutex::new(World {
            start: Instant::now(),
            platform: Platform::GitHub,
            forge: History(vec![Default::default()]),
            trunk: History(vec![Default::default()]),
            commits: Vec::new(),
            tips: Default::default(),
            authored: BTreeMap::new(),
            journals: Journals::new(),
            pushes: 0,
            identities: BTreeMap::new(),
            runs: Vec::new(),
            requests: 0,
            effects: 0,
            effect_kinds: Vec::new(),
            activity: Arc::default(),
            evidence: Evidence::default(),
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

    /// The forge's clock, which has whole seconds.
    pub fn date(&self) -> Timestamp {
        Timestamp::from_second(1_800_000_000 + self.now().as_secs() as i64).unwrap()
    }

    pub fn count(&mut self, what: &'static str) {
        *self.counts.entry(what).or_default() += 1;
    }

    pub fn log(&mut self, line: impl FnOnce() -> String) {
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
        let is_dated = self.platform == Platform::GitLab || is_forced;
        let moved_at = is_dated.then(|| Move { kind: MoveKind::Push, at: self.date() });
        let platform = self.platform;
        self.tips[pr].is_overdue = false;
        let push = Push { by: self.tips[pr].pushed_by, head };
        self.edit_pull(pr, |pull| {
            pull.past.push(std::mem::replace(&mut pull.head, head));
            pull.pushes.push(push);
            if let Some(new) = moved_at {
                pull.add_move(platform, new);
            }
        });
        self.start_checks(head);
    }

    pub fn start_checks(&mut self, commit: usize) {
        let (settings, is_ours) = (*self.trunk.now(), self.authored.contains_key(&commit));
        if self.forge.now().checks.contains_key(&commit)
            || (is_ours && settings.has(Setting::NoChecksForUs))
        {
            return;
        }
        let starts_one = if is_ours { Setting::OneCheckForUs } else { Setting::LateCheck };
        let names = if settings.has(starts_one) { &CHECKS[..1] } else { CHECKS };
        let state = if settings.has(Setting::QuickChecks) {
            CheckState::Passed
        } else {
            CheckState::Pending
        };
        self.set_checks(commit, names, state);
    }

    pub fn new_comment(&mut self, author: &str, body: String) -> Comment {
        self.last_comment += 1;
        let id = CommentId(self.last_comment);
        let author = Person::named(author)
            .map_or_else(|| Login::new(author), |it| self.forge.now().login(it));
        Comment { id, author, body, created_at: self.date(), edited: false }
    }

    /// Ends the story if a check has failed.
    pub fn enforce(&mut self, verdict: Result<(), Violation>) {
        if let Err(Violation { check, why }) = verdict {
            self.violate(check, why);
        }
    }

    /// Records the story's first violation, and kills all runs.
    pub fn violate(&mut self, check: Check, why: String) {
        if self.evidence.violation.is_none() {
            self.log(|| format!("BREACH {check:?}: {why}"));
            self.evidence.violation = Some(Violation { check, why });
            self.runs.iter_mut().for_each(RunState::kill);
        }
    }
}
