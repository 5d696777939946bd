//! Inline threads. Gitea has only reviews with comments, and shows those on one line as a thread.

use std::collections::HashMap;

use async_trait::async_trait;
use futures_util::{StreamExt as _, TryStreamExt as _, stream};
use reqwest::{Method, StatusCode};
use serde_json::{Value, json};

use super::client::{READ_REPOSITORY, WRITE_REPOSITORY, read};
use super::{Gitea, number, wire};
use crate::domain::facts::{Comment, DiffLine, NewThread, Pull, Thread};
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::ids::{CommentId, Number, Oid, Subject, ThreadId};
use crate::forge::rest::{self, Purpose};
use crate::forge::{Comments, Threads};

const READS_AT_ONCE: usize = 4;

impl Gitea {
    pub(super) async fn read_threads(&self, number: Number) -> Result<Vec<Thread>> {
        Ok(group(self.review_comments(number, |review| !review.is_draft()).await?))
    }

    async fn review_comments(
        &self,
        number: Number,
        wanted: impl Fn(&wire::Review) -> bool,
    ) -> Result<Vec<wire::ReviewComment>> {
        let action = format!("read the reviews of pull request {number}");
        let purpose = read(&action, READ_REPOSITORY);
        let path = format!("pulls/{number}/reviews");
        let mut reviews: Vec<wire::Review> =
            self.client.list(purpose, self.client.repo(&path)).await?;
        reviews.retain(|review| review.comments_count > 0 && wanted(review));
        let mut batches = stream::iter(reviews)
            .map(|review| self.client.repo(&format!("{path}/{}/comments", review.id)))
            .map(|url| self.client.get::<Vec<wire::ReviewComment>>(purpose, url))
            .buffered(READS_AT_ONCE);
        let (mut comments, mut bytes) = (Vec::new(), 0);
        while let Some(batch) = batches.try_next().await? {
            bytes += batch.iter().map(|note| note.comment.body.len()).sum::<usize>();
            comments.extend(batch);
            rest::check_list(purpose, comments.len(), bytes)?;
        }
        Ok(comments)
    }
}

fn group(mut comments: Vec<wire::ReviewComment>) -> Vec<Thread> {
    comments.sort_by_key(|note| note.comment.id);
    let mut threads: Vec<Thread> = Vec::new();
    let mut by_place = HashMap::new();
    for wire::ReviewComment { comment, place, resolver } in comments {
        let index = *by_place.entry(place).or_insert_with(|| {
            let id = ThreadId::new(comment.id.to_string());
            threads.push(Thread {
                resolver: None,
                resolvable: true,
                place: None,
                id,
                resolved: resolver.is_some(),
                notes: Vec::new(),
            });
            threads.len() - 1
        });
        threads[index].notes.push(Comment::from(comment));
    }
    threads
}

fn review_comment(thread: &NewThread) -> Value {
    let path = thread.path.as_utf8().map_or_else(|| thread.path.to_string(), String::from);
    let (side, line) = match thread.line {
        DiffLine::Added { new } | DiffLine::Context { new, .. } => ("new_position", new),
        DiffLine::Removed { old } => ("old_position", old),
    };
    json!({"path": path, side: line, "body": thread.body})
}

#[async_trait]
impl Threads for Gitea {
    async fn open(&self, pull: &Pull, _: &Oid, threads: &[NewThread]) -> Result<()> {
        if threads.is_empty() {
            return Ok(());
        }
        let number = number(&pull.subject)?;
        // A batch that was cut short stays behind as our draft, which the next batch publishes.
        let ours = |user: &wire::User| user.login == self.repository.me;
        let our_draft =
            |review: &wire::Review| review.is_draft() && review.user.as_ref().is_some_and(ours);
        let drafted = self.review_comments(number, our_draft).await?;
        let is_new =
            |thread: &&NewThread| drafted.iter().all(|note| note.comment.body != thread.body);
        let comments: Vec<Value> = threads.iter().filter(is_new).map(review_comment).collect();
        // Gitea refuses a review that has neither new comments nor a body.
        let text = if comments.is_empty() { "<!-- -->" } else { "" };
        let body =
            json!({"event": "COMMENT", "commit_id": pull.head, "body": text, "comments": comments});

        let action = format!("open threads on pull request {number}");
        let purpose = Purpose { action: &action, permission: WRITE_REPOSITORY, repeatable: false };
        let reply = self
            .client
            .write(purpose, Method::POST, &format!("pulls/{number}/reviews"), &body)
            .await?;
        if self.client.parse::<wire::Review>(purpose, &reply)?.is_draft() {
            let message = format!("cannot {action}: Gitea kept the review as a draft");
            return Err(Fault::new(Code::Unavailable, message, "run again"));
        }
        Ok(())
    }

    async fn edit_note(&self, subject: &Subject, id: CommentId, body: &str) -> Result<()> {
        self.edit(subject, id, body).await
    }

    async fn set_resolved(&self, _: &Subject, thread: &Thread, resolved: bool) -> Result<()> {
        let verb = if resolved { "resolve" } else { "unresolve" };
        let action = format!("{verb} thread {}", thread.id);
        let purpose = Purpose { action: &action, permission: WRITE_REPOSITORY, repeatable: true };
        let path = format!("pulls/comments/{}/{verb}", thread.id);
        let reply = self.client.try_write(purpose, Method::POST, &path, &json!({})).await?;
        match reply.status {
            StatusCode::NOT_FOUND | StatusCode::METHOD_NOT_ALLOWED => {
                tracing::info!(
                    "thread {} stays as it is: Gitea can {verb} it from 1.26 on",
                    thread.id
                );
                Ok(())
            }
            _ => self.client.check(purpose, &reply),
        }
    }
}
