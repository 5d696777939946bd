//! The archive: a second branch for the files of long-closed pull requests, which runs do not fetch.
//!
//! The journal branch alone says where a subject is. Its index changes in the same commit as the
//! subject's folder, and only once the archive holds a copy.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, PoisonError};

use super::home::{Home, Lane};
use super::layout;
use crate::domain::fault::Result;
use crate::domain::ids::{Number, Oid, Subject};
use crate::domain::limits;
use crate::domain::path::RepoPath;
use crate::git::{Edit, Repo};

pub const ARCHIVE: &str = "rallygate/archive";

type Edits = Vec<(RepoPath, Edit)>;

/// The numbers of the archived pull requests, a number or a range such as `3-17` on each line.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Index(BTreeSet<u64>);

impl Index {
    /// The most numbers that are read, so that a damaged range cannot use up the memory.
    const MOST: usize = 4_000_000;

    /// A subject whose line is unreadable has lost its journal, which its summary comment reveals.
    fn parse(bytes: &[u8]) -> Self {
        let range = |line: &str| {
            let (first, last) = line.split_once('-').unwrap_or((line, line));
            Some(first.trim().parse::<u64>().ok()?..=last.trim().parse().ok()?)
        };
        let text = String::from_utf8_lossy(bytes);
        Self(text.lines().filter_map(range).flatten().take(Self::MOST).collect())
    }

    fn edit(&self) -> (RepoPath, Edit) {
        let numbers: Vec<u64> = self.0.iter().copied().collect();
        let lines = numbers.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
            [first, .., last] => format!("{first}-{last}\n"),
            _ => run.iter().map(|number| format!("{number}\n")).collect(),
        });
        (layout::index(), Edit::Write(lines.collect::<String>().into_bytes()))
    }

    pub fn holds(&self, subject: &Subject) -> bool {
        matches!(subject, Subject::Pull(number) if self.0.contains(&number.0))
    }

    pub fn subjects(&self) -> impl Iterator<Item = Subject> {
        self.0.iter().map(|number| Subject::Pull(Number(*number)))
    }
}

/// Each `journal` below is a commit of the journal branch.
pub(super) struct Archive {
    lane: Lane,
    /// A commit of the journal branch, and the archive's as fetched after it.
    fetched: tokio::sync::Mutex<Option<(Oid, Option<Oid>)>>,
    /// The index that was read last, with its blob.
    index: Mutex<Option<(Oid, Arc<Index>)>>,
}

impl Archive {
    pub fn new(repo: Repo, home: Home) -> Self {
        let lane = Lane { repo, home, name: ARCHIVE, message: "Archive closed pull requests" };
        Self { lane, fetched: None.into(), index: Mutex::default() }
    }

    pub async fn index(&self, journal: &Oid) -> Result<Arc<Index>> {
        let file = self.lane.repo.stored(journal, &layout::index(), limits::JOURNAL_BYTES).await?;
        let Some(file) = file else { return Ok(Arc::default()) };
        let mut last = self.index.lock().unwrap_or_else(PoisonError::into_inner);
        let known = last.take().filter(|(blob, _)| *blob == file.blob);
        let parse = || (file.blob, Arc::new(Index::parse(&file.bytes.unwrap_or_default())));
        Ok(last.insert(known.unwrap_or_else(parse)).1.clone())
    }

    /// The archive's commit, if the subject is in the index. Only then is the archive fetched.
    pub async fn holding(&self, journal: &Oid, subject: &Subject) -> Result<Option<Oid>> {
        if !self.index(journal).await?.holds(subject) {
            return Ok(None);
        }
        let mut fetched = self.fetched.lock().await;
        if let Some((_, tip)) = fetched.as_ref().filter(|(after, _)| after == journal) {
            return Ok(tip.clone());
        }
        let tip = self.tip().await?;
        *fetched = Some((journal.clone(), tip.clone()));
        Ok(tip)
    }

    pub async fn tip(&self) -> Result<Option<Oid>> {
        let mut tip = None;
        self.lane.catch_up(&mut tip).await?;
        Ok(tip)
    }

    /// The edits of the journal branch that bring back those of the subjects that are archived.
    pub async fn restore(&self, journal: &Oid, subjects: &[&Subject]) -> Result<Edits> {
        let (before, mut edits) = (self.index(journal).await?, Edits::new());
        if !subjects.iter().any(|subject| before.holds(subject)) {
            return Ok(edits);
        }
        let mut index = Index::clone(&before);
        for subject in subjects {
            if let Some(archive) = self.holding(journal, subject).await? {
                let files = self.lane.repo.folder(&archive, &layout::folder(subject)).await?;
                edits.extend(files.into_iter().map(|(path, blob)| (path, Edit::Link(blob))));
            }
            if let Subject::Pull(number) = subject {
                index.0.remove(&number.0);
            }
        }
        edits.push(index.edit());
        Ok(edits)
    }

    /// Copies the subjects whose journals are still these blobs, and gives the edits that then remove
    /// them from the journal branch. `tip` must have been fetched before `journal` was, so that
    /// no copy replaces a newer one.
    pub async fn take(
        &self,
        mut tip: Option<Oid>,
        journal: &Oid,
        subjects: &[(Subject, Oid)],
    ) -> Result<Edits> {
        let (repo, mut index) = (&self.lane.repo, Index::clone(&*self.index(journal).await?));
        let (mut copies, mut removals) = (Edits::new(), Edits::new());
        for (subject, expected) in subjects {
            let (Subject::Pull(number), folder) = (subject, layout::folder(subject)) else {
                continue;
            };
            let files = repo.folder(journal, &folder).await?;
            if !files.contains(&(layout::journal(subject), expected.clone())) {
                continue;
            }
            let held = match &tip {
                Some(tip) => repo.folder(tip, &folder).await?,
                None => Vec::new(),
            };
            removals.extend(files.iter().map(|(path, _)| (path.clone(), Edit::Remove)));
            let new = files.into_iter().filter(|file| !held.contains(file));
            copies.extend(new.map(|(path, blob)| (path, Edit::Link(blob))));
            index.0.insert(number.0);
        }
        if !copies.is_empty() {
            self.lane.advance(&mut tip, copies).await?;
        }
        if !removals.is_empty() {
            removals.push(index.edit());
        }
        Ok(removals)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_index_is_stored_as_ranges() {
        let index = Index([1, 2, 3, 7, 9, 10, u64::MAX].into());
        let (_, Edit::Write(bytes)) = index.edit() else { panic!("it is written") };

        assert_eq!(bytes, format!("1-3\n7\n9-10\n{}\n", u64::MAX).as_bytes());
        assert_eq!(Index::parse(&bytes), index);
    }

    #[test]
    fn an_unreadable_line_of_the_index_loses_no_other() {
        assert_eq!(Index::parse(b"1\r\n\xff\n5-x\n9-8\n\n3-4"), Index([1, 3, 4].into()));
    }
}
