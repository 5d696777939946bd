//! What we read from Gitea.

use std::ops::ControlFlow;

use async_trait::async_trait;
use jiff::Timestamp;

use super::client::{READ_ISSUE, READ_REPOSITORY, append, read};
use super::{Gitea, number, wire, write};
use crate::domain::facts::{
    Abilities, Access, Comment, Issue, Listing, PostedStatus, Pull, QueueEntry, Repository, Slot,
    Suggestions, Thread,
};
use crate::domain::fault::Result;
use crate::domain::ids::{Login, Number, Subject};
use crate::forge::{Observe, rest};

impl Gitea {
    fn pulls_url(&self, query: &str) -> url::Url {
        let mut url = self.client.repo("pulls");
        url.set_query(Some(query));
        url
    }
}

fn translate(pull: wire::Pull) -> Result<Pull> {
    let number = pull.number;
    pull.try_into().map_err(|error| {
        super::invalid(
            format!("cannot use the head of pull request {number}: {error}"),
            "push its branch again; repositories in git's SHA-256 format are not supported",
        )
    })
}

#[async_trait]
impl Observe for Gitea {
    fn abilities(&self) -> Abilities {
        Abilities {
            kind: crate::domain::facts::ForgeKind::Gitea,
            hosted: true,
            sigil: '#',
            pull_refs: "refs/pull/",
            // Gitea sets no limit of its own, and renders far longer comments slowly.
            body_chars: 65_536,
            pipeline_statuses: false,
            suggestions: Suggestions::Unsupported,
            // From 1.26. Trying once for each closed finding costs less than asking on each run.
            resolves_threads: true,
        }
    }

    fn repository(&self) -> &Repository {
        &self.repository
    }

    fn now(&self) -> Timestamp {
        self.client.rest.now()
    }

    async fn pull(&self, subject: &Subject) -> Result<Pull> {
        let number = number(subject)?;
        let action = format!("read pull request {number}");
        let url = self.client.repo(&format!("pulls/{number}"));
        translate(self.client.get(read(&action, READ_REPOSITORY), url).await?)
    }

    async fn open_pulls(&self) -> Result<Vec<Listing>> {
        let purpose = read("list the open pull requests", READ_REPOSITORY);
        let pulls = self.client.list(purpose, self.pulls_url("state=open&sort=oldest")).await?;
        let mut listings = Vec::new();
        for pull in pulls {
            match translate(pull) {
                Ok(Pull { subject, head, target, updated_at, .. }) => {
                    listings.push(Listing { subject, head, target, updated_at });
                }
                Err(fault) => tracing::warn!("{fault}; {}", fault.hint),
            }
        }
        // One that reopens while we page pushes another onto a second page.
        listings.sort_by(|a, b| a.subject.cmp(&b.subject));
        listings.dedup_by(|a, b| a.subject == b.subject);
        Ok(listings)
    }

    async fn merged_pulls(&self, count: usize) -> Result<Vec<Subject>> {
        let mut merged = Vec::new();
        let take = |page: Vec<wire::Pull>| {
            merged.extend(
                page.iter().filter(|pull| pull.merged).map(|pull| Subject::Pull(pull.number)),
            );
            if merged.len() >= count {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(page.len())
            }
        };
        let purpose = read("list the merged pull requests", READ_REPOSITORY);
        self.client.pages(purpose, self.pulls_url("state=closed&sort=recentclose"), take).await?;
        merged.truncate(count);
        Ok(merged)
    }

    async fn conversation(&self, subject: &Subject) -> Result<crate::domain::facts::Conversation> {
        let number = number(subject)?;
        let action = format!("read the comments of pull request {number}");
        let purpose = read(&action, READ_ISSUE);
        // This list ignores paging, and always comes whole.
        let url = self.client.repo(&format!("issues/{number}/comments"));
        let mut comments: Vec<wire::Comment> = self.client.get(purpose, url).await?;
        rest::check_list(purpose, comments.len(), 0)?;
        comments.sort_by_key(|comment| comment.id);
        Ok(crate::domain::facts::Conversation {
            comments: comments.into_iter().map(Comment::from).collect(),
            reviews: Vec::new(),
        })
    }

    async fn threads(&self, subject: &Subject) -> Result<Vec<Thread>> {
        self.read_threads(number(subject)?).await
    }

    async fn statuses(&self, slot: &Slot) -> Result<Vec<PostedStatus>> {
        let commit = write::commit(slot)?;
        let action = format!("read the statuses of {}", commit.short());
        let url = self.client.repo(&format!("commits/{commit}/status"));
        let mut statuses = Vec::new();
        let take = |page: wire::Combined| append(&mut statuses, page.statuses);
        self.client.pages(read(&action, READ_REPOSITORY), url, take).await?;
        statuses.retain(|status| status.context.as_ref().starts_with("rallygate"));
        Ok(statuses.into_iter().map(PostedStatus::from).collect())
    }

    async fn access(&self, user: &Login) -> Result<Access> {
        self.read_access(user).await
    }

    async fn issue(&self, number: Number) -> Result<Option<Issue>> {
        let action = format!("read issue {number}");
        let url = self.client.repo(&format!("issues/{number}"));
        let issue: Option<wire::Issue> =
            self.client.get_if_allowed(read(&action, READ_ISSUE), url).await?;
        let issue = issue.filter(|issue| issue.pull_request.is_none());
        Ok(issue.map(|issue| Issue {
            url: String::new(),
            author: Login::new("ghost"),
            open: true,
            labels: Vec::new(),
            updated_at: jiff::Timestamp::default(),
            number,
            title: issue.title,
            body: issue.body.unwrap_or_default(),
        }))
    }

    /// Gitea has no merge queue.
    async fn queue(&self) -> Result<Vec<QueueEntry>> {
        Ok(Vec::new())
    }
}

impl crate::forge::Pulls for Gitea {}
impl crate::forge::Merges for Gitea {}
impl crate::forge::Issues for Gitea {}
