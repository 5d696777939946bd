//! Which version of a change, into which target, the giver of a request had before them.
//!
//! A comment does not say which version it is about. Two things do: our `gate` records, each of
//! which announced a version, and the moves that the forge has dated. Where they leave any doubt,
//! the request is refused, and its giver is asked to repeat it with the commit in it.

use jiff::Timestamp;

use super::requests::Request;
use crate::domain::facts::{Move, MoveKind};
use crate::domain::record::{GateRecord, Refusal};
use crate::rules::input::{Input, Row};

/// How far our reading of the forge's clock can be behind it.
const CLOCK_LAG_SECONDS: i64 = 1;
/// How long after a move the forge may still show the pull request as it was, clocks allowed for.
const STALE_READ_SECONDS: i64 = 4;

/// Whether the request was written at this time or later. Forges date comments to the second.
pub(super) fn follows(request: &Request<'_>, time: Timestamp) -> bool {
    request.written.is_none_or(|written| time.as_second() <= written.as_second())
}

/// The last `gate` record before the request: for the commit that starts with `head`, or for any.
fn announced<'a>(
    input: &Input<'a>,
    request: &Request<'_>,
    head: Option<&str>,
) -> Option<Row<'a, GateRecord>> {
    input.journal.gates().rfind(|gate| {
        head.is_none_or(|head| gate.head.as_ref().starts_with(head))
            && gate.identity.is_some()
            && follows(request, gate.record.at)
    })
}

fn is_current(input: &Input<'_>, gate: &GateRecord) -> bool {
    gate.identity.as_ref() == input.identity() && gate.target == input.pull.target
}

/// Whether a command, which may name a commit, can only have meant the change as it is now.
pub(super) fn means_this_version(
    input: &Input<'_>,
    request: &Request<'_>,
    commit: Option<&str>,
) -> bool {
    let head = &input.pull.head;
    let is_head = commit.is_some_and(|commit| head.as_ref().starts_with(commit));
    match (commit, announced(input, request, commit)) {
        _ if !input.is_change() => true,
        _ if request.written.is_none() => is_head || commit.is_none(),
        _ if !means_this_target(input, request) => false,
        (None, shown) => {
            shown.is_some_and(|gate| gate.head == *head && is_current(input, &gate))
                && !has_moved(input, request, MoveKind::Push)
        }
        (Some(commit), _) if is_ambiguous(input, commit) => false,
        // After a retarget, the same commit is another change than the one that we announced.
        (Some(_), Some(gate)) => {
            is_current(input, &gate) || (gate.head == *head && gate.target != input.pull.target)
        }
        (Some(_), None) => is_head,
    }
}

/// Whether the pull request surely had its present target when the request was written.
pub(super) fn means_this_target(input: &Input<'_>, request: &Request<'_>) -> bool {
    if !input.is_change() || request.written.is_none() {
        return true;
    }
    let was_announced =
        announced(input, request, None).is_none_or(|gate| gate.target == input.pull.target);
    let was_retargeted_before = || {
        let is_before = |it: &Move| Some(it.at) < request.written;
        input
            .lookups
            .moves
            .iter()
            .flatten()
            .any(|it| it.kind == MoveKind::Retarget && is_before(it))
    };
    !has_moved(input, request, MoveKind::Retarget) && (was_announced || was_retargeted_before())
}

/// Whether this start of a commit's id fits two heads. A short id is cheap to imitate.
fn is_ambiguous(input: &Input<'_>, commit: &str) -> bool {
    let heads = input.journal.gates().map(|gate| &gate.it.head).chain([&input.pull.head]);
    let mut fitting = heads.filter(|head| head.as_ref().starts_with(commit));
    fitting.next().is_some_and(|first| fitting.any(|other| other != first))
}

/// Whether the head, or the target, may have moved after the request was written. A move in the
/// very second of the request came before it only if we had announced that move by then.
fn has_moved(input: &Input<'_>, request: &Request<'_>, kind: MoveKind) -> bool {
    let Some(written) = request.written.map(Timestamp::as_second) else { return false };
    let Some(moves) = &input.lookups.moves else { return true };
    let seconds = || moves.iter().filter(|it| it.kind == kind).map(|it| it.at.as_second());
    seconds().any(|second| second > written)
        || seconds().filter(|second| *second == written).count()
            > announced_moves(input, kind, written)
}

/// How many times in this second we announced a move to the present head, or the present target.
fn announced_moves(input: &Input<'_>, kind: MoveKind, second: i64) -> usize {
    let before = std::iter::once(None).chain(input.journal.gates().map(Some));
    let is_move = |(before, gate): &(Option<Row<'_, GateRecord>>, Row<'_, GateRecord>)| {
        (second - CLOCK_LAG_SECONDS..=second).contains(&gate.record.at.as_second())
            && before.is_none_or(|before| differ(kind, &before, gate))
            && is_as_announced(input, gate, kind)
    };
    before.zip(input.journal.gates()).filter(is_move).count()
}

