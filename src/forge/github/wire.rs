//! The few fields of GitHub's replies that we read, and the facts that they become.

use jiff::Timestamp;
use serde::{Deserialize, Deserializer};

use super::graphql::SinglePage;
use crate::domain::facts::{self, PostedStatus, PullState, State, StatusSlot};
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::ids::{AccountId, Branch, CommentId, Context, Login, Number, Oid, Subject};
use crate::domain::merge::{Check, CheckKind, CheckState};
use crate::forge::spelling::state_name;

/// The number of a pull request. GraphQL's integers have 32 bits.
pub fn number(subject: &Subject) -> Result<i32> {
    let (number, name) = match subject {
        Subject::Pull(number) => (i32::try_from(number.0).ok(), number.to_string()),
        other => (None, other.to_string()),
    };
    number.ok_or_else(|| {
        let message = format!("`{name}` is not a pull request on GitHub");
        Fault::new(Code::NotFound, message, "give a pull request's number or URL")
    })
}

pub fn issue_number(number: Number) -> Result<i32> {
    i32::try_from(number.0).map_err(|_| {
        let message = format!("`{number}` is not an issue on GitHub");
        Fault::new(Code::NotFound, message, "give an issue's number or URL")
    })
}

#[derive(Deserialize)]
pub struct Actor {
    #[serde(rename = "__typename")]
    kind: String,
    login: String,
    /// Only users and bots have one.
    #[serde(rename = "databaseId")]
    account: Option<AccountId>,
}

/// The login as REST and people spell it. GraphQL drops a bot's suffix, which would let a user
/// pass for the App of the same name. A deleted account is GitHub's reserved user `ghost`.
pub fn login(actor: Option<Actor>) -> Login {
    let Some(Actor { kind, login, account }) = actor else { return Login::new("ghost") };
    let suffix = if kind == "Bot" && !login.ends_with("[bot]") { "[bot]" } else { "" };
    Login::new(format!("{login}{suffix}")).with_account(account)
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Listing {
    number: Number,
    head_ref_oid: Oid,
    base_ref_name: Branch,
    updated_at: Timestamp,
}

impl From<Listing> for facts::Listing {
    fn from(row: Listing) -> Self {
        Self {
            subject: Subject::Pull(row.number),
            head: row.head_ref_oid,
            target: row.base_ref_name,
            updated_at: row.updated_at,
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Pull {
    #[serde(flatten)]
    listing: Listing,
    url: String,
    title: String,
    body: String,
    author: Option<Actor>,
    #[serde(with = "WirePullState")]
    state: PullState,
    is_draft: bool,
    base_ref_oid: Oid,
    merged_at: Option<Timestamp>,
    head_ref_name: Branch,
    is_cross_repository: bool,
    review_requests: Option<SinglePage<ReviewRequest>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ReviewRequest {
    requested_reviewer: Option<Reviewer>,
}

#[derive(Deserialize)]
struct Reviewer {
    #[serde(rename = "__typename")]
    kind: String,
    /// A team has none.
    login: Option<String>,
}

impl ReviewRequest {
    fn person(self) -> Option<Login> {
        let reviewer = self.requested_reviewer?;
        Some(login(Some(Actor { kind: reviewer.kind, login: reviewer.login?, account: None })))
    }
}

#[derive(Deserialize)]
#[serde(remote = "PullState", rename_all = "UPPERCASE")]
pub enum WirePullState {
    Open,
    Closed,
    Merged,
}

impl From<Pull> for facts::Pull {
    fn from(pull: Pull) -> Self {
        let facts::Listing { subject, head, target, updated_at } = pull.listing.into();
        let requests = pull.review_requests.into_iter().flat_map(|requests| requests.nodes);
        Self {
            branch: (!pull.is_cross_repository).then_some(pull.head_ref_name),
            reviewers: requests.filter_map(ReviewRequest::person).collect(),
            subject,
            url: Some(pull.url),
            title: pull.title,
            description: pull.body,
            author: login(pull.author),
            state: pull.state,
            draft: pull.is_draft,
            // Never GitHub's test merge commit: a status there would take precedence over the
            // head's.
            slot: StatusSlot::Commit(head.clone()),
            head,
            target,
            // The base commit is out of date while the pull request is open, and exact once it is
            // merged.
            merged_from: (pull.state == PullState::Merged).then_some(pull.base_ref_oid),
            merged_at: pull.merged_at,
            updated_at,
        }
    }
}

/// A comment of any kind, or a review's own text.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Comment {
    #[serde(deserialize_with = "big_int")]
    full_database_id: CommentId,
    author: Option<Actor>,
    body: String,
    created_at: Timestamp,
    /// Used in place of `updatedAt`, which also changes for other reasons, and misses an edit in
    /// the second of the creation.
    last_edited_at: Option<Timestamp>,
}

pub fn big_int<'de, D: Deserializer<'de>>(deserializer: D) -> Result<CommentId, D::Error> {
    String::deserialize(deserializer)?.parse().map(CommentId).map_err(serde::de::Error::custom)
}

impl From<Comment> for facts::Comment {
    fn from(comment: Comment) -> Self {
        Self {
            id: comment.full_database_id,
            author: login(comment.author),
            body: comment.body,
            created_at: comment.created_at,
            edited: comment.last_edited_at.is_some(),
        }
    }
}

/// What REST answers to a write.
#[derive(Deserialize)]
pub struct Written {
    pub id: i64,
}

#[derive(Deserialize)]
pub struct Status {
    id: i64,
    pub context: String,
    state: String,
    description: Option<String>,
    target_url: Option<String>,
    creator: Option<User>,
}

#[derive(Deserialize)]
pub struct User {
    pub login: Login,
}

impl From<Status> for PostedStatus {
    fn from(status: Status) -> Self {
        let known = [State::Approved, State::Pending, State::Changes];
        let state = known.into_iter().find(|state| state_name(*state) == status.state);
        Self {
            status: facts::Status {
                context: Context::new(status.context),
                state: state.unwrap_or(State::Unknown),
                description: status.description.unwrap_or_default(),
                url: status.target_url,
            },
            creator: status.creator.map(|user| user.login),
        }
    }
}

impl From<Status> for Check {
    fn from(status: Status) -> Self {
        let state = match status.state.as_str() {
            "success" => CheckState::Passed,
            "pending" => CheckState::Pending,
            _ => CheckState::Failed,
        };
        Self {
            id: status.id.to_string(),
            name: status.context,
            kind: CheckKind::Status,
            state,
            url: status.target_url,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_user_cannot_pass_for_the_bot_of_the_same_name() {
        let actor =
            |kind: &str| Some(Actor { kind: kind.into(), login: "gate".into(), account: None });
        assert_eq!(login(actor("Bot")), Login::new("gate[bot]"));
        assert_eq!(login(actor("User")), Login::new("gate"));
        assert_eq!(login(None), Login::new("ghost"));
    }
}
