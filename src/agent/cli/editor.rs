//! An agent CLI as an implementer, which resumes its session in the same HOME and folder.

use std::io;
use std::sync::Arc;

use async_trait::async_trait;

use super::agent::{CliAgent, Job, find};
use super::output;
use super::preset::{CliMode, Preset};
use crate::agent::command::child;
use crate::agent::command::host::Host;
use crate::agent::implement::{EditSession, Message};
use crate::agent::interface::{Activity, Env};
use crate::agent::tools::Toolbox;
use crate::agent::tree::{Overlay, collect_edits, keep_only, on_disk};
use crate::domain::finding::{Failure, FailureKind, Usage};
use crate::policy::AgentSpec;
use crate::process::Scratch;

/// Starts every prompt, because a CLI would run a prompt that starts with `/` as a command.
const OPENING: &str = "The repository is open to your tools, which can read and edit its files.";

pub struct Editor {
    agent: CliAgent,
    /// The folder of the last run. `None` during a run, because cancelling one removes its folder.
    scratch: Option<Arc<Scratch>>,
    saved: Option<SavedSession>,
}

/// A session that the CLI has saved.
struct SavedSession {
    id: String,
    /// The tokens of its runs so far.
    counted: Usage,
}

pub fn editor(spec: &AgentSpec, env: &Env) -> Result<Editor, Failure> {
    Ok(Editor { agent: find(spec, &Host::new(env))?, scratch: None, saved: None })
}

impl Editor {
    async fn run_once(
        &mut self,
        message: &Message<'_>,
        tree: &mut Overlay,
        activity: &mut Activity,
    ) -> Result<String, Failure> {
        let (agent, saved) = (&self.agent, self.saved.take());
        let preset = agent.preset;
        let scratch = child::stage(tree, self.scratch.take()).await?;
        let words =
            saved.as_ref().map_or_else(|| message.prompt.joined(), |_| message.follow_up.into());
        let mode = CliMode::Editor { resume: saved.as_ref().map(|saved| saved.id.as_str()) };
        let (prompt, tools) =
            (format!("{OPENING}\n\n{words}"), Toolbox::editing(tree, message.limits));
        let effort = agent.choose_effort(message.effort, activity);
        let job = Job { mode, prompt, schema: message.schema, effort };
        let finished = agent.run(job, tools, &scratch).await?;

        let mut reported = Usage::default();
        let answer = agent.answer(&finished, &mut reported);
        let mut counted = saved.map(|it| it.counted).unwrap_or_default();
        let spent =
            if preset.counts_earlier_turns() { used_since(counted, reported) } else { reported };
        activity.usage += spent;
        counted += spent;

        let (folder, login) = (Arc::clone(&scratch), agent.credential.file());
        on_disk(move || {
            keep_only_session(&folder, preset, login).map_err(|it| child::unwritable(&it))
        })
        .await?;
        // After any other failure, the session may be what is broken.
        let can_resume = answer.as_ref().err().is_none_or(|failure| {
            use FailureKind::{CutOff, Malformed, RateLimited, Refused};
            matches!(failure.kind, CutOff | Malformed | RateLimited | Refused)
        });
        let id = if can_resume { output::session(&output::events(&finished.stdout)) } else { None };
        let work = scratch.work();
        (self.scratch, self.saved) = (Some(scratch), id.map(|id| SavedSession { id, counted }));
        if preset.uses_mcp() {
            return answer;
        }
        let collected = collect_edits(tree, &message.limits.ignores, work).await;
        answer.and_then(|text| collected.map(|()| text))
    }
}

#[async_trait]
impl EditSession for Editor {
    async fn say(
        &mut self,
        message: &Message<'_>,
        tree: &mut Overlay,
        activity: &mut Activity,
    ) -> Result<String, Failure> {
        let answer = self.run_once(message, tree, activity).await;
        if self.agent.gives_up_effort(&answer, activity) {
            return self.run_once(message, tree, activity).await;
        }
        answer
    }

    fn remembers(&self) -> bool {
        self.saved.is_some()
    }

    fn forget(&mut self) {
        self.saved = None;
    }
}

fn used_since(before: Usage, now: Usage) -> Usage {
    Usage {
        input: now.input.saturating_sub(before.input),
        cached: now.cached.saturating_sub(before.cached),
        output: now.output.saturating_sub(before.output),
        cache_write: now.cache_write.saturating_sub(before.cache_write),
        reasoning: now.reasoning.saturating_sub(before.reasoning),
    }
}

/// Leaves only the saved session and the login, so that nothing which the agent wrote outside its
/// working folder is loaded next time.
fn keep_only_session(
    scratch: &Scratch,
    preset: &dyn Preset,
    login: Option<&str>,
) -> io::Result<()> {
    keep_only(&scratch.home(), |path| preset.is_session(path) || Some(path) == login)?;
    keep_only(&scratch.tmp(), |_| false)
}
