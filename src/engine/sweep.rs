//! A sweep: finds the subjects that need a run, and works on them several at a time.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use futures_util::{StreamExt as _, stream};

use super::observe::Observer;
use super::outcome::{Outcome, Postponed};
use super::pin;
use super::services::Engine;
use crate::domain::commits::Committer;
use crate::domain::digest::Digest;
use crate::domain::facts::Listing;
use crate::domain::fault::{Code, Result};
use crate::domain::ids::{Branch, Oid, Subject};
use crate::domain::record::Journal;
use crate::git::Refs;
use crate::journal;
use crate::policy::Policy;
use crate::policy::codeowners::CodeOwners;
use crate::rules::plan::{End, OpenPull, Reliance, Shard, sweep};

/// How many subjects one run works on at a time.
const CONCURRENT_SUBJECTS: usize = 4;

/// What a sweep has found to do.
pub struct Survey {
    /// The subjects to work on, starting with the one that has waited longest.
    pub subjects: Vec<Subject>,
    /// The open pull requests that it skips.
    pub unchanged: Vec<Subject>,
    /// The pull requests that have a journal and are no longer open.
    ended: BTreeMap<Subject, EndedPull>,
    /// `None` while the policy is broken.
    archive_after: Option<Duration>,
    /// Who commits to the archive.
    pub committer: Committer,
}

struct EndedPull {
    /// The blob of its journal at the time of the survey.
    blob: Oid,
    end: End,
}

