//! The agent CLIs. A preset for each one limits it to reading, or editing, the repository's files.

mod agent;
mod claude;
mod codex;
mod credential;
mod editor;
mod gemini;
mod mcp;
mod opencode;
mod output;
mod preset;

pub use self::agent::prepare;
pub use self::editor::editor;
