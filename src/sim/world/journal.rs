//! The journal's records, as far as the oracle needs to know them.

use super::time::Time;
use crate::sim::code::Diff;
use crate::sim::story::Agent;

pub struct Line {
    pub id: String,
    pub push: usize,
    pub landed: Time,
    /// The record's date, by its run's idea of the forge's clock.
    pub second: i64,
    /// The change that the record is about, if it names one.
    pub diff: Option<Diff>,
    /// The tokens of the agent call that it records, if any.
    pub tokens: u64,
    pub entry: Entry,
}

pub enum Entry {
    /// The answer to the call with this number.
    Answer(usize),
    /// The ids of the findings that this call reported.
    Pooled(usize, Vec<u32>),
    Failed(Agent),
    Pin,
    Receipt,
    Intent {
        comment: i64,
        target: String,
        refusal: Option<String>,
        resumes: bool,
        /// It starts the budget anew.
        renews: bool,
    },
    Gate {
        head: usize,
        target: String,
        context: String,
        is_approved: bool,
        is_skipped: bool,
    },
    /// A fix's commit. It is for `note`, or for findings if that is `None`.
    Drafted {
        commit: usize,
        note: Option<i64>,
    },
    Pushed {
        commits: Vec<usize>,
        landing: String,
    },
    Merge {
        head: usize,
        is_refused: bool,
    },
    /// A `blocking:` note was given this finding's id.
    BlockingNote {
        note: i64,
        finding: u32,
    },
    Triaged(i64),
    Resolved {
        note: i64,
        reply: Option<i64>,
    },
    WatchStart {
        is_inbox: bool,
    },
    WatchStop,
    Pause,
    FailedDelivery,
    Other,
}
