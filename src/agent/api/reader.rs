//! A model as a reviewer, judge or triage agent: a new conversation for each question.

use async_trait::async_trait;

use super::client::Client;
use super::conversation::{Conversation, Goal};
use super::transcript::Transcript;
use crate::agent::interface::{Activity, Agent, Call};
use crate::agent::tools::Toolbox;
use crate::agent::tree::Overlay;
use crate::domain::finding::Failure;

#[async_trait]
impl Agent for Client {
    async fn ask(&self, call: &Call<'_>, activity: &mut Activity) -> Result<String, Failure> {
        let task = Goal { prompt: call.prompt, schema: call.schema, effort: call.effort };
        let mut transcript = Transcript::new(self, call.prompt);
        let mut head = Overlay::of(&call.workspace.head);
        Conversation::new(self, task, &mut transcript, Toolbox::reading(&mut head))
            .answer(activity)
            .await
    }
}
