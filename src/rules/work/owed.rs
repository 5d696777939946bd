//! All the work that is owed on one subject: agent calls, a push and a merge. None of it changes the
//! verdict.

use super::job::Job;
use super::merge::MergeState;
use super::triage::questions;
use super::{costs, merge, review_jobs};
use crate::domain::record::Record;
use crate::rules::input::{Input, Rally};
use crate::rules::verdict::Assessment;
use crate::rules::work::fix::chain::{Chain, Push};
use crate::rules::work::fix::status::FixStatus;
use crate::rules::work::fix::steps;
use crate::rules::work::fix::steps::FixStep;
use crate::rules::work::triage::assess;
use crate::rules::work::triage::inbox::Inbox;

#[derive(Default)]
pub struct OwedWork {
    /// The calls that the budget lets start, or that are under way.
    pub jobs: Vec<Job>,
    pub inbox: Inbox,
    /// `None` if the policy has no implementer.
    pub fix: Option<FixStatus>,
    /// The record that the implementer's state calls for, if the journal lacks it.
    pub fix_record: Option<Record>,
    /// Whether the budget keeps every fix and triage call from starting.
    pub is_withheld: bool,
    /// `None` unless the pull request has passed, merging is on, and no agent is at work.
    pub merge: Option<MergeState>,
}

impl OwedWork {
    pub fn of(rally: Option<&Rally<'_>>, assessment: &Assessment) -> Self {
        let Some(rally) = rally.filter(|it| it.input.damage.is_none()) else {
            return Self::default();
        };
        let (input, is_busy) = (rally.input, assessment.is_busy());
        let mut inbox = assess::inbox(rally, is_busy);
        questions::add(&mut inbox, rally, &assessment.review, is_busy);
        let branch_is_free = !inbox.has_work() && inbox.escalation.is_none();
        let (fix, step) = steps::next(rally, assessment, branch_is_free).unzip();
        let (fix_job, fix_record) = match step {
            Some(FixStep::Call(job)) => (Some(*job), None),
            Some(FixStep::Record(record)) => (None, Some(*record)),
            Some(FixStep::Nothing) | None => (None, None),
        };

        let reviews =
            if is_busy { review_jobs::all(rally, &assessment.review) } else { Vec::new() };
        let others = || inbox.jobs().chain(&fix_job);
        let is_withheld = others().next().is_some() && costs::admit(input, others()).is_empty();
        let jobs =
            costs::admit(input, reviews.iter().chain(others())).into_iter().cloned().collect();

        let is_at_work =
            is_busy || inbox.is_at_work() || fix.as_ref().is_some_and(FixStatus::is_at_work);
        let may_merge =
            merge::is_enabled(input) && assessment.verdict.proof().is_ok() && !is_at_work;
        let merge = may_merge.then(|| merge::state(rally, inbox.escalation.is_some()));
        Self { jobs, inbox, fix, fix_record, is_withheld, merge }
    }

    /// Our commits are pushed together, once no call can add another.
    pub fn push(&self, input: &Input<'_>) -> Option<Push> {
        if !self.jobs.is_empty() && self.inbox.may_commit() {
            return None;
        }
        Chain::of(input)?.push()
    }
}
