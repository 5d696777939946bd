//! Models behind the Anthropic, OpenAI-compatible and Gemini HTTP APIs.

mod abilities;
mod anthropic;
mod connect;
mod conversation;
mod editor;
mod gemini;
mod memory;
mod openai;
pub(super) mod problem;
mod reader;
mod receive;
mod server;
mod sse;
#[cfg(test)]
mod tests;
mod wire;

pub use self::editor::editor;
pub use self::reader::prepare;
