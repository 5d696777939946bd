//! The failures of work on an agent's files.

use crate::domain::fault::Fault;
use crate::domain::finding::{Failure, FailureKind};

pub fn failure(message: String) -> Failure {
    Failure::new(FailureKind::Unavailable, message)
}

pub fn unreadable_tree(fault: Fault) -> Failure {
    failure(format!("cannot read the repository's files: {fault}"))
}
