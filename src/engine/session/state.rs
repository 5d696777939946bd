//! One run's state while it works on one subject, and the limits of its loop.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::Instant;

use crate::domain::digest::{JobId, WriteKey};
use crate::domain::fault::Result;
use crate::domain::ids::{Context, Subject};
use crate::domain::record::Record;
use crate::engine::jobs::ImplementerSession;
use crate::engine::observe::ObserveCache;
use crate::engine::outcome::Outcome;
use crate::engine::services::Engine;
use crate::journal::{self, Version, Write, Written};
use crate::policy::Policy;

/// How long the forge may take to show a write. After a lost reply, we wait this long before
/// looking for the write.
pub const VISIBILITY_DELAY: Duration = Duration::from_secs(3);
/// How long we may keep writing without checking that the journal is unchanged. A run that takes
/// over our lease waits this long before it posts.
pub const MAX_JOURNAL_AGE: Duration = Duration::from_secs(30);
/// How many times one write is tried.
pub const MAX_ATTEMPTS: u32 = 4;
/// If the loop turns this many times in a row without waiting for anything, it is stuck.
pub const MAX_TURNS: usize = 100;

pub struct Session<'a> {
    pub engine: &'a Engine,
    pub outcome: Outcome,
    pub cache: ObserveCache,
    /// Records of answers and posts that are not stored yet. If another run writes to the journal
    /// first, our decisions are made again, but these are kept, because they really happened.
    pub unsaved: Vec<Record>,
    pub may_hold_lease: bool,
    /// The last time at which we knew that nobody else had changed the journal.
    pub journal_checked_at: Instant,
    pub last_success: Option<PostedSuccess>,
    pub jobs: JoinSet<(JobId, Record)>,
    pub running: BTreeMap<JobId, AbortHandle>,
    /// How many agent calls have been started.
    pub calls: usize,
    pub implementer_session: Arc<ImplementerSession>,
    pub attempts: BTreeMap<WriteKey, u32>,
    /// The writes that this run has given up on.
    pub abandoned: BTreeSet<WriteKey>,
}

/// A success status that this run has set.
pub struct PostedSuccess {
    pub context: Context,
    /// From when a read of the forge is sure to show it.
    pub visible_at: Instant,
}

impl<'a> Session<'a> {
    pub fn new(engine: &'a Engine, subject: &Subject) -> Self {
        Self {
            engine,
            outcome: Outcome::new(subject),
            cache: ObserveCache::default(),
            unsaved: Vec::new(),
            may_hold_lease: false,
            journal_checked_at: Instant::now(),
            last_success: None,
            jobs: JoinSet::new(),
            running: BTreeMap::new(),
            calls: 0,
            implementer_session: Arc::default(),
            attempts: BTreeMap::new(),
            abandoned: BTreeSet::new(),
        }
    }

    /// Returns the journal's new version, or `None` if another run wrote first.
    pub async fn store(
        &self,
        expected: &Version,
        records: &[Record],
        set_aside: bool,
    ) -> Result<Option<Version>> {
        let (subject, expected) = (self.outcome.subject.clone(), expected.clone());
        let repository = self.engine.observer.forge.repository();
        let by = Policy::committer(self.cache.policy.as_deref(), repository);
        let write = Write { subject, expected, lines: journal::encode(records), set_aside, by };
        Ok(match self.engine.store.store(write).await? {
            Written::Done(version) => Some(version),
            Written::Conflict => None,
        })
    }

    /// Converts a time by the forge's clock to an instant on our own.
    pub fn instant(&self, time: Timestamp) -> Instant {
        let remaining = time.duration_since(self.engine.observer.forge.now());
        Instant::now() + remaining.try_into().unwrap_or(Duration::ZERO)
    }
}