impl Observer {
    pub async fn survey(&self, shard: Option<Shard>) -> Result<Survey> {
        let (mut listings, refs) = tokio::try_join!(self.forge.open_pulls(), self.journals.sync())?;
        let is_in_shard = |subject: &Subject| shard.is_none_or(|shard| shard.holds(subject));
        listings.retain(|listing| is_in_shard(&listing.subject));
        let is_hosted = self.forge.abilities().hosted;
        let mut recorded = if is_hosted { self.journals.subjects().await? } else { Vec::new() };
        recorded.retain(is_in_shard);
        self.journals.prefetch(&recorded).await?;
        // If any pull request is open, some will be read, and their merge bases need the default
        // branch's history. Otherwise the tip is enough.
        let policy = if listings.is_empty() {
            self.policy_without_history(&refs).await?
        } else {
            self.fetch_ahead(&listings, &refs).await;
            self.policy(&refs).await?
        }
        .parsed
        .ok();
        listings.extend(
            self.open_issues(policy.as_deref())
                .await?
                .into_iter()
                .filter(|it| is_in_shard(&it.subject)),
        );
        if policy.as_ref().is_some_and(|policy| policy.fix.agent.is_some()) {
            let commanded = self.issues_with_lost_commands(&listings, shard).await?;
            listings.extend(commanded);
        }
        let uses_owners = policy.as_ref().is_some_and(|policy| policy.codeowners);
        let owners = if uses_owners && !listings.is_empty() {
            let trusted = self.trusted(&refs).await?;
            // If the file cannot be read, each subject gets a run, which reports the error.
            let files = pin::all_files(&*self.source, &trusted);
            pin::owners(&*files, &*self.forge).await.unwrap_or_default()
        } else {
            None
        };
        let rows = self.open_pulls(&listings, &refs, policy.as_deref(), owners.as_deref()).await;
        let choice = sweep::choose(rows, self.forge.now());

        let listed: BTreeSet<&Subject> = listings.iter().map(|listing| &listing.subject).collect();
        let (mut ended, mut interrupted) = (BTreeMap::new(), Vec::new());
        for subject in recorded.into_iter().filter(|subject| !listed.contains(subject)) {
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
        let closed = ended.iter().filter(|(_, ended)| ended.end == End::Unrecorded);
        let closed: Vec<Subject> = closed.map(|(subject, _)| subject.clone()).collect();
        let subjects = choice.order(&interrupted, &closed);
        let committer = Policy::committer(policy.as_deref(), self.forge.repository());
        let archive_after = policy.map(|policy| sweep::archive_after(&policy, self.forge.now()));
        Ok(Survey { subjects, unchanged: choice.skipped, ended, archive_after, committer })
    }

    /// Gets the default branch, and the heads that an idle sweep goes on to read, in one download.
    /// Whatever this fails to get is asked for again by the step that needs it, which reports the error.
    async fn fetch_ahead(&self, listings: &[Listing], refs: &Refs) {
        let rereads = sweep::likely_rereads(listings, self.forge.now()).into_iter();
        let heads = rereads.filter_map(|it| self.forge.abilities().head_reference(&it.subject));
        let names = heads.chain([format!("refs/heads/{}", self.forge.repository().default_branch)]);
        let wanted =
            Vec::from_iter(names.filter_map(|name| Some((name.clone(), refs.get(&name)?.clone()))));
        if let Err(fault) = self.source.obtain(&wanted).await {
            tracing::debug!("{fault}");
        }
    }

    /// What the sweep knows of each listed subject.
    ///
    /// Where a journal or a target cannot be read, its subjects count as not settled. Each then gets
    /// a run, which reports the error.
    async fn open_pulls(
        &self,
        listings: &[Listing],
        refs: &Refs,
        policy: Option<&Policy>,
        owners: Option<&CodeOwners>,
    ) -> Vec<OpenPull> {
        let (mut rows, mut by_target) = (Vec::new(), BTreeMap::<&Branch, Vec<_>>::new());
        let row = |listing, journal: &Journal, on_target: Option<&Digest>| {
            OpenPull::new(listing, journal, policy, owners, on_target, self.forge.now())
        };
        for listing in listings {
            let file = self.journals.load(&listing.subject).await.unwrap_or_default();
            let mut journal = journal::decode(file.as_ref());
            match policy.and_then(|policy| Reliance::when_settled(&journal, policy)) {
                Some(reliance) => {
                    // Only the last record is needed from here on.
                    journal.records = Vec::from_iter(journal.records.pop());
                    by_target
                        .entry(&listing.target)
                        .or_default()
                        .push((listing, journal, reliance));
                }
                None => rows.push(row(listing, &journal, None)),
            }
        }
        let Some(policy) = policy else { return rows };
        for (target, pulls) in &by_target {
            let reliances: Vec<&Reliance> = pulls.iter().map(|(.., reliance)| reliance).collect();
            let digests =
                self.survey_target(refs, target, policy, &reliances).await.unwrap_or_default();
            for (at, (listing, journal, _)) in pulls.iter().enumerate() {
                rows.push(match digests.get(at) {
                    Some(Some(digest)) => row(listing, journal, Some(digest)),
                    _ => row(listing, &Journal::default(), None),
                });
            }
        }
        rows
    }

    async fn end_of(&self, subject: &Subject) -> Result<Option<EndedPull>> {
        let Some(file) = self.journals.load(subject).await? else { return Ok(None) };
        let end = End::of(&journal::decode(Some(&file)));
        let is_deleted = end == End::Unrecorded
            && self.forge.pull(subject).await.is_err_and(|fault| fault.code == Code::NotFound);
        Ok(Some(EndedPull {
            blob: file.blob,
            end: if is_deleted { End::Unrecordable } else { end },
        }))
    }

    /// The subjects to archive after a sweep with these outcomes. Each comes with its journal's
    /// blob, and is archived only if that has not changed.
    pub fn to_archive(&self, survey: &Survey, outcomes: &[Outcome]) -> Vec<(Subject, Oid)> {
        let is_unrecordable = |subject: &Subject| {
            let done = outcomes
                .iter()
                .find(|it| it.subject == *subject && it.fault.is_none() && it.postponed.is_none());
            let report = done.and_then(|outcome| outcome.report.as_ref());
            report.is_some_and(|report| End::is_unrecordable(report.pull.state, &report.gate))
        };
        let ended = survey.ended.iter().map(|(subject, EndedPull { blob, end })| {
            let is_over = *end == End::Unrecorded && is_unrecordable(subject);
            ((subject.clone(), blob.clone()), if is_over { End::Unrecordable } else { *end })
        });
        sweep::to_archive(ended.collect(), survey.archive_after, self.forge.now())
    }
}

impl Engine {
    /// Returns an outcome for each subject, in order, followed by outcomes for any siblings that
    /// needed a run as a result. One subject's failure does not stop the others, but a rate limit
    /// does.
    pub async fn serve_all(&self, subjects: &[Subject]) -> Vec<Outcome> {
        let is_limited = Cell::new(false);
        let serve = async |subject: &Subject| {
            if is_limited.get() || self.stop.is_due() {
                let postponed =
                    if is_limited.get() { Postponed::RateLimited } else { Postponed::Stopped };
                return Outcome::postponed(subject, postponed);
            }
            let outcome = self.serve(subject).await;
            if outcome.fault.as_ref().is_some_and(|it| it.code == Code::RateLimited) {
                is_limited.set(true);
            }
            outcome
        };
        let numbered = async |(index, subject)| (index, serve(subject).await);
        let served = stream::iter(subjects.iter().enumerate())
            .map(&numbered)
            .buffer_unordered(CONCURRENT_SUBJECTS);
        let mut outcomes: Vec<(usize, Outcome)> = served.collect().await;
        outcomes.sort_by_key(|(index, _)| *index);

        let served = outcomes.iter().filter_map(|(_, outcome)| outcome.report.as_ref());
        let follow_ups = served.flat_map(|it| sweep::follow_ups(&it.pull, &it.siblings, &it.gate));
        let extra: BTreeSet<Subject> = follow_ups.filter(|it| !subjects.contains(it)).collect();
        let mut outcomes: Vec<Outcome> = outcomes.into_iter().map(|(_, outcome)| outcome).collect();
        for subject in &extra {
            outcomes.push(serve(subject).await);
        }
        outcomes
    }
}
