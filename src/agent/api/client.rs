//! Gets one finished turn from a server: renews the key, waits out outages, and joins a long turn.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use tokio::time::Instant;

use super::abilities::{Abilities, Feature};
use super::dialect;
use super::error::Error;
use super::json::weight;
use super::key::Key;
use super::problem::{Cause, Problem};
use super::retry::{Circumstances, Pace, Retries};
use super::server::Server;
use super::truncation;
use super::wire::{Protocol, Request, Stop, Turn};
use crate::agent::answer;
use crate::agent::interface::{Env, unready};
use crate::domain::finding::{Failure, Usage};
use crate::domain::limits::ANSWER_BYTES;
use crate::policy::{self, AgentKind, AgentSpec, Api};

/// One agent's link to its server. All calls of a run share it, and so share its key and what it
/// has learnt of the server.
pub struct Client {
    pub(super) server: Server,
    pub(super) max_output_tokens: Option<u32>,
    /// Whether the policy gives the model tools.
    pub(super) has_tools: bool,
    pub(super) pace: Pace,
    first_protocol: Protocol,
    key: Option<Key>,
    learnt: Mutex<Abilities>,
}

impl Client {
    pub fn new(spec: &AgentSpec, env: &Env) -> Result<Self, Failure> {
        let AgentKind::Api { api, base_url, tools, max_output_tokens, connection, .. } = &spec.kind
        else {
            return Err(unready(format!("{} is not a model API", spec.name)));
        };
        let key = Key::of(spec, env)?;
        let server = Server::new(spec, *api, base_url.as_ref(), env)?;
        let vertex = connection.protocol == Some(policy::Protocol::Vertex);
        let first_protocol = match (api, connection.protocol) {
            (Api::Anthropic, _) => Protocol::Anthropic { vertex },
            (Api::Gemini, _) => Protocol::Gemini { vertex },
            (Api::OpenAi, Some(policy::Protocol::Responses)) => Protocol::Responses,
            (Api::OpenAi, None) if server.is_vendor => Protocol::Responses,
            (Api::OpenAi, _) => Protocol::Chat,
        };
        let mut abilities = Abilities::default();
        if server.is_vendor {
            abilities.give_up(Feature::OldLimitName);
        } else if *api == Api::OpenAi {
            // Servers such as vLLM accept both, and then enforce the schema so that no tool can
            // be called.
            abilities.give_up(Feature::ToolsWithFormat);
        }
        Ok(Self {
            server,
            max_output_tokens: *max_output_tokens,
            has_tools: *tools,
            pace: Pace::default(),
            first_protocol,
            key,
            learnt: Mutex::new(abilities),
        })
    }

    pub fn spec(&self) -> &AgentSpec {
        &self.server.spec
    }

    pub(super) fn protocol(&self, abilities: &Abilities) -> Protocol {
        let has_switched =
            !abilities.has(Feature::FirstProtocol) && abilities.has(Feature::OtherProtocol);
        match self.first_protocol.other() {
            Some(other) if has_switched => other,
            _ => self.first_protocol,
        }
    }

    pub(super) fn abilities(&self) -> Abilities {
        self.learnt.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Keeps what a conversation found out, so that later ones do not meet the same refusals.
    pub(super) fn remember(&self, abilities: &Abilities) {
        self.learnt.lock().unwrap_or_else(PoisonError::into_inner).clone_from(abilities);
    }

    /// One whole turn. `is_negotiable` picks the errors that the caller wants back without retries.
    pub(super) async fn turn(
        &self,
        request: &Request<'_>,
        deadline: Instant,
        is_negotiable: &(dyn Fn(&Problem) -> bool + Sync),
        usage: &mut Usage,
    ) -> Result<Turn, Error> {
        let mut turn = self.with_retries(request, deadline, is_negotiable, usage).await?;
        if let Some(short) = truncation::shortfall(request, turn.usage) {
            return Err(Error::Failed(self.server.wording().truncated(short.counted, short.sent)));
        }
        while let Stop::Continues(token) = &turn.stop {
            let request = Request { continuation: Some(token), ..*request };
            let mut rest = self.with_retries(&request, deadline, is_negotiable, usage).await?;
            if let (Some(parts), Some(more)) = (turn.raw.as_array_mut(), rest.raw.as_array_mut()) {
                parts.append(more);
            }
            turn.text += &rest.text;
            turn.calls.append(&mut rest.calls);
            (turn.stop, turn.usage) = (rest.stop, rest.usage);
            if weight(&turn.raw) > ANSWER_BYTES {
                return Err(Error::Failed(answer::too_large()));
            }
        }
        Ok(turn)
    }

    async fn with_retries(
        &self,
        request: &Request<'_>,
        deadline: Instant,
        is_negotiable: &(dyn Fn(&Problem) -> bool + Sync),
        usage: &mut Usage,
    ) -> Result<Turn, Error> {
        let mut retries = Retries::new(self.pace, self.spec().is_replaceable);
        loop {
            let before = *usage;
            let error = match self.with_key(request, usage).await {
                Err(Error::Reported(problem)) if is_negotiable(&problem) => {
                    return Err(Error::Reported(problem));
                }
                Err(error) => error,
                turn => return turn,
            };
            let known = Circumstances {
                was_billed: *usage != before,
                has_answered: self.server.has_answered(),
                time_left: deadline.saturating_duration_since(Instant::now()),
            };
            let failure = self.server.wording().failure(&error);
            let Some(wait) = retries.next_wait(&error, known) else {
                return Err(Error::Failed(failure));
            };
            tracing::warn!("{}: trying again in {wait:.1?}: {failure}", self.spec().name);
            tokio::time::sleep(wait).await;
        }
    }

    /// Sends a request. If a key that can be renewed is refused, sends it once more with a new one.
    async fn with_key(&self, request: &Request<'_>, usage: &mut Usage) -> Result<Turn, Error> {
        let silence = self.longest_silence(request.protocol);
        let Some(source) = &self.key else {
            return self.server.send(request, None, silence, usage).await;
        };
        let key = source.current(self.spec()).await.map_err(Error::Failed)?;
        let sent = self.server.send(request, Some(&key), silence, usage).await;
        let is_refused =
            matches!(&sent, Err(Error::Reported(it)) if it.cause == Cause::Unauthorized);
        if !is_refused || !source.expire(&key).await {
            return sent;
        }
        let key = source.current(self.spec()).await.map_err(Error::Failed)?;
        self.server.send(request, Some(&key), silence, usage).await
    }

    /// A long timeout is a sign of a slow server, so it allows a longer silence too.
    fn longest_silence(&self, protocol: Protocol) -> Duration {
        let usual = dialect::of(protocol).longest_silence().max(self.spec().timeout / 3);
        self.pace.longest_silence.unwrap_or(usual)
    }
}
