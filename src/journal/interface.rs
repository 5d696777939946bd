//! What the engine needs from a store of journals.

use async_trait::async_trait;

use crate::domain::commits::Committer;
use crate::domain::fault::Result;
use crate::domain::ids::{Oid, Subject};
use crate::git::{Refs, Stored};

/// The id of the blob that holds a subject's journal. `None` if there is no journal yet.
pub type Version = Option<Oid>;

/// Read access to the journals.
#[async_trait]
pub trait JournalReader: Send + Sync {
    /// Fetches the journal branch, and returns the repository's references as of that moment. A
    /// failed fetch is an error, and is never taken for an empty journal.
    async fn sync(&self) -> Result<Refs>;

    /// A subject's file as of the last sync or write, from the archive if it is there.
    async fn load(&self, subject: &Subject) -> Result<Option<Stored>>;

    /// Every subject that has a file and is not archived, as of the last sync or write.
    async fn subjects(&self) -> Result<Vec<Subject>>;

    /// Those of [`Self::subjects`] whose files may have changed since an earlier [`Writes::up_to`].
    async fn written_since(&self, _earlier: Option<&Oid>) -> Result<Writes> {
        Ok(Writes { subjects: self.subjects().await?, up_to: None })
    }

    /// Says that these subjects are about to be loaded, so that their files come in one download.
    async fn prefetch(&self, _subjects: &[Subject]) -> Result<()> {
        Ok(())
    }
}

#[derive(Debug, Default)]
pub struct Writes {
    pub subjects: Vec<Subject>,
    /// The commit of the journal branch that they are as of.
    pub up_to: Option<Oid>,
}

/// Write access to the journals.
#[async_trait]
pub trait JournalWriter: Send + Sync {
    /// Writes only if the subject's file is still at `write.expected`.
    async fn store(&self, write: Write) -> Result<Written>;
}

#[derive(Clone, Debug)]
pub struct Write {
    pub subject: Subject,
    pub expected: Version,
    /// The lines to append, each with its line break.
    pub lines: Vec<u8>,
    /// Instead of appending, keep the old file under another name and start a new one with these
    /// lines.
    pub set_aside: bool,
    pub by: Committer,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Written {
    Done(Version),
    /// The file is not at the expected version, so the caller must read it and decide again. If the
    /// reply to a push was lost, the new version may contain this same write.
    Conflict,
}
