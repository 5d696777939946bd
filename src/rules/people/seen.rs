//! Which version of a change the giver of a request had before them.

use jiff::Timestamp;

use super::requests::Request;
use crate::domain::record::{GateRecord, Refusal};
use crate::rules::input::{Input, Row};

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
    head: Option<&str>,
) -> bool {
    let is_head = head.is_some_and(|head| input.pull.head.as_ref().starts_with(head));
    match (head, announced(input, request, head)) {
        _ if !input.is_change() => true,
        _ if request.written.is_none() => is_head || head.is_none(),
        (None, shown) => shown.is_some_and(|gate| is_current(input, &gate)),
        // Against another target, the same commit is another change.
        (Some(_), Some(gate)) => {
            is_current(input, &gate)
                || (gate.head == input.pull.head && follows_moves(input, request) == Some(true))
        }
        (Some(_), None) => is_head && follows_moves(input, request) != Some(false),
    }
}

/// Whether the request was written after the last move that the forge knows of. `None` if it knows
/// of none.
fn follows_moves(input: &Input<'_>, request: &Request<'_>) -> Option<bool> {
    let written = request.written?;
    let Some(moves) = &input.lookups.moves else { return Some(false) };
    Some(*moves.iter().max()? < written)
}

/// Whether another version, which no run saw, stood between the announced one and the present one.
fn skips_a_version(input: &Input<'_>, announced: Timestamp) -> bool {
    // Our reading of the forge's clock can be a second behind.
    let is_later = |moved: &&Timestamp| moved.as_second() > announced.as_second() + 1;
    input.lookups.moves.as_ref().is_none_or(|moves| moves.iter().filter(is_later).count() > 1)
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
    let seen = match (is_head, is_seen) {
        (true, true) => return Ok(None),
        // A force-push may have moved the review's commit along, so the head tells nothing.
        (true, false) => last.filter(|gate| !skips_a_version(input, gate.record.at)),
        (false, _) => announced(input, request, commit),
    };
    seen.map(Some).ok_or(Refusal::UnseenHead)
}
