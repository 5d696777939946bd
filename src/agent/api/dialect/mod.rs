//! The wire formats. Each translates a request to JSON, and puts its reply back together.

mod anthropic;
mod chat;
mod chat_calls;
mod chat_reply;
mod gemini;
mod openai;
mod responses;

use super::wire::{Dialect, Protocol};

pub fn of(protocol: Protocol) -> &'static dyn Dialect {
    match protocol {
        Protocol::Anthropic { vertex: false } => &anthropic::Anthropic { vertex: false },
        Protocol::Anthropic { vertex: true } => &anthropic::Anthropic { vertex: true },
        Protocol::Chat => &chat::Chat,
        Protocol::Responses => &responses::Responses,
        Protocol::Gemini { vertex: false } => &gemini::Gemini { vertex: false },
        Protocol::Gemini { vertex: true } => &gemini::Gemini { vertex: true },
    }
}
