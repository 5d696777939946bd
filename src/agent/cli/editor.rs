//! An agent CLI as an implementer, which resumes its session in the same HOME and folder.

use std::io;
use std::sync::Arc;

use async_trait::async_trait;

use super::{CliAgent, Preset, Role, output};
use crate::agent::command::child;
use crate::agent::implement::{Message, Session};
use crate::agent::tools::Toolbox;
use crate::agent::tree::{Overlay, harvest, keep_only, on_disk};
use crate::domain::finding::{Failure, FailureKind, Usage};
use crate::process::Scratch;

/// Comes first, since a leading `/` would be run as a command.
const OPENING: &str = "The repository is open to your tools, which can read and edit its files.";

pub struct Editor {
    agent: CliAgent,
    /// Taken while the CLI runs, as a run that is stopped removes the folder.
    scratch: Option<Arc<Scratch>>,
    thread: Option<Thread>,
}

/// A session that the CLI has saved.
struct Thread {
    id: String,
    /// The tokens of its runs so far.
    counted: Usage,
}

impl Editor {
    pub(super) fn new(agent: CliAgent) -> Self {
        Self { agent, scratch: None, thread: None }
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
        let (agent, thread) = (&self.agent, self.thread.take());
        let preset = agent.preset;
        let scratch = child::stage(tree, self.scratch.take()).await?;
        let words =
            thread.as_ref().map_or_else(|| message.prompt.joined(), |_| message.sequel.into());
        let role = Role::Editor { resume: thread.as_ref().map(|thread| thread.id.as_str()) };
        let (prompt, tools) =
            (format!("{OPENING}\n\n{words}"), Toolbox::editing(tree, message.bounds));
        let finished = agent.run(role, prompt, message.schema, tools, &scratch).await?;

        let mut reported = Usage::default();
        let answer = agent.answer(&finished, &mut reported);
        let mut counted = thread.map(|it| it.counted).unwrap_or_default();
        let spent = if preset.counts_earlier_turns() { since(counted, reported) } else { reported };
        *usage += spent;
        counted += spent;

        let (folder, login) = (Arc::clone(&scratch), agent.credential.file());
        on_disk(move || tidy(&folder, preset, login).map_err(|it| child::unwritable(&it))).await?;
        // After any other failure, the session may be what is broken.
        let can_resume = answer.as_ref().err().is_none_or(|failure| {
            use FailureKind::{CutOff, Malformed, RateLimited, Refused};
            matches!(failure.kind, CutOff | Malformed | RateLimited | Refused)
        });
        let id = output::session(&output::events(&finished.stdout)).filter(|_| can_resume);
        let work = scratch.work();
        (self.scratch, self.thread) = (Some(scratch), id.map(|id| Thread { id, counted }));
        if preset.needs_tools() {
            return answer;
        }
        let harvested = harvest(tree, &message.bounds.ignores, work).await;
        answer.and_then(|text| harvested.map(|()| text))
    }

    fn remembers(&self) -> bool {
        self.thread.is_some()
    }

    fn forget(&mut self) {
        self.thread = None;
    }
}

fn since(before: Usage, now: Usage) -> Usage {
    Usage {
        input: now.input.saturating_sub(before.input),
        cached: now.cached.saturating_sub(before.cached),
        output: now.output.saturating_sub(before.output),
    }
}

/// Leaves only the saved session and the login, so that nothing which the agent wrote outside its
/// working folder is loaded next time.
fn tidy(scratch: &Scratch, preset: &dyn Preset, login: Option<&str>) -> io::Result<()> {
    keep_only(&scratch.home(), |path| preset.is_session(path) || Some(path) == login)?;
    keep_only(&scratch.tmp(), |_| false)
}
