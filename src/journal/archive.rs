//! The archive is a second branch, which holds the journals of long-closed pull requests so that
//! ordinary runs need not fetch them.
//!
//! An index file on the journal branch lists what is archived. A pull request is added to the index
//! in the same commit that removes its folder, and only after the archive has a copy.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, PoisonError};

use super::bot_branch::{BotBranch, Home};
use super::layout;
use crate::domain::commits::Committer;
use crate::domain::fault::Result;
use crate::domain::ids::{Number, Oid, Subject};
use crate::domain::path::RepoPath;
use crate::git::{Edit, Repo};

pub const ARCHIVE: &str = "rallygate/archive";

type Edits = Vec<(RepoPath, Edit)>;

/// The numbers of the archived pull requests, a number or a range such as `3-17` on each line.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Index(BTreeSet<u64>);

impl Index {
    /// At most this many numbers are read, so that a damaged range cannot exhaust memory.
    const MAX_NUMBERS: usize = 4_000_000;

    /// Skips unreadable lines. A pull request on such a line appears to have no journal, which is
    /// then detected as damage through its summary comment.
    fn parse(bytes: &[u8]) -> Self {
        let range = |line: &str| {
            let (first, last) = line.split_once('-').unwrap_or((line, line));
            Some(first.trim().parse::<u64>().ok()?..=last.trim().parse().ok()?)
        };
        let text = String::from_utf8_lossy(bytes);
        Self(text.lines().filter_map(range).flatten().take(Self::MAX_NUMBERS).collect())
    }

    fn edit(&self) -> (RepoPath, Edit) {
        let numbers: Vec<u64> = self.0.iter().copied().collect();
        let lines = numbers.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
            [first, .., last] => format!("{first}-{last}\n"),
            _ => run.iter().map(|number| format!("{number}\n")).collect(),
        });
        (layout::index(), Edit::Write(lines.collect::<String>().into_bytes()))
    }

    pub fn contains(&self, subject: &Subject) -> bool {
        matches!(subject, Subject::Pull(number) if self.0.contains(&number.0))
    }

    pub fn subjects(&self) -> impl Iterator<Item = Subject> {
        self.0.iter().map(|number| Subject::Pull(Number(*number)))
    }
}

/// In the methods of this type, `journal_tip` is a commit of the journal branch.
pub(super) struct Archive {
    branch: BotBranch,
    last_fetch: tokio::sync::Mutex<Option<Fetch>>,
    cached_index: Mutex<Option<CachedIndex>>,
}

/// The archive's tip, as fetched when the journal branch was at `journal_tip`.
struct Fetch {
    journal_tip: Oid,
    archive_tip: Option<Oid>,
}

/// The index that was read last, and the blob that it was read from.
struct CachedIndex {
    blob: Oid,
    index: Arc<Index>,
}

impl Archive {
    pub fn new(repo: Repo, home: Home) -> Self {
        let branch = BotBranch::new(repo, home, ARCHIVE, "Archive closed pull requests [skip ci]");
        Self { branch, last_fetch: None.into(), cached_index: Mutex::default() }
    }

    pub async fn index(&self, journal_tip: &Oid) -> Result<Arc<Index>> {
        let file = self.branch.file(journal_tip, &layout::index()).await?;
        let Some(file) = file else { return Ok(Arc::default()) };
        let mut cache = self.cached_index.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(cached) = cache.as_ref().filter(|cached| cached.blob == file.blob) {
            return Ok(cached.index.clone());
        }
        let index = Arc::new(Index::parse(&file.bytes.unwrap_or_default()));
        *cache = Some(CachedIndex { blob: file.blob, index: index.clone() });
        Ok(index)
    }

    /// The archive's tip, if the index lists the subject. Otherwise the archive is not fetched at
    /// all.
    pub async fn tip_containing(
        &self,
        journal_tip: &Oid,
        subject: &Subject,
    ) -> Result<Option<Oid>> {
        if !self.index(journal_tip).await?.contains(subject) {
            return Ok(None);
        }
        let mut last_fetch = self.last_fetch.lock().await;
        if let Some(fetch) = last_fetch.as_ref().filter(|fetch| fetch.journal_tip == *journal_tip) {
            return Ok(fetch.archive_tip.clone());
        }
        let tip = self.fetch_tip().await?;
        *last_fetch = Some(Fetch { journal_tip: journal_tip.clone(), archive_tip: tip.clone() });
        Ok(tip)
    }

    pub async fn fetch_tip(&self) -> Result<Option<Oid>> {
        let mut tip = None;
        self.branch.fetch(&mut tip).await?;
        Ok(tip)
    }

    /// The edits that move these subjects back to the journal branch, if they are archived.
    pub async fn restore(&self, journal_tip: &Oid, subjects: &[&Subject]) -> Result<Edits> {
        let (before, mut edits) = (self.index(journal_tip).await?, Edits::new());
        if !subjects.iter().any(|subject| before.contains(subject)) {
            return Ok(edits);
        }
        let mut index = Index::clone(&before);
        for subject in subjects {
            if let Some(archive) = self.tip_containing(journal_tip, subject).await? {
                let files = self.branch.repo.folder(&archive, &layout::folder(subject)).await?;
                edits.extend(self.links(&archive, files).await?);
            }
            if let Subject::Pull(number) = subject {
                index.0.remove(&number.0);
            }
        }
        edits.push(index.edit());
        Ok(edits)
    }

    /// The edits that put these files of `commit` on the other branch.
    async fn links(&self, commit: &Oid, files: Vec<(RepoPath, Oid)>) -> Result<Edits> {
        self.branch.obtain(commit, files.iter().map(|(_, blob)| blob.clone()).collect()).await?;
        Ok(files.into_iter().map(|(path, blob)| (path, Edit::Link(blob))).collect())
    }

    /// Copies subjects to the archive, and returns the edits that remove them from the journal
    /// branch. A subject is skipped if its journal is no longer the blob that it is listed with.
    ///
    /// `tip` is the archive's tip. It must have been fetched before `journal_tip`, so that an old
    /// copy never replaces a newer one.
    pub async fn copy_in(
        &self,
        mut tip: Option<Oid>,
        journal_tip: &Oid,
        subjects: &[(Subject, Oid)],
        by: &Committer,
    ) -> Result<Edits> {
        let (repo, mut index) = (&self.branch.repo, Index::clone(&*self.index(journal_tip).await?));
        let (mut copies, mut removals) = (Vec::new(), Edits::new());
        for (subject, expected) in subjects {
            let (Subject::Pull(number), folder) = (subject, layout::folder(subject)) else {
                continue;
            };
            let files = repo.folder(journal_tip, &folder).await?;
            if !files.contains(&(layout::journal(subject), expected.clone())) {
                continue;
            }
            let archived = match &tip {
                Some(tip) => repo.folder(tip, &folder).await?,
                None => Vec::new(),
            };
            removals.extend(files.iter().map(|(path, _)| (path.clone(), Edit::Remove)));
            copies.extend(files.into_iter().filter(|file| !archived.contains(file)));
            index.0.insert(number.0);
        }
        if !copies.is_empty() {
            self.branch
                .commit_and_push(&mut tip, self.links(journal_tip, copies).await?, by)
                .await?;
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
