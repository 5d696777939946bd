//! How to recognise GitHub, set a repository up for it, and connect to it.

use async_trait::async_trait;

use crate::domain::fault::Result;
use crate::forge::adapter::{Adapter, UrlForms, first_label, web_root};
use crate::forge::{Connection, Hosted, Setup, SetupRequest};
use crate::git::Remote;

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

    async fn remote(&self, connection: Connection) -> Result<Remote> {
        super::connect::remote(connection).await
    }

    fn access_hint(&self) -> &'static str {
        "use an App that is installed there too, or a token with `contents: read` on it; a \
         workflow's own token reaches no other private repository"
    }

    async fn repositories(&self, connection: Connection) -> Result<Vec<String>> {
        super::organisation::repositories(connection).await
    }
}
