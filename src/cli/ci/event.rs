//! Reads from a CI event's payload where to look. All else is read from the forge.

use serde_json::Value;

use crate::domain::ids::{Number, Oid};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Wake {
    /// As they would be typed on the command line. Never empty.
    Targets(Vec<String>),
    /// The open pull requests with this head. If there is none, a sweep.
    Head(Oid),
    /// An issue that may ask for a pull request, or hold the review of a document.
    Issue(Number),
    /// The merge queue alone.
    Queue,
    /// The event is about no pull request.
    Nothing,
    Sweep,
}

/// An event of GitHub Actions or Gitea Actions.
pub fn of_actions(name: &str, event: &Value) -> Wake {
    let (issue, run) = (&event["issue"], &event["workflow_run"]);
    match name {
        "issues" | "issue_label" | "issue_comment"
            if issue.is_object() && issue["pull_request"].is_null() =>
        {
            on_issue(&issue["number"], &issue["labels"], &event["comment"]["body"])
        }
        "issue_comment" | "pull_request_comment" => numbered([&issue["number"]]),
        _ if name.starts_with("pull_request") => numbered([&event["pull_request"]["number"]]),
        "merge_group" => Wake::Queue,
        "workflow_run" if run["event"] == "merge_group" => Wake::Queue,
        "workflow_run" => relayed(run, &event["repository"]["id"]),
        "workflow_dispatch" => match &event["inputs"]["target"] {
            Value::String(text) => typed(text.split([',', ' ']).map(String::from)),
            number => numbered([number]),
        },
        _ => Wake::Sweep,
    }
}

/// `pull_requests` is empty for a fork's run, and also lists those of other repositories.
fn relayed(run: &Value, repository: &Value) -> Wake {
    let pulls = run["pull_requests"].as_array().into_iter().flatten();
    let ours = pulls.filter(|pull| pull["base"]["repo"]["id"] == *repository);
    let head = run["head_sha"].as_str().and_then(|text| Oid::try_from(text.to_owned()).ok());
    match (numbered(ours.map(|pull| &pull["number"])), head) {
        (Wake::Sweep, Some(head)) => Wake::Head(head),
        (wake, _) => wake,
    }
}

/// What a GitLab webhook sent to the trigger API of the project at `path`.
pub fn of_webhook(hook: &Value, path: &str) -> Wake {
    let sender = hook["project"]["path_with_namespace"].as_str();
    if sender.is_some_and(|sender| !sender.eq_ignore_ascii_case(path)) {
        return Wake::Sweep;
    }
    let (object, request) = (&hook["object_attributes"], &hook["merge_request"]);
    match hook["object_kind"].as_str() {
        Some("merge_request") => numbered([&object["iid"]]),
        Some("issue") => on_issue(&object["iid"], &hook["labels"], &Value::Null),
        Some("note") if object["noteable_type"] == "Issue" => {
            on_issue(&hook["issue"]["iid"], &hook["issue"]["labels"], &object["note"])
        }
        Some("note") if object["noteable_type"].as_str().is_some_and(|on| on != "MergeRequest") => {
            Wake::Nothing
        }
        _ => numbered([&request["iid"]]),
    }
}

/// Only a label or a command can make an issue ours.
fn on_issue(number: &Value, labels: &Value, comment: &Value) -> Wake {
    let has_label = labels.as_array().is_some_and(|labels| !labels.is_empty());
    let has_command = comment.as_str().is_some_and(|text| text.to_lowercase().contains("/rally"));
    number
        .as_u64()
        .filter(|_| has_label || has_command)
        .map_or(Wake::Nothing, |it| Wake::Issue(Number(it)))
}

fn numbered<'a>(numbers: impl IntoIterator<Item = &'a Value>) -> Wake {
    let numbers = numbers.into_iter().filter_map(Value::as_u64).filter(|number| *number > 0);
    typed(numbers.map(|number| number.to_string()))
}

fn typed(targets: impl Iterator<Item = String>) -> Wake {
    let targets: Vec<String> = targets.filter(|target| !target.trim().is_empty()).collect();
    if targets.is_empty() { Wake::Sweep } else { Wake::Targets(targets) }
}
