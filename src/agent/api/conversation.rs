//! Lets a model use its tools, turn by turn, until it answers.

use serde_json::Value;
use tokio::time::Instant;

use super::abilities::{Abilities, Feature};
use super::client::Client;
use super::error::Error;
use super::negotiate::{self, Remedy};
use super::problem::Problem;
use super::recap::recap;
use super::transcript::{Frame, LEAST_ROOM, Transcript};
use super::wire::{Format, Request, Step, Tools, Turn};
use crate::agent::interface::{Activity, Prompt, unready};
use crate::agent::tools::{ToolResult, ToolSet, Toolbox};
use crate::agent::{answer, prompt};
use crate::domain::finding::{Failure, FailureKind, LostAbility, Usage};
use crate::policy::Effort;

/// Turns that call tools. One more follows, for the answer.
pub const TOOL_TURNS: usize = 12;
const EDITING_TURNS: usize = 60;
pub const CALLS_PER_TURN: usize = 16;

const NO_ROOM: &str = "Not run: there is no room for the result.";
const TOO_MANY: &str = "Not run: too many calls in one turn.";
const LAST_TURN: &str = "No more tool calls are possible for this answer. Give your answer now.";
const ANSWER_NOW: &str = "Now give your answer as the one JSON object described, and nothing else.";

/// What a conversation is to produce.
#[derive(Clone, Copy)]
pub struct Goal<'a> {
    /// The whole task, from which the conversation can start anew.
    pub prompt: &'a Prompt,
    pub schema: &'a Value,
    pub effort: Option<Effort>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Working,
    /// The next turn must be the answer.
    Closing,
    /// The answer is asked for without tools, so that the server can enforce its format.
    Formatting,
}

pub struct Conversation<'a> {
    client: &'a Client,
    task: Goal<'a>,
    transcript: &'a mut Transcript,
    tools: Toolbox<'a>,
    abilities: Abilities,
    phase: Phase,
    /// Whether the prompt leaves room for the results of tools.
    has_room: bool,
    /// Every tool call of this task, for the recap after a restart.
    steps: Vec<Step>,
    turns: usize,
    start: Instant,
}

impl<'a> Conversation<'a> {
    pub fn new(
        client: &'a Client,
        task: Goal<'a>,
        transcript: &'a mut Transcript,
        tools: Toolbox<'a>,
    ) -> Self {
        Self {
            has_room: transcript.room() >= LEAST_ROOM,
            client,
            task,
            transcript,
            tools,
            abilities: client.abilities(),
            phase: Phase::Working,
            steps: Vec::new(),
            turns: 0,
            start: Instant::now(),
        }
    }

    pub async fn answer(mut self, activity: &mut Activity) -> Result<String, Failure> {
        loop {
            let turn = self.next_turn(&mut activity.usage).await?;
            let request = self.request();
            (activity.effort, activity.lost) = (request.effort, self.lost_abilities(&request));
            if request.tools == Tools::Offered && !turn.calls.is_empty() {
                activity.tool_calls += turn.calls.len();
                self.run_tools(turn).await;
                continue;
            }
            let is_blank = turn.text.trim().is_empty();
            let is_usable =
                turn.calls.is_empty() && (is_blank || answer::fits(&turn.text, self.task.schema));
            // A server that takes tools or a format, but not both, gets the format last.
            if !is_usable && request.format == Format::Free && self.format() != Format::Free {
                self.start_formatting(&turn.text);
                continue;
            }
            if !turn.calls.is_empty() {
                let message = "the model called a tool when it had to answer";
                return Err(Failure::new(FailureKind::Malformed, message));
            }
            let (frame, text) = (frame_of(&request), turn.text.clone());
            // The APIs refuse a history that holds an empty turn.
            if !is_blank {
                self.transcript.push(frame, turn, Vec::new());
            }
            return Ok(text);
        }
    }

    fn edits(&self) -> bool {
        self.tools.tool_set() == ToolSet::Edit
    }

