//! A command as an implementer, which may name a session to be given back.

use std::sync::Arc;

use async_trait::async_trait;

use super::request::Request;
use super::{Command, child};
use crate::agent::implement::{Message, Session};
use crate::agent::tree::{Overlay, harvest};
use crate::domain::finding::{Failure, Usage};
use crate::process::Scratch;

pub struct Editor {
    command: Command,
    /// Taken while the command runs, as a run that is stopped removes the folder.
    scratch: Option<Arc<Scratch>>,
    session: Option<String>,
}

impl Editor {
    pub(super) fn new(command: Command) -> Self {
        Self { command, scratch: None, session: None }
    }
}

#[async_trait]
impl Session for Editor {
    async fn say(
        &mut self,
        message: &Message<'_>,
        tree: &mut Overlay,
        _usage: &mut Usage,
    ) -> Result<String, Failure> {
        let session = self.session.take();
        let scratch = child::stage(tree, self.scratch.take()).await?;
        let request = Request::implement(message, session.as_deref());
        let finished = self.command.run(&request, message.workspace, &scratch).await?;
        let work = scratch.work();
        (self.scratch, self.session) = (Some(scratch), session);
        let answer = self.command.answer(finished);
        let harvested = harvest(tree, &message.bounds.ignores, work).await;
        answer.and_then(|text| harvested.map(|()| text))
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
