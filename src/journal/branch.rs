//! The journal on a git branch: compare-and-swap by subject, with many subjects in one push.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use async_trait::async_trait;
use tokio::sync::oneshot;

use super::archive::Archive;
use super::home::{Home, Lane, Patience};
use super::{JournalReader, JournalWriter, Write, Written, layout};
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::ids::{Oid, Subject};
use crate::domain::limits;
use crate::domain::path::RepoPath;
use crate::git::{Edit, Refs, Repo, Stored};

pub const BRANCH: &str = "rallygate/journal";

#[derive(Clone)]
pub struct JournalBranch(Arc<Inner>);

struct Inner {
    lane: Lane,
    archive: Archive,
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
        let archive = Archive::new(repo.clone(), home.clone());
        let lane = Lane { repo, home, name: BRANCH, message: "Record review progress" };
        Self(Arc::new(Inner { lane, archive, tip: None.into(), waiting: Mutex::default() }))
    }

    /// Every subject that has a file, here or in the archive.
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

    /// Moves to the archive the subjects whose journals are still these blobs, and gives those of
    /// them that are there now.
    pub async fn archive(&self, subjects: &[(Subject, Oid)]) -> Result<Vec<Subject>> {
        let (mut tip, mut patience) = (self.0.tip.lock().await, Patience::new());
        while let Err(fault) = self.0.put_away(&mut tip, subjects).await {
            patience.bear(fault, tip.as_ref()).await?;
        }
        let Some(tip) = &*tip else { return Ok(Vec::new()) };
        let index = self.0.archive.index(tip).await?;
        Ok(subjects.iter().map(|(it, _)| it.clone()).filter(|it| index.holds(it)).collect())
    }
}

#[async_trait]
impl JournalReader for JournalBranch {
    async fn subjects(&self) -> Result<Vec<Subject>> {
        let Some(tip) = self.0.tip.lock().await.clone() else { return Ok(Vec::new()) };
        let files = self.0.lane.repo.files(&tip, Arc::new(|_| false)).list().await?;
        let mut subjects: Vec<_> =
            files.iter().filter_map(|file| layout::subject(&file.path)).collect();
        subjects.sort();
        Ok(subjects)
    }

    async fn sync(&self) -> Result<Refs> {
        self.0.lane.catch_up(&mut *self.0.tip.lock().await).await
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
    async fn file(&self, tip: Option<&Oid>, subject: &Subject) -> Result<Option<Stored>> {
        let Some(tip) = tip else { return Ok(None) };
        let (repo, path) = (&self.lane.repo, layout::journal(subject));
        if let Some(file) = repo.stored(tip, &path, limits::JOURNAL_BYTES).await? {
            return Ok(Some(file));
        }
        match self.archive.holding(tip, subject).await? {
            Some(archive) => repo.stored(&archive, &path, limits::JOURNAL_BYTES).await,
            None => Ok(None),
        }
    }

    /// Killed between its two pushes, it leaves a spare copy, which nothing reads.
    async fn put_away(&self, tip: &mut Option<Oid>, subjects: &[(Subject, Oid)]) -> Result<()> {
        let archive = self.archive.tip().await?;
        self.lane.catch_up(tip).await?;
        let Some(journal) = tip.clone() else { return Ok(()) };
        let removals = self.archive.take(archive, &journal, subjects).await?;
        if removals.is_empty() { Ok(()) } else { self.lane.advance(tip, removals).await }
    }

    /// Writes all that is waiting, in one commit.
    async fn drain(self: Arc<Self>) {
        let mut tip = self.tip.lock().await;
        let batch =
            std::mem::take(&mut *self.waiting.lock().unwrap_or_else(PoisonError::into_inner));
        let (writes, replies): (Vec<_>, Vec<_>) =
            batch.into_iter().map(|each| (each.write, each.reply)).unzip();
        let results = match self.write(&mut tip, &writes).await {
            Ok(all) => all.into_iter().map(Ok).collect(),
            Err(fault) => vec![Err(fault); writes.len()],
        };
        for (reply, result) in replies.into_iter().zip(results) {
            // A caller that has gone needs no answer.
            let _ = reply.send(result);
        }
    }

    async fn write(&self, tip: &mut Option<Oid>, writes: &[Write]) -> Result<Vec<Written>> {
        let mut patience = Patience::new();
        loop {
            match self.attempt(tip, writes).await {
                Ok(results) => return Ok(results),
                Err(fault) => patience.bear(fault, tip.as_ref()).await?,
            }
            if let Err(fault) = self.lane.catch_up(tip).await {
                // The next attempt is still conditional on the tip that we know.
                tracing::debug!("{fault}");
            }
        }
    }

    /// One commit and one push, which also brings back the subjects that were archived.
    async fn attempt(&self, tip: &mut Option<Oid>, writes: &[Write]) -> Result<Vec<Written>> {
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
            let subjects: Vec<&Subject> = accepted.iter().map(|write| &write.subject).collect();
            let restored = match &*tip {
                Some(tip) => self.archive.restore(tip, &subjects).await?,
                None => Vec::new(),
            };
            // Of two edits of one path, the later counts.
            let edits: BTreeMap<_, _> = restored.into_iter().chain(edits).collect();
            self.lane.advance(tip, edits.into_iter().collect()).await?;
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
