//! Serves many pull requests in one run, and finds those that need it.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use futures_util::{StreamExt as _, stream};

use super::{Engine, Observer, Outcome, Postponed};
use crate::domain::fault::{Code, Result};
use crate::domain::ids::{Oid, Subject};
use crate::journal;
use crate::rules::plan::{End, OpenPull, Shard, sweep};

/// The pull requests that one run works on at a time.
const AT_ONCE: usize = 4;

/// What a sweep has before it.
pub struct Survey {
    /// Those that it must read, the longest-waiting first.
    pub subjects: Vec<Subject>,
    /// The open pull requests that it skips.
    pub unchanged: Vec<Subject>,
    /// Those that have a journal and are no longer open, with that journal's blob.
    ended: BTreeMap<Subject, (Oid, End)>,
    /// `None` while the policy is broken.
    archive_after: Option<Duration>,
}

impl Observer {
    pub async fn survey(&self, shard: Option<Shard>) -> Result<Survey> {
        let (mut listings, refs) = tokio::try_join!(self.forge.open_pulls(), self.journals.sync())?;
        let is_ours = |subject: &Subject| shard.is_none_or(|shard| shard.holds(subject));
        listings.retain(|listing| is_ours(&listing.subject));
        // Some of them are read in any case, and their merge bases need the default branch's history.
        let policy = if listings.is_empty() {
            self.policy_alone(&refs).await?
        } else {
            self.policy(&refs).await?
        }
        .ok();
        listings.extend(
            self.open_issues(policy.as_deref())
                .await?
                .into_iter()
                .filter(|it| is_ours(&it.subject)),
        );
        let mut rows = Vec::new();
        for listing in &listings {
            // One that cannot be loaded is owed a run, which reports why.
            let file = self.journals.load(&listing.subject).await.unwrap_or_default();
            rows.push(OpenPull::new(
                listing,
                &journal::decode(file.as_ref()),
                policy.as_deref(),
                self.forge.now(),
            ));
        }
        let choice = sweep::choose(rows, self.forge.now());

        let listed: BTreeSet<&Subject> = listings.iter().map(|listing| &listing.subject).collect();
        let (mut ended, mut interrupted) = (BTreeMap::new(), Vec::new());
        let mut unlisted = if self.forge.abilities().hosted {
            self.journals.subjects().await?
        } else {
            Vec::new()
        };
        unlisted.retain(|subject| is_ours(subject) && !listed.contains(subject));
        for subject in unlisted {
            match subject {
                Subject::Pull(_) => {
                    ended.extend(self.end_of(&subject).await?.map(|end| (subject, end)))
                }
                Subject::Issue(_) if sweep::is_interrupted(&self.journal(&subject).await?) => {
                    interrupted.push(subject)
                }
                _ => {}
            }
        }
        let closed = ended.iter().filter(|(_, (_, end))| *end == End::Unrecorded);
        let closed: Vec<Subject> = closed.map(|(subject, _)| subject.clone()).collect();
        let subjects = choice.order(&interrupted, &closed);
        let archive_after = policy.map(|policy| sweep::archive_after(&policy, self.forge.now()));
        Ok(Survey { subjects, unchanged: choice.skipped, ended, archive_after })
    }

    async fn end_of(&self, subject: &Subject) -> Result<Option<(Oid, End)>> {
        let Some(file) = self.journals.load(subject).await? else { return Ok(None) };
        let end = End::of(&journal::decode(Some(&file)));
        let is_deleted = end == End::Unrecorded
            && self.forge.pull(subject).await.is_err_and(|fault| fault.code == Code::NotFound);
        Ok(Some((file.blob, if is_deleted { End::Unrecordable } else { end })))
    }

    /// What goes to the archive after these outcomes, each with the blob that it must still be.
    pub fn to_archive(&self, survey: &Survey, outcomes: &[Outcome]) -> Vec<(Subject, Oid)> {
        let is_unrecordable = |subject: &Subject| {
            let done = outcomes
                .iter()
                .find(|it| it.subject == *subject && it.fault.is_none() && it.left.is_none());
            let seen = done.and_then(|outcome| outcome.seen.as_ref());
            seen.is_some_and(|seen| End::is_unrecordable(seen.pull.state, &seen.gate))
        };
        let ended = survey.ended.iter().map(|(subject, (blob, end))| {
            let is_over = *end == End::Unrecorded && is_unrecordable(subject);
            ((subject.clone(), blob.clone()), if is_over { End::Unrecordable } else { *end })
        });
        sweep::to_archive(ended.collect(), survey.archive_after, self.forge.now())
    }
}

impl Engine {
    /// One outcome for each subject, in order. One's failure stops no other, but a rate limit does.
    pub async fn serve_all(&self, subjects: &[Subject]) -> Vec<Outcome> {
        let is_limited = Cell::new(false);
        let serve = async |subject: &Subject| {
            if is_limited.get() || self.stop.is_due() {
                let left =
                    if is_limited.get() { Postponed::RateLimited } else { Postponed::Stopped };
                return Outcome::left(subject, left);
            }
            let outcome = self.serve(subject).await;
            if outcome.fault.as_ref().is_some_and(|it| it.code == Code::RateLimited) {
                is_limited.set(true);
            }
            outcome
        };
        let numbered = async |(at, subject)| (at, serve(subject).await);
        let served =
            stream::iter(subjects.iter().enumerate()).map(&numbered).buffer_unordered(AT_ONCE);
        let mut outcomes: Vec<(usize, Outcome)> = served.collect().await;
        outcomes.sort_by_key(|(at, _)| *at);

        let served = outcomes.iter().filter_map(|(_, outcome)| outcome.seen.as_ref());
        let follow_ups = served.flat_map(|it| sweep::follow_ups(&it.pull, &it.siblings, &it.gate));
        let freed: BTreeSet<Subject> = follow_ups.filter(|it| !subjects.contains(it)).collect();
        let mut outcomes: Vec<Outcome> = outcomes.into_iter().map(|(_, outcome)| outcome).collect();
        for subject in &freed {
            outcomes.push(serve(subject).await);
        }
        outcomes
    }
}
