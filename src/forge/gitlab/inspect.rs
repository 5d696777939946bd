//! Reads what the token may do on GitLab, and what the project asks of a merge.

use async_trait::async_trait;
use serde::Deserialize;

use super::api::encode;
use super::api::repeatable;
use super::ci::{self, Branches};
use super::connect::GitLab;
use super::push_rules::WirePushRules;
use crate::domain::commits::{Demand, PushRule, PushRules};
use crate::domain::doctor::{Answer, Right};
use crate::domain::facts::Access;
use crate::domain::fault::{Code, Result};
use crate::domain::ids::{Branch, Context};
use crate::forge::ci_files::{CiReport, CiSetup, warning};
use crate::forge::{Inspect, Observe as _};

#[async_trait]
impl Inspect for GitLab {
    async fn rights(&self) -> Result<Vec<Right>> {
        #[derive(Deserialize)]
        struct Token {
            scopes: Vec<String>,
        }
        // Despite its name, this route also works for project and group tokens.
        let token =
            self.api.get(repeatable("read the token's scopes"), "personal_access_tokens/self");
        let held = match token.await {
            Ok(Token { scopes }) => Answer::of(
                scopes.iter().any(|scope| scope == "api"),
                "make a new token that has this scope",
            ),
            Err(fault) if fault.is_transient() => return Err(fault),
            Err(_) => Answer::unknown("GitLab does not show the scopes of this kind of token"),
        };
        let me = &self.repository.me;
        let fix = format!("give {me} the role that can push to the project");
        let role = Answer::of(self.access(me).await? >= Access::Writer, fix);
        Ok(vec![Right { name: "Developer", held: role }, Right { name: "api", held }])
    }

    async fn admits_pushes(&self, branch: &Branch) -> Result<Answer> {
        #[derive(Deserialize)]
        struct Found {
            can_push: bool,
        }
        let path = self.path(&format!("repository/branches/{}", encode(branch.as_ref())));
        match self.api.get(repeatable("read a branch's protection"), &path).await {
            Ok(Found { can_push }) => Ok(Answer::of(
                can_push,
                format!("under Settings > Repository, let {} push to it", self.repository.me),
            )),
            Err(fault) if fault.code == Code::NotFound => {
                Ok(Answer::unknown("GitLab tells only once the branch exists"))
            }
            Err(fault) => Err(fault),
        }
    }

    async fn push_rules(&self, _: &Branch) -> Result<PushRules> {
        let (purpose, path) = (repeatable("read the push rules"), self.path("push_rule"));
        let mut rules = match self.api.get::<Option<WirePushRules>>(purpose, &path).await {
            Ok(found) => found.map(WirePushRules::rules).unwrap_or_default(),
            // The Free plan has none.
            Err(fault) if fault.code == Code::NotFound => Vec::new(),
            Err(fault) if fault.code == Code::Unauthorized => {
                let why = "GitLab shows them only to Maintainers, under Settings > Repository";
                return Ok(PushRules::Hidden { why: why.into() });
            }
            Err(fault) => return Err(fault),
        };
        #[derive(Deserialize)]
        struct Settings {
            secret_push_protection_enabled: Option<bool>,
        }
        let settings: Settings =
            self.api.get(purpose, &format!("projects/{}", self.project)).await?;
        if settings.secret_push_protection_enabled == Some(true) {
            rules.push(PushRule {
                name: "secret push protection".into(),
                demand: Demand::NoSecrets,
            });
        }
        Ok(PushRules::Known(rules))
    }

    async fn examine_ci(&self, setup: &CiSetup<'_>) -> Result<CiReport> {
        #[derive(Deserialize)]
        struct Found {
            name: String,
            protected: bool,
        }
        let path = self.path("repository/branches");
        let found: Vec<Found> = self.api.list(repeatable("list the branches"), &path).await?;
        let branches = Branches {
            default: self.repository.default_branch.as_ref(),
            all: found.iter().map(|it| &*it.name).collect(),
            protected: found.iter().filter(|it| it.protected).map(|it| &*it.name).collect(),
        };
        let mut report = ci::examine(setup, &branches).await?;
        if self.api.host() == Some("gitlab.com") && !report.workflows.is_empty() {
            report.checks.push(warning(
                "GitLab.com limits pipelines and requests by the minute, and a webhook for comments \
                 starts a sweep for each comment or edit, rallygate's own too",
                "if sweeps are refused or cost too many minutes, leave comments to the schedule",
            ));
        }
        Ok(report)
    }

    /// GitLab cannot require a status by name, only the pipeline that it is part of.
    async fn requires(&self, _: &Branch, _: &Context) -> Result<Answer> {
        #[derive(Deserialize)]
        struct Settings {
            only_allow_merge_if_pipeline_succeeds: Option<bool>,
            allow_merge_on_skipped_pipeline: Option<bool>,
        }
        let path = format!("projects/{}", self.project);
        let found: Settings = self.api.get(repeatable("read the merge checks"), &path).await?;
        let Some(must_succeed) = found.only_allow_merge_if_pipeline_succeeds else {
            return Ok(Answer::unknown("GitLab does not show the merge checks to this token"));
        };
        Ok(Answer::of(
            must_succeed && found.allow_merge_on_skipped_pipeline != Some(true),
            "under Settings > Merge requests, tick \"Pipelines must succeed\", and clear \
             \"Skipped pipelines are considered successful\"",
        ))
    }
}
