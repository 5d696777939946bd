//! Lets a model read the repository, turn by turn, until it answers.

use tokio::time::Instant;

use super::ApiAgent;
use super::abilities::Abilities;
use super::server::Error;
use super::wire::{Exchange, Request, Tools, Turn, weight};
use crate::agent::tools::{self, Outcome, ToolCall};
use crate::agent::{Call, answer};
use crate::domain::finding::{Failure, FailureKind, Usage};

/// Turns that call tools. One more follows, for the answer.
pub const TOOL_TURNS: usize = 12;
const CALLS_PER_TURN: usize = 16;
/// All tool results of one question.
const TOOL_BYTES: usize = 256 * 1024;
/// With less room than this, a result would be of no use.
const LEAST_ROOM: usize = 1024;
/// Few for code, so that estimates err on the safe side.
const BYTES_PER_TOKEN: usize = 3;
/// The most of the context that is kept free for the answer, unless the policy sets its length.
const ANSWER_TOKENS: u32 = 16_000;

const LAST_TURN: &str = "\n\nNo more tool calls are possible. Give your answer now.";
const NO_ROOM: &str = "Not run: there is no room for the result.";
const TOO_MANY: &str = "Not run: too many calls in one turn.";
const ANSWER_NOW: &str = "Now give your answer as the one JSON object described, and nothing else.";

pub struct Conversation<'a> {
    agent: &'a ApiAgent,
    call: &'a Call<'a>,
    start: Instant,
    can: Abilities,
    history: Vec<Exchange>,
    /// How much of the context is taken, by the server's count where it gives one.
    taken_bytes: usize,
    tool_bytes: usize,
    /// Whether the next turn must be the answer.
    closing: bool,
}

impl<'a> Conversation<'a> {
    pub fn new(agent: &'a ApiAgent, call: &'a Call<'a>) -> Self {
        let prompt = call.prompt;
        let can = Abilities {
            tools: agent.tools,
            schema: true,
            both: true,
            stream: true,
            old_limit_name: !agent.at_home,
        };
        let mut new = Self {
            agent,
            call,
            start: Instant::now(),
            can,
            history: Vec::new(),
            taken_bytes: prompt.instructions.len()
                + prompt.background.len()
                + prompt.material.len(),
            tool_bytes: 0,
            closing: false,
        };
        if new.can.tools && new.room() < LEAST_ROOM {
            tracing::warn!(
                "{}: the prompt leaves no room for tools in `context_tokens`",
                agent.server.agent
            );
            new.can.tools = false;
        }
        new
    }

    pub async fn answer(mut self, usage: &mut Usage) -> Result<String, Failure> {
        loop {
            let Turn { raw, text, calls, .. } = self.next_turn(usage).await?;
            let Request { tools, schema, .. } = self.request();
            let offered = tools == Tools::Offered;
            if !calls.is_empty() {
                if !offered {
                    let message = "the model called a tool when it had to answer";
                    return Err(Failure::new(FailureKind::Malformed, message));
                }
                self.run_tools(raw, calls).await;
                continue;
            }
            // A server that takes tools or a schema, but not both, gets the schema last.
            let unguided = offered && schema.is_none() && self.can.schema;
            if !unguided || text.trim().is_empty() || answer::is_object(&text) {
                return Ok(text);
            }
            self.history.push(Exchange {
                turn: raw,
                results: Vec::new(),
                remark: Some(ANSWER_NOW),
            });
            self.closing = true;
        }
    }

