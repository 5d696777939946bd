//! The tasks that only read code: review, judge and triage. Each builds its prompt, asks the agent
//! and validates the answer.

use super::attempt::{self, InNewSession, Tries};
use super::interface::{Agent, Attempt, Call, Prompt, Task, Workspace};
use super::{answer, api, prompt};
use crate::domain::brief::{JudgeBrief, ReviewBrief, TriageBrief};
use crate::domain::finding::{Report, Ruling};
use crate::domain::triage::Advice;
use crate::policy::{AgentKind, AgentSpec, Publish};

/// A model that we call ourselves is told of our tools. A CLI or a command has its own.
fn for_agent(prompt: Prompt, spec: &AgentSpec) -> Prompt {
    match spec.kind {
        AgentKind::Api { tools: true, .. } => {
            prompt::with_tools(prompt, api::TOOL_TURNS, api::CALLS_PER_TURN)
        }
        _ => prompt,
    }
}

/// Asks for a review under the agent's timeout.
pub async fn review(
    agent: &dyn Agent,
    spec: &AgentSpec,
    brief: &ReviewBrief,
    workspace: &Workspace,
) -> Attempt<Report> {
    let (prompt, schema) = (for_agent(prompt::review(brief), spec), answer::schema::review());
    let (task, effort) = (Task::Review(brief), spec.review_effort());
    let call = Call { task, prompt: &prompt, schema: &schema, workspace, effort };
    // A reviewer that posts its own comment is not asked twice, or it might post twice.
    let tries =
        if matches!(spec.publish, Publish::Itself { .. }) { Tries::One } else { Tries::Two };
    attempt::valid_answer(&mut InNewSession { agent, call }, spec, tries, answer::report).await
}

/// Asks for one ruling on each case, under the agent's timeout.
pub async fn judge(
    agent: &dyn Agent,
    spec: &AgentSpec,
    brief: &JudgeBrief,
    workspace: &Workspace,
) -> Attempt<Vec<Ruling>> {
    let (prompt, schema) = (for_agent(prompt::judge(brief), spec), answer::schema::judge());
    let (task, effort) = (Task::Judge(brief), spec.review_effort());
    let call = Call { task, prompt: &prompt, schema: &schema, workspace, effort };
    let parse = |text: &str| answer::rulings(text, brief);
    attempt::valid_answer(&mut InNewSession { agent, call }, spec, Tries::Two, parse).await
}

/// Asks what to do about one note, under the agent's timeout. It only reads the code.
pub async fn triage(
    agent: &dyn Agent,
    spec: &AgentSpec,
    brief: &TriageBrief,
    workspace: &Workspace,
) -> Attempt<Advice> {
    let (prompt, schema) = (prompt::triage(brief), answer::schema::triage());
    let (task, effort) = (Task::Triage(brief), spec.asked_effort());
    let call = Call { task, prompt: &prompt, schema: &schema, workspace, effort };
    let parse = |text: &str| answer::advice(text, brief.kind);
    attempt::valid_answer(&mut InNewSession { agent, call }, spec, Tries::Two, parse).await
}
