//! A model as a reviewer, judge or triage agent: a new conversation for each question.

use std::sync::Arc;

use async_trait::async_trait;

use super::connect::{ApiAgent, connect};
use super::conversation::Conversation;
use super::memory::Memory;
use crate::agent::interface::{Agent, Call, Env};
use crate::agent::tools::Toolbox;
use crate::agent::tree::Overlay;
use crate::domain::finding::{Failure, Usage};
use crate::policy::AgentSpec;

pub fn prepare(spec: &AgentSpec, env: &Env) -> Result<Arc<dyn Agent>, Failure> {
    Ok(Arc::new(connect(spec, env)?))
}

#[async_trait]
impl Agent for ApiAgent {
    async fn ask(&self, call: &Call<'_>, usage: &mut Usage) -> Result<String, Failure> {
        let (mut memory, mut head) =
            (Memory::new(self, call.prompt.clone()), Overlay::of(&call.workspace.head));
        Conversation::new(self, &mut memory, call.schema, Toolbox::reading(&mut head))
            .answer(usage)
            .await
    }
}
