//! Keeps the journals on a git branch. Each subject's file is written by compare-and-swap, and
//! writes that are waiting at the same time share one push.

use std::collections::BTreeMap;
use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, PoisonError};

use async_trait::async_trait;
use tokio::sync::oneshot;

use super::archive::Archive;
use super::bot_branch::{BotBranch, Home};
use super::interface::Writes;
use super::interface::{JournalReader, JournalWriter, Write, Written};
use super::layout;
use super::retry::Retries;
use crate::domain::commits::{Committer, SamplePush};
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::ids::{Oid, Subject};
use crate::domain::path::RepoPath;
use crate::git::{Edit, Refs, Repo, Stored};

pub const BRANCH: &str = "rallygate/journal";
const MESSAGE: &str = "Record review progress [skip ci]";

/// What a push to the journal branch looks like to a forge's rules.
pub fn sample_push(committer: &Committer) -> SamplePush<'_> {
    SamplePush { committer, message: MESSAGE, branch: BRANCH, path: "pulls/01/1/journal.jsonl" }
}

#[derive(Clone)]
pub struct JournalBranch(Arc<Inner>);

struct Inner {
    branch: BotBranch,
    archive: Archive,
    /// The newest commit that we know of. The lock is held for a whole fetch or push, so that an
    /// older commit never replaces a newer one.
    tip: tokio::sync::Mutex<Option<Oid>>,
    queue: Mutex<Vec<QueuedWrite>>,
}

struct QueuedWrite {
    write: Write,
    reply: oneshot::Sender<Result<Written>>,
}

impl JournalBranch {
    pub fn new(repo: Repo, home: Home) -> Self {
        let archive = Archive::new(repo.clone(), home.clone());
        let branch = BotBranch::new(repo, home, BRANCH, MESSAGE);
        Self(Arc::new(Inner { branch, archive, tip: None.into(), queue: Mutex::default() }))
    }

    /// Every subject that has a journal, including the archived ones.
    pub async fn all_subjects(&self) -> Result<Vec<Subject>> {
        let mut all = self.subjects().await?;
        let tip = self.0.tip.lock().await.clone();
        if let Some(tip) = tip {
            all.extend(self.0.archive.index(&tip).await?.subjects());
        }
        all.sort();
        all.dedup();
        Ok(all)
    }

    /// Moves subjects to the archive, and returns those of them that are now archived. A subject is
    /// skipped if its journal is no longer the blob that it is listed with.
    pub async fn archive(
        &self,
        subjects: &[(Subject, Oid)],
        by: &Committer,
    ) -> Result<Vec<Subject>> {
        let (mut tip, mut retries) = (self.0.tip.lock().await, Retries::new());
        while let Err(fault) = self.0.move_to_archive(&mut tip, subjects, by).await {
            retries.wait_or_give_up(fault, tip.as_ref()).await?;
        }
        let Some(tip) = &*tip else { return Ok(Vec::new()) };
        let index = self.0.archive.index(tip).await?;
        Ok(subjects.iter().map(|(it, _)| it.clone()).filter(|it| index.contains(it)).collect())
    }
}

#[async_trait]
impl JournalReader for JournalBranch {
    async fn subjects(&self) -> Result<Vec<Subject>> {
        Ok(self.written_since(None).await?.subjects)
    }

    async fn written_since(&self, earlier: Option<&Oid>) -> Result<Writes> {
        let Some(tip) = self.0.tip.lock().await.clone() else { return Ok(Writes::default()) };
        let files = self.0.branch.repo.files_new_in(&tip, earlier).await?;
        let mut subjects: Vec<_> =
            files.iter().filter_map(|(path, _)| layout::subject(path)).collect();
        subjects.sort();
        Ok(Writes { subjects, up_to: Some(tip) })
    }

    async fn prefetch(&self, subjects: &[Subject]) -> Result<()> {
        let Some(tip) = self.0.tip.lock().await.clone() else { return Ok(()) };
        let wanted: BTreeSet<RepoPath> = subjects.iter().map(layout::journal).collect();
        let files = self.0.branch.repo.files_new_in(&tip, None).await?.into_iter();
        let blobs = files.filter(|(path, _)| wanted.contains(path)).map(|(_, blob)| blob);
        self.0.branch.obtain(&tip, blobs.collect()).await
    }

    async fn sync(&self) -> Result<Refs> {
        self.0.branch.fetch(&mut *self.0.tip.lock().await).await
    }

    async fn load(&self, subject: &Subject) -> Result<Option<Stored>> {
        let tip = self.0.tip.lock().await.clone();
        self.0.file(tip.as_ref(), subject).await
    }
}

