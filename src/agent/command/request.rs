//! The JSON object that a command reads on stdin.

use serde::Serialize;

use crate::agent::{Call, Prompt, Task};
use crate::domain::finding::Claim;
use crate::domain::ids::{FindingId, Oid};
use crate::domain::path::RepoPath;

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
    schema: &'a serde_json::Value,
    marker: Option<&'a str>,
    files: Vec<File<'a>>,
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
        let (task, background, review, findings) = match call.task {
            Task::Review(brief) => {
                let open = brief.open_findings.iter().map(|(id, claim)| Finding::of(*id, claim));
                ("review", &brief.background, Some(brief), open.collect())
            }
            Task::Judge(brief) => {
                let cases = brief.cases.iter().map(|case| Finding::of(case.id, &case.claim));
                ("judge", &brief.background, None, cases.collect())
            }
        };
        let changed = review.iter().flat_map(|brief| &brief.changed_lines);
        Self {
            v: 1,
            task,
            prompt: joined(call.prompt),
            base: &background.base,
            head: &background.head,
            rally: background.rally,
            axis: review.map(|brief| brief.axis.name()),
            findings,
            session: None,
            schema: call.schema,
            marker: review.and_then(|brief| brief.marker.as_deref()),
            files: changed.map(|(path, lines)| File { path, lines }).collect(),
        }
    }
}

impl<'a> Finding<'a> {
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

/// A prompt as one text.
pub fn joined(prompt: &Prompt) -> String {
    [&*prompt.instructions, &prompt.background, &prompt.material].join("\n\n")
}
