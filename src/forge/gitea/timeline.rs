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
    /// A push whose body cannot be read may have been forced.
    fn as_move(&self) -> Option<Move> {
        let is_plain =
            || serde_json::from_str(&self.body).is_ok_and(|it: PushBody| !it.is_force_push);
        let kind = match self.kind.as_str() {
            "change_target_branch" => MoveKind::Retarget,
            "pull_push" if !is_plain() => MoveKind::Push,
            _ => return None,
        };
        Some(Move { kind, at: self.created_at })
    }
}

impl Gitea {
    pub(super) async fn read_moves(&self, number: Number) -> Result<Vec<Move>> {
        Ok(self.timeline(number).await?.iter().filter_map(Event::as_move).collect())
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
