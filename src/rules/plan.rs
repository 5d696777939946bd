//! The planner: from a snapshot to the steps that are still owed.

use super::fix::{self, Chain};
use super::gate::Gate;
use super::lease::{self, Quiet};
use super::rally::Rally;
use super::reason::Reason;
use super::snapshot::Snapshot;
use super::step::{Effect, Plan, Step, Wording};
use super::triage::{self, blocking};
use super::{
    budget, document, intents, merge, pool, receipts, reminders, settle, show, status, threads,
    watch,
};
use crate::domain::facts::{PullState, State};
use crate::domain::ids::{Digest, Identity, Subject};
use crate::domain::record::{Entry, GateRecord, Record};

pub fn plan(snapshot: &Snapshot, words: &dyn Wording) -> Plan {
    let gate = Gate::of(snapshot);
    let mut plan =
        Plan { steps: Vec::new(), wake_at: None, lease_until: None, standing_by: false, gate };
    let reset = snapshot.identity().and_then(|identity| intents::reset(snapshot, identity));
    plan.steps = match (reset, snapshot.identity()) {
        (Some(reset), _) => vec![Step::Guarded(reset)],
        _ if snapshot.damage().is_some() => damaged(snapshot, &plan.gate, words),
        (None, None) => ended(snapshot, &mut plan, words),
        (None, Some(identity)) => open(snapshot, identity, &mut plan, words),
    };
    plan
}

/// The next records of what people have said. A report counts them too, though it stores nothing.
pub fn heard(snapshot: &Snapshot) -> Vec<Record> {
    let Some(identity) = snapshot.identity().filter(|_| snapshot.damage().is_none()) else {
        return Vec::new();
    };
    let is_document = matches!(snapshot.subject, Subject::Document(_));
    let of_document =
        || document::ask(snapshot).or_else(|| document::seal(snapshot, &Gate::of(snapshot)));
    if let Some(record) = is_document.then(of_document).flatten() {
        return vec![record];
    }
    Some(intents::records(snapshot, identity))
        .filter(|records| !records.is_empty())
        .unwrap_or_else(|| blocking::records(snapshot))
}

/// What `heard` gives, and then the state that follows, for a command that does no more than that.
pub fn noted(snapshot: &Snapshot) -> Vec<Record> {
    let announced = || announce(snapshot, &Gate::of(snapshot)).into_iter().collect();
    Some(heard(snapshot)).filter(|records| !records.is_empty()).unwrap_or_else(announced)
}

fn appends(records: impl IntoIterator<Item = Record>) -> Vec<Step> {
    records.into_iter().map(|record| Step::Append(Box::new(record))).collect()
}

fn ensures(snapshot: &Snapshot, effects: impl IntoIterator<Item = Effect>) -> Vec<Step> {
    let live = effects.into_iter().filter(|effect| !snapshot.abandoned.contains(&effect.key()));
    live.map(Step::Ensure).collect()
}

fn release(snapshot: &Snapshot) -> Option<Record> {
    lease::parting(&snapshot.journal.records, &snapshot.run.id, snapshot.now)
}

/// Nothing is recorded, but the gate closes and says why.
fn damaged(snapshot: &Snapshot, gate: &Gate, words: &dyn Wording) -> Vec<Step> {
    let summary =
        snapshot.identity().and_then(|_| show::summary(snapshot, gate, words, &Quiet::default()));
    ensures(snapshot, status::effects(snapshot, gate, words, false).into_iter().chain(summary))
}

