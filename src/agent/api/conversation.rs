//! Lets a model use its tools, turn by turn, until it answers.

use serde_json::Value;
use tokio::time::Instant;

use super::connect::ApiAgent;
use super::memory::{BYTES_PER_TOKEN, LAST_TURN, LEAST_ROOM, Memory};
use super::server::Error;
use super::wire::{Exchange, Request, Tools, Turn, weight};
use crate::agent::answer;
use crate::agent::interface::unready;
use crate::agent::tools::{RESULT_BYTES, ToolCall, ToolResult, ToolSet, Toolbox};
use crate::domain::finding::{Failure, FailureKind, Usage};

/// Turns that call tools. One more follows, for the answer.
pub const TOOL_TURNS: usize = 12;
const EDITING_TURNS: usize = 60;
const CALLS_PER_TURN: usize = 16;

const NO_ROOM: &str = "Not run: there is no room for the result.";
const WITHDRAWN: &str = "There is no room for the result.";
const TOO_MANY: &str = "Not run: too many calls in one turn.";
const ANSWER_NOW: &str = "Now give your answer as the one JSON object described, and nothing else.";

pub struct Conversation<'a> {
    agent: &'a ApiAgent,
    memory: &'a mut Memory,
    schema: &'a Value,
    tools: Toolbox<'a>,
    start: Instant,
    turns: usize,
    /// Whether the next turn must be the answer.
    closing: bool,
}

impl<'a> Conversation<'a> {
    pub fn new(
        agent: &'a ApiAgent,
        memory: &'a mut Memory,
        schema: &'a Value,
        tools: Toolbox<'a>,
    ) -> Self {
        Self { agent, memory, schema, tools, start: Instant::now(), turns: 0, closing: false }
    }

