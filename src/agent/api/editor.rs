//! A model as an implementer: one conversation, whose tools edit an overlay.

use async_trait::async_trait;

use super::ApiAgent;
use super::conversation::Conversation;
use super::memory::Memory;
use crate::agent::implement::{Message, Session};
use crate::agent::tools::Toolbox;
use crate::agent::tree::Overlay;
use crate::domain::finding::{Failure, Usage};

pub struct Editor {
    agent: ApiAgent,
    memory: Option<Memory>,
}

impl Editor {
    pub(super) fn new(agent: ApiAgent) -> Self {
        Self { agent, memory: None }
    }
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
        let earlier = memory.take().filter(|it| it.can_go_on(agent, message.sequel.len()));
        let memory = memory.insert(match earlier {
            Some(earlier) => earlier.followed_by(message.sequel),
            None => Memory::new(agent, message.prompt.clone()),
        });
        let tools = Toolbox::editing(tree, message.bounds);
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
