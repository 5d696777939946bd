//! Reads who pushed to a pull request's branch, from the activity of the branch's repository. The
//! pull request's own timeline names only those who force-pushed.

use serde::Deserialize;
use serde_json::json;
use url::Url;

use super::connect::GitHub;
use super::graphql::operation;
use super::observe::reading;
use super::wire;
use crate::domain::facts::Pull;
use crate::domain::fault::{Code, Result};
use crate::domain::ids::{Branch, Oid};
use crate::domain::people::Push;
use crate::forge::rest::{Purpose, append_segments};

#[derive(Deserialize)]
struct Activity {
    /// The null commit if the branch was created.
    before: Oid,
    after: Oid,
    actor: Option<wire::User>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Source {
    head_ref_name: Branch,
    /// Absent once the fork is deleted.
    head_repository: Option<Fork>,
}

#[derive(Deserialize)]
struct Fork {
    name: String,
    owner: wire::User,
}

impl GitHub {
    pub(super) async fn read_pushes(&self, pull: &Pull) -> Result<Vec<Push>> {
        let Some(url) = self.activity_url(pull).await? else { return Ok(Vec::new()) };
        let action = format!("read who pushed to pull request {}", pull.subject);
        let purpose = Purpose { action: &action, permission: "contents: read", repeatable: true };
        match self.api.get::<Vec<Activity>>(purpose, url).await {
            // Our token may not read a private fork.
            Err(fault) if matches!(fault.code, Code::NotFound | Code::Unauthorized) => {
                Ok(Vec::new())
            }
            activity => Ok(leading_to(&pull.head, activity?)),
        }
    }

    /// Where the branch's last 100 updates are listed, newest first.
    async fn activity_url(&self, pull: &Pull) -> Result<Option<Url>> {
        let (mut url, branch) = if let Some(branch) = &pull.branch {
            (self.api.address.route(&["activity"]), branch.clone())
        } else {
            let number = wire::number(&pull.subject)?;
            let action = format!("find the fork of pull request {number}");
            let (query, at) = (operation!("PullSource"), "/repository/pullRequest");
            let source: Source =
                self.api.query(reading(&action), query, json!({ "number": number }), at).await?;
            let Some(Fork { name, owner }) = source.head_repository else { return Ok(None) };
            let segments = ["repos", owner.login.as_ref(), name.as_str(), "activity"];
            (append_segments(&self.api.address.rest, segments), source.head_ref_name)
        };
        url.query_pairs_mut()
            .append_pair("ref", &format!("refs/heads/{branch}"))
            .append_pair("per_page", "100");
        Ok(Some(url))
    }
}

/// Follows the updates back from `head` to the branch's creation, or to the first one that is missing.
fn leading_to(head: &Oid, newest_first: Vec<Activity>) -> Vec<Push> {
    let (mut pushes, mut tip) = (Vec::new(), head.clone());
    for update in newest_first.into_iter().skip_while(|update| update.after != *head) {
        if update.after != tip || tip == Oid::null() {
            break;
        }
        pushes.push(Push { by: update.actor.map(|user| user.login), head: Some(update.after) });
        tip = update.before;
    }
    if tip != Oid::null() {
        pushes.push(Push { by: None, head: Some(tip) });
    }
    pushes.reverse();
    pushes
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::ids::Login;

    /// Each update is the commit before, the commit after, and the pusher. Commit 0 is the null one.
    fn pushers(head: u8, newest_first: &[(u8, u8, &str)]) -> String {
        let commit = |byte: u8| Oid::from_bytes(&[byte; 20]);
        let update = |(before, after, by): &(u8, u8, &str)| Activity {
            before: commit(*before),
            after: commit(*after),
            actor: Some(wire::User { login: Login::new(*by) }),
        };
        let pushes = leading_to(&commit(head), newest_first.iter().map(update).collect());
        let name = |push: Push| push.by.map_or("?".into(), |by| by.to_string());
        pushes.into_iter().map(name).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn the_pushes_lead_from_the_branchs_last_creation_to_the_head() {
        let activity = [(3, 4, "late"), (2, 3, "bob"), (0, 2, "bot"), (1, 0, "x"), (0, 1, "old")];
        assert_eq!(pushers(3, &activity), "bot bob");
    }

    #[test]
    fn an_update_that_is_missing_is_by_nobody_known() {
        assert_eq!(pushers(3, &[(2, 3, "bot"), (0, 1, "bot")]), "? bot");
        assert_eq!(pushers(2, &[(0, 1, "bot")]), "?");
    }
}