#[async_trait]
impl JournalWriter for JournalBranch {
    async fn store(&self, write: Write) -> Result<Written> {
        let (reply, answer) = oneshot::channel();
        self.0
            .queue
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .push(QueuedWrite { write, reply });
        // The write runs in its own task, so that cancelling this caller does not cancel the other
        // writes in the same batch.
        tokio::spawn(self.0.clone().flush_queue());
        answer.await.map_err(|_| {
            Fault::new(Code::Unavailable, "the journal write was cut short", "run again")
        })?
    }
}

impl Inner {
    async fn file(&self, tip: Option<&Oid>, subject: &Subject) -> Result<Option<Stored>> {
        let Some(tip) = tip else { return Ok(None) };
        let path = layout::journal(subject);
        if let Some(file) = self.branch.file(tip, &path).await? {
            return Ok(Some(file));
        }
        match self.archive.tip_containing(tip, subject).await? {
            Some(archive) => self.branch.file(&archive, &path).await,
            None => Ok(None),
        }
    }

    /// Pushes to the archive first, then to the journal branch. If the run is killed in between,
    /// the archive keeps a spare copy that nothing reads.
    async fn move_to_archive(
        &self,
        tip: &mut Option<Oid>,
        subjects: &[(Subject, Oid)],
        by: &Committer,
    ) -> Result<()> {
        let archive = self.archive.fetch_tip().await?;
        self.branch.fetch(tip).await?;
        let Some(journal_tip) = tip.clone() else { return Ok(()) };
        let removals = self.archive.copy_in(archive, &journal_tip, subjects, by).await?;
        if removals.is_empty() {
            Ok(())
        } else {
            self.branch.commit_and_push(tip, removals, by).await
        }
    }

    /// Commits all queued writes together, and sends each caller its result.
    async fn flush_queue(self: Arc<Self>) {
        let mut tip = self.tip.lock().await;
        let batch = std::mem::take(&mut *self.queue.lock().unwrap_or_else(PoisonError::into_inner));
        let (writes, replies): (Vec<_>, Vec<_>) =
            batch.into_iter().map(|each| (each.write, each.reply)).unzip();
        let results = match self.write_with_retries(&mut tip, &writes).await {
            Ok(all) => all.into_iter().map(Ok).collect(),
            Err(fault) => vec![Err(fault); writes.len()],
        };
        for (reply, result) in replies.into_iter().zip(results) {
            // Sending fails only if the caller was cancelled and no longer needs the result.
            let _ = reply.send(result);
        }
    }

    async fn write_with_retries(
        &self,
        tip: &mut Option<Oid>,
        writes: &[Write],
    ) -> Result<Vec<Written>> {
        let mut retries = Retries::new();
        loop {
            match self.try_write(tip, writes).await {
                Ok(results) => return Ok(results),
                Err(fault) => retries.wait_or_give_up(fault, tip.as_ref()).await?,
            }
            if let Err(fault) = self.branch.fetch(tip).await {
                // A failed fetch is safe to ignore: the next push succeeds only if the branch is
                // still at the tip that we know.
                tracing::debug!("{fault}");
            }
        }
    }

    /// Makes one commit and one push. An archived subject that is written to moves back to the
    /// journal branch in the same commit.
    async fn try_write(&self, tip: &mut Option<Oid>, writes: &[Write]) -> Result<Vec<Written>> {
        let (mut edits, mut accepted) = (Vec::new(), Vec::<&Write>::new());
        for write in writes {
            let file = self.file(tip.as_ref(), &write.subject).await?;
            let is_current = file.as_ref().map(|file| &file.blob) == write.expected.as_ref();
            if is_current && accepted.iter().all(|other| other.subject != write.subject) {
                edits.extend(edits_for(write, file)?);
                accepted.push(write);
            }
        }
        if let Some(newest) = accepted.last() {
            let subjects: Vec<&Subject> = accepted.iter().map(|write| &write.subject).collect();
            let restored = match &*tip {
                Some(tip) => self.archive.restore(tip, &subjects).await?,
                None => Vec::new(),
            };
            // If a path is both restored and written, the write comes later and wins.
            let edits: BTreeMap<_, _> = restored.into_iter().chain(edits).collect();
            self.branch.commit_and_push(tip, edits.into_iter().collect(), &newest.by).await?;
        }
        let mut results = Vec::new();
        for write in writes {
            results.push(if accepted.iter().any(|other| std::ptr::eq(*other, write)) {
                Written::Done(self.file(tip.as_ref(), &write.subject).await?.map(|file| file.blob))
            } else {
                Written::Conflict
            });
        }
        Ok(results)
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
