//! Reads which pull requests a CI event is about. The event is only a hint: every fact comes from
//! the forge.

use serde_json::Value;

use crate::domain::ids::{Number, Oid};

/// What a CI job's event asks us to look at.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Trigger {
    /// These targets, spelled as on the command line. Never empty.
    Targets(Vec<String>),
    /// The open pull requests with this head. If there is none, a sweep.
    Head(Oid),
    /// An issue that may ask for a pull request, or hold the review of a document.
    Issue(Number),
    /// The merge queue alone.
    Queue,
    /// The event is about no pull request.
    Nothing,
    /// All open pull requests.
    Sweep,
}

/// An event of GitHub Actions or Gitea Actions.
pub fn of_actions(name: &str, event: &Value) -> Trigger {
    let (issue, run) = (&event["issue"], &event["workflow_run"]);
    match name {
        "issues" | "issue_label" | "issue_comment"
            if issue.is_object() && issue["pull_request"].is_null() =>
        {
            on_issue(&issue["number"], &issue["labels"], &event["comment"]["body"])
        }
        "issue_comment" | "pull_request_comment" => targets_or_sweep([&issue["number"]]),
        _ if name.starts_with("pull_request") => {
            targets_or_sweep([&event["pull_request"]["number"]])
        }
        "merge_group" => Trigger::Queue,
        "workflow_run" if run["event"] == "merge_group" => Trigger::Queue,
        "workflow_run" | "check_suite" => of_checks(&event[name], &event["repository"]["id"]),
        "status" => commit(&event["sha"]).map_or(Trigger::Sweep, Trigger::Head),
        "workflow_dispatch" => match &event["inputs"]["target"] {
            Value::String(text) => texts_or_sweep(text.split([',', ' ']).map(String::from)),
            number => targets_or_sweep([number]),
        },
        _ => Trigger::Sweep,
    }
}

fn commit(id: &Value) -> Option<Oid> {
    Oid::try_from(id.as_str()?.to_owned()).ok()
}

/// The pull requests of the workflow run or check suite that started our job. Its `pull_requests` is
/// empty for a fork's, and also lists those of other repositories.
fn of_checks(run: &Value, repository: &Value) -> Trigger {
    let pulls = run["pull_requests"].as_array().into_iter().flatten();
    let ours = pulls.filter(|pull| pull["base"]["repo"]["id"] == *repository);
    match (targets_or_sweep(ours.map(|pull| &pull["number"])), commit(&run["head_sha"])) {
        (Trigger::Sweep, Some(head)) => Trigger::Head(head),
        (trigger, _) => trigger,
    }
}

/// What a GitLab webhook sent to the trigger API of the project at `path`.
pub fn of_webhook(hook: &Value, path: &str) -> Trigger {
    let sender = hook["project"]["path_with_namespace"].as_str();
    if sender.is_some_and(|sender| !sender.eq_ignore_ascii_case(path)) {
        return Trigger::Sweep;
    }
    let (object, request) = (&hook["object_attributes"], &hook["merge_request"]);
    match hook["object_kind"].as_str() {
        Some("merge_request") => targets_or_sweep([&object["iid"]]),
        Some("issue") => on_issue(&object["iid"], &hook["labels"], &Value::Null),
        Some("note") if object["noteable_type"] == "Issue" => {
            on_issue(&hook["issue"]["iid"], &hook["issue"]["labels"], &object["note"])
        }
        Some("note") if object["noteable_type"].as_str().is_some_and(|on| on != "MergeRequest") => {
            Trigger::Nothing
        }
        _ => targets_or_sweep([&request["iid"]]),
    }
}

/// An event on an issue matters only if the issue has a label or the comment has a command.
fn on_issue(number: &Value, labels: &Value, comment: &Value) -> Trigger {
    let has_label = labels.as_array().is_some_and(|labels| !labels.is_empty());
    let has_command = comment.as_str().is_some_and(|text| text.to_lowercase().contains("/rally"));
    match number.as_u64() {
        Some(number) if has_label || has_command => Trigger::Issue(Number(number)),
        _ => Trigger::Nothing,
    }
}

fn targets_or_sweep<'a>(numbers: impl IntoIterator<Item = &'a Value>) -> Trigger {
    let numbers = numbers.into_iter().filter_map(Value::as_u64).filter(|number| *number > 0);
    texts_or_sweep(numbers.map(|number| number.to_string()))
}

fn texts_or_sweep(targets: impl Iterator<Item = String>) -> Trigger {
    let targets: Vec<String> = targets.filter(|target| !target.trim().is_empty()).collect();
    if targets.is_empty() { Trigger::Sweep } else { Trigger::Targets(targets) }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn another_checks_end_leads_to_its_pull_request() {
        let head = "a".repeat(40);
        let pulls = json!([{"number": 7, "base": {"repo": {"id": 1}}}]);
        let suite = json!({"repository": {"id": 1}, "check_suite": {"pull_requests": pulls}});

        assert_eq!(of_actions("check_suite", &suite), Trigger::Targets(vec!["7".into()]));
        let status = of_actions("status", &json!({"sha": head}));
        assert_eq!(status, Trigger::Head(head.try_into().unwrap()));
    }
}
