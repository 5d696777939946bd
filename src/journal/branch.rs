//! The journal on a git branch: compare-and-swap by subject, with many subjects in one push.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use async_trait::async_trait;
use backon::{BackoffBuilder as _, ExponentialBuilder};
use tokio::sync::oneshot;

use super::{Shelf, Store, Write, Written, layout};
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::ids::{Oid, Subject};
use crate::domain::limits;
use crate::domain::path::RepoPath;
use crate::git::{Depth, Edit, Pushed, Refs, Remote, Repo, Stored};

pub const BRANCH: &str = "rallygate/journal";
const REFERENCE: &str = "refs/heads/rallygate/journal";
/// How long a write keeps trying while others win the race.
const PATIENCE: Duration = Duration::from_secs(180);
/// How often it tries while it fails and nobody else gets through either.
const STALLS: usize = 6;

/// Where the branch lives.
#[derive(Clone)]
pub enum Home {
    Remote(Remote),
    /// In the repository itself, where the reference is updated in place.
    InPlace,
}

#[derive(Clone)]
pub struct JournalBranch(Arc<Inner>);

struct Inner {
    repo: Repo,
    home: Home,
    /// The branch's commit, held for a whole fetch or push so that it never goes back.
    tip: tokio::sync::Mutex<Option<Oid>>,
    waiting: Mutex<Vec<Waiting>>,
}

struct Waiting {
    write: Write,
    reply: oneshot::Sender<Result<Written>>,
}

impl JournalBranch {
    pub fn new(repo: Repo, home: Home) -> Self {
        Self(Arc::new(Inner { repo, home, tip: None.into(), waiting: Mutex::default() }))
    }
}

#[async_trait]
impl Shelf for JournalBranch {
    async fn subjects(&self) -> Result<Vec<Subject>> {
        let Some(tip) = self.0.tip.lock().await.clone() else { return Ok(Vec::new()) };
        let files = self.0.repo.files(&tip, Arc::new(|_| false)).list().await?;
        let mut subjects: Vec<_> =
            files.iter().filter_map(|file| layout::subject(&file.path)).collect();
        subjects.sort();
        Ok(subjects)
    }

    async fn sync(&self) -> Result<Refs> {
        self.0.catch_up(&mut *self.0.tip.lock().await).await
    }

    async fn load(&self, subject: &Subject) -> Result<Option<Stored>> {
        let tip = self.0.tip.lock().await.clone();
        self.0.file(tip.as_ref(), subject).await
    }
}

#[async_trait]
impl Store for JournalBranch {
    async fn store(&self, write: Write) -> Result<Written> {
        let (reply, answer) = oneshot::channel();
        self.0
            .waiting
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .push(Waiting { write, reply });
        // In a task of its own, so that one caller's cancellation strands no other in its batch.
        tokio::spawn(self.0.clone().drain());
        answer.await.map_err(|_| {
            Fault::new(Code::Unavailable, "the journal write was cut short", "run again")
        })?
    }
}

impl Inner {
    async fn catch_up(&self, tip: &mut Option<Oid>) -> Result<Refs> {
        let refs = match &self.home {
            Home::Remote(remote) => {
                self.repo.fetch(remote, vec![REFERENCE.into()], Depth::Tip).await?
            }
            Home::InPlace => self.repo.refs().await?,
        };
        *tip = refs.get(REFERENCE).cloned();
        Ok(refs)
    }

    async fn file(&self, tip: Option<&Oid>, subject: &Subject) -> Result<Option<Stored>> {
        let Some(tip) = tip else { return Ok(None) };
        self.repo.stored(tip, &layout::journal(subject), limits::JOURNAL_BYTES).await
    }

    /// Writes all that is waiting, in one commit.
    async fn drain(self: Arc<Self>) {
        let mut tip = self.tip.lock().await;
        let batch =
            std::mem::take(&mut *self.waiting.lock().unwrap_or_else(PoisonError::into_inner));
        let (writes, replies): (Vec<_>, Vec<_>) =
            batch.into_iter().map(|each| (each.write, each.reply)).unzip();
        let results = self.write(&mut tip, &writes).await;
        for (at, reply) in replies.into_iter().enumerate() {
            // A caller that has gone needs no answer.
            let _ = reply.send(results.as_ref().map(|all| all[at].clone()).map_err(Fault::clone));
        }
    }

