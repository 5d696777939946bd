//! Reads and appends records. `docs/contributing/journal-format.md` gives the format.

mod answers;
mod archive;
mod bot_branch;
mod branch;
mod file;
mod interface;
mod layout;
mod mirror;
mod retry;
#[cfg(test)]
mod tests;
mod v1;

pub use answers::AnswerStore;
pub use archive::ARCHIVE;
pub use bot_branch::Home;
pub use branch::{BRANCH, JournalBranch, sample_push};
pub use file::{decode, encode};
pub use interface::{JournalReader, JournalWriter, Version, Write, Written};
pub use v1::to_json;
