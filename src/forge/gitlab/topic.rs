//! Turns a subject into the merge request or issue that GitLab knows it as.

use std::fmt;

use crate::domain::fault::{Code, Fault, Result};
use crate::domain::ids::{Number, Subject};

pub fn iid(subject: &Subject) -> Result<Number> {
    match subject {
        Subject::Pull(number) => Ok(*number),
        other => Err(Fault::new(
            Code::InvalidInput,
            format!("`{other}` is not a merge request"),
            "give the merge request's number or URL",
        )),
    }
}

/// A merge request or an issue. Both take notes, and each kind has its own numbers.
#[derive(Clone, Copy)]
pub enum Topic {
    MergeRequest(Number),
    Issue(Number),
}

impl Topic {
    pub fn of(subject: &Subject) -> Result<Self> {
        match subject {
            Subject::Issue(number) => Ok(Self::Issue(*number)),
            other => iid(other).map(Self::MergeRequest),
        }
    }

    /// The path of something in it, below the project's.
    pub fn path(self, tail: &str) -> String {
        match self {
            Self::MergeRequest(iid) => format!("merge_requests/{iid}/{tail}"),
            Self::Issue(iid) => format!("issues/{iid}/{tail}"),
        }
    }
}

impl fmt::Display for Topic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::MergeRequest(iid) => write!(f, "merge request !{iid}"),
            Self::Issue(iid) => write!(f, "issue #{iid}"),
        }
    }
}
