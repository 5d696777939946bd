//! A model as an implementer: one conversation, whose tools edit an overlay.

use async_trait::async_trait;

use super::connect::{ApiAgent, connect};
use super::conversation::Conversation;
use super::memory::Memory;
use crate::agent::implement::{Message, Session};
use crate::agent::interface::{Env, unready};
use crate::agent::tools::Toolbox;
use crate::agent::tree::Overlay;
use crate::domain::finding::{Failure, Usage};
use crate::policy::{AgentKind, AgentSpec};

pub struct Editor {
    agent: ApiAgent,
    memory: Option<Memory>,
}

pub fn editor(spec: &AgentSpec, env: &Env) -> Result<Editor, Failure> {
    if matches!(spec.kind, AgentKind::Api { tools: false, .. }) {
        return Err(unready(format!(
            "{0} cannot edit files without tools; remove `tools = false` from [agents.{0}], or \
             name another agent in [fix]",
            spec.name
        )));
    }
    connect(spec, env).map(|agent| Editor { agent, memory: None })
}

#[async_trait]
impl Session for Editor {
    async fn say(
        &mut self,
        message: &Message<'_>,
        tree: &mut Overlay,
        usage: &mut Usage,
    ) -> Result<String, Failure> {
        let Self { agent, memory } = self;
        let earlier = memory.take().filter(|it| it.can_go_on(agent, message.follow_up.len()));
        let memory = memory.insert(match earlier {
            Some(earlier) => earlier.followed_by(message.follow_up),
            None => Memory::new(agent, message.prompt.clone()),
        });
        let tools = Toolbox::editing(tree, message.limits);
        Conversation::new(agent, memory, message.schema, tools).answer(usage).await
    }

    /// The next task is taken to be as long as the first.
    fn remembers(&self) -> bool {
        self.memory.as_ref().is_some_and(|it| it.can_go_on(&self.agent, it.prompt.material.len()))
    }

    fn forget(&mut self) {
        self.memory = None;
    }
}
