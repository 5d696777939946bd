//! How to recognise GitHub, set a repository up for it, and connect to it.

use async_trait::async_trait;

use crate::domain::fault::Result;
use crate::forge::adapter::{
    Adapter, COMMIT_STEP, Setup, SetupRequest, UrlForms, Workflow, first_label, web_root,
};
use crate::forge::{Connection, Hosted};

const WORKFLOW: &str = ".github/workflows/rallygate.yml";

pub struct GitHubAdapter;

#[async_trait]
impl Adapter for GitHubAdapter {
    fn name(&self) -> &'static str {
        "github"
    }

    fn token_variable(&self) -> &'static str {
        "GITHUB_TOKEN"
    }

    fn url_forms(&self) -> UrlForms {
        UrlForms {
            pull_segment: "pull",
            issue_segments: &["issues"],
            page_separator: None,
            has_nested_paths: false,
            owner_first_hosts: &["github.com"],
        }
    }

    fn is_known_host(&self, host: &str) -> bool {
        first_label(host) == "github" || host.ends_with(".ghe.com")
    }

    fn probe_urls(&self, origin: &str, segments: &[String]) -> Vec<String> {
        vec![format!("{}/api/v3/meta", web_root(origin, segments))]
    }

    fn codeowners_paths(&self) -> &'static [&'static str] {
        &[".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS"]
    }

    fn workflow_prefixes(&self) -> &'static [&'static str] {
        &[".github/workflows/"]
    }

    fn setup(&self, request: &SetupRequest<'_>) -> Option<Setup> {
        Some(if request.hardened {
            hardened_setup(request.keys)
        } else {
            simple_setup(request.keys)
        })
    }

    async fn connect(&self, connection: Connection) -> Result<Hosted> {
        super::connect::connect(connection).await
    }
}

fn simple_setup(keys: &str) -> Setup {
    let text = include_str!("../../../examples/github/rallygate.yml");
    let steps = vec![
        format!("Under Settings > Secrets and variables > Actions, add {keys}."),
        COMMIT_STEP.into(),
        "Under Settings > Rules, require the status check `rallygate` on the default branch."
            .into(),
    ];
    Setup { workflows: vec![Workflow { path: WORKFLOW, text, is_shared: false }], steps }
}

fn hardened_setup(keys: &str) -> Setup {
    let gate = include_str!("../../../examples/github/hardened/rallygate.yml");
    let relay = include_str!("../../../examples/github/hardened/rallygate-relay.yml");
    let workflows = vec![
        Workflow { path: WORKFLOW, text: gate, is_shared: false },
        Workflow { path: ".github/workflows/rallygate-relay.yml", text: relay, is_shared: false },
    ];
    let steps = vec![
        "Create and install a GitHub App that may write contents, pull requests and commit \
         statuses, and read issues."
            .into(),
        format!(
            "Create the environment `rallygate`, limited by name to the default branch. Give \
             it the secrets RALLYGATE_APP_ID and RALLYGATE_APP_KEY, and {keys}."
        ),
        COMMIT_STEP.into(),
        "Under Settings > Rules, require the status check `rallygate` on the default branch, \
         with the App as its source."
            .into(),
        "In a second ruleset, let only the App create, update or delete `rallygate/*`.".into(),
    ];
    Setup { workflows, steps }
}
