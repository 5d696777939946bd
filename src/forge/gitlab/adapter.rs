//! How to recognise GitLab, set a repository up for it, and connect to it.

use async_trait::async_trait;

use crate::domain::fault::Result;
use crate::forge::adapter::{
    Adapter, COMMIT_STEP, Setup, SetupRequest, UrlForms, Workflow, first_label,
};
use crate::forge::{Connection, Hosted};

const CI_FILE: &str = ".gitlab-ci.yml";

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

    fn workflow_prefixes(&self) -> &'static [&'static str] {
        &[CI_FILE]
    }

    fn setup(&self, request: &SetupRequest<'_>) -> Option<Setup> {
        let (example, protection) = if request.hardened {
            (
                include_str!("../../../examples/gitlab/hardened.gitlab-ci.yml"),
                "Mask and protect them, in the environment scope `rallygate`.",
            )
        } else {
            (
                include_str!("../../../examples/gitlab/simple.gitlab-ci.yml"),
                "Mask them, and clear \"Protect variable\".",
            )
        };
        // Each example ends with a placeholder for the project's own jobs.
        let text = example.split_once("\ntest:\n").map_or(example, |(ours, _)| ours);
        let mut steps = vec![
            format!(
                "Under Settings > CI/CD > Variables, add RALLYGATE_TOKEN (scope `api`, role \
                 Developer), and {}. {protection}",
                request.keys
            ),
            COMMIT_STEP.into(),
            "Under Settings > Merge requests, tick \"Pipelines must succeed\".".into(),
            "Add an hourly pipeline schedule on the default branch, and the webhook that \
             docs/gitlab.md describes."
                .into(),
        ];
        if request.hardened {
            let step = "Take the other steps at the top of examples/gitlab/hardened.gitlab-ci.yml.";
            steps.push(step.into());
        }
        Some(Setup { workflows: vec![Workflow { path: CI_FILE, text, is_shared: true }], steps })
    }

    async fn connect(&self, connection: Connection) -> Result<Hosted> {
        super::connect::connect(connection).await
    }
}
