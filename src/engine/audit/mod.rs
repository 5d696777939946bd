//! Audits a repository's gated branches. It only reads: git, the journals and the forge's merges.

mod auditor;
mod branches;
mod landings;
mod merges;
mod report;

pub use auditor::{AuditScope, Auditor};
