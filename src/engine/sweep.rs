//! Serves many pull requests in one run, and finds those that need it.

use std::cell::Cell;

use futures_util::{StreamExt as _, stream};

use super::{Engine, Left, Observer, Outcome};
use crate::domain::facts::PullState;
use crate::domain::fault::{Code, Result};
use crate::domain::ids::Subject;
use crate::journal;
pub use crate::rules::sweep::Shard;
use crate::rules::sweep::{self, Row};

/// The pull requests that one run works on at a time.
const AT_ONCE: usize = 4;

impl Observer {
    /// The subjects that a sweep must read, the longest-waiting first.
    pub async fn survey(&self, shard: Option<Shard>) -> Result<Vec<Subject>> {
        let (listings, refs) = tokio::try_join!(self.forge.open_pulls(), self.shelf.sync())?;
        let policy = self.policy(&refs).await?.ok();
        let is_ours = |subject: &Subject| shard.is_none_or(|shard| shard.holds(subject));
        let mut rows = Vec::new();
        for listing in listings.iter().filter(|listing| is_ours(&listing.subject)) {
            let page = journal::decode(self.shelf.load(&listing.subject).await?.as_ref());
            rows.push(Row::new(listing, &page, policy.as_deref()));
        }
        let mut owed = sweep::choose(rows, self.forge.now());
        let is_listed =
            |subject: &Subject| listings.iter().any(|listing| listing.subject == *subject);
        for subject in self.shelf.subjects().await? {
            if self.forge.abilities().hosted && is_ours(&subject) && !is_listed(&subject) {
                let page = journal::decode(self.shelf.load(&subject).await?.as_ref());
                owed.extend(sweep::ended_at(&page).is_none().then_some(subject));
            }
        }
        Ok(owed)
    }
}

impl Engine {
    /// One outcome for each subject, in order. One's failure stops no other, but a rate limit does.
    pub async fn serve_all(&self, subjects: &[Subject]) -> Vec<Outcome> {
        let is_limited = Cell::new(false);
        let serve = async |(at, subject)| {
            if is_limited.get() || self.stop.is_due() {
                return (at, Outcome { left: Some(Left::Stopped), ..Outcome::new(subject) });
            }
            let outcome = self.serve(subject).await;
            is_limited.set(
                is_limited.get()
                    || outcome.fault.as_ref().is_some_and(|it| it.code == Code::RateLimited),
            );
            (at, outcome)
        };
        let served =
            stream::iter(subjects.iter().enumerate()).map(&serve).buffer_unordered(AT_ONCE);
        let mut outcomes: Vec<(usize, Outcome)> = served.collect().await;
        outcomes.sort_by_key(|(at, _)| *at);

        // A closed pull request no longer holds back those that share its head, and they get no event.
        let closed = outcomes.iter().filter_map(|(_, outcome)| outcome.seen.as_ref());
        let mut freed: Vec<Subject> = closed
            .filter(|seen| seen.pull.state == PullState::Closed)
            .flat_map(|seen| seen.siblings.clone())
            .collect();
        freed.retain(|subject| !subjects.contains(subject));
        freed.dedup();
        let mut outcomes: Vec<Outcome> = outcomes.into_iter().map(|(_, outcome)| outcome).collect();
        for subject in &freed {
            outcomes.push(self.serve(subject).await);
        }
        outcomes
    }
}
