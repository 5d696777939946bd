//! Works out which jobs a pipeline would hold. A rule's `changes` and `exists` count as met, and a
//! variable from the project's settings as unset.

use std::collections::BTreeSet;

use yaml_serde::Value;

use super::config::Config;
use super::expression::{self, Variables};

#[derive(Clone, Copy)]
pub struct Pipeline<'a> {
    /// As in `CI_PIPELINE_SOURCE`.
    pub source: &'a str,
    /// The branch or tag. For a merge request, its source branch.
    pub git_ref: &'a str,
    pub is_tag: bool,
    pub is_protected: bool,
    pub has_open_request: bool,
    pub default_branch: &'a str,
}

pub const MERGE_REQUEST: &str = "merge_request_event";

/// A condition that could not be evaluated.
#[derive(Debug)]
pub struct Unreadable(pub String);

impl Pipeline<'_> {
    fn is_branch(&self) -> bool {
        !self.is_tag && self.source != MERGE_REQUEST
    }

    fn variables(&self, config: &Config, job: &Value) -> Variables {
        let (name, is_request) = (self.git_ref, self.source == MERGE_REQUEST);
        let predefined = [
            ("CI_PIPELINE_SOURCE", self.source, true),
            ("CI_DEFAULT_BRANCH", self.default_branch, true),
            ("CI_COMMIT_REF_NAME", name, true),
            ("CI_COMMIT_REF_SLUG", name, true),
            ("CI_COMMIT_REF_PROTECTED", if self.is_protected { "true" } else { "false" }, true),
            ("CI_COMMIT_BRANCH", name, self.is_branch()),
            ("CI_COMMIT_TAG", name, self.is_tag),
            ("CI_OPEN_MERGE_REQUESTS", "project!1", self.has_open_request),
            ("CI_MERGE_REQUEST_ID", "1", is_request),
            ("CI_MERGE_REQUEST_IID", "1", is_request),
            ("CI_MERGE_REQUEST_SOURCE_BRANCH_NAME", name, is_request),
            ("CI_MERGE_REQUEST_TARGET_BRANCH_NAME", self.default_branch, is_request),
        ];
        let predefined = predefined.into_iter().filter(|(_, _, is_set)| *is_set);
        let tables = [config.get("variables"), &job["variables"]].map(Value::as_mapping);
        let declared = tables.into_iter().flatten().flatten().filter_map(|(name, value)| {
            Some((name.as_str()?.into(), scalar(value.get("value").unwrap_or(value))?))
        });
        predefined.map(|(name, value, _)| (name.into(), value.into())).chain(declared).collect()
    }

    /// The names of the jobs in this pipeline. Empty if the `workflow` rules refuse it.
    pub fn jobs<'c>(&self, config: &'c Config) -> Result<BTreeSet<&'c str>, Unreadable> {
        if !self.is_admitted(config)? {
            return Ok(BTreeSet::new());
        }
        self.jobs_whose_rules_allow(config, !config.get("workflow")["rules"].is_null())
    }

    /// The jobs that it would hold if the file had no `workflow` rules.
    pub fn jobs_without_workflow<'c>(
        &self,
        config: &'c Config,
    ) -> Result<BTreeSet<&'c str>, Unreadable> {
        self.jobs_whose_rules_allow(config, false)
    }

    pub fn is_admitted(&self, config: &Config) -> Result<bool, Unreadable> {
        let rules = &config.get("workflow")["rules"];
        Ok(rules.is_null() || allows(config, rules, &self.variables(config, &Value::Null))?)
    }

    fn jobs_whose_rules_allow<'c>(
        &self,
        config: &'c Config,
        has_workflow: bool,
    ) -> Result<BTreeSet<&'c str>, Unreadable> {
        let mut names = BTreeSet::new();
        for (name, job) in config.jobs() {
            let variables = self.variables(config, &job);
            let runs = if job["rules"].is_null() {
                // Without any rules, a job runs for branches and tags.
                let by_default = has_workflow || self.source != MERGE_REQUEST;
                self.fits(config, &job["only"], &variables)?.unwrap_or(by_default)
                    && !self.is_excepted(config, &job["except"], &variables)?
            } else {
                allows(config, &job["rules"], &variables)?
            };
            names.extend(runs.then_some(name));
        }
        Ok(names)
    }

    /// Whether each part of an `only` holds. `None` if the job has none.
    fn fits(
        &self,
        config: &Config,
        only: &Value,
        variables: &Variables,
    ) -> Result<Option<bool>, Unreadable> {
        let parts = self.parts(config, only, variables)?;
        Ok((!parts.is_empty()).then(|| parts.iter().all(|holds| *holds)))
    }

    fn is_excepted(
        &self,
        config: &Config,
        except: &Value,
        variables: &Variables,
    ) -> Result<bool, Unreadable> {
        Ok(self.parts(config, except, variables)?.contains(&true))
    }

    /// Whether the `refs` of an `only` or an `except` hold, and whether its `variables` do.
    fn parts(
        &self,
        config: &Config,
        policy: &Value,
        variables: &Variables,
    ) -> Result<Vec<bool>, Unreadable> {
        let texts =
            |list| config.entries(list).into_iter().filter_map(Value::as_str).collect::<Vec<_>>();
        let refs = texts(if policy.is_mapping() { &policy["refs"] } else { policy });
        let mut parts =
            Vec::from_iter((!refs.is_empty()).then(|| refs.iter().any(|it| self.is_named(it))));
        let conditions = texts(&policy["variables"]).into_iter().map(|it| holds(it, variables));
        let results = conditions.collect::<Result<Vec<_>, _>>()?;
        parts.extend((!results.is_empty()).then(|| results.contains(&true)));
        Ok(parts)
    }

    fn is_named(&self, entry: &str) -> bool {
        match entry.split('@').next().unwrap_or_default() {
            "branches" => self.is_branch(),
            "tags" => self.is_tag,
            "merge_requests" => self.source == MERGE_REQUEST,
            "pushes" => self.source == "push",
            "schedules" => self.source == "schedule",
            "triggers" => self.source == "trigger",
            _ if self.source == MERGE_REQUEST => false,
            name => expression::matches(name, self.git_ref).unwrap_or(name == self.git_ref),
        }
    }
}

/// The first rule that matches decides.
fn allows(config: &Config, rules: &Value, variables: &Variables) -> Result<bool, Unreadable> {
    for rule in config.entries(rules) {
        if rule["if"].as_str().map_or(Ok(true), |condition| holds(condition, variables))? {
            return Ok(rule["when"] != "never");
        }
    }
    Ok(false)
}

fn holds(condition: &str, variables: &Variables) -> Result<bool, Unreadable> {
    expression::holds(condition, variables).ok_or_else(|| Unreadable(condition.into()))
}

/// The text of a string, a number or a boolean.
pub fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        Value::Bool(flag) => Some(flag.to_string()),
        _ => None,
    }
}
