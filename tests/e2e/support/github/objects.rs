//! The fake GitHub's GraphQL objects: plain fields are JSON, and the rest are resolved on demand.

use std::cmp::Reverse;

use serde_json::{Value, json};

use super::auth::Token;
use super::state::{Comment, NAME, OWNER, Pull, PullState, Review, State, Thread};
use crate::support::forge::User;

/// An error's type and message. One without a type says that the query is invalid.
pub struct Problem(pub Option<&'static str>, pub String);

pub type Resolved = Result<Value, Problem>;

/// The failure of a field that this server's schema lacks.
pub const UNDEFINED: &str = "undefinedField";

pub fn missing(what: &str) -> Problem {
    Problem(Some("NOT_FOUND"), format!("Could not resolve to {what}."))
}

impl State {
    pub fn field(&mut self, token: &Token, object: &Value, name: &str, args: &Value) -> Resolved {
        let kind = object["__typename"].as_str().unwrap_or_default();
        let undefined = || Problem(None, format!("Field '{name}' doesn't exist on type '{kind}'"));
        match self.failing_fields.get(&format!("{kind}.{name}")).copied() {
            Some(UNDEFINED) => return Err(undefined()),
            Some(failure) => return Err(Problem(Some(failure), format!("{name} is unavailable"))),
            None => {}
        }
        if needed(kind, name).is_some_and(|permission| !token.has(permission)) {
            return Err(Problem(Some("FORBIDDEN"), token.denial().into()));
        }
        if let Some(found) = self
            .issue_field(object, name, args)
            .or_else(|| self.check_field(object, name, args))
            .or_else(|| self.merge_field(object, name, args))
        {
            return found;
        }
        let pull = || self.pull(object["number"].as_u64().unwrap());
        match (kind, name) {
            ("Query", "viewer") => Ok(
                json!({"__typename": "User", "login": token.login, "databaseId": User::named(&token.login).map_or(41_898_282, User::id)}),
            ),
            ("User", "login") => {
                let user = object["login"].as_str().and_then(User::named);
                Ok(user.map_or(object["login"].clone(), |user| self.login_of(user).into()))
            }
            ("Query", "repository") => repository(args),
            ("Query", "repositoryOwner") if args["login"] == OWNER => {
                Ok(json!({"__typename": "User"}))
            }
            ("Query", "repositoryOwner") => Ok(Value::Null),
            ("User", "repositories") => connection(
                &[(NAME, false), ("attic", true)],
                args,
                |(name, is_archived)| json!({"nameWithOwner": format!("{OWNER}/{name}"), "isArchived": is_archived, "isEmpty": false}),
            ),
            ("Query", "node") => {
                let thread = self.find_thread(&args["id"]).ok_or_else(|| missing("a node"))?;
                Ok(thread_json(thread))
            }
            ("Repository", "defaultBranchRef") => Ok(json!({"name": "main"})),
            ("Repository", "pullRequest") => {
                let found = args["number"].as_u64().and_then(|number| self.find(number));
                let what = format!("a PullRequest with the number of {}", args["number"]);
                found.map(|pull| self.pull_json(pull)).ok_or_else(|| missing(&what))
            }
            ("Repository", "pullRequests") => {
                let mut pulls: Vec<_> = self.pulls.iter().collect();
                let fits = |name: &str, value: &str| args[name].is_null() || args[name] == value;
                pulls.retain(|pull| {
                    fits("states", state_name(pull.state)) && fits("headRefName", &pull.new.branch)
                });
                if args["orderBy"] == json!({"field": "CREATED_AT", "direction": "DESC"}) {
                    pulls.reverse();
                }
                if args["orderBy"] == json!({"field": "UPDATED_AT", "direction": "DESC"}) {
                    pulls.sort_by_key(|pull| Reverse((pull.updated_at, pull.number)));
                }
                connection(&pulls, args, |pull| self.pull_json(pull))
            }
            ("Repository", "mergeQueue") if args["branch"] == "main" => {
                Ok(json!({"__typename": "MergeQueue"}))
            }
            ("Repository", "mergeQueue") => Ok(Value::Null),
            ("MergeQueue", "entries") => {
                let entries: Vec<_> = (1..).zip(&self.queue).collect();
                connection(&entries, args, |(position, entry)| {
                    let pull = self.pull_json(self.pull(entry.pull));
                    json!({"position": position, "headCommit": {"oid": entry.commit}, "pullRequest": pull})
                })
            }
            ("PullRequest", "comments") => connection(&pull().comments, args, comment_json),
            ("PullRequest", "reviewThreads") => connection(&pull().threads, args, thread_json),
            ("PullRequest", "reviews") => {
                let mut reviews: Vec<_> = pull().reviews.iter().collect();
                reviews.retain(|review| args["states"].is_null() || args["states"] == review.state);
                connection(&reviews, args, |review| review_json(review))
            }
            ("PullRequest", "reviewRequests") => connection(
                &pull().requested,
                args,
                |name| json!({"__typename": "ReviewRequest", "name": name}),
            ),
            ("ReviewRequest", "requestedReviewer") => match object["name"].as_str() {
                Some(name) if !name.contains('/') => Ok(actor(Some(name))),
                _ if token.has("members: read") => Ok(json!({"__typename": "Team"})),
                _ => Err(Problem(Some("FORBIDDEN"), token.denial().into())),
            },
            ("PullRequest", "timelineItems") => {
                let (all, count) = (&pull().moves, args["last"].as_u64().unwrap() as usize);
                let last = all[all.len().saturating_sub(count)..].iter();
                let nodes = last.map(|(kind, at)| json!({"__typename": kind, "createdAt": at}));
                Ok(json!({"nodes": nodes.collect::<Vec<_>>()}))
            }
            ("PullRequestReviewThread", "comments") => {
                connection(&self.find_thread(&object["id"]).unwrap().notes, args, |note| {
                    extended(comment_json(note), json!({"state": "SUBMITTED"}))
                })
            }
            ("Mutation", "resolveReviewThread" | "unresolveReviewThread") => {
                let thread = self.find_thread(&args["input"]["threadId"]);
                thread.ok_or_else(|| missing("a node"))?.resolver =
                    (name == "resolveReviewThread").then(|| token.login.clone());
                Ok(json!({"clientMutationId": null}))
            }
            ("Mutation", "minimizeComment" | "unminimizeComment") => {
                let mut reviews = self.pulls.iter_mut().flat_map(|pull| &mut pull.reviews);
                let review = reviews.find(|review| args["input"]["subjectId"] == review.node_id());
                review.ok_or_else(|| missing("a node"))?.hidden = name == "minimizeComment";
                Ok(json!({"clientMutationId": null}))
            }
            _ => object.get(name).cloned().ok_or_else(undefined),
        }
    }

    fn find_thread(&mut self, id: &Value) -> Option<&mut Thread> {
        let mut threads = self.pulls.iter_mut().flat_map(|pull| &mut pull.threads);
        threads.find(|thread| *id == thread.node_id())
    }

    pub fn pull_json(&self, pull: &Pull) -> Value {
        let merged_at = if let PullState::Merged(at) = pull.state { Some(at) } else { None };
        json!({
            "__typename": "PullRequest", "number": pull.number,
            "url": format!("{}/{OWNER}/{NAME}/pull/{}", self.url, pull.number),
            "title": pull.new.title, "body": pull.new.description,
            "author": actor(Some(pull.new.author.login())),
            "state": state_name(pull.state), "isDraft": pull.new.draft,
            "headRefOid": pull.head, "baseRefName": pull.new.target, "baseRefOid": pull.base,
            "updatedAt": pull.updated_at, "mergedAt": merged_at,
            "id": format!("PR_{}", pull.number),
            "mergeCommit": pull.landed.as_ref().map(|oid| json!({"oid": oid})),
            "mergedBy": merged_at.map(|_| actor(Some(User::Bob.login()))),
            "headRefName": pull.new.branch, "isCrossRepository": pull.new.from_fork,
            "headRepository": {"name": NAME, "owner": actor(Some(pull.new.author.login()))},
        })
    }
}

fn needed(kind: &str, field: &str) -> Option<&'static str> {
    Some(match (kind, field) {
        ("Repository", "defaultBranchRef") => "contents: read",
        ("Repository", "issue" | "issues") => "issues: read",
        ("Commit", "checkSuites") => "checks: read",
        ("CheckSuite", "workflowRun") => "actions: read",
        ("Mutation", "enqueuePullRequest" | "markPullRequestReadyForReview") => "contents: write",
        ("Repository", "pullRequest" | "pullRequests" | "mergeQueue") => "pull-requests: read",
        ("Mutation", "resolveReviewThread" | "unresolveReviewThread") => "contents: write",
        ("Mutation", _) => "pull-requests: write",
        _ => return None,
    })
}

