//! How to recognise Gitea, set a repository up for it, and connect to it.

use async_trait::async_trait;

use crate::domain::fault::Result;
use crate::forge::adapter::{Adapter, UrlForms, first_label, web_root};
use crate::forge::{Connection, Hosted, Setup, SetupRequest};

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

    fn setup(&self, request: &SetupRequest<'_>) -> Result<Setup> {
        super::setup::setup(request)
    }

    async fn connect(&self, connection: Connection) -> Result<Hosted> {
        super::connect::connect(connection).await
    }

    fn access_hint(&self) -> &'static str {
        "let the token's user read it; a job's own token reaches no other private repository"
    }

    async fn repositories(&self, connection: Connection) -> Result<Vec<String>> {
        super::organisation::repositories(connection).await
    }
}
