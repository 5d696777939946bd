//! All that was said in one conversation, and how much of the model's context it takes.
//!
//! A transcript only grows. The signature on a model's thinking covers the instructions, the tools
//! and every earlier message, so a server refuses a history in which any of them has changed. Only
//! what follows the model's last turn may still be replaced.

use super::client::Client;
use super::json::weight;
use super::wire::{Exchange, Protocol, Step, Turn};
use crate::agent::interface::Prompt;
use crate::agent::tools::ToolResult;

/// Low even for code, so that estimates err on the safe side.
const BYTES_PER_TOKEN: usize = 3;
/// All tool results of one conversation.
const RESULT_LIMIT: usize = 256 * 1024;
/// The most of the context that is kept free for thinking and the answer, unless the policy sets
/// their length.
const ANSWER_TOKENS: u32 = 32_000;
/// With less room than this, a result would be of no use.
pub const LEAST_ROOM: usize = 1024;
/// With less room than this beside the next task, a new conversation serves better.
const WORKING_ROOM: usize = 8 * 1024;

/// What must stay the same for the earlier turns of a conversation to be valid.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Frame {
    pub protocol: Protocol,
    pub declares_tools: bool,
}

pub struct Transcript {
    prompt: Prompt,
    history: Vec<Exchange>,
    /// `None` before the model's first turn.
    frame: Option<Frame>,
    context_bytes: usize,
    /// How much of the context is taken, by the server's count where it gives one.
    taken_bytes: usize,
    result_limit: usize,
    result_bytes: usize,
}

impl Transcript {
    pub fn new(client: &Client, prompt: &Prompt) -> Self {
        let context_bytes = client.spec().context_tokens.map_or(usize::MAX, |context| {
            let answer = client.max_output_tokens.unwrap_or(ANSWER_TOKENS.min(context / 4));
            (context.saturating_sub(answer) as usize).saturating_mul(BYTES_PER_TOKEN)
        });
        Self {
            prompt: prompt.clone(),
            history: Vec::new(),
            frame: None,
            context_bytes,
            taken_bytes: prompt.bytes(),
            result_limit: RESULT_LIMIT,
            result_bytes: 0,
        }
    }

    /// Starts anew, with `recap` after the prompt.
    pub fn restart(&mut self, prompt: &Prompt, recap: &str) {
        self.prompt = Prompt { material: format!("{}{recap}", prompt.material), ..prompt.clone() };
        (self.history, self.frame) = (Vec::new(), None);
        (self.taken_bytes, self.result_bytes) = (self.prompt.bytes(), recap.len());
    }

    pub fn prompt(&self) -> &Prompt {
        &self.prompt
    }

    pub fn history(&self) -> &[Exchange] {
        &self.history
    }

    /// Whether a request in this frame may carry the history.
    pub fn is_valid_in(&self, frame: Frame) -> bool {
        self.frame.is_none_or(|own| own == frame)
    }

    /// Counts a turn against the context, before its tool calls are run.
    pub fn count(&mut self, turn: &Turn) {
        let tokens = turn.usage.input.saturating_add(turn.usage.cached);
        self.taken_bytes = match usize::try_from(tokens.saturating_add(turn.usage.output)) {
            Ok(counted) if tokens > 0 => counted.saturating_mul(BYTES_PER_TOKEN),
            _ => self.taken_bytes.saturating_add(weight(&turn.raw)),
        };
    }

    pub fn push(&mut self, frame: Frame, turn: Turn, results: Vec<Step>) {
        let bytes: usize = results.iter().map(|step| step.result.text.len()).sum();
        self.taken_bytes = self.taken_bytes.saturating_add(bytes);
        self.result_bytes += bytes;
        self.frame = Some(frame);
        self.history.push(Exchange { turn: turn.raw, results, remark: None });
    }

    /// Adds our own words at the end.
    pub fn say(&mut self, words: &str) {
        let text = match self.history.last_mut() {
            Some(last) => last.remark.get_or_insert_default(),
            None => &mut self.prompt.material,
        };
        text.extend([words.trim_end(), "\n\n"]);
        self.taken_bytes = self.taken_bytes.saturating_add(words.len());
    }

    /// Replaces the results that follow the model's last turn. Returns how many there were, or 0
    /// if they were refusals already.
    pub fn withdraw_last_results(&mut self, why: &str) -> usize {
        let Some(last) = self.history.last_mut() else { return 0 };
        if last.results.iter().all(|step| step.result.refused) {
            return 0;
        }
        last.results.iter_mut().for_each(|step| step.result = ToolResult::refusal(why));
        last.results.len()
    }

    /// Allows half as many results as the server has just found too many.
    pub fn halve_result_limit(&mut self) {
        self.result_limit = (self.result_bytes / 2).max(WORKING_ROOM);
    }

    /// The bytes that tool results may still take.
    pub fn room(&self) -> usize {
        let in_context = self.context_bytes.saturating_sub(self.taken_bytes);
        in_context.min(self.result_limit.saturating_sub(self.result_bytes))
    }

    /// The bytes that they could take in a new conversation with this prompt.
    pub fn room_after_restart(&self, prompt: &Prompt) -> usize {
        self.context_bytes.saturating_sub(prompt.bytes()).min(self.result_limit)
    }

    /// Whether the model has worked with its tools here, and can do so on a next message this long.
    pub fn can_continue(&self, message_bytes: usize) -> bool {
        let in_context = self.context_bytes.saturating_sub(self.taken_bytes);
        self.frame.is_some_and(|frame| frame.declares_tools)
            && self.room().min(in_context.saturating_sub(message_bytes)) >= WORKING_ROOM
    }
}
