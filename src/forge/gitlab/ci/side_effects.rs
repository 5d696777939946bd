//! Names the project's own jobs that run differently beside rallygate.
//!
//! rallygate needs merge-request pipelines, and GitLab counts no other pipeline for a merge.

use std::collections::BTreeSet;

use super::config::Config;
use super::pipeline::{MERGE_REQUEST, Pipeline, Unreadable, scalar};
use crate::domain::doctor::Check;
use crate::forge::ci_files::warning;

/// Stands for a branch that no rule names.
const ANY_BRANCH: &str = "some-change";
/// GitLab's templates whose jobs need `AST_ENABLE_MR_PIPELINES` to run for a merge request.
const SCANNERS: [&str; 4] =
    ["SAST", "Secret-Detection", "Dependency-Scanning", "Container-Scanning"];

pub struct Branches<'a> {
    pub default: &'a str,
    pub all: Vec<&'a str>,
    pub protected: Vec<&'a str>,
}

type Jobs<'a> = BTreeSet<&'a str>;

/// `sweeps_on_default` says whether schedules and webhooks start sweeps on the default branch.
pub fn side_effects(
    config: &Config,
    branches: &Branches<'_>,
    sweeps_on_default: bool,
) -> Vec<Check> {
    let push = Pipeline {
        source: "push",
        git_ref: ANY_BRANCH,
        is_tag: false,
        is_protected: false,
        has_open_request: false,
        default_branch: branches.default,
    };
    let on_default = Pipeline { git_ref: branches.default, is_protected: true, ..push };
    let compared = || {
        let mut checks = in_merge_requests(config, push)?;
        checks.extend(on_other_refs(config, branches, push, on_default)?);
        if sweeps_on_default {
            checks.push(in_sweeps(config, on_default)?);
        }
        Ok(checks)
    };
    let mut checks = compared().unwrap_or_else(|Unreadable(condition)| {
        let message = format!("cannot tell which jobs run: cannot evaluate `{condition}`");
        vec![Check::unchecked("workflow", message)]
    });
    checks.extend(scanners(config));
    checks
}

fn names<'a>(jobs: impl IntoIterator<Item = &'a &'a str>) -> Option<String> {
    let names: Vec<String> = jobs.into_iter().map(|name| format!("`{name}`")).collect();
    (!names.is_empty()).then(|| names.join(", "))
}

fn in_merge_requests(config: &Config, push: Pipeline<'_>) -> Result<Vec<Check>, Unreadable> {
    let request = Pipeline { source: MERGE_REQUEST, has_open_request: true, ..push };
    if !request.is_admitted(config)? {
        return Ok(vec![warning(
            "the `workflow` rules start no merge-request pipeline, so nothing is gated",
            "put `- if: $CI_PIPELINE_SOURCE == \"merge_request_event\"` first among them",
        )]);
    }
    let (on_branch, in_request) = (push.jobs_without_workflow(config)?, request.jobs(config)?);
    let fix = if config.get("workflow")["rules"].is_null() {
        "add the `workflow` rules that `rallygate init` prints"
    } else {
        "give each the rule `- if: $CI_PIPELINE_SOURCE == \"merge_request_event\"`, or add \
         `merge_requests` to its `only`"
    };
    let left_out = names(on_branch.difference(&in_request)).map(|names| {
        let message =
            format!("a merge waits only for the merge-request pipeline, which leaves out {names}");
        warning(message, fix)
    });
    let expected: Jobs<'_> = &on_branch | &request.jobs_without_workflow(config)?;
    let added = names(in_request.difference(&expected)).map(|names| {
        warning(
            format!("the `workflow` rules start {names} for merge requests, which no branch did"),
            "unless that is meant, add `merge_requests` to `except`",
        )
    });
    Ok(left_out.into_iter().chain(added).collect())
}

/// The jobs for particular branches, for tags and for schedules, whose pipeline does not start.
fn on_other_refs(
    config: &Config,
    branches: &Branches<'_>,
    push: Pipeline<'_>,
    on_default: Pipeline<'_>,
) -> Result<Vec<Check>, Unreadable> {
    let everywhere = push.jobs_without_workflow(config)?;
    let dropped = |pipeline: Pipeline<'_>| -> Result<Option<String>, Unreadable> {
        if pipeline.is_admitted(config)? {
            return Ok(None);
        }
        Ok(names(pipeline.jobs_without_workflow(config)?.difference(&everywhere)))
    };
    let mut occasions = vec![
        ("a tag".to_owned(), Pipeline { git_ref: "v1.0.0", is_tag: true, ..push }),
        ("a schedule".to_owned(), Pipeline { source: "schedule", ..on_default }),
    ];
    for git_ref in &branches.all {
        let is_protected = branches.protected.contains(git_ref);
        occasions
            .push((format!("a push to `{git_ref}`"), Pipeline { git_ref, is_protected, ..push }));
    }
    let mut checks = Vec::new();
    for (occasion, pipeline) in occasions {
        let may_be_proposed =
            pipeline.source == "push" && !pipeline.is_tag && pipeline.git_ref != branches.default;
        if let Some(names) = dropped(pipeline)? {
            let message = format!("the `workflow` rules drop {names} on {occasion}");
            checks.push(warning(message, "use the rules that `rallygate init` prints"));
        } else if let Some(names) =
            dropped(Pipeline { has_open_request: may_be_proposed, ..pipeline })?
        {
            let message = format!(
                "the `workflow` rules drop {names} on {occasion} while that has an open merge request"
            );
            checks.push(warning(message, "protect that branch"));
        }
    }
    Ok(checks)
}

fn in_sweeps(config: &Config, on_default: Pipeline<'_>) -> Result<Check, Unreadable> {
    let jobs = |source| Pipeline { source, ..on_default }.jobs(config);
    let started = names(&(&jobs("schedule")? | &jobs("trigger")?));
    let started = started.map(|names| format!(", and starts {names}")).unwrap_or_default();
    Ok(warning(
        format!(
            "each sweep becomes the latest pipeline of `{}`, which decides its badge and its \
             artifacts{started}",
            on_default.git_ref
        ),
        "move the sweeps to a branch of their own with the input `sweep_branch`, as `rallygate init` does",
    ))
}

fn scanners(config: &Config) -> Option<Check> {
    let is_enabled = scalar(&config.get("variables")["AST_ENABLE_MR_PIPELINES"]);
    let templates = config.includes.iter().filter_map(|entry| entry["template"].as_str());
    let is_scanner =
        |name: &&str| SCANNERS.iter().any(|it| name.contains(it)) && !name.contains(".latest.");
    let names = names(&Vec::from_iter(templates.filter(is_scanner)))?;
    (is_enabled.as_deref() != Some("true")).then(|| {
        warning(
            format!("the merge-request pipeline leaves out the scans of {names}"),
            "set the variable `AST_ENABLE_MR_PIPELINES: \"true\"`",
        )
    })
}
