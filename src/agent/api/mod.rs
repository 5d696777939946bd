//! Models behind the Anthropic, OpenAI and Gemini HTTP APIs, at their vendors or elsewhere.
//!
//! A `conversation` runs the tool loop. Its `client` gets one turn at a time from the `server`,
//! and a `dialect` translates requests and replies.

mod abilities;
mod client;
mod conversation;
mod dialect;
mod editor;
mod error;
mod json;
mod key;
mod negotiate;
pub(super) mod problem;
mod reader;
mod recap;
mod receive;
mod retry;
mod server;
mod sse;
#[cfg(test)]
mod tests;
mod transcript;
mod truncation;
mod wire;

pub use self::client::Client;
pub use self::conversation::{CALLS_PER_TURN, TOOL_TURNS};
pub use self::editor::editor;