/// A closed or merged pull request gets no rally, and no journal if it had none.
fn ended(snapshot: &Snapshot, plan: &mut Plan, words: &dyn Wording) -> Vec<Step> {
    let (gate, pull) = (&plan.gate, &snapshot.pull);
    let withdrawals = ensures(snapshot, status::effects(snapshot, gate, words, false));
    if !withdrawals.is_empty()
        || snapshot.journal.records.is_empty()
        || !snapshot.abandoned.is_empty()
    {
        // The end is recorded last, since sweeps stop looking at a pull request once it is.
        return withdrawals;
    }
    let last_events = watch::records(snapshot);
    if !last_events.is_empty() {
        return appends(last_events);
    }
    let deliveries = ensures(snapshot, watch::deliveries_due(snapshot));
    if !deliveries.is_empty() {
        let identity = Digest::of(["ended"]);
        plan.standing_by =
            lease::holder(snapshot, &identity).is_some_and(|it| it.run != snapshot.run.id);
        return if plan.standing_by {
            Vec::new()
        } else {
            under_lease(snapshot, &identity, plan, deliveries)
        };
    }
    if watch::next_delivery_at(snapshot).is_some() {
        return appends(release(snapshot));
    }
    let has_passed = snapshot.ledger().has_passed(&pull.head);
    let may_turn_green = has_passed && snapshot.abilities.hosted && pull.state == PullState::Closed;
    let end = announce(snapshot, gate);
    match lease::all_shown_at(snapshot).filter(|_| may_turn_green && end.is_some()) {
        // Another run's success may be on its way. If that run is not done, a sweep looks again.
        Some(shown_at) => {
            plan.wake_at = (!lease::is_contested(snapshot)).then_some(shown_at);
            appends(release(snapshot))
        }
        None => appends(release(snapshot).or(end)),
    }
}

fn open(
    snapshot: &Snapshot,
    identity: &Identity,
    plan: &mut Plan,
    words: &dyn Wording,
) -> Vec<Step> {
    let (gate, rally) = (&plan.gate, Rally::of(snapshot));
    let holder = lease::holder(snapshot, identity);
    plan.standing_by = holder.is_some_and(|lease| lease.run != snapshot.run.id);
    let heard = heard(snapshot);
    if !heard.is_empty() {
        return appends(heard);
    }
    if matches!(snapshot.subject, Subject::Issue(_)) && snapshot.journal.records.is_empty() {
        return Vec::new();
    }
    let events = watch::records(snapshot);
    if !events.is_empty() {
        return appends(events);
    }
    let working = rally.as_ref().filter(|_| !plan.standing_by);
    let closed = working.map(|_| triage::records(snapshot, &gate.inbox, words)).unwrap_or_default();
    if !closed.is_empty() {
        return appends(closed);
    }
    let next = (Chain::of(snapshot).and_then(|chain| chain.outcome()))
        .or_else(|| rally.as_ref().and_then(|rally| rally.pin(&gate.seats)))
        .or_else(|| working.and_then(|rally| progress(rally, gate)))
        .or_else(|| announce(snapshot, gate))
        // After the head is announced, since a person's new head starts the implementer's count anew.
        .or_else(|| working.and(gate.fix.as_ref())?.unrecorded.clone());
    if next.is_some() {
        return appends(next);
    }

    let statuses = status::effects(snapshot, gate, words, plan.standing_by);
    let is_shown = statuses.is_empty();
    let opens = |effect: &Effect| matches!(effect, Effect::Status { status, .. } if status.state == State::Approved);
    let (opening, closing): (Vec<_>, Vec<_>) = statuses.into_iter().partition(opens);
    let mut steps = ensures(snapshot, closing);
    if plan.standing_by {
        return release(snapshot).map_or(steps, |release| appends([release]));
    }

    let quiet = Quiet::of(snapshot);
    let mut leased = ensures(
        snapshot,
        posts(snapshot, rally.as_ref(), gate, words, &quiet).into_iter().chain(opening),
    );
    leased.extend(work(snapshot, gate));
    leased.extend(ensures(snapshot, watch::deliveries_due(snapshot)));
    // A merge ends the pull request, so all else comes before it.
    match merge::step(snapshot, gate)
        .filter(|_| is_shown && leased.is_empty() && quiet.ends_at().is_none())
    {
        Some(first @ Step::Append(_)) => return vec![first],
        merge => leased.extend(merge),
    }
    let wake_at = quiet.ends_at().into_iter().chain(merge::poll_at(snapshot, gate)).min();
    if leased.is_empty() && quiet.ends_at().is_none() && (wake_at.is_none() || holder.is_none()) {
        plan.wake_at = wake_at;
        let is_done = steps.is_empty() && wake_at.is_none();
        return if is_done {
            appends(settle::records(snapshot, gate, release(snapshot)))
        } else {
            steps
        };
    }
    plan.wake_at = wake_at;
    steps.extend(leased);
    under_lease(snapshot, identity, plan, steps)
}

