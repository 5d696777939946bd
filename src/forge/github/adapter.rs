//! How to recognise GitHub, set a repository up for it, and connect to it.

use async_trait::async_trait;

use crate::domain::fault::Result;
use crate::forge::adapter::{Adapter, UrlForms, first_label, web_root};
use crate::forge::{Connection, Hosted, Setup, SetupRequest};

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

    fn setup(&self, request: &SetupRequest<'_>) -> Result<Setup> {
        super::setup::setup(request)
    }

    async fn connect(&self, connection: Connection) -> Result<Hosted> {
        super::connect::connect(connection).await
    }
}
