//! A model as an implementer: one conversation, whose tools edit an overlay.

use std::sync::Arc;

use async_trait::async_trait;

use super::client::Client;
use super::conversation::{Conversation, Goal};
use super::transcript::Transcript;
use crate::agent::implement::{EditSession, Message};
use crate::agent::interface::{Activity, unready};
use crate::agent::tools::Toolbox;
use crate::agent::tree::Overlay;
use crate::domain::finding::Failure;

pub struct Editor {
    client: Arc<Client>,
    transcript: Option<Transcript>,
    /// The length of the last task's own text. The next one is taken to be as long.
    task_bytes: usize,
}

pub fn editor(client: Arc<Client>) -> Result<Editor, Failure> {
    if !client.has_tools {
        return Err(unready(format!(
            "{0} cannot edit files without tools; remove `tools = false` from [agents.{0}], or \
             name another agent in [fix]",
            client.spec().name
        )));
    }
    Ok(Editor { client, transcript: None, task_bytes: 0 })
}

#[async_trait]
impl EditSession for Editor {
    async fn say(
        &mut self,
        message: &Message<'_>,
        tree: &mut Overlay,
        activity: &mut Activity,
    ) -> Result<String, Failure> {
        let Message { prompt, schema, follow_up, limits, effort, .. } = *message;
        self.task_bytes = prompt.material.len();
        let transcript = match self.transcript.take() {
            Some(mut earlier) if earlier.can_continue(follow_up.len()) => {
                earlier.say(follow_up);
                earlier
            }
            _ => Transcript::new(&self.client, prompt),
        };
        let (task, tools) = (Goal { prompt, schema, effort }, Toolbox::editing(tree, limits));
        let transcript = self.transcript.insert(transcript);
        Conversation::new(&self.client, task, transcript, tools).answer(activity).await
    }

    fn remembers(&self) -> bool {
        self.transcript.as_ref().is_some_and(|it| it.can_continue(self.task_bytes))
    }

    fn forget(&mut self) {
        self.transcript = None;
    }
}
