//! Finds and opens merge requests, and asks for their review.

use async_trait::async_trait;
use reqwest::Method;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::api::encode;
use super::api::{creating, declined, repeatable};
use super::connect::GitLab;
use super::quick_actions;
use super::topic::iid;
use crate::domain::facts::Pull;
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::ids::{Branch, Login, Number};
use crate::domain::merge::NewPull;
use crate::forge::Pulls;

const REREVIEW: &str = "mutation($project: ID!, $iid: String!, $user: UserID!) { asked: \
    mergeRequestReviewerRereview(input: {projectPath: $project, iid: $iid, userId: $user}) { errors } }";

#[derive(Deserialize)]
struct Row {
    iid: Number,
    source_project_id: Option<u64>,
}

impl GitLab {
    pub(super) async fn newest_pull_from(&self, branch: &Branch) -> Result<Option<Number>> {
        let action = format!("find the merge request of {branch}");
        let path = self
            .path(&format!("merge_requests?state=all&source_branch={}", encode(branch.as_ref())));
        let rows: Vec<Row> = self.api.list(repeatable(&action), &path).await?;
        Ok(rows
            .iter()
            .filter(|row| row.source_project_id == Some(self.project))
            .map(|row| row.iid)
            .max())
    }

    async fn update(&self, action: &str, iid: Number, body: Value) -> Result<()> {
        let path = self.path(&format!("merge_requests/{iid}"));
        self.api.write::<IgnoredAny>(repeatable(action), Method::PUT, &path, &body).await.map(drop)
    }

    async fn rereview(&self, action: &str, iid: Number, user: u64) -> Result<()> {
        #[derive(Deserialize)]
        struct Data {
            asked: Option<Payload>,
        }
        #[derive(Deserialize)]
        struct Payload {
            errors: Vec<String>,
        }
        let user = format!("gid://gitlab/User/{user}");
        let variables =
            json!({"project": self.repository.name, "iid": iid.to_string(), "user": user});
        let data: Data = self.api.graphql(creating(action), REREVIEW, variables).await?;
        let problem = data.asked.iter().flat_map(|payload| &payload.errors).next();
        problem.map_or(Ok(()), |problem| Err(declined(creating(action), problem)))
    }
}

#[async_trait]
impl Pulls for GitLab {
    async fn propose(&self, pull: &NewPull) -> Result<Number> {
        let action = format!("open a merge request from {}", pull.branch);
        let body = json!({
            "title": format!("Draft: {}", pull.title), "description": quick_actions::escape(&pull.body),
            "source_branch": pull.branch, "target_branch": pull.target,
        });
        let path = self.path("merge_requests");
        let opened = self.api.write::<Row>(creating(&action), Method::POST, &path, &body).await;
        opened.map(|row| row.iid).map_err(|mut fault| {
            if fault.message.contains("already exists") {
                fault.hint = "continue in the branch's open merge request, or close it".into();
            }
            fault
        })
    }

    async fn mark_ready(&self, pull: &Pull) -> Result<()> {
        let iid = iid(&pull.subject)?;
        self.update(
            &format!("mark merge request !{iid} as ready"),
            iid,
            json!({"title": pull.title}),
        )
        .await
    }

    async fn ask_again(&self, pull: &Pull, reviewer: &Login) -> Result<()> {
        let iid = iid(&pull.subject)?;
        let action = format!("ask {reviewer} to review merge request !{iid}");
        let reviewers = self.reviewers(iid).await?;
        match reviewers.iter().find(|listed| listed.user.username == *reviewer) {
            Some(listed) if listed.state == "unreviewed" => Ok(()),
            Some(listed) => self.rereview(&action, iid, listed.user.id).await,
            None => {
                let id = self.user_id(reviewer).await?.ok_or_else(|| {
                    Fault::new(
                        Code::NotFound,
                        format!("cannot {action}: there is no such user"),
                        "check the login",
                    )
                })?;
                let ids: Vec<u64> =
                    reviewers.iter().map(|listed| listed.user.id).chain([id]).collect();
                self.update(&action, iid, json!({"reviewer_ids": ids})).await
            }
        }
    }
}
