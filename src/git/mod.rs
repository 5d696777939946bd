//! Git, through git2. [`Repo`] is a cloneable handle whose methods run on blocking threads and
//! return owned values.

mod advance;
mod ancestry;
mod author;
mod commit;
mod diff;
mod endpoint;
mod error;
mod files;
mod history;
mod local;
mod local_refs;
mod mainline;
mod merge;
mod oid;
mod packets;
mod partial;
mod program;
mod refs;
mod regressions;
mod remote;
mod repo;
mod reuse;
mod shallow;
mod transport;
mod tree_diff;
mod uncommitted;

pub use author::Authoring;
pub use commit::{Edit, Stored};
pub use diff::LeavesUnread;
pub use endpoint::{Password, Remote};
pub use files::{Blob, Chooser, Entry, EntryKind, Files, Hidden, Visitor};
pub use local::Worktree;
pub use refs::{RefUpdate, Refs, tip_of};
pub use regressions::Regressions;
pub use remote::Depth;
pub use repo::Repo;
pub use uncommitted::Uncommitted;
