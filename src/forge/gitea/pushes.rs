//! Reads who pushed to a pull request's branch, from its timeline.
//!
//! The timeline starts with a push by whoever opened the pull request. It has gaps: a force-push
//! erases the pushes before it, a retarget may, and none is noted while the pull request is closed.

use super::connect::Gitea;
use super::subject::number;
use super::timeline::{Event, PushBody};
use crate::domain::facts::Pull;
use crate::domain::fault::Result;
use crate::domain::people::Push;

const GAP: Push = Push { by: None, head: None };

impl Gitea {
    pub(super) async fn read_pushes(&self, pull: &Pull) -> Result<Vec<Push>> {
        let mut events = self.timeline(number(&pull.subject)?).await?;
        events.sort_by_key(|event| event.id);
        Ok(events.into_iter().flat_map(pushes).collect())
    }
}

fn pushes(event: Event) -> Vec<Push> {
    match event.kind.as_str() {
        "reopen" | "change_target_branch" => vec![GAP],
        "pull_push" => {
            let Ok(pushed) = serde_json::from_str::<PushBody>(&event.body) else {
                return vec![GAP];
            };
            let PushBody { is_force_push, commit_ids } = pushed;
            let erased =
                is_force_push.then(|| Push { by: None, head: commit_ids.first().cloned() });
            let by = event.user.map(|user| user.login);
            erased.into_iter().chain([Push { by, head: commit_ids.last().cloned() }]).collect()
        }
        _ => Vec::new(),
    }
}