/// GraphQL finds a repository under any letter case, and under its former name.
fn repository(args: &Value) -> Resolved {
    let part = |name: &str| args[name].as_str().unwrap_or_default().to_lowercase();
    if part("owner") != OWNER || ![NAME, "former-name"].contains(&part("name").as_str()) {
        return Err(missing(&format!(
            "a Repository with the name '{}/{}'",
            part("owner"),
            part("name")
        )));
    }
    Ok(json!({"__typename": "Repository", "nameWithOwner": format!("{OWNER}/{NAME}")}))
}

pub fn connection<T>(all: &[T], args: &Value, node: impl Fn(&T) -> Value) -> Resolved {
    let size = args["first"].as_u64().filter(|size| *size <= 100).ok_or_else(|| {
        Problem(Some("EXCESSIVE_PAGINATION"), "`first` must be given, and at most 100.".into())
    })?;
    let cursor = args["after"].as_str().map(|it| it.trim_start_matches("cursor:").parse().unwrap());
    let start = cursor.unwrap_or(0);
    let nodes: Vec<_> = all.iter().skip(start).take(size as usize).map(node).collect();
    let end = start + nodes.len();
    let cursor = (end > start).then(|| format!("cursor:{end}"));
    let page = json!({"hasNextPage": end < all.len(), "endCursor": cursor});
    Ok(json!({"nodes": nodes, "pageInfo": page, "totalCount": all.len()}))
}

