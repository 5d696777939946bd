//! The parts of Gitea's replies that we read, and what they mean.

use std::collections::HashMap;

use jiff::Timestamp;
use serde::Deserialize;

use crate::domain::facts::{self, Access, PullState, Stance, State, StatusSlot};
use crate::domain::ids::{AccountId, Branch, CommentId, Context, Login, Number, Oid, Subject};
use crate::domain::merge::{Check, CheckKind, CheckState};
use crate::forge::spelling::{state_name, without_prefixes};

/// The prefixes by which Gitea knows a draft, unless it is set up with others.
const DRAFT_PREFIXES: [&str; 2] = ["WIP:", "[WIP]"];

#[derive(Clone, Deserialize)]
#[serde(from = "Account")]
pub struct User {
    pub login: Login,
}

#[derive(Deserialize)]
struct Account {
    /// Zero or negative for what is no account of its own, such as a deleted user or a CI job.
    id: i64,
    login: Login,
}

impl From<Account> for User {
    fn from(Account { id, login }: Account) -> Self {
        let id = u64::try_from(id).ok().filter(|id| *id > 0);
        Self { login: login.with_account(id.map(AccountId)) }
    }
}

/// The token's own user.
#[derive(Deserialize)]
pub struct OwnUser {
    #[serde(flatten)]
    pub user: User,
    #[serde(default)]
    pub email: String,
}

/// The user's login, or Gitea's name for a deleted account.
pub fn login(user: Option<User>) -> Login {
    user.map_or_else(|| Login::new("Ghost"), |user| user.login)
}

#[derive(Deserialize)]
pub struct Repository {
    pub full_name: String,
    pub default_branch: Branch,
    pub owner: User,
    pub permissions: Option<Permissions>,
    #[serde(default)]
    pub empty: bool,
    pub has_actions: Option<bool>,
}

#[derive(Deserialize)]
pub struct Permissions {
    admin: bool,
    push: bool,
}