/// These steps, once the lease is ours and fresh.
fn under_lease(
    snapshot: &Snapshot,
    identity: &Identity,
    plan: &mut Plan,
    steps: Vec<Step>,
) -> Vec<Step> {
    let holder = lease::holder(snapshot, identity);
    let Some(lease) = holder.filter(|lease| snapshot.now < lease::renew_at(snapshot, lease)) else {
        return appends([lease::take(snapshot, identity)]);
    };
    plan.lease_until = Some(lease.until);
    plan.wake_at = plan.wake_at.into_iter().chain([lease::renew_at(snapshot, &lease)]).min();
    steps
}

/// The calls that the budget allows, and the push once no call can add to it.
fn work(snapshot: &Snapshot, gate: &Gate) -> Vec<Step> {
    let reviews = gate.review_jobs().filter(|_| gate.busy);
    let jobs = reviews.chain(gate.inbox.jobs()).chain(gate.fix.iter().flat_map(|fix| &fix.job));
    let jobs = budget::admit(snapshot, jobs);
    let is_complete = jobs.is_empty() || !gate.inbox.may_commit();
    let push = Chain::of(snapshot).filter(|_| is_complete).and_then(|chain| chain.push());
    let jobs = jobs.into_iter().map(|job| Step::Job(Box::new(job.clone())));
    jobs.chain(push.map(Step::Guarded)).collect()
}

/// The next record that follows from the answers so far.
fn progress(rally: &Rally<'_>, gate: &Gate) -> Option<Record> {
    let seats = gate.seats.iter().map(|seat| &seat.unrecorded);
    let mut unready = seats.chain(gate.judge.iter().map(|judge| &judge.unrecorded)).flatten();
    pool::next(rally)
        .or_else(|| unready.next().filter(|_| gate.busy).cloned())
        .or_else(|| receipts::next(rally, &gate.seats))
}

fn posts(
    snapshot: &Snapshot,
    rally: Option<&Rally<'_>>,
    gate: &Gate,
    words: &dyn Wording,
    quiet: &Quiet,
) -> Vec<Effect> {
    if !snapshot.abilities.hosted {
        return Vec::new();
    }
    let mut posts: Vec<Effect> = show::summary(snapshot, gate, words, quiet).into_iter().collect();
    posts.extend(show::answers(snapshot, gate, words, quiet));
    if let Some(rally) = rally {
        posts.extend(receipts::effects(rally, &gate.seats, words, quiet));
        if !gate.busy {
            posts.extend(threads::effects(rally, &gate.findings, words, quiet));
        }
        posts.extend(triage::effects(snapshot, &gate.inbox, words, quiet));
        posts.extend(fix::effect(rally, gate, words));
    }
    posts.extend(reminders::due(snapshot, gate, words, quiet));
    posts.extend(document::close(snapshot));
    posts
}

/// The record of the gate's state, unless the last one says the same.
fn announce(snapshot: &Snapshot, gate: &Gate) -> Option<Record> {
    let pull = &snapshot.pull;
    let policy = snapshot.policy.as_ref().map_or("", |policy| policy.digest.as_ref());
    // A reply in a thread leaves no record of its own, but it makes a finding unjudged.
    let work = format!("{} {} {:?} {}", gate.rally, pull.draft, pull.slot, gate.busy);
    let inputs = match snapshot.identity() {
        Some(_) => Digest::of([pull.title.trim(), pull.description.trim(), policy, &work]),
        None => Digest::of([""; 0]),
    };
    let announced = GateRecord {
        head: pull.head.clone(),
        identity: snapshot.identity().cloned(),
        target: pull.target.clone(),
        context: gate.context.clone(),
        pull: pull.state,
        state: gate.state,
        parts: gate.tally.parts(),
        owed: gate.owed().map(|it| it.role.name.clone()).collect(),
        skipped: gate.reasons.iter().find_map(|reason| match reason {
            Reason::Skipped(rule) => Some(rule.clone()),
            _ => None,
        }),
        inputs,
    };
    let is_news = snapshot.ledger().gates().next_back().is_none_or(|last| *last.it != announced);
    is_news.then(|| snapshot.decide(Entry::Gate(announced)))
}