    fn request(&self) -> Request<'_> {
        let Self { agent, can, .. } = self;
        let tools = match (can.tools, self.closing) {
            (true, false) => Tools::Offered,
            (true, true) if can.both || !can.schema => Tools::Closed,
            _ => Tools::Absent,
        };
        let schema = can.schema && (can.both || tools == Tools::Absent);
        Request {
            model: agent.model.as_ref(),
            at_home: agent.at_home,
            prompt: self.call.prompt,
            history: &self.history,
            schema: schema.then_some(self.call.schema),
            tools,
            stream: can.stream,
            max_output_tokens: agent.max_output_tokens,
            old_limit_name: can.old_limit_name,
            context_tokens: agent.context_tokens,
        }
    }

    async fn next_turn(&mut self, usage: &mut Usage) -> Result<Turn, Failure> {
        let server = &self.agent.server;
        loop {
            let (request, before) = (self.request(), total(*usage));
            let left = self.agent.timeout.saturating_sub(self.start.elapsed());
            let lesser = |problem: &_| self.can.after(&request, problem);
            let error = match server.turn(&request, left, |p| lesser(p).is_some(), usage).await {
                Ok(turn) => {
                    let counted = usize::try_from(total(*usage) - before).unwrap_or(usize::MAX);
                    self.taken_bytes = match counted {
                        0 => self.taken_bytes.saturating_add(weight(&turn.raw)),
                        tokens => tokens.saturating_mul(BYTES_PER_TOKEN),
                    };
                    return Ok(turn);
                }
                Err(error) => error,
            };
            if let Error::Reported(problem) = &error
                && let Some((can, lacks)) = self.can.after(&request, problem)
            {
                let (agent, words) = (&server.agent, server.quote(&problem.words));
                tracing::warn!("{agent}: the server does not take {lacks}: {words}");
                self.can = can;
                continue;
            }
            let failure = server.failure(error);
            if failure.kind != FailureKind::PromptTooLarge || !self.take_back_results() {
                return Err(failure);
            }
        }
    }

    async fn run_tools(&mut self, turn: serde_json::Value, calls: Vec<ToolCall>) {
        let mut results = Vec::new();
        for call in calls {
            let outcome = match self.room() {
                _ if results.len() >= CALLS_PER_TURN => Outcome::refusal(TOO_MANY),
                ..LEAST_ROOM => Outcome::refusal(NO_ROOM),
                room => tools::run(self.call.workspace.head.as_ref(), &call, room).await,
            };
            let (agent, bytes) = (&self.agent.server.agent, outcome.text.len());
            tracing::debug!("{agent}: the tool {:?} gave {bytes} bytes", call.name);
            self.tool_bytes += bytes;
            self.taken_bytes = self.taken_bytes.saturating_add(bytes);
            results.push((call, outcome));
        }
        self.history.push(Exchange { turn, results, remark: None });
        // The last quarter of the time is kept for the answer.
        let late = self.start.elapsed() > self.agent.timeout / 4 * 3;
        if late || self.history.len() >= TOOL_TURNS || self.room() < LEAST_ROOM {
            self.close();
        }
    }

    fn close(&mut self) {
        self.closing = true;
        if let Some((_, last)) = self.history.last_mut().and_then(|last| last.results.last_mut()) {
            last.text.push_str(LAST_TURN);
        }
    }

    /// The context is smaller than we were told. Without the last results, the rest is known to fit.
    fn take_back_results(&mut self) -> bool {
        let results = self.history.last_mut().map(|last| last.results.as_mut_slice());
        let mut took = false;
        for (_, outcome) in results.into_iter().flatten().filter(|(_, outcome)| !outcome.refused) {
            (*outcome, took) = (Outcome::refusal(NO_ROOM), true);
        }
        if took {
            self.close();
        }
        took
    }

    /// The bytes that tool results may still take.
    fn room(&self) -> usize {
        let in_context = self.agent.context_tokens.map_or(usize::MAX, |context| {
            let answer = self.agent.max_output_tokens.unwrap_or(ANSWER_TOKENS.min(context / 4));
            let bytes = (context.saturating_sub(answer) as usize).saturating_mul(BYTES_PER_TOKEN);
            bytes.saturating_sub(self.taken_bytes)
        });
        in_context.min(TOOL_BYTES.saturating_sub(self.tool_bytes))
    }
}

fn total(usage: Usage) -> u64 {
    usage.input.saturating_add(usage.cached).saturating_add(usage.output)
}
