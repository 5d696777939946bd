//! The planner: from a snapshot to what is owed next.

use jiff::{SignedDuration, Timestamp};

use super::next::{Guarded, Next, Plan, Steps};
use super::{lease, records, settle};
use crate::domain::digest::Identity;
use crate::domain::facts::PullState;
use crate::domain::ids::Subject;
use crate::domain::record::{Entry, Record};
use crate::rules::input::{Input, Rally, Snapshot, leases};
use crate::rules::people::intents;
use crate::rules::publish::{
    Effect, GateView, Posts, StatusUpdate, Wording, comments, note_replies, statuses,
};
use crate::rules::review::pin;
use crate::rules::verdict::Assessment;
use crate::rules::work::fix::Chain;
use crate::rules::work::watch::{deliveries, lifecycle};
use crate::rules::work::{MergeState, OwedWork};

/// How long after a pass the forge may still be working out that it can merge, and how often the
/// run looks in that time.
const MERGE_LAG: SignedDuration = SignedDuration::from_secs(10);
const MERGE_POLL: SignedDuration = SignedDuration::from_secs(1);

pub fn next(snapshot: &Snapshot, words: &dyn Wording) -> Next {
    let input = &Input::of(snapshot);
    let rally = Rally::of(input);
    let assessment = Assessment::of(input, rally.as_ref());
    let work = OwedWork::of(rally.as_ref(), &assessment);
    let planner =
        Planner { input, rally: rally.as_ref(), assessment: &assessment, work: &work, words };
    let reset = input.identity().and_then(|identity| intents::reset(input, identity));
    match (reset, input.identity()) {
        (Some(opening), _) => execute(Plan::Reset(opening), planner.view()),
        _ if input.damage.is_some() => planner.damaged(),
        (None, None) => planner.ended(),
        (None, Some(identity)) => planner.open(identity),
    }
}

fn execute(plan: Plan, gate: GateView) -> Next {
    Next::Execute { plan, gate: Box::new(gate) }
}

/// Appends the records if there are any, and otherwise only waits until `wake_at`.
fn finish(records: Vec<Record>, wake_at: Option<Timestamp>, gate: GateView) -> Next {
    if records.is_empty() {
        execute(Plan::Unleased { effects: Vec::new(), wake_at }, gate)
    } else {
        Next::Append(records)
    }
}

struct Planner<'a> {
    input: &'a Input<'a>,
    rally: Option<&'a Rally<'a>>,
    assessment: &'a Assessment,
    work: &'a OwedWork,
    words: &'a dyn Wording,
}

