//! Inline threads. Gitea has only reviews with comments, and shows those on one line as a thread.
//! Forgejo does so only within one review.

use std::collections::HashMap;
use std::time::Duration;

use async_trait::async_trait;
use futures_util::{StreamExt as _, TryStreamExt as _, stream};
use reqwest::{Method, StatusCode};
use serde_json::{Value, json};

use super::client::{READ_REPOSITORY, WRITE_REPOSITORY, change, create, read};
use super::connect::Gitea;
use super::subject::number;
use super::wire;
use crate::domain::facts::{Comment, DiffLine, NewThread, Pull, Thread};
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::ids::{CommentId, Number, Oid, Subject, ThreadId};
use crate::domain::path::RepoPath;
use crate::forge::rest::{self, Purpose};
use crate::forge::{Comments, Threads};

const READS_AT_ONCE: usize = 4;
/// How long cached reviews may be reused to find the threads.
const CACHE_LIFETIME: Duration = Duration::from_secs(5);

impl Gitea {
    pub(super) async fn read_threads(&self, number: Number) -> Result<Vec<Thread>> {
        let mut cached = self.cache.of(number).await;
        let reviews = match cached.reviews.take().filter(|(at, _)| at.elapsed() < CACHE_LIFETIME) {
            Some((_, reviews)) => reviews,
            None => self.read_reviews(number).await?,
        };
        let comments = self.review_comments(number, reviews, |review| !review.is_draft()).await?;
        let by_review = have_reviews_on_one_line(&comments) && self.is_forgejo().await?;
        let threads = group_into_threads(comments, by_review);
        cached.positions =
            threads.iter().map(|(place, thread)| (thread.id.clone(), place.clone())).collect();
        Ok(threads.into_iter().map(|(_, thread)| thread).collect())
    }

    /// Submits a review with these comments. That also publishes our draft review, if there is one.
    async fn submit(
        &self,
        purpose: Purpose<'_>,
        pull: &Pull,
        comments: Vec<Value>,
    ) -> Result<wire::Review> {
        let number = number(&pull.subject)?;
        let mut cached = self.cache.of(number).await;
        cached.reviews = None;
        // Gitea refuses a review that has neither new comments nor a body.
        let text = if comments.is_empty() { "<!-- -->" } else { "" };
        let body =
            json!({"event": "COMMENT", "commit_id": pull.head, "body": text, "comments": comments});
        let reply = self
            .client
            .write(purpose, Method::POST, &format!("pulls/{number}/reviews"), &body)
            .await?;
        let review: wire::Review = self.client.parse(purpose, &reply)?;
        if review.is_draft() {
            let message = format!("cannot {}: Gitea kept the review as a draft", purpose.action);
            return Err(Fault::new(Code::Unavailable, message, "run again"));
        }
        Ok(review)
    }

    /// Replies on a server that has no API for replies. A new comment joins the thread that has its
    /// path, side and line, whatever was pushed since. On Forgejo it must be in the same review.
    async fn reply_on_line(
        &self,
        purpose: Purpose<'_>,
        pull: &Pull,
        thread: &ThreadId,
        body: &str,
    ) -> Result<CommentId> {
        let number = number(&pull.subject)?;
        let fault =
            |code, why| Fault::new(code, format!("cannot {}: {why}", purpose.action), "run again");
        if !self.cache.of(number).await.positions.contains_key(thread) {
            self.read_threads(number).await?;
        }
        let place = self.cache.of(number).await.positions.get(thread).cloned();
        let wire::ThreadPlace { line: place, review } =
            place.ok_or_else(|| fault(Code::NotFound, "it was deleted"))?;
        let comment = json!({
            "path": place.path, "new_position": place.position, "old_position": place.original_position,
            "body": body,
        });
        if self.is_forgejo().await? {
            let path = format!("pulls/{number}/reviews/{review}/comments");
            let reply = self.client.write(purpose, Method::POST, &path, &comment).await?;
            return Ok(self.client.parse::<wire::Comment>(purpose, &reply)?.id);
        }
        let review = self.submit(purpose, pull, vec![comment]).await?;
        let notes = self.review_comments(number, vec![review], |_| true).await?;
        let id = notes.iter().filter(|note| note.place == place).map(|note| note.comment.id).max();
        id.ok_or_else(|| fault(Code::Unavailable, "Gitea does not show the reply"))
    }

