//! Keeps the answers of `rallygate review` in a checkout's git folder, so that none is paid for twice.
//!
//! No gate reads them: they are in plain files, and on no branch. Each file has the spec as a JSON
//! string on its first line, and then records as in a journal.

use std::cmp::Reverse;
use std::io::{self, ErrorKind, Write as _};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;

use super::branch::JournalBranch;
use super::file::{decode, encode};
use super::interface::{JournalReader as _, JournalWriter, Write, Written};
use crate::domain::digest::Digest;
use crate::domain::fault::Result;
use crate::domain::ids::Oid;
use crate::domain::limits::{ANSWER_FILE_BYTES, ANSWER_FILES};
use crate::domain::record::{Entry, Record};
use crate::git::Stored;

/// The answers on one line of work.
pub struct AnswerStore {
    path: PathBuf,
    spec: Option<String>,
    earlier: Vec<Record>,
}

impl AnswerStore {
    /// Without a `spec`, the last one holds. With another one, or if `is_fresh`, it starts empty.
    pub fn open<'a>(
        git_dir: &Path,
        key: impl Iterator<Item = &'a String>,
        spec: Option<&str>,
        is_fresh: bool,
    ) -> Self {
        let path = git_dir.join(format!("rallygate/answers/{}.jsonl", Digest::of(key)));
        let (last_spec, mut earlier) = match read(&path) {
            Ok(kept) => kept,
            Err(error) if error.kind() == ErrorKind::NotFound => Default::default(),
            Err(error) => {
                tracing::warn!("the answers in {} are not used: {error}", path.display());
                Default::default()
            }
        };
        let spec = spec.map(String::from).or(last_spec.clone());
        earlier.retain(|_| !is_fresh && spec == last_spec);
        Self { path, spec, earlier }
    }

    pub fn spec(&self) -> Option<&str> {
        self.spec.as_deref()
    }

    pub fn earlier(&self) -> &[Record] {
        &self.earlier
    }

    /// A writer to `journal` that keeps a copy of the answers after each write.
    pub fn behind(self, journal: JournalBranch) -> Arc<dyn JournalWriter> {
        Arc::new(Keeping { store: self, journal })
    }

    fn save(&self, mut records: Vec<Record>) -> io::Result<()> {
        records.retain(|record| outlives_its_run(&record.entry));
        let mut lines = encode(&records);
        if lines.len() > ANSWER_FILE_BYTES {
            tracing::warn!("the answers are too many to keep, so the next review starts anew");
            lines.clear();
        }
        let folder = self.path.parent().unwrap_or(&self.path);
        std::fs::create_dir_all(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        writeln!(file, "{}", serde_json::to_string(&self.spec)?)?;
        file.write_all(&lines)?;
        file.persist(&self.path)?;
        remove_oldest(folder)
    }
}

/// A lease would hold up the next review, and a failure is worth another try.
fn outlives_its_run(entry: &Entry) -> bool {
    matches!(
        entry,
        Entry::Pin(_)
            | Entry::Review(_)
            | Entry::Pooled(_)
            | Entry::Judgement(_)
            | Entry::Receipt(_)
            | Entry::Intent(_)
    )
}

fn read(path: &Path) -> io::Result<(Option<String>, Vec<Record>)> {
    let text = std::fs::read_to_string(path)?;
    let (spec, lines) = text.split_once('\n').unwrap_or((&text, ""));
    let journal = decode(Some(&Stored { blob: Oid::null(), bytes: Some(lines.into()) }));
    if journal.damage.is_some() {
        return Err(io::Error::other("they are damaged, or of a newer release"));
    }
    Ok((serde_json::from_str(spec)?, journal.records))
}

fn remove_oldest(folder: &Path) -> io::Result<()> {
    let mut files = Vec::new();
    for entry in std::fs::read_dir(folder)? {
        let entry = entry?;
        files.push((Reverse(entry.metadata()?.modified()?), entry.path()));
    }
    files.sort();
    files.iter().skip(ANSWER_FILES).try_for_each(|(_, path)| std::fs::remove_file(path))
}

struct Keeping {
    store: AnswerStore,
    journal: JournalBranch,
}

#[async_trait]
impl JournalWriter for Keeping {
    async fn store(&self, write: Write) -> Result<Written> {
        let subject = write.subject.clone();
        let written = self.journal.store(write).await?;
        let records = decode(self.journal.load(&subject).await?.as_ref()).records;
        // The review itself needs no copy, so it goes on.
        if let Err(error) = self.store.save(records) {
            tracing::warn!("cannot keep the answers in {}: {error}", self.store.path.display());
        }
        Ok(written)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_newest_files_are_kept() {
        let folder = tempfile::tempdir().unwrap();
        let open = |name: usize, spec| {
            AnswerStore::open(folder.path(), [name.to_string()].iter(), spec, false)
        };
        for name in 0..=ANSWER_FILES {
            let store = open(name, Some("Add"));
            store.save(Vec::new()).unwrap();
            let date = std::time::UNIX_EPOCH + std::time::Duration::from_secs(name as u64);
            std::fs::File::open(&store.path).unwrap().set_modified(date).unwrap();
        }
        assert_eq!((open(0, None).spec(), open(1, None).spec()), (None, Some("Add")));
    }
}