impl Planner<'_> {
    /// Nothing is recorded, but the gate shuts and says why.
    fn damaged(&self) -> Next {
        let gate = self.view();
        let mut effects: Vec<Effect> =
            self.statuses(&gate, false).into_iter().map(Effect::Status).collect();
        if self.input.pinned.is_some() {
            effects.extend(comments::summary(self.input, &gate, self.words));
        }
        execute(Plan::Unleased { effects: self.still_tried(effects), wake_at: None }, gate)
    }

    /// A closed or merged pull request gets no rally, and no journal if it had none, unless a
    /// target must hear of a bypass. Its end is recorded last, since sweeps stop looking at it
    /// then.
    fn ended(&self) -> Next {
        let (input, gate) = (self.input, self.view());
        let statuses = self.statuses(&gate, false).into_iter().map(Effect::Status);
        let withdrawals =
            self.still_tried(statuses.chain(comments::after_merge(input, &gate, self.words)));
        let needs_no_journal =
            input.journal.records.is_empty() && lifecycle::by_policy(input).is_none();
        if !withdrawals.is_empty() || needs_no_journal || !input.abandoned.is_empty() {
            return execute(Plan::Unleased { effects: withdrawals, wake_at: None }, gate);
        }
        let last_events = lifecycle::unrecorded(input);
        if !last_events.is_empty() {
            return Next::Append(last_events);
        }
        let (effects, identity) = (self.deliveries(), Identity::of(["ended"]));
        if !effects.is_empty() && lease::is_anothers(input, &identity) {
            return execute(Plan::StandBy(Vec::new()), gate);
        }
        if !effects.is_empty() {
            return self.under_lease(&identity, Steps { effects, ..Steps::default() }, None, gate);
        }
        let release = self.release();
        if deliveries::next_at(input).is_some() {
            return finish(Vec::from_iter(release), None, gate);
        }
        let end = records::gate(input, self.rally, self.assessment);
        let could_turn_green = input.abilities.hosted
            && input.pull.state == PullState::Closed
            && input.journal.has_passed(&input.pull.head);
        match leases::all_shown_at(input) {
            // Another run's success may be on its way. If that run is not done, a sweep looks again.
            Some(shown_at) if could_turn_green && end.is_some() => {
                let wake_at = (!leases::is_contested(input)).then_some(shown_at);
                finish(Vec::from_iter(release), wake_at, gate)
            }
            _ => finish(Vec::from_iter(release.or(end)), None, gate),
        }
    }

    fn open(&self, identity: &Identity) -> Next {
        let input = self.input;
        let new_intents = records::new_intents(input);
        if !new_intents.is_empty() {
            return Next::Append(new_intents);
        }
        if matches!(input.subject, Subject::Issue(_)) && input.journal.records.is_empty() {
            return finish(Vec::new(), None, self.view());
        }
        let standing_by = lease::is_anothers(input, identity);
        match self.unrecorded(standing_by) {
            Some(records) => Next::Append(records),
            None if standing_by => self.stand_by(),
            None => self.act(identity),
        }
    }

    /// The first of these that has anything to record. The steps that follow from agents' answers
    /// are left to the lease's holder.
    fn unrecorded(&self, standing_by: bool) -> Option<Vec<Record>> {
        let Self { input, rally, assessment, work, words } = *self;
        let if_ours = if standing_by { None } else { rally };
        let one = Vec::from_iter;
        let in_order: [&dyn Fn() -> Vec<Record>; 7] = [
            &|| lifecycle::unrecorded(input),
            &|| {
                if_ours.map_or(Vec::new(), |_| {
                    note_replies::closing_records(input, &work.inbox, words)
                })
            },
            &|| one(Chain::of(input).and_then(|chain| chain.outcome())),
            &|| one(rally.and_then(|rally| pin::unrecorded(rally, &assessment.review.seats))),
            &|| one(if_ours.and_then(|rally| records::review_progress(rally, assessment))),
            &|| one(records::gate(input, rally, assessment)),
            // After the gate, since a person's new head starts the implementer's count anew.
            &|| one(if_ours.and(work.fix_record.clone())),
        ];
        in_order.into_iter().map(|records| records()).find(|records| !records.is_empty())
    }

    fn stand_by(&self) -> Next {
        if let Some(release) = self.release() {
            return Next::Append(vec![release]);
        }
        let gate = self.view();
        let shutting = self.statuses(&gate, true).into_iter().filter(|it| it.proof().is_none());
        execute(Plan::StandBy(self.still_tried(shutting.map(Effect::Status))), gate)
    }

    /// The gate is shut before anything else is written, and opened only after everything is.
    fn act(&self, identity: &Identity) -> Next {
        let Self { input, rally, assessment, work, words } = *self;
        let gate = self.view();
        let statuses = self.statuses(&gate, false);
        let is_shown = statuses.is_empty();
        let (opening, shutting): (Vec<_>, Vec<_>) =
            statuses.into_iter().partition(|it| it.proof().is_some());
        let shutting = self.still_tried(shutting.into_iter().map(Effect::Status));

        let Posts { effects, held_until } = Posts::of(input, rally, assessment, work, &gate, words);
        let mut steps = Steps {
            effects: self
                .still_tried(effects.into_iter().chain(opening.into_iter().map(Effect::Status))),
            guarded: work.push(input).map(Guarded::Push),
            jobs: work.jobs.clone(),
        };
        steps.effects.extend(self.deliveries());
        // A merge ends the pull request, so all else comes before it, and so does its own record.
        if is_shown && steps.is_empty() && held_until.is_none() {
            steps.guarded = self.merge();
            if let Some(record) = steps.guarded.as_ref().and_then(|_| records::merge_attempt(input))
            {
                return Next::Append(vec![record]);
            }
        }
        let wake_at = held_until.into_iter().chain(self.merge_poll_at()).min();
        let keeps_lease = wake_at.is_some() && leases::holder(input, identity).is_some();
        if !steps.is_empty() || held_until.is_some() || keeps_lease {
            steps.effects.splice(..0, shutting);
            self.under_lease(identity, steps, wake_at, gate)
        } else if !shutting.is_empty() || wake_at.is_some() {
            execute(Plan::Unleased { effects: shutting, wake_at }, gate)
        } else {
            finish(settle::records(input, assessment, work, self.release()), None, gate)
        }
    }

    /// These steps, once the lease is ours and fresh.
    fn under_lease(
        &self,
        identity: &Identity,
        steps: Steps,
        wake_at: Option<Timestamp>,
        gate: GateView,
    ) -> Next {
        let input = self.input;
        match leases::holder(input, identity).map(|it| (it.until, lease::renew_at(input, &it))) {
            Some((lease_until, renew_at)) if input.now < renew_at => {
                let wake_at = wake_at.map_or(renew_at, |at| at.min(renew_at));
                execute(Plan::Leased { steps, lease_until, wake_at }, gate)
            }
            _ => Next::Append(vec![lease::take(input, identity)]),
        }
    }

    fn merge(&self) -> Option<Guarded> {
        let (proof, policy) = (self.assessment.verdict.proof().ok()?, self.input.valid_policy()?);
        (self.work.merge == Some(MergeState::Due))
            .then(|| Guarded::Merge { proof: proof.clone(), method: policy.merge.method })
    }

    /// When to ask the forge again within this run, as it may only be slow to allow the merge.
    fn merge_poll_at(&self) -> Option<Timestamp> {
        let (records, now) = (self.input.journal.records, self.input.now);
        let is_news = |record: &&Record| matches!(record.entry, Entry::Gate(_) | Entry::Merge(_));
        let (last, pause) = match self.work.merge.as_ref()? {
            MergeState::Unasked => (records.last()?, SignedDuration::ZERO),
            MergeState::Unclear | MergeState::Blocked(_) => {
                (records.iter().rfind(is_news)?, MERGE_POLL)
            }
            _ => return None,
        };
        if now.duration_since(last.at).abs() < MERGE_LAG {
            now.checked_add(pause).ok()
        } else {
            None
        }
    }

    fn view(&self) -> GateView {
        GateView::new(self.input, self.rally, self.assessment, self.work)
    }

    fn statuses(&self, gate: &GateView, standing_by: bool) -> Vec<StatusUpdate> {
        statuses::of_pull(self.input, gate, &self.assessment.verdict, self.words, standing_by)
    }

    fn deliveries(&self) -> Vec<Effect> {
        self.still_tried(deliveries::due(self.input).into_iter().map(Effect::Deliver))
    }

    fn release(&self) -> Option<Record> {
        lease::release_record(&self.input.journal, &self.input.run.id, self.input.now)
    }

    /// Leaves out the writes that this run has given up on.
    fn still_tried(&self, effects: impl IntoIterator<Item = Effect>) -> Vec<Effect> {
        effects.into_iter().filter(|effect| !self.input.abandoned.contains(&effect.key())).collect()
    }
}