    pub async fn answer(mut self, usage: &mut Usage) -> Result<String, Failure> {
        self.open()?;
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
            // The APIs refuse to take an empty turn back.
            if text.trim().is_empty() {
                return Ok(text);
            }
            // A server that takes tools or a schema, but not both, gets the schema last.
            let unguided = offered && schema.is_none() && self.memory.can.schema;
            if !unguided || answer::is_object(&text) {
                self.memory.answer = Some(raw);
                return Ok(text);
            }
            let remark = Some(ANSWER_NOW.into());
            self.memory.history.push(Exchange { turn: raw, results: Vec::new(), remark });
            self.closing = true;
        }
    }

    fn edits(&self) -> bool {
        self.tools.tool_set() == ToolSet::Edit
    }

    /// The room for tool results. An implementer's work is long, so its old results give way.
    fn room(&mut self) -> usize {
        if self.edits() && self.memory.room(self.agent) < RESULT_BYTES {
            // Each drop spoils the provider's cache, so it makes room for several results.
            self.memory.make_room(self.agent, 3 * RESULT_BYTES, 1);
        }
        if self.edits() && self.memory.room(self.agent) < LEAST_ROOM {
            self.memory.make_room(self.agent, RESULT_BYTES, 0);
        }
        self.memory.room(self.agent)
    }

    fn open(&mut self) -> Result<(), Failure> {
        if !self.memory.can.tools || self.room() >= LEAST_ROOM {
            return Ok(());
        }
        let (agent, cause) = (&self.agent.server.agent, "the prompt leaves no room for tools");
        if self.edits() {
            let message = format!("{cause}; raise `context_tokens` in [agents.{agent}]");
            return Err(Failure::new(FailureKind::PromptTooLarge, message));
        }
        tracing::warn!("{agent}: {cause} in `context_tokens`");
        self.memory.can.tools = false;
        Ok(())
    }

    fn request(&self) -> Request<'_> {
        let (agent, can) = (self.agent, self.memory.can);
        let tools = match (can.tools, self.closing) {
            (true, false) => Tools::Offered,
            (true, true) if can.both || !can.schema => Tools::Closed,
            _ => Tools::Absent,
        };
        let schema = can.schema && (can.both || tools == Tools::Absent);
        Request {
            model: agent.model.as_ref(),
            is_vendor: agent.is_vendor,
            prompt: &self.memory.prompt,
            history: &self.memory.history,
            schema: schema.then_some(self.schema),
            tools,
            tool_set: self.tools.tool_set(),
            stream: can.stream,
            max_output_tokens: agent.max_output_tokens,
            old_limit_name: can.old_limit_name,
            context_tokens: agent.context_tokens,
        }
    }

    async fn next_turn(&mut self, usage: &mut Usage) -> Result<Turn, Failure> {
        let server = &self.agent.server;
        loop {
            let (request, before, can) = (self.request(), total(*usage), self.memory.can);
            let left = self.agent.timeout.saturating_sub(self.start.elapsed());
            let lesser = |problem: &_| can.after(&request, problem);
            let error = match server.turn(&request, left, |p| lesser(p).is_some(), usage).await {
                Ok(turn) => {
                    let counted = usize::try_from(total(*usage) - before).unwrap_or(usize::MAX);
                    self.memory.taken_bytes = match counted {
                        0 => self.memory.taken_bytes.saturating_add(weight(&turn.raw)),
                        tokens => tokens.saturating_mul(BYTES_PER_TOKEN),
                    };
                    return Ok(turn);
                }
                Err(error) => error,
            };
            if let Error::Reported(problem) = &error
                && let Some((can, lacks)) = can.after(&request, problem)
            {
                let (agent, words) = (&server.agent, server.quote(&problem.words));
                if self.edits() && !can.tools {
                    return Err(unready(format!(
                        "the server of {agent} does not take tools ({words}), so it cannot edit \
                         files; name another agent in [fix]"
                    )));
                }
                tracing::warn!("{agent}: the server does not take {lacks}: {words}");
                self.memory.can = can;
                continue;
            }
            let failure = server.failure(error);
            if failure.kind != FailureKind::PromptTooLarge || !self.shrink() {
                return Err(failure);
            }
        }
    }

    async fn run_tools(&mut self, turn: Value, calls: Vec<ToolCall>) {
        // The turn joins the history whole or not at all, since the future may be dropped.
        let (mut results, mut room) = (Vec::new(), self.room());
        for call in calls {
            let outcome = match room {
                _ if results.len() >= CALLS_PER_TURN => ToolResult::refusal(TOO_MANY),
                ..LEAST_ROOM => ToolResult::refusal(NO_ROOM),
                room => self.tools.run(&call, room).await,
            };
            let (agent, bytes) = (&self.agent.server.agent, outcome.text.len());
            tracing::debug!("{agent}: the tool {:?} gave {bytes} bytes", call.name);
            room = room.saturating_sub(bytes);
            self.memory.taken_bytes = self.memory.taken_bytes.saturating_add(bytes);
            results.push((call, outcome));
        }
        self.memory.history.push(Exchange { turn, results, remark: None });
        self.turns += 1;
        // The last quarter of the time is kept for the answer.
        let late = self.start.elapsed() > self.agent.timeout / 4 * 3;
        let is_spent = match self.tools.tool_set() {
            ToolSet::Read => self.turns >= TOOL_TURNS || self.room() < LEAST_ROOM,
            ToolSet::Edit => self.turns >= EDITING_TURNS || !self.memory.has_room_left(self.agent),
        };
        if late || is_spent {
            self.close();
        }
    }

    fn close(&mut self) {
        self.closing = true;
        let last = self.memory.history.last_mut().and_then(|last| last.results.last_mut());
        if let Some((_, last)) = last {
            last.text.push_str(LAST_TURN);
        }
    }

    /// The context is smaller than we were told. Says whether anything could be left out.
    fn shrink(&mut self) -> bool {
        (self.edits() && self.memory.make_room(self.agent, usize::MAX, 1))
            || self.take_back_results()
    }

    /// Without the last results, the rest is known to fit.
    fn take_back_results(&mut self) -> bool {
        // An edit has been made, even if its result is taken back.
        let words = if self.edits() { WITHDRAWN } else { NO_ROOM };
        let last = if self.turns > 0 { self.memory.history.last_mut() } else { None };
        let results = last.map(|last| last.results.as_mut_slice());
        let mut took = false;
        for (_, outcome) in results.into_iter().flatten().filter(|(_, outcome)| !outcome.refused) {
            (*outcome, took) = (ToolResult::refusal(words), true);
        }
        if took {
            self.close();
        }
        took
    }
}

fn total(usage: Usage) -> u64 {
    usage.input.saturating_add(usage.cached).saturating_add(usage.output)
}
