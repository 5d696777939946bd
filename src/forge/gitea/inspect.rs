//! Reads what the token may do on Gitea, and how its branches are protected.

use async_trait::async_trait;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::client::{READ_ISSUE, READ_REPOSITORY, WRITE_ISSUE, read};
use super::connect::Gitea;
use super::setup;
use crate::domain::commits::PushRules;
use crate::domain::doctor::{Answer, Right};
use crate::domain::facts::Access;
use crate::domain::fault::{Code, Result};
use crate::domain::ids::{Branch, Context};
use crate::forge::Inspect;
use crate::forge::ci_files::{CiReport, CiSetup};
use crate::forge::rest::append_segments;

/// A summary of a branch's protection. Gitea shows it to every reader, unlike the rules themselves.
#[derive(Deserialize)]
pub struct BranchProtection {
    pub protected: bool,
    user_can_push: bool,
    pub user_can_merge: bool,
    pub required_approvals: usize,
    pub enable_status_check: bool,
    pub status_check_contexts: Option<Vec<String>>,
}

impl Gitea {
    pub(super) async fn protection(&self, branch: &Branch) -> Result<BranchProtection> {
        let url = append_segments(&self.client.repo("branches"), branch.as_ref().split('/'));
        self.client.get(read("read a branch's protection", READ_REPOSITORY), url).await
    }
}

#[async_trait]
impl Inspect for Gitea {
    /// `write:repository` is not listed, since the test push of `doctor` checks it. That push does
    /// not check the role: Gitea lets any reader start one, as a push can open a pull request.
    async fn rights(&self) -> Result<Vec<Right>> {
        let mut url = self.client.repo("issues/comments");
        url.set_query(Some("page=1&limit=1"));
        let held = match self.client.get::<IgnoredAny>(read("read comments", READ_ISSUE), url).await
        {
            Ok(_) => Answer::unknown("it may read comments, and Gitea shows no token its scopes"),
            Err(fault) if fault.code == Code::Unauthorized => {
                Answer::of(false, "make a new token that has this scope too")
            }
            Err(fault) => return Err(fault),
        };
        let fix = format!("give {} the role that can push to the repository", self.repository.me);
        let role =
            Right { name: "Write", held: Answer::of(self.own_access >= Access::Writer, fix) };
        Ok(vec![role, Right { name: WRITE_ISSUE, held }])
    }

    async fn admits_pushes(&self, branch: &Branch) -> Result<Answer> {
        match self.protection(branch).await {
            Ok(protection) => Ok(Answer::of(
                !protection.protected || protection.user_can_push,
                format!("under Settings > Branches, let {} push to it", self.repository.me),
            )),
            Err(fault) if fault.code == Code::NotFound => {
                Ok(Answer::unknown("Gitea tells only once the branch exists"))
            }
            Err(fault) => Err(fault),
        }
    }

    /// Gitea has none but those of a protected branch, such as for signed commits.
    async fn push_rules(&self, branch: &Branch) -> Result<PushRules> {
        Ok(match self.protection(branch).await {
            Ok(protection) if protection.protected => {
                PushRules::Hidden { why: "only admins see whether it needs signed commits".into() }
            }
            Err(fault) if fault.code != Code::NotFound => return Err(fault),
            _ => PushRules::Known(Vec::new()),
        })
    }

    async fn examine_ci(&self, ci: &CiSetup<'_>) -> Result<CiReport> {
        let files = ci.read(|path| setup::FOLDERS.iter().any(|it| path.starts_with(it))).await?;
        Ok(setup::examine(files, self.is_forgejo().await?, self.has_actions))
    }

    /// Only the exact name counts: a wildcard pattern is satisfied by any one status that matches
    /// it.
    async fn requires(&self, branch: &Branch, context: &Context) -> Result<Answer> {
        let protection = self.protection(branch).await?;
        let mut patterns = protection.status_check_contexts.iter().flatten();
        let is_named = patterns.any(|pattern| pattern == context.as_ref());
        let fix = format!(
            "under Settings > Branches, protect `{branch}`, enable status checks, and add the \
             pattern `{context}`"
        );
        Ok(Answer::of(protection.protected && protection.enable_status_check && is_named, fix))
    }
}
