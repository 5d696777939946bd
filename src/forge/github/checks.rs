//! Reads a commit's check runs and statuses from GitHub.

use std::collections::{BTreeMap, HashSet};

use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use serde_json::json;

use super::connect::GitHub;
use super::graphql::{Page, PagedQuery, operation};
use super::wire;
use crate::domain::facts::StatusSlot;
use crate::domain::fault::{Code, Result};
use crate::domain::ids::Oid;
use crate::domain::merge::{Check, CheckKind, CheckState};
use crate::forge::rest::Purpose;
use crate::forge::spelling::is_ours;

/// How long an App's check suite may stay queued before we ignore it. GitHub queues one for every
/// App that may write checks, and many never start theirs.
const APP_STARTS_WITHIN: SignedDuration = SignedDuration::from_mins(15);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Suite {
    #[serde(flatten)]
    progress: Progress,
    created_at: Timestamp,
    app: Option<App>,
    workflow_run: Option<WorkflowRun>,
    check_runs: Option<Page<Run>>,
}

#[derive(Deserialize)]
struct App {
    name: String,
}

#[derive(Deserialize)]
struct WorkflowRun {
    event: String,
    workflow: Workflow,
}

#[derive(Deserialize)]
struct Workflow {
    id: String,
    name: String,
}

#[derive(Deserialize)]
struct Run {
    name: String,
    #[serde(flatten)]
    progress: Progress,
}

/// What a suite and a run have in common.
#[derive(Deserialize)]
struct Progress {
    id: String,
    status: String,
    conclusion: Option<String>,
    url: String,
}

impl Progress {
    fn check(self, name: String) -> Check {
        let state = match self.conclusion.as_deref() {
            _ if self.status != "COMPLETED" => CheckState::Pending,
            Some("SUCCESS" | "NEUTRAL" | "SKIPPED") => CheckState::Passed,
            None | Some("ACTION_REQUIRED") => CheckState::Pending,
            Some(_) => CheckState::Failed,
        };
        Check { id: self.id, name, kind: CheckKind::Run, state, url: Some(self.url) }
    }
}

impl Suite {
    fn name(&self) -> &str {
        let workflow = self.workflow_run.as_ref().map(|run| &run.workflow.name);
        workflow.or(self.app.as_ref().map(|app| &app.name)).map_or("check suite", String::as_str)
    }

    /// A later suite with the same key replaces this one.
    fn key(&self) -> (String, String) {
        match &self.workflow_run {
            Some(run) => (run.workflow.id.clone(), run.event.clone()),
            None => (self.progress.id.clone(), String::new()),
        }
    }

    /// The suite's runs. If they have all passed but the suite has not, the suite itself is added.
    fn checks(self, runs: Vec<Run>, now: Timestamp) -> Vec<Check> {
        let is_abandoned = self.workflow_run.is_none()
            && self.progress.status == "QUEUED"
            && now.duration_since(self.created_at) > APP_STARTS_WITHIN;
        let name = self.name().to_owned();
        let whole = self.progress.check(name);
        let mut checks: Vec<Check> =
            runs.into_iter().map(|run| run.progress.check(run.name)).collect();
        let is_shown = checks.iter().any(|check| check.state != CheckState::Passed);
        if whole.state != CheckState::Passed && !is_shown && !is_abandoned {
            checks.push(whole);
        }
        checks
    }
}

impl GitHub {
    /// The newest status of each context. The combined status omits who posted each, so this reads
    /// the whole history, newest first.
    pub(super) async fn latest_statuses(&self, commit: &Oid) -> Result<Vec<wire::Status>> {
        let action = format!("read the statuses of {}", commit.short());
        let purpose = Purpose { action: &action, permission: "statuses: read", repeatable: true };
        let route = ["commits", commit.as_ref(), "statuses"];
        let mut history: Vec<wire::Status> = self.api.list(purpose, &route).await?;
        let mut seen = HashSet::new();
        history.retain(|status| seen.insert(status.context.to_lowercase()));
        Ok(history)
    }

    pub(super) async fn read_checks(&self, slot: &StatusSlot) -> Result<Vec<Check>> {
        let StatusSlot::Commit(commit) = slot else { return Ok(Vec::new()) };
        let mut checks = self.check_runs(commit).await.map_err(|mut fault| {
            if fault.code == Code::Unauthorized {
                fault.hint =
                    "give the token the permissions `checks: read` and `actions: read`".into();
            }
            fault
        })?;
        checks.extend(self.latest_statuses(commit).await?.into_iter().map(Check::from));
        checks.retain(|check| !is_ours(&check.name.to_lowercase()));
        Ok(checks)
    }

    async fn check_runs(&self, commit: &Oid) -> Result<Vec<Check>> {
        let action = format!("read the checks of {}", commit.short());
        let purpose = Purpose { action: &action, permission: "checks: read", repeatable: true };
        let suites = self.api.all::<Suite>(PagedQuery {
            purpose,
            operation: operation!("Suites", "Runs"),
            variables: json!({ "commit": commit }),
            at: "/repository/object/checkSuites",
        });
        let mut suites = suites.await?;
        suites
            .retain(|suite| suite.workflow_run.is_none() || !is_ours(&suite.name().to_lowercase()));
        suites.sort_by_key(|suite| suite.created_at);
        let newest: BTreeMap<_, _> = suites.into_iter().map(|suite| (suite.key(), suite)).collect();
        let mut checks = Vec::new();
        for mut suite in newest.into_values() {
            let list = PagedQuery {
                purpose,
                operation: operation!("SuiteRuns", "Runs"),
                variables: json!({ "id": suite.progress.id }),
                at: "/node/checkRuns",
            };
            let runs = self.api.read_pages(list, suite.check_runs.take(), |_| false).await?;
            checks.extend(suite.checks(runs, self.api.transport.rest.now()));
        }
        Ok(checks)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn states(is_workflow: bool, status: &str, runs: &[&str], minutes: i64) -> Vec<CheckState> {
        let workflow =
            is_workflow.then(|| json!({"event": "push", "workflow": {"id": "w", "name": "CI"}}));
        let suite = json!({
            "id": "s", "status": status, "url": "", "createdAt": Timestamp::UNIX_EPOCH, "workflowRun": workflow,
        });
        let run = |conclusion: &&str| json!({"id": "r", "name": "test", "status": "COMPLETED", "conclusion": conclusion, "url": ""});
        let runs = serde_json::from_value(runs.iter().map(run).collect()).unwrap();
        let now = Timestamp::UNIX_EPOCH + SignedDuration::from_mins(minutes);
        let checks = serde_json::from_value::<Suite>(suite).unwrap().checks(runs, now);
        checks.iter().map(|check| check.state).collect()
    }

    #[test]
    fn a_workflow_is_pending_until_its_last_job_has_started() {
        assert_eq!(states(true, "QUEUED", &[], 600), [CheckState::Pending]);
        assert_eq!(
            states(true, "IN_PROGRESS", &["SUCCESS"], 1),
            [CheckState::Passed, CheckState::Pending]
        );
    }

    #[test]
    fn an_app_that_never_starts_its_suite_is_not_waited_for() {
        assert_eq!(states(false, "QUEUED", &[], 1), [CheckState::Pending]);
        assert_eq!(states(false, "QUEUED", &[], 16), []);
    }
}
