//! A command as an implementer, which may return a session id that its next request carries.

use std::sync::Arc;

use async_trait::async_trait;

use super::agent::Command;
use super::child;
use super::host::Host;
use super::request::Request;
use crate::agent::implement::{EditSession, Message};
use crate::agent::interface::{Activity, Env};
use crate::agent::tree::{Overlay, collect_edits};
use crate::domain::finding::Failure;
use crate::policy::{AgentSpec, Output};
use crate::process::Scratch;

pub struct Editor {
    command: Command,
    /// The folder of the last run. `None` during a run, because cancelling one removes its folder.
    scratch: Option<Arc<Scratch>>,
    session: Option<String>,
}

pub fn editor(spec: &AgentSpec, env: &Env) -> Result<Editor, Failure> {
    let command = Command::new(spec, &Host::new(env))?;
    match command.output {
        Output::Json => Ok(Editor { command, scratch: None, session: None }),
        Output::Sarif => Err(command.only_reviews("name another agent in [fix]")),
    }
}

#[async_trait]
impl EditSession for Editor {
    async fn say(
        &mut self,
        message: &Message<'_>,
        tree: &mut Overlay,
        _: &mut Activity,
    ) -> Result<String, Failure> {
        let session = self.session.take();
        let scratch = child::stage(tree, self.scratch.take()).await?;
        let request = Request::implement(message, session.as_deref());
        let finished = self.command.run(&request, message.workspace, &scratch).await?;
        let work = scratch.work();
        (self.scratch, self.session) = (Some(scratch), session);
        let answer = self.command.answer(finished);
        let collected = collect_edits(tree, &message.limits.ignores, work).await;
        answer.and_then(|text| collected.map(|()| text))
    }

    fn remembers(&self) -> bool {
        self.session.is_some()
    }

    fn forget(&mut self) {
        self.session = None;
    }

    fn answered(&mut self, session: Option<String>) {
        self.session = session;
    }
}
