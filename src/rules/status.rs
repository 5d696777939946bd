//! Which commit status should stand, under which name, and whether it already does.

use std::collections::BTreeSet;

use super::gate::Gate;
use super::ledger::Ledger;
use super::snapshot::Snapshot;
use super::step::{Effect, Wording};
use crate::domain::facts::{
    Abilities, PostedStatus, Pull, PullState, QueueEntry, Repository, Slot, State, Status,
};
use crate::domain::ids::{Branch, Context, Login};
use crate::domain::record::Journal;
use crate::policy::Policy;

/// A pass into a branch that is not gated must not open the gate of one that is.
pub fn context_for(policy: Option<&Policy>, repository: &Repository, target: &Branch) -> Context {
    let named = policy.and_then(|policy| policy.gated_branches.as_deref());
    if named.unwrap_or(std::slice::from_ref(&repository.default_branch)).contains(target) {
        Context::new("rallygate")
    } else {
        Context::new(format!("rallygate/{target}"))
    }
}

/// For a run that could read neither the policy nor the journal. The target may be a gated one, and
/// then only the statuses that link to this pull request tell.
pub fn context_as_posted(repository: &Repository, pull: &Pull, posted: &[PostedStatus]) -> Context {
    let usual = context_for(None, repository, &pull.target);
    let gated = context_for(None, repository, &repository.default_branch);
    let is_used = |context: &Context| {
        let mut shown = posted.iter().map(|it| &it.status);
        shown.any(|it| it.context == *context && it.url.is_some() && it.url == pull.url)
    };
    if is_used(&gated) && !is_used(&usual) { gated } else { usual }
}

pub(super) fn context(snapshot: &Snapshot) -> Context {
    let target = &snapshot.pull.target;
    // A broken policy cannot say which branches are gated, but the journal remembers.
    let last =
        snapshot.ledger().gates().rfind(|gate| snapshot.policy.is_err() && gate.target == *target);
    let from_policy = || context_for(snapshot.policy.as_deref().ok(), &snapshot.repository, target);
    last.map_or_else(from_policy, |gate| gate.context.clone())
}

/// What the forge shows now, and how to read it.
pub struct PostedStatuses<'a> {
    pub abilities: Abilities,
    pub me: &'a Login,
    pub slot: &'a Slot,
    pub posted: &'a [PostedStatus],
}

impl PostedStatuses<'_> {
    fn shown(&self, context: &Context) -> Option<&PostedStatus> {
        self.posted
            .iter()
            .find(|it| it.status.context.as_ref().eq_ignore_ascii_case(context.as_ref()))
    }

    /// The write that `status` needs, if any. With `any_text`, the right state is enough.
    pub fn ensure(&self, status: Status, any_text: bool) -> Option<Effect> {
        let in_pipeline = self.abilities.pipeline_statuses;
        let stands = self.shown(&status.context).is_some_and(|shown| {
            let reads_as =
                if in_pipeline { status.state.min(State::Changes) } else { status.state };
            let is_fixed = in_pipeline && status.state == State::Pending;
            shown.status.state == reads_as
                && (is_fixed || shown.creator.as_ref().is_none_or(|creator| creator == self.me))
                && (is_fixed || any_text || shown.status.description == status.description)
        });
        let can_post =
            self.abilities.hosted && matches!(self.slot, Slot::Commit(_) | Slot::Pipeline { .. });
        (can_post && !stands).then(|| Effect::Status { slot: self.slot.clone(), status })
    }
}

/// `standing_by` leaves the wording to the lease's holder.
pub(super) fn effects(
    snapshot: &Snapshot,
    gate: &Gate,
    words: &dyn Wording,
    standing_by: bool,
) -> Vec<Effect> {
    if !snapshot.is_change() {
        return Vec::new();
    }
    let (pull, me) = (&snapshot.pull, &snapshot.repository.me);
    let board = PostedStatuses {
        abilities: snapshot.abilities,
        me,
        slot: &pull.slot,
        posted: &snapshot.statuses,
    };
    let status = |context: &Context, state, description| Status {
        context: context.clone(),
        state,
        description,
        url: pull.url.clone(),
    };
    let sharers = |context: Context| {
        snapshot.siblings.iter().filter(move |sibling| sibling.context == context)
    };
    let is_open = pull.state == PullState::Open;

    let own = status(&gate.context, gate.state, words.status(snapshot, gate));
    let is_shared = sharers(gate.context.clone()).next().is_some();
    let mut effects: Vec<Effect> =
        board.ensure(own, standing_by || is_shared).filter(|_| is_open).into_iter().collect();

    for context in may_have_passed(snapshot, gate) {
        let is_left = pull.state == PullState::Closed || (is_open && *context != gate.context);
        let is_green =
            board.shown(context).is_some_and(|shown| shown.status.state == State::Approved);
        let others = sharers(context.clone()).map(|sibling| sibling.state).max();
        if is_left && is_green && others != Some(State::Approved) {
            effects.extend(board.ensure(
                status(context, others.unwrap_or(State::Pending), words.withdrawn(snapshot)),
                true,
            ));
        }
    }
    effects
}

/// The names under which this pull request may have left a success on its head, by closing
/// unmerged or by changing its target.
fn may_have_passed<'a>(snapshot: &'a Snapshot, gate: &'a Gate) -> BTreeSet<&'a Context> {
    let (ledger, pull) = (snapshot.ledger(), &snapshot.pull);
    // An end is recorded once the head is cleared. A success that stands there afterwards is
    // another pull request's, unless it is this run's own.
    let last = ledger.gates().next_back();
    let is_cleared = pull.state != PullState::Open
        && last.is_some_and(|it| it.pull != PullState::Open && it.head == pull.head)
        && !ledger.leases().any(|lease| lease.run == snapshot.run.id);
    let here = ledger.gates().filter(|it| it.head == pull.head && it.pull == PullState::Open);
    let unrecorded = snapshot.damage().map(|_| &gate.context);
    here.filter(|_| !is_cleared).map(|it| &it.it.context).chain(unrecorded).collect()
}

/// A merge queue's commit has the worst state of its members, each at the head that was queued.
pub fn of_queue(entry: &QueueEntry, members: &[(&Snapshot, Gate)]) -> State {
    let state = |(subject, head): &(_, _)| {
        let found = members.iter().find(|(it, _)| {
            it.pull.subject == *subject && it.pull.head == *head && it.pull.target == entry.target
        });
        found.map_or(State::Pending, |(_, gate)| gate.state)
    };
    entry.members.iter().map(state).max().unwrap_or(State::Pending)
}

/// The last state that the journal records, if that was about this head and this target.
pub fn announced(journal: &Journal, head: &str, target: &Branch) -> State {
    let last = Ledger(&journal.records).gates().next_back();
    let ours = last.filter(|gate| {
        gate.head.as_ref() == head && gate.target == *target && gate.pull == PullState::Open
    });
    if journal.damage.is_some() {
        State::Unknown
    } else {
        ours.map_or(State::Pending, |it| it.state)
    }
}
