//! Reads and outlines files on demand, each once, within a budget.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::domain::code::{self, Code};
use crate::domain::fault::Result;
use crate::domain::path::RepoPath;
use crate::git::{EntryKind, Files};
use crate::syntax::SourceFile;

pub struct Sources<'a> {
    files: &'a dyn Files,
    known: BTreeMap<RepoPath, Option<Arc<SourceFile>>>,
    /// The bytes that may still be outlined.
    room: usize,
}

impl<'a> Sources<'a> {
    pub fn new(files: &'a dyn Files, room: usize) -> Self {
        Self { files, known: BTreeMap::new(), room }
    }

    /// Sets the bytes that may be outlined from now on.
    pub fn allow(&mut self, room: usize) {
        self.room = room;
    }

    pub fn has_room(&self) -> bool {
        self.room > 0
    }

    /// `None` for a file that is absent, hidden, too large or no text, and once the budget is spent.
    pub async fn get(&mut self, path: &RepoPath) -> Result<Option<Arc<SourceFile>>> {
        if self.has_room() && !self.known.contains_key(path) {
            let text = text_of(self.files, path).await?;
            self.room = self.room.saturating_sub(text.as_ref().map_or(0, String::len));
            let source = text.map(|text| Arc::new(SourceFile::new(path.clone(), text)));
            self.known.insert(path.clone(), source);
        }
        Ok(self.known.get(path).cloned().flatten())
    }
}

/// A file's text, as a reviewer is shown it.
pub(super) async fn text_of(files: &dyn Files, path: &RepoPath) -> Result<Option<String>> {
    let blob = files.read_unless_too_large(path).await?;
    let blob =
        blob.filter(|it| it.kind != EntryKind::Submodule && Code::new(&it.bytes).is_readable());
    Ok(blob.map(|blob| code::show(&blob.bytes)))
}
