//! The tools with which a model reads, searches, lists and edits the pinned files.
//!
//! They work on git objects and an overlay in memory, never on a disk, so no path can lead outside the tree.

mod declare;
mod edit;
mod list;
mod names;
mod output;
mod paths;
mod read;
mod search;
#[cfg(test)]
mod tests;
mod toolbox;

pub use self::declare::{ToolSet, declare};
pub use self::edit::WriteLimits;
pub use self::toolbox::{ToolCall, ToolResult, Toolbox};
