//! The files that an agent works on: in memory, on a disk, and back again.

pub mod export;
mod harvest;
mod ignores;
mod overlay;
mod scan;

pub use harvest::harvest;
pub use ignores::{Ignores, Patterns};
pub use overlay::Overlay;
pub use scan::{folders_above, keep_only};

use crate::domain::fault::Fault;
use crate::domain::finding::{Failure, FailureKind};

fn failure(message: String) -> Failure {
    Failure::new(FailureKind::Unavailable, message)
}

fn unlisted(fault: Fault) -> Failure {
    failure(format!("cannot read the repository's files: {fault}"))
}

/// Does work on the disk without holding up the other agents.
pub async fn on_disk<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Failure> + Send + 'static,
) -> Result<T, Failure> {
    let done = tokio::task::spawn_blocking(work).await;
    done.map_err(|error| failure(format!("work on the temporary folder stopped: {error}")))?
}
