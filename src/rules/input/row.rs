//! One entry of a journal, together with where it stands.

use jiff::Timestamp;

use crate::domain::record::{Intent, Record};

/// An entry, with its record and its line in the journal.
pub struct Row<'a, T> {
    /// From 0. Records are ordered by line, never by time.
    pub line: usize,
    pub record: &'a Record,
    pub it: &'a T,
}

impl<T> Clone for Row<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Row<'_, T> {}

impl<T> std::ops::Deref for Row<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.it
    }
}

impl Row<'_, Intent> {
    /// Whether its giver could have seen the record on this line, which was made at this time.
    pub fn follows(&self, line: usize, at: Timestamp) -> bool {
        line < self.line && at.as_second() <= self.given.as_second()
    }
}
