//! How to recognise GitLab, set a repository up for it, and connect to it.

use async_trait::async_trait;

use crate::domain::fault::Result;
use crate::forge::adapter::{Adapter, UrlForms, first_label};
use crate::forge::{Connection, Hosted, Setup, SetupRequest};

pub struct GitLabAdapter;

#[async_trait]
impl Adapter for GitLabAdapter {
    fn name(&self) -> &'static str {
        "gitlab"
    }

    fn token_variable(&self) -> &'static str {
        "GITLAB_TOKEN"
    }

    fn url_forms(&self) -> UrlForms {
        UrlForms {
            pull_segment: "merge_requests",
            issue_segments: &["issues", "work_items"],
            page_separator: Some("-"),
            has_nested_paths: true,
            owner_first_hosts: &[],
        }
    }

    fn is_known_host(&self, host: &str) -> bool {
        first_label(host) == "gitlab"
    }

    fn probe_urls(&self, origin: &str, segments: &[String]) -> Vec<String> {
        // The first segment is either a group or the server's own path prefix.
        let first = segments.first().map_or("", String::as_str);
        vec![format!("{origin}/api/v4/version"), format!("{origin}/{first}/api/v4/version")]
    }

    fn codeowners_paths(&self) -> &'static [&'static str] {
        &["CODEOWNERS", "docs/CODEOWNERS", ".gitlab/CODEOWNERS"]
    }

    fn setup(&self, request: &SetupRequest<'_>) -> Result<Setup> {
        super::ci::setup(request)
    }

    async fn connect(&self, connection: Connection) -> Result<Hosted> {
        super::connect::connect(connection).await
    }

    fn access_hint(&self) -> &'static str {
        "give the token's user the Reporter role there; a project access token reaches no other \
         private project, so use a group's token or a bot user's"
    }

    async fn repositories(&self, connection: Connection) -> Result<Vec<String>> {
        super::organisation::repositories(connection).await
    }
}
