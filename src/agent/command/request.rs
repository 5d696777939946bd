//! The JSON object that a command reads on stdin.

use serde::Serialize;
use serde_json::Value;

use crate::agent::implement::Message;
use crate::agent::interface::{Call, Prompt, Task};
use crate::domain::brief::{Background, Objective};
use crate::domain::finding::Claim;
use crate::domain::ids::{FindingId, Oid};
use crate::domain::path::RepoPath;
use crate::policy::Effort;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Request<'a> {
    v: u32,
    task: &'static str,
    prompt: String,
    base: &'a Oid,
    head: &'a Oid,
    rally: u32,
    axis: Option<&'static str>,
    findings: Vec<Finding<'a>>,
    session: Option<&'a str>,
    schema: &'a Value,
    marker: Option<&'a str>,
    files: Vec<File<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    effort: Option<&'static str>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    recheck: bool,
}

#[derive(Serialize)]
struct Finding<'a> {
    id: FindingId,
    path: &'a RepoPath,
    line: u32,
    quote: &'a str,
    severity: &'static str,
    title: &'a str,
    body: &'a str,
    suggestion: Option<&'a str>,
}

#[derive(Serialize)]
struct File<'a> {
    path: &'a RepoPath,
    lines: &'a [u32],
}

impl<'a> Request<'a> {
    pub fn of(call: &Call<'a>) -> Self {
        let new = |task, background| Self {
            effort: call.effort.map(Effort::name),
            ..Self::new(task, background, call.prompt, call.schema)
        };
        match call.task {
            Task::Review(brief) => Self {
                axis: Some(brief.axis.name()),
                findings: Finding::all(&brief.open_findings),
                marker: brief.marker.as_deref(),
                recheck: brief.recheck.is_some(),
                files: brief
                    .changed_lines
                    .iter()
                    .map(|(path, lines)| File { path, lines })
                    .collect(),
                ..new("review", &brief.background)
            },
            Task::Judge(brief) => Self {
                findings: brief.cases.iter().map(|it| Finding::of(it.id, &it.claim)).collect(),
                ..new("judge", &brief.background)
            },
            Task::Triage(brief) => new("triage", &brief.background),
        }
    }

    pub fn implement(message: &Message<'a>, session: Option<&'a str>) -> Self {
        let Message { brief, prompt, schema, .. } = *message;
        let findings = match &brief.objective {
            Objective::Findings(findings) => Finding::all(findings),
            Objective::Issue | Objective::Note { .. } => Vec::new(),
        };
        let effort = message.effort.map(Effort::name);
        Self {
            findings,
            session,
            effort,
            ..Self::new("implement", &brief.background, prompt, schema)
        }
    }

    fn new(
        task: &'static str,
        background: &'a Background,
        prompt: &Prompt,
        schema: &'a Value,
    ) -> Self {
        Self {
            v: 1,
            task,
            prompt: prompt.joined(),
            base: &background.base,
            head: &background.head,
            rally: background.rally,
            axis: None,
            findings: Vec::new(),
            session: None,
            schema,
            marker: None,
            files: Vec::new(),
            effort: None,
            recheck: false,
        }
    }
}

impl<'a> Finding<'a> {
    fn all(findings: &'a [(FindingId, Claim)]) -> Vec<Self> {
        findings.iter().map(|(id, claim)| Self::of(*id, claim)).collect()
    }

    fn of(id: FindingId, claim: &'a Claim) -> Self {
        Self {
            id,
            path: &claim.at.path,
            line: claim.at.line,
            quote: &claim.at.quote,
            severity: claim.severity.name(),
            title: &claim.title,
            body: &claim.body,
            suggestion: claim.suggestion.as_deref(),
        }
    }
}
