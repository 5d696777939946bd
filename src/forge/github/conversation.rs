//! Reads comments and reviews from GitHub. The first page of each comes in one reply.

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::json;

use super::connect::GitHub;
use super::graphql::{Page, PagedQuery, SinglePage, operation};
use super::issues::reading_issues;
use super::observe::reading;
use super::wire;
use crate::domain::facts::{Conversation, Move, MoveKind, PeerReview, Pull, Stance};
use crate::domain::fault::Result;
use crate::domain::ids::{CommentId, Oid};
use crate::forge::Discussed;

#[derive(Deserialize)]
struct FirstPages {
    comments: Page<wire::Comment>,
    reviews: Page<Review>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Review {
    #[serde(deserialize_with = "wire::big_int")]
    full_database_id: CommentId,
    author: Option<wire::Actor>,
    body: String,
    state: String,
    /// Absent on a draft.
    submitted_at: Option<Timestamp>,
    commit: Option<Commit>,
}

#[derive(Deserialize)]
struct Commit {
    oid: Oid,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct MoveEvent {
    #[serde(rename = "__typename")]
    kind: String,
    created_at: Timestamp,
}

impl From<MoveEvent> for Move {
    fn from(event: MoveEvent) -> Self {
        let is_push = event.kind == "HeadRefForcePushedEvent";
        Self {
            kind: if is_push { MoveKind::Push } else { MoveKind::Retarget },
            at: event.created_at,
        }
    }
}

/// The text of the review that holds our threads.
pub(super) fn review_heading(head: &Oid) -> String {
    format!("Findings on {}.", head.short())
}

impl Review {
    fn submitted(self) -> Option<PeerReview> {
        let stance = match self.state.as_str() {
            "APPROVED" => Some(Stance::Approve),
            "CHANGES_REQUESTED" => Some(Stance::Changes),
            "PENDING" => return None,
            _ => None,
        };
        let commit = self.commit.map(|commit| commit.oid);
        // Our own heading is nobody's note.
        let is_heading = commit.as_ref().is_some_and(|it| self.body == review_heading(it));
        Some(PeerReview {
            id: self.full_database_id,
            author: wire::login(self.author),
            stance,
            dismissed: self.state == "DISMISSED",
            commit,
            body: if is_heading { String::new() } else { self.body },
            at: self.submitted_at?,
        })
    }
}

impl GitHub {
    pub(super) async fn pull_conversation(&self, number: i32) -> Result<Conversation> {
        let action = format!("read the comments of pull request {number}");
        let (query, at) =
            (operation!("Conversation", "Remarks", "Verdicts"), "/repository/pullRequest");
        let first =
            self.api.query(reading(&action), query, json!({ "number": number }), at).await?;
        self.whole_conversation(number, first).await
    }

    pub(super) async fn issue_conversation(&self, number: i32) -> Result<Conversation> {
        let action = format!("read the comments of issue {number}");
        let comments = self.api.all::<wire::Comment>(PagedQuery {
            purpose: reading_issues(&action),
            operation: operation!("IssueComments", "Remarks"),
            variables: json!({ "number": number }),
            at: "/repository/issue/comments",
        });
        let comments = comments.await?.into_iter().map(Into::into).collect();
        Ok(Conversation { comments, reviews: Vec::new(), threads: None })
    }

    pub(super) async fn read_open_conversations(&self) -> Result<Vec<Discussed>> {
        #[derive(Deserialize)]
        struct Row {
            #[serde(flatten)]
            pull: wire::Pull,
            #[serde(flatten)]
            first: FirstPages,
            #[serde(rename = "timelineItems")]
            moves: SinglePage<MoveEvent>,
        }
        let rows = self.api.all::<Row>(PagedQuery {
            purpose: reading("read the open pull requests"),
            operation: operation!(
                "OpenConversations",
                "PullFacts",
                "Remarks",
                "Verdicts",
                "LastMoves"
            ),
            variables: json!({}),
            at: "/repository/pullRequests",
        });
        let mut all = Vec::new();
        for Row { pull, first, moves } in rows.await? {
            let pull = Pull::from(pull);
            let conversation = self.whole_conversation(wire::number(&pull.subject)?, first).await?;
            let moves = Some(moves.nodes.into_iter().map(Move::from).collect());
            all.push(Discussed { pull, conversation, moves });
        }
        Ok(all)
    }

    async fn whole_conversation(&self, number: i32, first: FirstPages) -> Result<Conversation> {
        let action = format!("read the comments of pull request {number}");
        let list = |operation, at| PagedQuery {
            purpose: reading(&action),
            operation,
            variables: json!({ "number": number }),
            at,
        };
        let comments = list(operation!("Comments", "Remarks"), "/repository/pullRequest/comments");
        let comments = self.api.read_pages(comments, Some(first.comments), |_| false).await?;
        let reviews = list(operation!("Reviews", "Verdicts"), "/repository/pullRequest/reviews");
        let reviews = self.api.read_pages(reviews, Some(first.reviews), |_| false).await?;
        let mut reviews: Vec<_> = reviews.into_iter().filter_map(Review::submitted).collect();
        // A review gets its id as a draft, which may be long before it is submitted.
        reviews.sort_by_key(|review| (review.at, review.id));
        Ok(Conversation {
            comments: comments.into_iter().map(Into::into).collect(),
            reviews,
            threads: None,
        })
    }

    /// The last twenty retargets or force-pushes.
    pub(super) async fn last_moves(&self, number: i32) -> Result<Vec<Move>> {
        let action = format!("read the timeline of pull request {number}");
        let (query, at) =
            (operation!("Moves", "LastMoves"), "/repository/pullRequest/timelineItems");
        let last: SinglePage<MoveEvent> =
            self.api.query(reading(&action), query, json!({ "number": number }), at).await?;
        Ok(last.nodes.into_iter().map(Move::from).collect())
    }
}
