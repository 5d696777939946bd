//! Reads, opens and resolves inline threads on GitHub.
//!
//! If GitHub refuses a thread's line, the thread goes on its file. If it refuses the file too, we
//! post a fallback: a review with only a text. Hiding that review takes the place of resolving it.

use async_trait::async_trait;
use reqwest::{Method, StatusCode};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::connect::GitHub;
use super::conversation::review_heading;
use super::graphql::{Page, PagedQuery, operation};
use super::observe::reading;
use super::transport::Request;
use super::wire::{self, Written};
use super::write::PULLS_WRITE;
use crate::domain::facts::{Comment, DiffLine, NewThread, Pull, Thread};
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::ids::{CommentId, Oid, Subject, ThreadId};
use crate::domain::path::RepoPath;
use crate::forge::rest::{Purpose, check_list_size};
use crate::forge::{Comments as _, Threads};

/// The start of the id of a thread that is really a fallback review.
const FALLBACK_PREFIX: &str = "review:";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct FirstPages {
    review_threads: Page<ReviewThread>,
    reviews: Page<Review>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ReviewThread {
    id: ThreadId,
    is_resolved: bool,
    resolved_by: Option<wire::User>,
    path: String,
    /// Absent on a whole file, and once the line has changed.
    line: Option<u32>,
    diff_side: String,
    comments: Page<Note>,
}

#[derive(Deserialize)]
struct Note {
    /// `PENDING` in a draft review, which only its writer sees.
    state: String,
    #[serde(flatten)]
    comment: wire::Comment,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Review {
    id: String,
    is_minimized: bool,
    comments: Count,
    #[serde(flatten)]
    text: wire::Comment,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Count {
    total_count: u64,
}

/// Whether GitHub accepted a new review or comment.
enum Posting {
    Accepted,
    /// Validation failed, so nothing was posted. Holds the error, in case nothing else works.
    Invalid(Fault),
}

impl GitHub {
    pub(super) async fn read_threads(&self, number: i32) -> Result<Vec<Thread>> {
        let action = format!("read the threads of pull request {number}");
        let purpose = reading(&action);
        let operation = operation!("Threads", "Notes");
        let variables = |threads: bool, reviews: bool| json!({ "number": number, "threads": threads, "reviews": reviews });
        let list = |variables, at| PagedQuery { purpose, operation, variables, at };
        let first: FirstPages = self
            .api
            .query(purpose, operation, variables(true, true), "/repository/pullRequest")
            .await?;
        let inline = list(variables(true, false), "/repository/pullRequest/reviewThreads");
        let inline = self.api.read_pages(inline, Some(first.review_threads), |_| false).await?;
        let reviews = list(variables(false, true), "/repository/pullRequest/reviews");
        let reviews = self.api.read_pages(reviews, Some(first.reviews), |_| false).await?;

        let (mut threads, mut count, mut bytes) = (Vec::new(), 0, 0);
        for thread in inline {
            let thread = self.whole_thread(purpose, thread).await?;
            count += thread.notes.len();
            bytes += thread.notes.iter().map(|note| note.body.len()).sum::<usize>();
            check_list_size(purpose, count, bytes)?;
            if !thread.notes.is_empty() {
                threads.push(thread);
            }
        }
        threads.extend(reviews.into_iter().filter_map(|review| self.fallback_thread(review)));
        Ok(threads)
    }

    async fn whole_thread(&self, purpose: Purpose<'_>, thread: ReviewThread) -> Result<Thread> {
        let list = PagedQuery {
            purpose,
            operation: operation!("ThreadNotes", "Notes"),
            variables: json!({ "id": thread.id }),
            at: "/node/comments",
        };
        let notes = self.api.read_pages(list, Some(thread.comments), |_| false).await?;
        let public = notes.into_iter().filter(|note| note.state == "SUBMITTED");
        let notes = public.map(|note| note.comment.into()).collect();
        let line = if thread.diff_side == "RIGHT" { thread.line } else { None };
        let resolver = if thread.is_resolved { thread.resolved_by } else { None };
        Ok(Thread {
            resolver: resolver.map(|user| user.login),
            resolvable: true,
            place: Some((RepoPath::from_bytes(thread.path), line)),
            id: thread.id,
            resolved: thread.is_resolved,
            notes,
        })
    }

    fn fallback_thread(&self, review: Review) -> Option<Thread> {
        let note = Comment::from(review.text);
        (review.comments.total_count == 0 && note.author == self.repository.me).then(|| Thread {
            resolver: None,
            resolvable: false,
            place: None,
            id: ThreadId::new(format!("{FALLBACK_PREFIX}{}", review.id)),
            resolved: review.is_minimized,
            notes: vec![note],
        })
    }

    /// Posts to the pull request's `reviews` or `comments`, pinned to its head.
    async fn try_post(&self, pull: &Pull, list: &str, mut body: Value) -> Result<Posting> {
        let number = wire::number(&pull.subject)?.to_string();
        let action = format!("open a thread on pull request {number}");
        let purpose = Purpose { action: &action, permission: PULLS_WRITE, repeatable: false };
        body["commit_id"] = json!(pull.head);
        let url = self.api.address.route(&["pulls", &number, list]);
        let reply = self.api.write(&Request::post(purpose, url, body)).await?;
        let invalid = reply.status == StatusCode::UNPROCESSABLE_ENTITY;
        match self.api.parse::<Written>(purpose, reply) {
            Ok(_) => Ok(Posting::Accepted),
            Err(fault) if invalid => Ok(Posting::Invalid(fault)),
            Err(fault) => Err(fault),
        }
    }

    /// Opens one thread: on its lines, else on its file, else as a fallback review.
    async fn open_alone(&self, pull: &Pull, thread: &NewThread) -> Result<Posting> {
        let on_file = thread
            .path
            .as_utf8()
            .map(|path| json!({ "path": path, "subject_type": "file", "body": thread.body }));
        for comment in [on_lines(thread), on_file].into_iter().flatten() {
            match self.try_post(pull, "comments", comment).await? {
                Posting::Accepted => return Ok(Posting::Accepted),
                Posting::Invalid(fault) => tracing::debug!("{fault}"),
            }
        }
        self.try_post(pull, "reviews", json!({ "event": "COMMENT", "body": thread.body })).await
    }
}

/// The thread as a comment on its lines. `None` for a path that is not UTF-8. Both sides of a
/// rename use the new path.
fn on_lines(thread: &NewThread) -> Option<Value> {
    let (side, line, above) = match thread.line {
        DiffLine::Removed { old } => ("LEFT", old, 0),
        DiffLine::Added { new } | DiffLine::Context { new, .. } => {
            ("RIGHT", new, thread.lines_above)
        }
    };
    let path = thread.path.as_utf8()?;
    let mut comment = json!({ "path": path, "side": side, "line": line, "body": thread.body });
    if above > 0 {
        comment["start_side"] = side.into();
        comment["start_line"] = line.saturating_sub(above).into();
    }
    Some(comment)
}

#[async_trait]
impl Threads for GitHub {
    async fn open(&self, pull: &Pull, _: &Oid, threads: &[NewThread]) -> Result<()> {
        if threads.is_empty() {
            return Ok(());
        }
        if let Some(comments) = threads.iter().map(on_lines).collect::<Option<Vec<_>>>() {
            // Without an event the review stays a draft, and this event needs a text.
            let text = review_heading(&pull.head);
            let review = json!({ "event": "COMMENT", "body": text, "comments": comments });
            if let Posting::Accepted = self.try_post(pull, "reviews", review).await? {
                return Ok(());
            }
        }
        // One bad anchor fails a whole review, and GitHub does not say which.
        let mut refusal = None;
        for thread in threads {
            if let Posting::Invalid(fault) = self.open_alone(pull, thread).await? {
                refusal.get_or_insert(fault);
            }
        }
        refusal.map_or(Ok(()), Err)
    }

    async fn edit_note(&self, subject: &Subject, id: CommentId, body: &str) -> Result<()> {
        let (number, id) = (wire::number(subject)?.to_string(), id.to_string());
        match self.edit_body(subject, Method::PATCH, &["pulls", "comments", &id], body).await {
            Err(fault) if fault.code == Code::NotFound => {
                self.edit_body(subject, Method::PUT, &["pulls", &number, "reviews", &id], body)
                    .await
            }
            other => other,
        }
    }

    /// A fallback review takes no replies, so a reply to one is a top-level comment.
    async fn reply(&self, pull: &Pull, thread: &Thread, body: &str) -> Result<CommentId> {
        let first = match thread.notes.first() {
            Some(first) if !thread.id.as_ref().starts_with(FALLBACK_PREFIX) => first,
            _ => return self.post(&pull.subject, body).await,
        };
        let (number, first) = (wire::number(&pull.subject)?.to_string(), first.id.to_string());
        let action = format!("reply in a thread of pull request {number}");
        let purpose = Purpose { action: &action, permission: PULLS_WRITE, repeatable: false };
        let url = self.api.address.route(&["pulls", &number, "comments", &first, "replies"]);
        let written = self.submit(Request::post(purpose, url, json!({ "body": body }))).await?;
        Ok(CommentId(written.id))
    }

    async fn react_to_note(&self, subject: &Subject, id: CommentId) -> Result<()> {
        self.add_reaction(subject, "pulls", id).await
    }

    async fn set_resolved(&self, _: &Subject, thread: &Thread, resolved: bool) -> Result<()> {
        let review = thread.id.as_ref().strip_prefix(FALLBACK_PREFIX);
        let (mutation, permission) = match (review, resolved) {
            (None, true) => (operation!("Resolve"), "contents: write"),
            (None, false) => (operation!("Unresolve"), "contents: write"),
            (Some(_), true) => (operation!("Hide"), PULLS_WRITE),
            (Some(_), false) => (operation!("Unhide"), PULLS_WRITE),
        };
        let action = if resolved { "resolve a thread" } else { "reopen a thread" };
        let purpose = Purpose { action, permission, repeatable: true };
        let variables = json!({ "id": review.unwrap_or(thread.id.as_ref()) });
        self.api.query::<IgnoredAny>(purpose, mutation, variables, "").await.map(drop)
    }
}
