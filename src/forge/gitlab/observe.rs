//! GitLab's answers to [`Observe`].

use async_trait::async_trait;
use jiff::Timestamp;
use reqwest::{Method, StatusCode};
use serde::Deserialize;

use super::api::repeatable;
use super::{GitLab, User, encode, iid};
use crate::domain::facts::{
    Abilities, Access, Comment, Issue, Listing, PostedStatus, Pull, QueueEntry, Repository, Slot,
    Suggestions, Thread,
};
use crate::domain::fault::Result;
use crate::domain::ids::{Login, Number, Subject};
use crate::forge::Observe;

const DEVELOPER: u32 = 30;
const MAINTAINER: u32 = 40;

#[derive(Deserialize)]
struct Member {
    access_level: u32,
    /// The account's state; a blocked user stays a member.
    state: String,
    /// `awaiting` for someone whom an administrator has yet to let in.
    membership_state: Option<String>,
}

#[derive(Deserialize)]
struct FoundIssue {
    title: String,
    description: Option<String>,
    confidential: bool,
}

#[async_trait]
impl Observe for GitLab {
    fn abilities(&self) -> Abilities {
        Abilities {
            kind: crate::domain::facts::ForgeKind::GitLab,
            hosted: true,
            sigil: '!',
            pull_refs: "refs/merge-requests/",
            // GitLab's limit is a million. The rest is room for escapes and a stand-in's heading.
            body_chars: 600_000,
            pipeline_statuses: true,
            suggestions: Suggestions::Offset,
            resolves_threads: true,
        }
    }

    fn repository(&self) -> &Repository {
        &self.repository
    }

    fn now(&self) -> Timestamp {
        self.api.rest.now()
    }

    async fn pull(&self, subject: &Subject) -> Result<Pull> {
        self.merge_request(iid(subject)?).await
    }

    async fn open_pulls(&self) -> Result<Vec<Listing>> {
        self.open_merge_requests().await
    }

    async fn merged_pulls(&self, count: usize) -> Result<Vec<Subject>> {
        self.merged_merge_requests(count).await
    }

    async fn conversation(&self, subject: &Subject) -> Result<crate::domain::facts::Conversation> {
        Ok(crate::domain::facts::Conversation {
            comments: self.conversation(iid(subject)?).await?.comments,
            reviews: Vec::new(),
        })
    }

    async fn threads(&self, subject: &Subject) -> Result<Vec<Thread>> {
        Ok(self.conversation(iid(subject)?).await?.threads)
    }

    async fn statuses(&self, slot: &Slot) -> Result<Vec<PostedStatus>> {
        self.posted(slot).await
    }

    async fn access(&self, user: &Login) -> Result<Access> {
        let action = format!("read the role of {user}");
        let purpose = repeatable(&action);
        let key = user.as_ref().to_ascii_lowercase();
        if self.user_ids.get(&key).is_none() {
            let path = format!("users?username={}", encode(&key));
            for found in self.api.get::<Vec<User>>(purpose, &path).await? {
                self.meet(found);
            }
        }
        let Some(id) = self.user_ids.get(&key) else { return Ok(Access::Outsider) };
        let path = self.path(&format!("members/all/{id}"));
        let reply = self.api.exchange(purpose, Method::GET, &path, None).await?;
        if reply.status == StatusCode::NOT_FOUND {
            return Ok(Access::Outsider);
        }
        let member: Member = self.api.parse(purpose, &reply)?;
        let active =
            member.state == "active" && member.membership_state.is_none_or(|is| is == "active");
        Ok(match member.access_level {
            MAINTAINER.. if active => Access::Admin,
            DEVELOPER.. if active => Access::Writer,
            _ => Access::Outsider,
        })
    }

    async fn issue(&self, number: Number) -> Result<Option<Issue>> {
        let action = format!("read issue #{number}");
        let purpose = repeatable(&action);
        let path = self.path(&format!("issues/{number}"));
        let reply = self.api.exchange(purpose, Method::GET, &path, None).await?;
        if matches!(reply.status, StatusCode::NOT_FOUND | StatusCode::FORBIDDEN) {
            return Ok(None);
        }
        let FoundIssue { title, description, confidential } = self.api.parse(purpose, &reply)?;
        Ok((!confidential).then(|| Issue {
            url: String::new(),
            author: Login::new("ghost"),
            open: true,
            labels: Vec::new(),
            updated_at: jiff::Timestamp::default(),
            number,
            title,
            body: description.unwrap_or_default(),
        }))
    }

    /// A merge train's pipeline becomes its merge request's head pipeline, so it is that one's slot.
    async fn queue(&self) -> Result<Vec<QueueEntry>> {
        Ok(Vec::new())
    }
}

impl crate::forge::Pulls for GitLab {}
impl crate::forge::Merges for GitLab {}
impl crate::forge::Issues for GitLab {}
