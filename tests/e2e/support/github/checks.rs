//! The fake GitHub's check suites, each the run of one workflow.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::GitHub;
use super::objects::{Resolved, connection};
use super::state::State;
use crate::support::forge;

pub struct Suite {
    id: i64,
    commit: String,
    workflow: String,
    created_at: Timestamp,
    /// Each job's id, name and state.
    runs: Vec<(i64, String, forge::State)>,
}

impl GitHub {
    /// Starts, ends or reruns a job of a workflow. Without a job, the workflow awaits approval.
    pub fn run_workflow(&self, commit: &str, workflow: &str, job: Option<(&str, forge::State)>) {
        let mut state = self.state();
        let (id, created_at) = (state.next_id(), state.now());
        let known =
            state.suites.iter().position(|it| it.commit == commit && it.workflow == workflow);
        let at = known.unwrap_or_else(|| {
            state.suites.push(Suite {
                id,
                commit: commit.into(),
                workflow: workflow.into(),
                created_at,
                runs: Vec::new(),
            });
            state.suites.len() - 1
        });
        if let Some((name, result)) = job {
            state.suites[at].runs.retain(|(_, other, _)| other != name);
            state.suites[at].runs.push((id, name.into(), result));
        }
    }
}

impl State {
    pub fn check_field(&self, object: &Value, name: &str, args: &Value) -> Option<Resolved> {
        let suite = |id: &Value| self.suites.iter().find(|suite| *id == format!("CS_{}", suite.id));
        Some(match (object["__typename"].as_str()?, name) {
            ("Repository", "object") => Ok(json!({"__typename": "Commit", "oid": args["oid"]})),
            ("Query", "node") => Ok(self.suite_json(suite(&args["id"])?)),
            ("Commit", "checkSuites") => {
                let suites: Vec<_> =
                    self.suites.iter().filter(|it| object["oid"] == it.commit).collect();
                connection(&suites, args, |suite| self.suite_json(suite))
            }
            ("CheckSuite", "checkRuns") => {
                connection(&suite(&object["id"])?.runs, args, |(id, name, state)| {
                    let (status, conclusion) = progress(&[*state]);
                    json!({
                        "id": format!("CR_{id}"), "name": name, "status": status, "conclusion": conclusion,
                        "url": format!("{}/runs/{id}", self.url),
                    })
                })
            }
            _ => return None,
        })
    }

    fn suite_json(&self, suite: &Suite) -> Value {
        let (status, conclusion) =
            progress(&suite.runs.iter().map(|run| run.2).collect::<Vec<_>>());
        json!({
            "__typename": "CheckSuite", "id": format!("CS_{}", suite.id), "status": status,
            "conclusion": conclusion, "url": format!("{}/suites/{}", self.url, suite.id),
            "createdAt": suite.created_at, "app": {"name": "GitHub Actions"},
            "workflowRun": {"event": "pull_request", "workflow": {"id": suite.workflow, "name": suite.workflow}},
        })
    }
}

fn progress(states: &[forge::State]) -> (&'static str, Option<&'static str>) {
    match states {
        [] => ("COMPLETED", Some("ACTION_REQUIRED")),
        _ if states.contains(&forge::State::Pending) => ("IN_PROGRESS", None),
        _ if states.iter().all(|state| *state == forge::State::Success) => {
            ("COMPLETED", Some("SUCCESS"))
        }
        _ => ("COMPLETED", Some("FAILURE")),
    }
}
