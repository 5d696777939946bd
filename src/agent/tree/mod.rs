//! The files that an agent works on: in memory, on a disk, and back again.

mod collect;
mod disk;
mod errors;
pub mod export;
mod ignores;
mod overlay;
mod scan;

pub use collect::collect_edits;
pub use disk::on_disk;
pub use ignores::{Ignores, Patterns, folders_above};
pub use overlay::Overlay;
pub use scan::keep_only;