fn is_as_announced(input: &Input<'_>, gate: &GateRecord, kind: MoveKind) -> bool {
    match kind {
        MoveKind::Push => gate.head == input.pull.head,
        MoveKind::Retarget => gate.target == input.pull.target,
    }
}

fn differ(kind: MoveKind, one: &GateRecord, other: &GateRecord) -> bool {
    match kind {
        MoveKind::Push => one.head != other.head,
        MoveKind::Retarget => one.target != other.target,
    }
}

/// Whether a forge's review does not reveal such a move through its commit.
fn is_hidden(input: &Input<'_>, kind: MoveKind) -> bool {
    kind == MoveKind::Retarget || !input.abilities.reviews_keep_their_commit
}

/// `None` if the moves were not fetched.
fn hidden_moves<'a>(input: &'a Input<'_>) -> Option<impl Iterator<Item = &'a Move>> {
    Some(input.lookups.moves.as_ref()?.iter().filter(|it| is_hidden(input, it.kind)))
}

/// Whether the review was submitted after the last such move. `None` if there was none.
fn follows_moves(input: &Input<'_>, request: &Request<'_>) -> Option<bool> {
    let written = request.written?;
    let Some(moves) = hidden_moves(input) else { return Some(false) };
    Some(moves.map(|it| it.at).max()? < written)
}

/// Whether the head, or the target, that `shown` announced was still there when the review was given.
fn was_still_there(
    input: &Input<'_>,
    request: &Request<'_>,
    shown: Row<'_, GateRecord>,
    kind: MoveKind,
) -> bool {
    let (Some(moves), Some(written)) = (hidden_moves(input), request.written) else { return false };
    if came_back(input, request, &shown, kind) {
        return false;
    }
    let seconds = moves.filter(|it| it.kind == kind).map(|it| it.at.as_second());
    // Nobody reviews what appeared within the same second, so only earlier moves count.
    let earlier: Vec<i64> = seconds.filter(|second| *second < written.as_second()).collect();
    let Some(last_move) = earlier.iter().copied().max() else { return true };
    // A run can read the pull request just before a move, and store its record after it. So being
    // later is not enough: an earlier record must be later too, or each move must have its record.
    let gates: Vec<_> = input.journal.gates().filter(|gate| gate.line <= shown.line).collect();
    let was_read_later = (gates.iter().nth_back(1))
        .is_some_and(|gate| gate.record.at.as_second() > last_move + STALE_READ_SECONDS);
    let announced = gates.windows(2).filter(|pair| differ(kind, &pair[0], &pair[1])).count();
    last_move <= shown.record.at.as_second() + CLOCK_LAG_SECONDS
        && (was_read_later || earlier.len() <= announced)
}

/// Whether the head, or the target, moved back to the announced one after the review. It may have
/// left in the review's own second, or by a plain push, which not every forge reports.
fn came_back(input: &Input<'_>, request: &Request<'_>, shown: &GateRecord, kind: MoveKind) -> bool {
    is_hidden(input, kind) && is_as_announced(input, shown, kind) && has_moved(input, request, kind)
}

/// What the giver of a forge's review saw. `None` is the change as it is now.
pub(super) fn reviewed<'a>(
    input: &Input<'a>,
    request: &Request<'_>,
    commit: Option<&str>,
) -> Result<Option<Row<'a, GateRecord>>, Refusal> {
    let is_head = commit.is_none_or(|commit| commit == input.pull.head.as_ref());
    let last = announced(input, request, None);
    // Without a commit or a move to go by, only our own record says what was there.
    let is_seen = follows_moves(input, request).unwrap_or_else(|| {
        last.is_none_or(|gate| {
            gate.target == input.pull.target && (commit.is_some() || is_current(input, &gate))
        })
    });
    let may_move_along = is_hidden(input, MoveKind::Push);
    let seen = match (is_head, is_seen) {
        (true, true) => return Ok(None),
        // A force-push may have moved the review's commit along, so the head tells nothing.
        (true, false) => last.filter(|gate| {
            commit.is_none_or(|commit| commit == gate.head.as_ref() || may_move_along)
                && was_still_there(input, request, *gate, MoveKind::Push)
        }),
        (false, _) => announced(input, request, commit),
    };
    let seen = seen.filter(|gate| was_still_there(input, request, *gate, MoveKind::Retarget));
    seen.map(Some).ok_or(Refusal::UnseenHead)
}
