//! A commit's files with an agent's edits on top, held in memory.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;

use super::errors::unreadable_tree;
use crate::domain::draft::{FileEdit, FileMode};
use crate::domain::fault::{Code, Result};
use crate::domain::finding::{Failure, FailureKind};
use crate::domain::limits::{DIFF_BYTES, DIFF_FILES, FILE_BYTES, MIB};
use crate::domain::path::RepoPath;
use crate::git::{Blob, Chooser, Entry, EntryKind, Files, Visitor};

type Content = (FileMode, Vec<u8>);

pub struct Overlay {
    head: Arc<dyn Files>,
    /// Only what differs from the head. `None` is a deletion.
    edits: BTreeMap<RepoPath, Option<Content>>,
    bytes: usize,
}

impl Overlay {
    pub fn of(head: &Arc<dyn Files>) -> Self {
        Self { head: Arc::clone(head), edits: BTreeMap::new(), bytes: 0 }
    }

    /// As [`Files::read`].
    pub async fn read(&self, path: &RepoPath) -> Result<Option<(EntryKind, Vec<u8>)>> {
        Ok(match self.edits.get(path) {
            Some(edit) => edit.as_ref().map(|(mode, bytes)| (kind(*mode), bytes.clone())),
            None => self.head.read(path).await?.map(|blob| (blob.kind, blob.bytes)),
        })
    }

    /// As [`Files::list`].
    pub async fn list(&self) -> Result<Vec<Entry>> {
        let mut entries = self.head.list().await?;
        entries.retain(|entry| !self.edits.contains_key(&entry.path));
        entries.extend(self.written().map(|(entry, _)| entry));
        entries.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(entries)
    }

    /// As [`Files::walk`], with the edited files first.
    pub async fn walk(
        &self,
        choose: impl Fn(&Entry) -> bool + Send + 'static,
        mut visit: impl FnMut(&Entry, &[u8]) -> bool + Send + 'static,
    ) -> Result<()> {
        if !self.written().all(|(entry, bytes)| !choose(&entry) || visit(&entry, bytes)) {
            return Ok(());
        }
        let edited: Vec<RepoPath> = self.edits.keys().cloned().collect();
        let choose =
            move |entry: &Entry| edited.binary_search(&entry.path).is_err() && choose(entry);
        self.head.walk(Box::new(choose), Box::new(visit)).await
    }

    fn written(&self) -> impl Iterator<Item = (Entry, &[u8])> {
        self.edits.iter().filter_map(|(path, edit)| {
            let (mode, bytes) = edit.as_ref()?;
            Some((Entry { path: path.clone(), kind: kind(*mode) }, bytes.as_slice()))
        })
    }

    /// Writes or deletes one file. Past a limit it fails, and changes nothing.
    pub async fn set(&mut self, path: RepoPath, content: Option<Content>) -> Result<(), Failure> {
        let is_as_before = match self.head.read(&path).await {
            Ok(blob) => {
                let before = blob.as_ref().map(|blob| (blob.kind, &blob.bytes));
                before == content.as_ref().map(|(mode, bytes)| (kind(*mode), bytes))
            }
            Err(fault) if fault.code == Code::TooLarge => false,
            Err(fault) => return Err(unreadable_tree(fault)),
        };
        let others = self.bytes - self.edits.get(&path).map_or(0, size);
        if is_as_before {
            self.bytes = others;
            self.edits.remove(&path);
            return Ok(());
        }
        let files = self.edits.len() + usize::from(!self.edits.contains_key(&path));
        within_limits(&path, size(&content), others, files)?;
        self.bytes = others + size(&content);
        self.edits.insert(path, content);
        Ok(())
    }

    /// Takes back the edits to these paths, and names them.
    pub fn undo(&mut self, is_undone: impl Fn(&RepoPath) -> bool) -> Vec<RepoPath> {
        let undone = self.edits.extract_if(.., |path, _| is_undone(path));
        let undone = undone.map(|(path, _)| path).collect();
        self.bytes = self.edits.values().map(size).sum();
        undone
    }

    pub fn edits(&self) -> Vec<FileEdit> {
        let edits = self.edits.clone().into_iter();
        edits.map(|(path, content)| FileEdit { path, content }).collect()
    }
}

#[async_trait]
impl Files for Overlay {
    async fn read(&self, path: &RepoPath) -> Result<Option<Blob>> {
        Ok(Self::read(self, path).await?.map(|(kind, bytes)| Blob { kind, bytes }))
    }

    async fn list(&self) -> Result<Vec<Entry>> {
        Self::list(self).await
    }

    async fn walk(&self, choose: Chooser, visit: Visitor) -> Result<()> {
        Self::walk(self, choose, visit).await
    }

    async fn walk_readable(&self, choose: Chooser, visit: Visitor) -> Result<bool> {
        match self.edits.is_empty() {
            true => self.head.walk_readable(choose, visit).await,
            false => Self::walk(self, choose, visit).await.map(|()| false),
        }
    }
}

/// Whether a file of `bytes` may join `others` bytes of edits, to make `files` edited files.
pub(super) fn within_limits(
    path: &RepoPath,
    bytes: usize,
    others: usize,
    files: usize,
) -> Result<(), Failure> {
    let cause = if bytes > FILE_BYTES {
        format!("{path} is larger than the limit of {} MiB", FILE_BYTES / MIB)
    } else if others + bytes > DIFF_BYTES {
        format!("with {path}, the edited files pass the limit of {} MiB", DIFF_BYTES / MIB)
    } else if files > DIFF_FILES {
        format!("with {path}, the edits pass the limit of {DIFF_FILES} files")
    } else {
        return Ok(());
    };
    let message = format!("{cause}; list build output in .gitignore, or make this change by hand");
    Err(Failure::new(FailureKind::AnswerTooLarge, message))
}

fn size(content: &Option<Content>) -> usize {
    content.as_ref().map_or(0, |(_, bytes)| bytes.len())
}

fn kind(mode: FileMode) -> EntryKind {
    match mode {
        FileMode::Plain => EntryKind::File,
        FileMode::Executable => EntryKind::Executable,
        FileMode::Link => EntryKind::Symlink,
    }
}