    async fn review_comments(
        &self,
        number: Number,
        mut reviews: Vec<wire::Review>,
        wanted: impl Fn(&wire::Review) -> bool,
    ) -> Result<Vec<wire::ReviewComment>> {
        let action = format!("read the reviews of pull request {number}");
        let purpose = read(&action, READ_REPOSITORY);
        let path = format!("pulls/{number}/reviews");
        reviews.retain(|review| review.comments_count > 0 && wanted(review));
        let mut batches = stream::iter(reviews)
            .map(|review| self.client.repo(&format!("{path}/{}/comments", review.id)))
            .map(|url| self.client.get::<Vec<wire::ReviewComment>>(purpose, url))
            .buffered(READS_AT_ONCE);
        let (mut comments, mut bytes) = (Vec::new(), 0);
        while let Some(batch) = batches.try_next().await? {
            bytes += batch.iter().map(|note| note.comment.body.len()).sum::<usize>();
            comments.extend(batch);
            rest::check_list_size(purpose, comments.len(), bytes)?;
        }
        Ok(comments)
    }
}

fn have_reviews_on_one_line(comments: &[wire::ReviewComment]) -> bool {
    let mut reviews = HashMap::new();
    comments.iter().any(|note| {
        let review = note.pull_request_review_id;
        *reviews.entry(&note.place).or_insert(review) != review
    })
}

fn group_into_threads(
    mut comments: Vec<wire::ReviewComment>,
    by_review: bool,
) -> Vec<(wire::ThreadPlace, Thread)> {
    comments.sort_by_key(|note| note.comment.id);
    let mut threads = Vec::new();
    let mut by_place = HashMap::new();
    for wire::ReviewComment { comment, place, resolver, pull_request_review_id: review } in comments
    {
        let index =
            *by_place.entry((place.clone(), by_review.then_some(review))).or_insert_with(|| {
                let line = u32::try_from(place.position).ok().filter(|line| *line > 0);
                let thread = Thread {
                    id: ThreadId::new(comment.id.to_string()),
                    resolved: resolver.is_some(),
                    resolver: resolver.map(|user| user.login),
                    resolvable: true,
                    place: Some((RepoPath::from_bytes(place.path.as_str()), line)),
                    notes: Vec::new(),
                };
                threads.push((wire::ThreadPlace { line: place, review }, thread));
                threads.len() - 1
            });
        threads[index].1.notes.push(Comment::from(comment));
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
        let drafted =
            self.review_comments(number, self.read_reviews(number).await?, our_draft).await?;
        let is_new =
            |thread: &&NewThread| drafted.iter().all(|note| note.comment.body != thread.body);
        let comments: Vec<Value> = threads.iter().filter(is_new).map(review_comment).collect();
        let action = format!("open threads on pull request {number}");
        self.submit(create(&action, WRITE_REPOSITORY), pull, comments).await.map(drop)
    }

    async fn reply(&self, pull: &Pull, thread: &Thread, body: &str) -> Result<CommentId> {
        let number = number(&pull.subject)?;
        let action = format!("reply in thread {}", thread.id);
        let purpose = create(&action, WRITE_REPOSITORY);
        let path = format!("pulls/{number}/comments/{}/replies", thread.id);
        self.cache.of(number).await.reviews = None;
        let reply =
            self.client.try_write(purpose, Method::POST, &path, &json!({"body": body})).await?;
        match reply.status {
            StatusCode::NOT_FOUND | StatusCode::METHOD_NOT_ALLOWED => {
                self.reply_on_line(purpose, pull, &thread.id, body).await
            }
            _ => Ok(self.client.parse::<wire::Comment>(purpose, &reply)?.id),
        }
    }

    async fn react_to_note(&self, subject: &Subject, id: CommentId) -> Result<()> {
        self.react(subject, id).await
    }

    async fn edit_note(&self, subject: &Subject, id: CommentId, body: &str) -> Result<()> {
        self.edit(subject, id, body).await
    }

    /// Gitea can resolve threads from 1.26 on. Trying once for each closed finding costs fewer
    /// requests than reading the version on each run.
    async fn set_resolved(&self, _: &Subject, thread: &Thread, resolved: bool) -> Result<()> {
        let verb = if resolved { "resolve" } else { "unresolve" };
        let action = format!("{verb} thread {}", thread.id);
        let purpose = change(&action, WRITE_REPOSITORY);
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

#[cfg(test)]
mod tests;