    async fn write(&self, tip: &mut Option<Oid>, writes: &[Write]) -> Result<Vec<Written>> {
        let pause = ExponentialBuilder::new().with_min_delay(Duration::from_millis(100));
        let mut pauses =
            pause.with_max_delay(Duration::from_secs(3)).with_jitter().without_max_times().build();
        let (started, mut stalls) = (tokio::time::Instant::now(), 0);
        loop {
            let why = match self.attempt(tip, writes).await {
                Ok(Ok(results)) => return Ok(results),
                Ok(Err(why)) => Fault::new(
                    Code::Conflict,
                    format!("cannot write to `{BRANCH}`: {why}"),
                    "run again, with fewer runs at once",
                ),
                Err(fault) if matches!(fault.code, Code::Unavailable | Code::RateLimited) => fault,
                Err(fault) => return Err(fault),
            };
            if stalls >= STALLS || started.elapsed() > PATIENCE {
                return Err(why);
            }
            tracing::debug!("{why}; trying again");
            tokio::time::sleep(pauses.next().unwrap_or_default()).await;
            let before = tip.clone();
            if let Err(fault) = self.catch_up(tip).await {
                // The next attempt is still conditional on the tip that we know.
                tracing::debug!("{fault}");
            }
            stalls = if *tip == before { stalls + 1 } else { 0 };
        }
    }

    /// One commit and one push. The inner error says why the branch did not move.
    async fn attempt(
        &self,
        tip: &mut Option<Oid>,
        writes: &[Write],
    ) -> Result<Result<Vec<Written>, String>> {
        let (mut edits, mut accepted) = (Vec::new(), Vec::<&Write>::new());
        for write in writes {
            let file = self.file(tip.as_ref(), &write.subject).await?;
            let is_current = file.as_ref().map(|file| &file.blob) == write.expected.as_ref();
            if is_current && accepted.iter().all(|other| other.subject != write.subject) {
                edits.extend(edits_for(write, file)?);
                accepted.push(write);
            }
        }
        if !accepted.is_empty() {
            let message = "Record review progress [skip ci]".to_owned();
            let commit = self.repo.commit(tip.as_ref(), edits, message).await?;
            let pushed = match &self.home {
                Home::Remote(remote) => {
                    self.repo.push(remote, REFERENCE, tip.as_ref(), &commit).await?
                }
                Home::InPlace => self.repo.move_ref(REFERENCE, tip.as_ref(), &commit).await?,
            };
            match pushed {
                Pushed::Done => *tip = Some(commit),
                Pushed::Moved => return Ok(Err("other runs keep writing first".into())),
                Pushed::Rejected(why) => return Ok(Err(why)),
            }
        }
        let mut results = Vec::new();
        for write in writes {
            results.push(if accepted.iter().any(|other| std::ptr::eq(*other, write)) {
                Written::Done(self.file(tip.as_ref(), &write.subject).await?.map(|file| file.blob))
            } else {
                Written::Conflict
            });
        }
        Ok(Ok(results))
    }
}

fn edits_for(write: &Write, file: Option<Stored>) -> Result<Vec<(RepoPath, Edit)>> {
    let (mut edits, mut bytes) = (Vec::new(), Vec::new());
    match file {
        Some(file) if write.set_aside => {
            edits.push((layout::set_aside(&write.subject, &file.blob), Edit::Link(file.blob)));
        }
        Some(file) => {
            bytes = file.bytes.ok_or_else(|| {
                Fault::new(
                    Code::TooLarge,
                    "the journal is over its size limit",
                    "comment `/rally reset REASON`",
                )
            })?;
        }
        None => {}
    }
    if bytes.last().is_some_and(|last| *last != b'\n') {
        bytes.push(b'\n');
    }
    bytes.extend(&write.lines);
    edits.push((layout::journal(&write.subject), Edit::Write(bytes)));
    Ok(edits)
}
