//! Reads when a pull request got another target, and who labelled an issue.

use jiff::Timestamp;
use serde::Deserialize;

use super::client::{PAGE, READ_ISSUE, read};
use super::connect::Gitea;
use super::issues::Label;
use super::wire;
use crate::domain::facts::Labelling;
use crate::domain::fault::Result;
use crate::domain::ids::Number;
use crate::forge::rest;

#[derive(Deserialize)]
pub struct Event {
    pub id: i64,
    #[serde(rename = "type")]
    pub kind: String,
    pub user: Option<wire::User>,
    /// For a label event: `1` if the label was added.
    pub body: String,
    label: Option<Label>,
    created_at: Timestamp,
}

impl Gitea {
    pub(super) async fn retargets(&self, number: Number) -> Result<Vec<Timestamp>> {
        let events = self.timeline(number).await?.into_iter();
        Ok(events.filter(|it| it.kind == "change_target_branch").map(|it| it.created_at).collect())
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