impl From<Permissions> for Access {
    fn from(permissions: Permissions) -> Self {
        match permissions {
            Permissions { admin: true, .. } => Self::Admin,
            Permissions { push: true, .. } => Self::Writer,
            Permissions { .. } => Self::Outsider,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    None,
    Read,
    Write,
    Admin,
    Owner,
}

#[derive(Deserialize)]
pub struct Collaborator {
    pub permission: Mode,
}

#[derive(Deserialize)]
pub struct Membership {
    pub is_owner: bool,
}

#[derive(Deserialize)]
pub struct Team {
    pub id: i64,
    pub name: String,
    pub permission: Mode,
    pub units_map: Option<HashMap<String, Mode>>,
}

#[derive(Deserialize)]
pub struct Pull {
    pub number: Number,
    html_url: Option<String>,
    title: String,
    body: Option<String>,
    user: Option<User>,
    state: String,
    pub merged: bool,
    pub draft: bool,
    /// False for a draft, for a conflict, and while Gitea looks for one.
    pub mergeable: bool,
    /// Also holds everyone who has reviewed without being asked.
    requested_reviewers: Option<Vec<Option<User>>>,
    /// How many reviews were submitted.
    #[serde(default)]
    pub review_comments: usize,
    head: Head,
    base: Base,
    merge_base: Option<String>,
    merged_at: Option<Timestamp>,
    pub merged_by: Option<User>,
    pub merge_commit_sha: Option<String>,
    pub updated_at: Timestamp,
}

#[derive(Deserialize)]
struct Head {
    /// Empty when Gitea has lost the commit.
    sha: String,
    /// The branch's name, even after its deletion.
    label: String,
    /// The branch, or the pull request's own ref if the branch is gone.
    #[serde(rename = "ref")]
    git_ref: String,
    repo_id: i64,
}

#[derive(Deserialize)]
struct Base {
    #[serde(rename = "ref")]
    branch: Branch,
    repo_id: i64,
}

impl Pull {
    pub fn is_from(&self, branch: &Branch) -> bool {
        self.head.repo_id == self.base.repo_id && self.head.label == branch.as_ref()
    }
}

impl TryFrom<Pull> for facts::Pull {
    type Error = crate::domain::ids::BadId;

    fn try_from(pull: Pull) -> Result<Self, Self::Error> {
        let branch = Some(Branch::new(&pull.head.git_ref)).filter(|name| pull.is_from(name));
        let head = Oid::try_from(pull.head.sha)?;
        let state = match pull.state.as_str() {
            _ if pull.merged => PullState::Merged,
            "open" => PullState::Open,
            _ => PullState::Closed,
        };
        let merge_base = if pull.merged { pull.merge_base } else { None };
        Ok(Self {
            subject: Subject::Pull(pull.number),
            branch,
            reviewers: pull
                .requested_reviewers
                .into_iter()
                .flatten()
                .flatten()
                .map(|user| user.login)
                .collect(),
            url: pull.html_url,
            title: without_prefixes(&pull.title, &DRAFT_PREFIXES).into(),
            description: pull.body.unwrap_or_default(),
            author: login(pull.user),
            state,
            draft: pull.draft,
            slot: StatusSlot::Commit(head.clone()),
            head,
            target: pull.base.branch,
            merged_from: merge_base.and_then(|oid| oid.try_into().ok()),
            merged_at: pull.merged_at,
            updated_at: pull.updated_at,
        })
    }
}

#[derive(Deserialize)]
pub struct Comment {
    pub id: CommentId,
    user: Option<User>,
    pub body: String,
    created_at: Timestamp,
    updated_at: Timestamp,
}

impl From<Comment> for facts::Comment {
    fn from(comment: Comment) -> Self {
        let Comment { id, user, body, created_at, updated_at } = comment;
        Self { id, author: login(user), body, created_at, edited: updated_at > created_at }
    }
}

#[derive(Clone, Deserialize)]
pub struct Review {
    pub id: i64,
    pub user: Option<User>,
    state: String,
    pub comments_count: usize,
    body: String,
    commit_id: String,
    dismissed: bool,
    /// Whether it counts for branch protection.
    official: bool,
    submitted_at: Timestamp,
}

impl Review {
    /// Whether it is not yet submitted. Only its author sees a draft.
    pub fn is_draft(&self) -> bool {
        self.state == "PENDING"
    }

    /// Gitea lists a request for a review among the reviews.
    pub fn is_request(&self) -> bool {
        self.state == "REQUEST_REVIEW"
    }

    pub fn is_official_approval(&self) -> bool {
        self.state == "APPROVED" && self.official && !self.dismissed
    }

    pub fn submitted(self) -> Option<facts::PeerReview> {
        let stance = match self.state.as_str() {
            "APPROVED" => Some(Stance::Approve),
            "REQUEST_CHANGES" => Some(Stance::Changes),
            "COMMENT" => None,
            _ => return None,
        };
        Some(facts::PeerReview {
            id: CommentId(self.id),
            author: login(self.user),
            stance,
            dismissed: self.dismissed,
            commit: self.commit_id.try_into().ok(),
            body: self.body,
            at: self.submitted_at,
        })
    }
}

#[derive(Deserialize)]
pub struct ReviewComment {
    #[serde(flatten)]
    pub comment: Comment,
    #[serde(flatten)]
    pub place: DiffPosition,
    pub pull_request_review_id: i64,
    pub resolver: Option<User>,
}

/// The line that a comment is on: `position` in the new file, or `original_position` in the old
/// one. The other is 0. Forgejo counts in the commit that last changed the line.
#[derive(Clone, PartialEq, Eq, Hash, Deserialize)]
pub struct DiffPosition {
    pub path: String,
    pub position: u64,
    pub original_position: u64,
}

/// What the comments of one thread have in common.
#[derive(Clone)]
pub struct ThreadPlace {
    pub line: DiffPosition,
    /// The review of its first comment.
    pub review: i64,
}

/// A page of each context's latest status.
#[derive(Deserialize)]
pub struct Combined {
    pub statuses: Option<Vec<Status>>,
}

#[derive(Deserialize)]
pub struct Status {
    id: i64,
    pub context: Context,
    status: String,
    description: String,
    target_url: String,
    /// Missing for a job's own token, which has no account.
    creator: Option<User>,
}

impl From<Status> for facts::PostedStatus {
    fn from(posted: Status) -> Self {
        let closed = [State::Pending, State::Changes, State::Unknown];
        // `warning` and `skipped` let a merge through, as `success` does.
        let state = closed.into_iter().find(|state| state_name(*state) == posted.status);
        let status = facts::Status {
            context: posted.context,
            state: state.unwrap_or(State::Approved),
            description: posted.description,
            url: Some(posted.target_url).filter(|url| !url.is_empty()),
        };
        Self { status, creator: posted.creator.map(|user| user.login) }
    }
}

impl From<Status> for Check {
    fn from(posted: Status) -> Self {
        let state = match posted.status.as_str() {
            "success" | "warning" | "skipped" => CheckState::Passed,
            "pending" => CheckState::Pending,
            _ => CheckState::Failed,
        };
        Self {
            id: posted.id.to_string(),
            name: posted.context.to_string(),
            kind: CheckKind::Status,
            state,
            url: Some(posted.target_url).filter(|url| !url.is_empty()),
        }
    }
}
