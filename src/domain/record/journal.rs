//! A journal that has been read.

use super::entry::Record;

/// A subject's journal, as far as it can be read.
#[derive(Clone, Debug, Default)]
pub struct Journal {
    pub records: Vec<Record>,
    pub damage: Option<Damage>,
}

/// Why a journal cannot be trusted to be complete.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Damage {
    BadLine {
        line: usize,
        why: String,
    },
    NewerVersion {
        line: usize,
        version: u64,
    },
    TooLarge,
    /// It lacks the record that the summary comment refers to, so the branch was rewound or
    /// deleted.
    Rewound,
}
