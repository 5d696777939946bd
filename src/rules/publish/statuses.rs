//! Which commit statuses a pull request or a merge queue's commit should have.

use std::collections::BTreeSet;

use super::status_update::{PostedStatuses, StatusUpdate, WantedStatus};
use super::view::GateView;
use super::wording::Wording;
use crate::domain::facts::{Pull, PullState, QueueEntry, Repository, State};
use crate::domain::ids::{Branch, Context};
use crate::domain::record::{GateRecord, Journal};
use crate::policy::Policy;
use crate::rules::input::{Input, JournalView, Row};
use crate::rules::verdict::{QueueMember, Shut, Verdict, queue, status_name};

/// The gate's own status, and the withdrawal of any success that no longer stands. A run that is
/// `standing_by` leaves the description to the lease's holder.
pub fn of_pull(
    input: &Input<'_>,
    gate: &GateView,
    verdict: &Verdict,
    words: &dyn Wording,
    standing_by: bool,
) -> Vec<StatusUpdate> {
    if !input.is_change() {
        return Vec::new();
    }
    let pull = &input.pull;
    let posted = PostedStatuses {
        abilities: input.abilities,
        me: &input.repository.me,
        slot: &pull.slot,
        posted: &input.statuses,
    };
    let worst_sibling = |context: &Context| {
        input.siblings.iter().filter(|it| it.context == *context).map(|it| it.state).max()
    };
    let is_open = pull.state == PullState::Open;
    let mut updates = Vec::new();
    // Advice is given once there is some.
    if is_open && !(gate.context.is_advisory() && gate.busy) {
        updates.extend(posted.update_to(WantedStatus {
            context: &gate.context,
            verdict: verdict.proof(),
            description: words.status(input, gate),
            url: pull.url.clone(),
            any_description: standing_by || worst_sibling(&gate.context).is_some(),
        }));
    }
    if gate.context.is_advisory() {
        return updates;
    }
    for context in may_have_passed(input, &gate.context).into_iter().filter(|it| !it.is_advisory())
    {
        let is_given_up = pull.state == PullState::Closed || (is_open && *context != gate.context);
        let is_green = posted.shown(context).is_some_and(|it| it.status.state == State::Approved);
        // The success stays if other pull requests with this head have all earned it.
        let state = worst_sibling(context).map_or(Some(Shut::Pending), Shut::of);
        if let Some(state) = state
            && is_given_up
            && is_green
        {
            updates.extend(posted.update_to(WantedStatus {
                context,
                verdict: Err(state),
                description: words.withdrawn(input),
                url: pull.url.clone(),
                any_description: true,
            }));
        }
    }
    updates
}

/// The names under which this pull request may have left a success on its head.
fn may_have_passed<'a>(input: &Input<'a>, current: &'a Context) -> BTreeSet<&'a Context> {
    let (journal, pull) = (&input.journal, &input.pull);
    // A close is recorded only after the head's success is withdrawn. One that stands there later
    // is another pull request's, unless this very run has set it.
    let is_withdrawn = pull.state != PullState::Open
        && journal
            .gates()
            .next_back()
            .is_some_and(|it| it.pull != PullState::Open && it.head == pull.head)
        && !journal.leases().any(|lease| lease.run == input.run.id);
    let mut contexts = BTreeSet::new();
    if !is_withdrawn {
        let here = journal.gates().filter(|it| it.head == pull.head && it.pull == PullState::Open);
        contexts.extend(here.map(|gate| &gate.it.context));
    }
    if input.damage.is_some() {
        contexts.insert(current);
    }
    contexts
}

/// UNKNOWN, for a pull request that a run could not read. `policy` is `None` if that could not be
/// read either, and `says_advisory` is what its text told. An advisory gate posts nothing then.
pub fn of_unreadable(
    posted: &PostedStatuses<'_>,
    repository: &Repository,
    policy: Option<&Policy>,
    says_advisory: Option<bool>,
    pull: &Pull,
    description: String,
) -> Option<StatusUpdate> {
    let mut shown = posted.posted.iter().map(|it| it.status.context.is_advisory());
    let has_only_advised = !posted.posted.is_empty() && shown.all(|is_advisory| is_advisory);
    if policy.map(|it| it.is_advisory).or(says_advisory).unwrap_or(has_only_advised) {
        return None;
    }
    let mut context = status_name::for_target(policy, repository, &pull.target);
    // Without the policy, only the statuses that link here tell whether the target is a gated one.
    let gated = status_name::for_target(None, repository, &repository.default_branch);
    let is_used = |context: &Context| {
        let mut shown = posted.posted.iter().map(|it| &it.status);
        shown.any(|it| it.context == *context && it.url.is_some() && it.url == pull.url)
    };
    if policy.is_none() && is_used(&gated) && !is_used(&context) {
        context = gated;
    }
    posted.update_to(WantedStatus {
        context: &context,
        verdict: Err(Shut::Unknown),
        description,
        url: pull.url.clone(),
        any_description: false,
    })
}

pub fn of_queue_entry(
    posted: &PostedStatuses<'_>,
    context: &Context,
    entry: &QueueEntry,
    members: &[QueueMember],
    words: &dyn Wording,
) -> Option<StatusUpdate> {
    let verdict = queue::verdict(entry, members);
    posted.update_to(WantedStatus {
        context,
        verdict: verdict.as_ref().map_err(|shut| *shut),
        description: match members.iter().find(|it| it.has_expired_on(&entry.commit)) {
            Some(member) => words.expired_in_queue(&posted.abilities, &member.pull.subject),
            None => words.queue_status(verdict.as_ref().err().copied()),
        },
        url: None,
        any_description: true,
    })
}

/// What a journal says of one head and target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Recorded {
    /// No run has seen them yet.
    Nothing,
    /// PENDING, and a run can end that.
    UnderWay,
    /// The gate only advises.
    Advisory,
    /// Only a person can change this state.
    Settled(State),
}

/// The last state that the journal records, if that was for this head and this target.
pub fn recorded_state(journal: &Journal, head: &str, target: &Branch) -> Recorded {
    if journal.damage.is_some() {
        return Recorded::Settled(State::Unknown);
    }
    let is_this = |gate: &Row<'_, GateRecord>| {
        gate.head.as_ref() == head && gate.target == *target && gate.pull == PullState::Open
    };
    let last = JournalView::of(journal).gates().next_back();
    match last.filter(is_this) {
        None => Recorded::Nothing,
        Some(gate) if gate.context.is_advisory() => Recorded::Advisory,
        Some(gate) if gate.state == State::Pending && gate.awaits_person != Some(true) => {
            Recorded::UnderWay
        }
        Some(gate) => Recorded::Settled(gate.state),
    }
}
