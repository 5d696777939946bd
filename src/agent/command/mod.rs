//! Any program as an agent: a request on stdin, an answer on stdout.

mod agent;
pub(super) mod child;
mod editor;
pub(super) mod host;
pub(super) mod program;
mod request;

pub use self::agent::prepare;
pub use self::editor::editor;
