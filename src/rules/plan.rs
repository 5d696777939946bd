//! The planner: from a snapshot to the steps that are still owed.

use super::gate::{Gate, Reason};
use super::lease::{self, Quiet};
use super::rally::Rally;
use super::snapshot::{Mode, Snapshot};
use super::step::{Effect, Plan, Step, Wording};
use super::{intents, pool, receipts, show, status, sweep, threads};
use crate::domain::facts::{Listing, PullState, State};
use crate::domain::ids::{Digest, Identity};
use crate::domain::record::{Announced, Entry, Record};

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
    let has_passed =
        snapshot.ledger().gates().any(|it| it.head == pull.head && it.state == State::Approved);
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
    let requests = intents::records(snapshot, identity);
    if !requests.is_empty() {
        return appends(requests);
    }
    let working = rally.as_ref().filter(|_| !plan.standing_by);
    let next = (rally.as_ref().and_then(|rally| rally.pin(&gate.seats)))
        .or_else(|| working.and_then(|rally| progress(rally, gate)))
        .or_else(|| announce(snapshot, gate));
    if next.is_some() {
        return appends(next);
    }

    let statuses = status::effects(snapshot, gate, words, plan.standing_by);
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
    let jobs = gate
        .seats
        .iter()
        .flat_map(|seat| &seat.jobs)
        .chain(gate.judge.iter().flat_map(|judge| &judge.jobs));
    leased.extend(jobs.filter(|_| gate.busy).map(|job| Step::Job(Box::new(job.clone()))));
    if leased.is_empty() && quiet.ends_at().is_none() {
        return if steps.is_empty() { finish(snapshot, gate) } else { steps };
    }
    let Some(lease) = holder.filter(|lease| snapshot.now < lease::renew_at(snapshot, lease)) else {
        return appends([lease::take(snapshot, identity)]);
    };
    plan.lease_until = Some(lease.until);
    plan.wake_at = quiet.ends_at().into_iter().chain([lease::renew_at(snapshot, &lease)]).min();
    steps.extend(leased);
    steps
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
    }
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
    let announced = Announced {
        head: pull.head.clone(),
        identity: snapshot.identity().cloned(),
        target: pull.target.clone(),
        context: gate.context.clone(),
        pull: pull.state,
        state: gate.state,
        inputs,
    };
    let is_news = snapshot.ledger().gates().next_back().is_none_or(|last| *last.it != announced);
    is_news.then(|| snapshot.decide(Entry::Gate(announced)))
}

/// Nothing is owed now: lets go of the lease, and notes for sweeps if time alone will change nothing.
fn finish(snapshot: &Snapshot, gate: &Gate) -> Vec<Step> {
    let (pull, release) = (&snapshot.pull, release(snapshot));
    let may_change = |reason: &Reason| match reason {
        Reason::SeatFailed { setback, required: true, .. }
        | Reason::JudgeFailed { setback, .. } => {
            setback.retry_at.is_some()
                || setback.failure.kind == crate::domain::finding::FailureKind::Unready
        }
        _ => matches!(reason, Reason::NoReviewers | Reason::NoPipeline),
    };
    let is_quiet = !gate.busy
        && snapshot.siblings.is_empty()
        && snapshot.abandoned.is_empty()
        && !lease::is_contested(snapshot)
        && !gate.reasons.iter().any(may_change);
    let may_write =
        snapshot.abilities.hosted && (release.is_some() || snapshot.run.mode == Mode::Sweep);
    let settled =
        snapshot.policy.as_ref().ok().filter(|_| is_quiet && may_write).and_then(|policy| {
            let (subject, head, target) =
                (pull.subject.clone(), pull.head.clone(), pull.target.clone());
            let stamp = sweep::stamp(
                &Listing { subject, head, target, updated_at: pull.updated_at },
                policy,
            );
            (!sweep::is_settled(&snapshot.journal, &stamp))
                .then(|| snapshot.decide(Entry::Settled(stamp)))
        });
    appends(release.into_iter().chain(settled))
}
