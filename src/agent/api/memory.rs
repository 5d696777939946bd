//! All that was said in one conversation, and how much of the model's context it takes.

use serde_json::Value;

use super::abilities::Abilities;
use super::connect::ApiAgent;
use super::wire::Exchange;
use crate::agent::interface::Prompt;
use crate::agent::tools::ToolResult;

/// Few for code, so that estimates err on the safe side.
pub const BYTES_PER_TOKEN: usize = 3;
/// All tool results that are kept.
const TOOL_BYTES: usize = 256 * 1024;
/// The most of the context that is kept free for the answer, unless the policy sets its length.
const ANSWER_TOKENS: u32 = 16_000;
/// With less room than this, a result would be of no use.
pub const LEAST_ROOM: usize = 1024;
/// With less room than this beside the next task, a new conversation serves better.
const WORKING_ROOM: usize = 8 * 1024;

pub const LAST_TURN: &str = "\n\nNo more tool calls are possible. Give your answer now.";
const DROPPED: &str = "This result was dropped to make room. Call the tool again if you need it.";

pub struct Memory {
    pub prompt: Prompt,
    pub can: Abilities,
    pub history: Vec<Exchange>,
    /// The model's last turn, if nothing has been said to it yet.
    pub answer: Option<Value>,
    /// How much of the context is taken, by the server's count where it gives one.
    pub taken_bytes: usize,
}

impl Memory {
    pub fn new(agent: &ApiAgent, prompt: Prompt) -> Self {
        let can = Abilities {
            tools: agent.tools,
            schema: true,
            both: true,
            stream: true,
            old_limit_name: !agent.is_vendor,
        };
        let taken_bytes =
            prompt.instructions.len() + prompt.background.len() + prompt.material.len();
        Self { prompt, can, history: Vec::new(), answer: None, taken_bytes }
    }

    /// Whether the model has said anything, and a message of this size fits once results are dropped.
    pub fn can_go_on(&self, agent: &ApiAgent, message_bytes: usize) -> bool {
        let kept = self.taken_bytes.saturating_sub(self.tool_bytes());
        (self.answer.is_some() || !self.history.is_empty())
            && context_bytes(agent).saturating_sub(kept) >= message_bytes + WORKING_ROOM
    }

    pub fn followed_by(mut self, message: &str) -> Self {
        for (_, outcome) in self.history.iter_mut().flat_map(|past| &mut past.results) {
            outcome.text.truncate(outcome.text.trim_end_matches(LAST_TURN).len());
        }
        let answer = self.answer.take();
        self.history.extend(answer.map(|turn| Exchange { turn, results: vec![], remark: None }));
        if let Some(last) = self.history.last_mut() {
            last.remark.get_or_insert_default().push_str(message);
        }
        self.taken_bytes = self.taken_bytes.saturating_add(message.len());
        self
    }

    /// The bytes that tool results may still take.
    pub fn room(&self, agent: &ApiAgent) -> usize {
        let in_context = context_bytes(agent).saturating_sub(self.taken_bytes);
        in_context.min(TOOL_BYTES.saturating_sub(self.tool_bytes()))
    }

    /// Whether dropping the results would make room for more.
    pub fn has_room_left(&self, agent: &ApiAgent) -> bool {
        let kept = self.taken_bytes.saturating_sub(self.tool_bytes());
        context_bytes(agent).saturating_sub(kept) >= LEAST_ROOM
    }

    /// Drops the oldest results until there is this much room. Those of the last `spared` turns
    /// stay. Says whether any was dropped.
    pub fn make_room(&mut self, agent: &ApiAgent, wanted: usize, spared: usize) -> bool {
        let mut lacking = wanted.saturating_sub(self.room(agent));
        let seen = self.history.len().saturating_sub(spared);
        let mut freed = 0;
        for (_, outcome) in self.history[..seen].iter_mut().flat_map(|past| &mut past.results) {
            let gain = outcome.text.len().saturating_sub(DROPPED.len());
            if lacking > 0 && gain > 0 {
                *outcome = ToolResult { text: DROPPED.into(), refused: outcome.refused };
                (lacking, freed) = (lacking.saturating_sub(gain), freed + gain);
            }
        }
        self.taken_bytes = self.taken_bytes.saturating_sub(freed);
        freed > 0
    }

    fn tool_bytes(&self) -> usize {
        self.history.iter().flat_map(|past| &past.results).map(|(_, it)| it.text.len()).sum()
    }
}

fn context_bytes(agent: &ApiAgent) -> usize {
    agent.context_tokens.map_or(usize::MAX, |context| {
        let answer = agent.max_output_tokens.unwrap_or(ANSWER_TOKENS.min(context / 4));
        (context.saturating_sub(answer) as usize).saturating_mul(BYTES_PER_TOKEN)
    })
}