    /// The strictest format that the server enforces.
    fn format(&self) -> Format<'a> {
        let is_openai = self.client.protocol(&self.abilities).other().is_some();
        if self.abilities.has(Feature::Schema) {
            Format::Schema(self.task.schema)
        } else if is_openai && self.abilities.has(Feature::JsonMode) {
            Format::Json
        } else {
            Format::Free
        }
    }

    fn request(&self) -> Request<'_> {
        let (spec, has) = (self.client.spec(), |feature| self.abilities.has(feature));
        let has_tools = self.client.has_tools && self.has_room && has(Feature::Tools);
        let tools = match self.phase {
            Phase::Working if has_tools => Tools::Offered,
            Phase::Closing if has_tools => Tools::Closed,
            _ => Tools::Absent,
        };
        let takes_format = tools == Tools::Absent || has(Feature::ToolsWithFormat);
        let highest = if has(Feature::HighestEfforts) { Effort::Max } else { Effort::High };
        Request {
            protocol: self.client.protocol(&self.abilities),
            model: spec.model.as_ref(),
            is_vendor: self.client.server.is_vendor,
            abilities: &self.abilities,
            prompt: self.transcript.prompt(),
            history: self.transcript.history(),
            format: if takes_format { self.format() } else { Format::Free },
            tools,
            tool_set: self.tools.tool_set(),
            effort: if has(Feature::Effort) { self.task.effort.min(Some(highest)) } else { None },
            max_output_tokens: self.client.max_output_tokens,
            context_tokens: spec.context_tokens,
            continuation: None,
        }
    }

    fn lost_abilities(&self, request: &Request<'_>) -> Vec<LostAbility> {
        let (has_tools, asked) = (self.client.has_tools, self.client.spec().asked_effort());
        let losses = [
            (LostAbility::ToolsRefused, has_tools && !self.abilities.has(Feature::Tools)),
            (LostAbility::NoRoomForTools, has_tools && !self.has_room),
            (LostAbility::EffortRefused, asked.is_some() && asked != request.effort),
        ];
        losses.into_iter().filter_map(|(ability, is_lost)| is_lost.then_some(ability)).collect()
    }

    async fn next_turn(&mut self, usage: &mut Usage) -> Result<Turn, Failure> {
        let (client, spec) = (self.client, self.client.spec());
        if self.edits() && !self.has_room {
            let message = format!(
                "the prompt leaves no room for tools; raise `context_tokens` in [agents.{}]",
                spec.name
            );
            return Err(Failure::new(FailureKind::PromptTooLarge, message));
        }
        loop {
            if !self.transcript.is_valid_in(frame_of(&self.request())) {
                self.restart();
            }
            let request = self.request();
            let is_effort_asked = spec.asked_effort().is_some();
            let remedy = |problem: &Problem| negotiate::remedy(&request, problem, is_effort_asked);
            let is_negotiable = |problem: &Problem| remedy(problem).is_some();
            let error =
                match client.turn(&request, self.start + spec.timeout, &is_negotiable, usage).await
                {
                    Ok(turn) => {
                        // A refusal in the middle of a conversation may be about that one alone.
                        if self.turns == 0 || self.abilities.has(Feature::Tools) {
                            client.remember(&self.abilities);
                        }
                        self.transcript.count(&turn);
                        return Ok(turn);
                    }
                    Err(error) => error,
                };
            let wording = client.server.wording();
            if let Error::Reported(problem) = &error
                && let Some(remedy) = remedy(problem)
            {
                self.apply(remedy, &wording.quote(&problem.words))?;
                continue;
            }
            let failure = wording.failure(&error);
            if failure.kind != FailureKind::PromptTooLarge || !self.shrink() {
                return Err(failure);
            }
        }
    }

    /// `words` are the server's, fit to show.
    fn apply(&mut self, remedy: Remedy, words: &str) -> Result<(), Failure> {
        let agent = &self.client.spec().name;
        match remedy {
            Remedy::GiveUp(Feature::Tools) if self.edits() => {
                return Err(unready(format!(
                    "the server of {agent} does not take tools ({words}), so it cannot edit files; \
                     name another agent in [fix]"
                )));
            }
            Remedy::GiveUp(feature) => {
                tracing::warn!("{agent}: the server does not take {}: {words}", feature.name());
                self.abilities.give_up(feature);
            }
            Remedy::Restart => {
                tracing::warn!("{agent}: the server does not take its earlier turns back: {words}");
                self.restart();
            }
            Remedy::StopDeclaringTools => self.start_formatting(""),
        }
        Ok(())
    }

    async fn run_tools(&mut self, turn: Turn) {
        let (frame, spec) = (frame_of(&self.request()), self.client.spec());
        // An implementer's results of one turn always fit into the recap of a restart.
        let mut room = if self.edits() { self.recap_room() } else { self.transcript.room() };
        // The turn joins the transcript whole or not at all, since the future may be dropped.
        let mut steps = Vec::new();
        for call in turn.calls.iter().cloned() {
            let result = match room {
                _ if steps.len() >= CALLS_PER_TURN => ToolResult::refusal(TOO_MANY),
                ..LEAST_ROOM => ToolResult::refusal(NO_ROOM),
                room => self.tools.run(&call, room).await,
            };
            tracing::debug!(
                "{}: the tool {:?} gave {} bytes",
                spec.name,
                call.name,
                result.text.len()
            );
            room = room.saturating_sub(result.text.len());
            steps.push(Step { call, result });
        }
        self.steps.extend_from_slice(&steps);
        self.transcript.push(frame, turn, steps);
        self.turns += 1;
        if self.edits() && self.transcript.room() < LEAST_ROOM {
            self.restart();
        }
        // The last quarter of the time is kept for the answer.
        let is_late = self.start.elapsed() > spec.timeout / 4 * 3;
        let most_turns = if self.edits() { EDITING_TURNS } else { TOOL_TURNS };
        if is_late || self.turns >= most_turns || self.transcript.room() < LEAST_ROOM {
            self.close();
        }
    }

    fn close(&mut self) {
        if self.phase == Phase::Working {
            self.phase = Phase::Closing;
            self.transcript.say(LAST_TURN);
        }
    }

    /// An implementer needs room to go on after a restart. A reader keeps all that it has read.
    fn recap_room(&self) -> usize {
        let room = self.transcript.room_after_restart(self.task.prompt);
        if self.edits() { (room / 2).max(LEAST_ROOM) } else { room + LEAST_ROOM }
    }

    /// Starts a new conversation, which is told of the tool calls so far.
    fn restart(&mut self) {
        self.transcript.restart(self.task.prompt, &recap(&self.steps, self.recap_room()));
        if self.phase == Phase::Closing {
            self.transcript.say(LAST_TURN);
        }
    }

    fn start_formatting(&mut self, draft: &str) {
        self.phase = Phase::Formatting;
        self.restart();
        if !draft.trim().is_empty() {
            let draft = prompt::block("draft", draft);
            self.transcript
                .say(&format!("You answered this, which is not in the required form:\n{draft}"));
        }
        self.transcript.say(ANSWER_NOW);
    }

    /// Makes the request smaller, since the context is smaller than we were told. Returns whether
    /// anything could be left out.
    fn shrink(&mut self) -> bool {
        if self.transcript.history().is_empty() {
            return false;
        }
        if self.edits() {
            self.transcript.halve_result_limit();
            self.restart();
            return true;
        }
        // Without the last results, the rest is known to fit.
        let withdrawn = self.transcript.withdraw_last_results(NO_ROOM);
        self.steps.truncate(self.steps.len().saturating_sub(withdrawn));
        // A reviewer that could keep no result at all has in effect had no tools.
        self.has_room = !self.steps.is_empty();
        self.close();
        withdrawn > 0
    }
}

fn frame_of(request: &Request<'_>) -> Frame {
    Frame { protocol: request.protocol, declares_tools: request.tools != Tools::Absent }
}
