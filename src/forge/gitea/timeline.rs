//! Reads when a pull request got another target or was force-pushed, and who labelled an issue.

use jiff::Timestamp;
use serde::Deserialize;

use super::client::{PAGE, READ_ISSUE, read};
use super::connect::Gitea;
use super::issues::Label;
use super::wire;
use crate::domain::facts::{Labelling, Move, MoveKind};
use crate::domain::fault::Result;
use crate::domain::ids::{Number, Oid};
use crate::forge::rest;

#[derive(Deserialize)]
pub struct Event {
    pub id: i64,
    #[serde(rename = "type")]
    pub kind: String,
    pub user: Option<wire::User>,
    /// For a label event: `1` if the label was added. For a push: its details, as JSON.
    pub body: String,
    label: Option<Label>,
    created_at: Timestamp,
}

/// The body of a `pull_push` event.
#[derive(Deserialize)]
pub struct PushBody {
    pub is_force_push: bool,
    /// The new commits, oldest first. For a force-push, the old head and the new one.
    pub commit_ids: Vec<Oid>,
}

impl Event {
    /// A push whose body cannot be read may have been forced. So may one to a closed pull request,
    /// which leaves no event but the reopening.
    fn as_move(&self) -> Option<Move> {
        let is_plain =
            || serde_json::from_str(&self.body).is_ok_and(|it: PushBody| !it.is_force_push);
        let kind = match self.kind.as_str() {
            "change_target_branch" => MoveKind::Retarget,
            "pull_push" if !is_plain() => MoveKind::Push,
            "reopen" => MoveKind::Push,
            _ => return None,
        };
        Some(Move { kind, at: self.created_at })
    }

    fn pushed_head(&self) -> Option<Oid> {
        let is_push = self.kind == "pull_push";
        serde_json::from_str::<PushBody>(&self.body).ok().filter(|_| is_push)?.commit_ids.pop()
    }
}

/// Gitea shows a new head at once, and notes its push later. If the timeline ends at another head
/// although it has had this one, the branch has been forced back, at a time that we do not know.
fn moves(mut events: Vec<Event>, head: &Oid) -> Vec<Move> {
    events.sort_by_key(|event| event.id);
    let heads: Vec<Oid> = events.iter().filter_map(Event::pushed_head).collect();
    let came_back = heads.last() != Some(head) && heads.contains(head);
    let unnoted = came_back.then_some(Move { kind: MoveKind::Push, at: Timestamp::MAX });
    events.iter().filter_map(Event::as_move).chain(unnoted).collect()
}

impl Gitea {
    pub(super) async fn read_moves(&self, number: Number, head: &Oid) -> Result<Vec<Move>> {
        Ok(moves(self.timeline(number).await?, head))
    }

    pub(super) async fn read_labelling(
        &self,
        issue: Number,
        name: &str,
    ) -> Result<Option<Labelling>> {
        let adds = |event: &Event| {
            event.kind == "label"
                && event.body == "1"
                && event.label.as_ref().is_some_and(|label| label.name == name)
        };
        let event = self.timeline(issue).await?.into_iter().filter(adds).max_by_key(|it| it.id);
        Ok(event.map(|event| Labelling { by: wire::login(event.user), at: event.created_at }))
    }

    /// Reads the whole timeline. Its pages have gaps and no true total, but without a page number
    /// it comes in one piece. Later pages are tried in case a server sent only the first.
    pub(super) async fn timeline(&self, number: Number) -> Result<Vec<Event>> {
        let action = format!("read the timeline of #{number}");
        let purpose = read(&action, READ_ISSUE);
        let mut url = self.client.repo(&format!("issues/{number}/timeline"));
        let mut events = Vec::new();
        for next in 2.. {
            let page: Option<Vec<Event>> = self.client.get(purpose, url.clone()).await?;
            let page = page.unwrap_or_default();
            let is_last = page.is_empty() || page.len() > PAGE;
            events.extend(page);
            rest::check_list_size(purpose, events.len(), 0)?;
            if is_last {
                break;
            }
            url.set_query(Some(&format!("page={next}")));
        }
        Ok(events)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// The seconds of the moves. The event at each index is at that second.
    fn seconds(events: &[(&str, &str)], head: &str) -> Vec<i64> {
        let event = |(id, (kind, to)): (i64, &(&str, &str))| {
            let body = json!({"is_force_push": *kind == "force", "commit_ids": [to.repeat(40)]});
            let kind = if to.is_empty() { kind } else { "pull_push" };
            let at = Timestamp::from_second(id).unwrap();
            json!({"id": id, "type": kind, "body": body.to_string(), "created_at": at})
        };
        let events = serde_json::from_value((0..).zip(events).map(event).collect()).unwrap();
        let head = serde_json::from_value(head.repeat(40).into()).unwrap();
        moves(events, &head).iter().map(|it| it.at.as_second()).collect()
    }

    #[test]
    fn a_head_that_came_back_is_a_move_before_the_timeline_says_so() {
        let pushes = [("push", "a"), ("push", "b"), ("force", "a")];
        assert_eq!(seconds(&pushes[..2], "a"), [Timestamp::MAX.as_second()]);
        assert_eq!(seconds(&pushes, "a"), [2]);
        assert_eq!(seconds(&pushes[..2], "b"), [0; 0]);
        assert_eq!(seconds(&pushes[..2], "c"), [0; 0]);
    }

    #[test]
    fn a_reopening_may_hide_a_push() {
        assert_eq!(seconds(&[("push", "a"), ("close", ""), ("reopen", "")], "a"), [2]);
    }
}
