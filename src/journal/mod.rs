//! Reads and appends records. `docs/journal.md` gives the format.

mod archive;
mod branch;
mod home;
mod layout;
mod mirror;
#[cfg(test)]
mod tests;
mod v1;

pub use archive::ARCHIVE;
use async_trait::async_trait;
pub use branch::{BRANCH, JournalBranch};
pub use home::Home;
pub use v1::to_json;

use crate::domain::fault::Result;
use crate::domain::ids::{Oid, Subject};
use crate::domain::record::{Damage, Journal, Record};
use crate::git::{Refs, Stored};

/// The blob of a subject's file; `None` while there is no file.
pub type Version = Option<Oid>;

/// Where subjects' files are kept.
#[async_trait]
pub trait JournalReader: Send + Sync {
    /// Catches up with the journal branch, and gives the repository's references as of that moment.
    /// A failure is never an empty journal.
    async fn sync(&self) -> Result<Refs>;

    /// A subject's file as of the last sync or write, from the archive if it is there.
    async fn load(&self, subject: &Subject) -> Result<Option<Stored>>;

    /// Every subject that has a file and is not archived, as of the last sync or write.
    async fn subjects(&self) -> Result<Vec<Subject>>;
}

/// The authority to write subjects' files.
#[async_trait]
pub trait JournalWriter: Send + Sync {
    /// Writes only if the subject's file is still at `write.expected`.
    async fn store(&self, write: Write) -> Result<Written>;
}

#[derive(Clone, Debug)]
pub struct Write {
    pub subject: Subject,
    pub expected: Version,
    /// Whole lines.
    pub lines: Vec<u8>,
    /// Keep the old file under another name, and start a new one with these lines.
    pub set_aside: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Written {
    Done(Version),
    /// The file is another than expected: read it and decide again. If a reply was lost, the
    /// difference may be this very write.
    Conflict,
}

pub fn encode(records: &[Record]) -> Vec<u8> {
    records.iter().flat_map(|record| format!("{}\n", to_json(record)).into_bytes()).collect()
}

/// Reads up to the first line that cannot be read.
pub fn decode(file: Option<&Stored>) -> Journal {
    let mut journal = Journal::default();
    let Some(file) = file else { return journal };
    let Some(bytes) = &file.bytes else {
        return Journal { damage: Some(Damage::TooLarge), ..journal };
    };
    for (number, line) in (1..).zip(bytes.split(|byte| *byte == b'\n')) {
        if line.trim_ascii().is_empty() {
            continue;
        }
        match v1::from_line(number, line) {
            Ok(record) => journal.records.push(record),
            Err(damage) => return Journal { damage: Some(damage), ..journal },
        }
    }
    journal
}
