//! Triage: which of people's notes are handled, and what each one gets.

pub mod assess;
pub mod calls;
pub mod inbox;
pub mod listening;
mod next;
pub mod questions;
mod rows;
mod sent;

pub use inbox::{Inbox, InboxItem, TriagedNote};
pub use next::{NoteStep, Response};
pub use rows::Dropped;
pub use sent::SentReplies;