fn state_name(state: PullState) -> &'static str {
    match state {
        PullState::Open => "OPEN",
        PullState::Closed => "CLOSED",
        PullState::Merged(_) => "MERGED",
    }
}

/// Here a bot's login has no suffix.
pub fn actor(login: Option<&str>) -> Value {
    login.map_or(Value::Null, |login| match login.strip_suffix("[bot]") {
        Some(slug) => json!({"__typename": "Bot", "login": slug, "databaseId": null}),
        None => {
            let id = User::named(login).map(User::id);
            json!({"__typename": "User", "login": login, "databaseId": id})
        }
    })
}

pub fn comment_json(comment: &Comment) -> Value {
    json!({
        "fullDatabaseId": comment.id.to_string(), "author": actor(comment.author.as_deref()),
        "body": comment.body, "createdAt": comment.created_at, "lastEditedAt": comment.edited_at,
    })
}

fn thread_json(thread: &Thread) -> Value {
    json!({
        "__typename": "PullRequestReviewThread", "id": thread.node_id(),
        "isResolved": thread.resolver.is_some(),
        "resolvedBy": thread.resolver.as_ref().map(|login| json!({"login": login})),
        "path": thread.path, "line": (thread.line > 0).then_some(thread.line),
        "diffSide": if thread.on_old_side { "LEFT" } else { "RIGHT" },
    })
}

fn review_json(review: &Review) -> Value {
    let comments = json!({"totalCount": review.comments});
    let own = json!({
        "id": review.node_id(), "isMinimized": review.hidden, "comments": comments,
        "state": review.state, "submittedAt": review.text.created_at, "commit": {"oid": review.commit},
    });
    extended(comment_json(&review.text), own)
}

fn extended(mut object: Value, mut more: Value) -> Value {
    object.as_object_mut().unwrap().append(more.as_object_mut().unwrap());
    object
}
