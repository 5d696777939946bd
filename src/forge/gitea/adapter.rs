//! How to recognise Gitea, set a repository up for it, and connect to it.

use async_trait::async_trait;

use crate::domain::fault::Result;
use crate::forge::adapter::{
    Adapter, COMMIT_STEP, Setup, SetupRequest, UrlForms, Workflow, first_label, web_root,
};
use crate::forge::{Connection, Hosted};

pub struct GiteaAdapter;

#[async_trait]
impl Adapter for GiteaAdapter {
    fn name(&self) -> &'static str {
        "gitea"
    }

    fn token_variable(&self) -> &'static str {
        "GITEA_TOKEN"
    }

    fn url_forms(&self) -> UrlForms {
        UrlForms {
            pull_segment: "pulls",
            issue_segments: &["issues"],
            page_separator: None,
            has_nested_paths: false,
            owner_first_hosts: &[],
        }
    }

    fn is_known_host(&self, host: &str) -> bool {
        matches!(first_label(host), "gitea" | "codeberg" | "forgejo")
    }

    fn probe_urls(&self, origin: &str, segments: &[String]) -> Vec<String> {
        vec![format!("{}/api/v1/version", web_root(origin, segments))]
    }

    fn codeowners_paths(&self) -> &'static [&'static str] {
        &["CODEOWNERS", "docs/CODEOWNERS", ".gitea/CODEOWNERS"]
    }

    fn workflow_prefixes(&self) -> &'static [&'static str] {
        &[".gitea/workflows/", ".forgejo/workflows/", ".github/workflows/"]
    }

    fn setup(&self, request: &SetupRequest<'_>) -> Option<Setup> {
        // Gitea gives a repository's secrets to the workflows of all its branches.
        if request.hardened {
            return None;
        }
        // Once .gitea/workflows exists, Gitea ignores the workflows in .github.
        let has_workflows = |folder: &str| request.root.join(folder).join("workflows").is_dir();
        let path = if has_workflows(".github") && !has_workflows(".gitea") {
            ".github/workflows/rallygate.yml"
        } else {
            ".gitea/workflows/rallygate.yml"
        };
        let text = include_str!("../../../examples/gitea/rallygate.yml");
        let keys = request.keys;
        let steps = vec![
            "Give a bot user write access, and make it a token with the scopes write:repository, \
             write:issue, read:user and read:organization."
                .into(),
            format!("Under Settings > Actions > Secrets, add it as RALLYGATE_TOKEN, and {keys}."),
            COMMIT_STEP.into(),
            "Under Settings > Branches, protect the default branch, enable status checks, and add \
             the pattern `rallygate`."
                .into(),
        ];
        Some(Setup { workflows: vec![Workflow { path, text, is_shared: false }], steps })
    }

    async fn connect(&self, connection: Connection) -> Result<Hosted> {
        super::connect::connect(connection).await
    }
}
