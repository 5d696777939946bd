//! The CI job that we run in: its repository, and the event that started it.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

use super::ci_event::{self, Trigger};
use super::location::RepoUrl;
use crate::cli::env::Env;
use crate::domain::fault::{Code, Fault, Result};
use crate::forge::Adapter;
use crate::forge::gitea::GiteaAdapter;
use crate::forge::github::GitHubAdapter;
use crate::forge::gitlab::GitLabAdapter;

pub struct CiJob {
    pub adapter: &'static dyn Adapter,
    /// The web root, with any path prefix.
    pub server: Url,
    pub path: String,
    pub api: Option<Url>,
    pub graphql: Option<Url>,
    pub project_id: Option<u64>,
    pub trigger: Trigger,
}

/// The `GITHUB_*` variables, which Gitea's runner sets too. All are read as text, since envy's
/// error for another type would quote the value.
#[derive(Deserialize)]
struct ActionsVariables {
    server_url: String,
    repository: String,
    api_url: Option<String>,
    graphql_url: Option<String>,
    event_name: Option<String>,
    event_path: Option<String>,
}

/// GitLab's `CI_*` variables.
#[derive(Deserialize)]
struct PipelineVariables {
    server_url: String,
    project_path: String,
    project_id: Option<String>,
    api_v4_url: Option<String>,
    merge_request_iid: Option<String>,
    merge_request_project_path: Option<String>,
    merge_request_project_id: Option<String>,
}

impl CiJob {
    /// `None` outside GitHub Actions, Gitea Actions and GitLab CI.
    pub fn detect(env: &Env) -> Result<Option<Self>> {
        if env.is_actions() {
            Self::of_actions(env).map(Some)
        } else if env.get("GITLAB_CI") == Some("true") {
            Self::of_pipeline(env).map(Some)
        } else {
            Ok(None)
        }
    }

    fn of_actions(env: &Env) -> Result<Self> {
        let given: ActionsVariables = read_ci_variables(env, "GITHUB_")?;
        let api = given.api_url.map(|text| url("GITHUB_API_URL", &text)).transpose()?;
        let is_gitea = env.get("GITEA_ACTIONS") == Some("true")
            || api.as_ref().is_some_and(|api| api.path().ends_with("/api/v1"));
        let payload = given.event_path.and_then(|path| payload("GITHUB_EVENT_PATH", &path));
        Ok(Self {
            adapter: if is_gitea { &GiteaAdapter } else { &GitHubAdapter },
            server: url("GITHUB_SERVER_URL", &given.server_url)?,
            path: given.repository,
            api,
            graphql: given.graphql_url.map(|text| url("GITHUB_GRAPHQL_URL", &text)).transpose()?,
            project_id: None,
            trigger: ci_event::of_actions(
                &given.event_name.unwrap_or_default(),
                &payload.unwrap_or_default(),
            ),
        })
    }

    fn of_pipeline(env: &Env) -> Result<Self> {
        let given: PipelineVariables = read_ci_variables(env, "CI_")?;
        // A fork's pipeline runs in the fork, but its merge request is in the parent.
        let (path, id) = match given.merge_request_project_path {
            Some(path) if path != given.project_path => (path, given.merge_request_project_id),
            _ => (given.project_path, given.project_id),
        };
        let project_id = id.map(|id| id.parse()).transpose();
        let project_id = project_id.map_err(|_| unusable("CI_PROJECT_ID is not a number"))?;
        let webhook = || payload("TRIGGER_PAYLOAD", env.get("TRIGGER_PAYLOAD")?);
        Ok(Self {
            adapter: &GitLabAdapter,
            server: url("CI_SERVER_URL", &given.server_url)?,
            api: given.api_v4_url.map(|text| url("CI_API_V4_URL", &text)).transpose()?,
            graphql: None,
            project_id,
            trigger: match given.merge_request_iid {
                Some(iid) => Trigger::Targets(vec![iid]),
                None => webhook().map_or(Trigger::Sweep, |hook| ci_event::of_webhook(&hook, &path)),
            },
            path,
        })
    }

    /// The repository's address.
    pub fn repo_url(&self) -> RepoUrl {
        let segments = self.server.path().split('/').chain(self.path.split('/'));
        let segments = segments.filter(|it| !it.is_empty()).map(String::from).collect();
        let mut origin = self.server.clone();
        origin.set_path("");
        RepoUrl { origin, segments, pull: None, issue: None }
    }

    pub fn belongs_to(&self, repo_url: &RepoUrl) -> bool {
        let ours = self.repo_url();
        ours.origin == repo_url.origin
            && ours.segments.len() == repo_url.segments.len()
            && ours.is(&repo_url.segments)
    }
}

/// Reads the variables that start with `prefix` into the fields of `T`.
pub fn read_ci_variables<T: DeserializeOwned>(env: &Env, prefix: &str) -> Result<T> {
    let pairs = env.texts().map(|(name, value)| (name.to_owned(), value.to_owned()));
    envy::prefixed(prefix).from_iter(pairs).map_err(|error| match error {
        envy::Error::MissingValue(name) => {
            unusable(&format!("{prefix}{} is not set", name.to_uppercase()))
        }
        envy::Error::Custom(_) => unusable(&format!("the {prefix}* variables cannot be read")),
    })
}

/// Parses the URL in a variable. The error does not quote it, as it may hold a password.
fn url(name: &str, text: &str) -> Result<Url> {
    let is_plain = |url: &Url| {
        matches!(url.scheme(), "http" | "https")
            && url.username().is_empty()
            && url.password().is_none()
    };
    let url = Url::parse(text.trim_end_matches('/')).ok().filter(is_plain);
    url.ok_or_else(|| unusable(&format!("{name} is not a plain http or https URL")))
}

fn unusable(what: &str) -> Fault {
    Fault::new(
        Code::InvalidInput,
        format!("this looks like a CI job, but {what}"),
        "pass the runner's own variables on unchanged, or name the repository with --repo",
    )
}

/// Reads an event's JSON file. If that fails, the run sweeps instead, which is slower but as
/// correct.
fn payload(name: &str, path: &str) -> Option<Value> {
    let read = std::fs::read(path).and_then(|bytes| Ok(serde_json::from_slice(&bytes)?));
    read.inspect_err(|error| tracing::warn!("cannot read the event in {name}: {error}")).ok()
}
