//! Never `success` unless earned, and the right status once nothing is owed.

use super::view::PullView;
use crate::domain::facts::State;
use crate::sim::story::{Platform, Pr};
use crate::sim::world::{Check, Entry, STALENESS, Time, Violation, World, ensure};

/// A commit and a context.
type Key = (usize, String);

/// Whether two pull requests have ever had the same head at the same time.
pub fn heads_were_shared(world: &World) -> bool {
    world.forge.0.iter().any(|(_, forge)| {
        let heads: Vec<usize> = forge.pulls.values().map(|pull| pull.head).collect();
        (1..heads.len()).any(|at| heads[..at].contains(&heads[at]))
    })
}

fn is_at(view: &PullView<'_>, (commit, context): &Key) -> bool {
    view.pull.is_open && view.pull.head == *commit && view.context() == *context
}

/// Every view that a run can have of a pull request, if it began to read at `from`. The pull
/// request, the policy and the journal are read one by one, so they may be of different moments.
pub(super) fn views(
    world: &World,
    run: usize,
    pr: Pr,
    from: Time,
) -> impl Iterator<Item = PullView<'_>> {
    let [read_at, rights_read_at] =
        [from, world.runs[run].started].map(|it| it.saturating_sub(STALENESS));
    let states = world.forge.since(from.saturating_sub(STALENESS)).iter().rev();
    let mut pulls: Vec<_> = states.filter_map(|(_, forge)| forge.pulls.get(&pr)).collect();
    pulls.dedup_by_key(|it| (it.head, it.target, it.is_open, it.is_draft, it.description));
    let all = &world.evidence.lines[pr];
    let is_whole_push = move |end: &usize| {
        all.get(*end)
            .is_none_or(|next| next.landed >= from && (*end == 0 || all[end - 1].push != next.push))
    };
    pulls.into_iter().flat_map(move |pull| {
        world.trunk.since(from).iter().rev().flat_map(move |(_, settings)| {
            let ends = (0..=all.len()).rev().filter(is_whole_push);
            ends.map(move |end| PullView {
                world,
                pr,
                pull,
                settings: *settings,
                lines: &all[..end],
                read_at,
                rights_read_at,
            })
        })
    })
}

/// A `success` lands. `read_at` is when its run had last begun to read each pull request.
pub fn succeeded(world: &mut World, run: usize, mut read_at: [Time; 4], key: &Key) {
    if heads_were_shared(world) {
        // A sweep reads a pull request for its own sake and for its sibling's, in any order.
        read_at = [world.runs[run].started; 4];
        world.count("successes beside a shared head");
    }
    match passed_for(world, run, read_at, key) {
        Ok(passed_for) => {
            let now = PullView::now(world, passed_for[0]);
            let is_overtaken = !is_at(&now, key) || now.why_unearned().is_some();
            let (is_overridden, is_signed_off) = (now.is_overridden(), now.is_signed_off());
            if is_overridden {
                world.count("successes by override");
            }
            if is_signed_off {
                world.count("successes that needed a person");
            }
            if is_overtaken {
                world.count("successes overtaken on their way");
            }
            world.count("successes");
            world.evidence.passed_for.insert(key.clone(), passed_for);
        }
        Err(Violation { check, why }) => {
            world.violate(check, format!("run {run} passes {key:?}: {why}"))
        }
    }
}

fn passed_for(
    world: &World,
    run: usize,
    read_at: [Time; 4],
    key: &Key,
) -> Result<Vec<Pr>, Violation> {
    let (mut passed_for, mut is_recorded) = (Vec::new(), false);
    let mut objection = "no open pull request is there".to_owned();
    for pr in world.forge.now().pulls.keys().copied() {
        let views = || views(world, run, pr, read_at[pr]);
        let mut earned =
            views().filter(|it| is_at(it, key) && it.why_unearned().is_none()).peekable();
        if earned.peek().is_some() {
            passed_for.push(pr);
            is_recorded |= earned.any(|it| is_announced(&it, key));
        } else if let Some(why) = views().find(|it| is_at(it, key)).and_then(PullView::why_unearned)
        {
            objection = format!("on #{pr}, {why}");
            let is_new = !world.forge.since(read_at[pr])[0].1.pulls.contains_key(&pr);
            let was_elsewhere = is_new || views().any(|it| !is_at(&it, key));
            ensure(was_elsewhere, Check::Unearned, || objection.clone())?;
        }
    }
    ensure(!passed_for.is_empty(), Check::Unearned, || objection)?;
    ensure(is_recorded, Check::Unrecorded, || "the journal does not say APPROVED".into())?;
    Ok(passed_for)
}

fn is_announced(view: &PullView<'_>, key: &Key) -> bool {
    let last = view.lines.iter().rev().find_map(|line| match &line.entry {
        Entry::Gate { head, context, is_approved, .. } => {
            Some(*is_approved && (*head, context) == (key.0, &key.1))
        }
        _ => None,
    });
    last == Some(true)
}

pub fn settled(world: &World, pr: Pr) -> Result<(), Violation> {
    let (own, forge) = (PullView::now(world, pr), world.forge.now());
    let sharers = |key: &Key| -> Vec<PullView<'_>> {
        forge.pulls.keys().map(|pr| PullView::now(world, *pr)).filter(|it| is_at(it, key)).collect()
    };
    for (key, status) in forge.statuses.iter().filter(|(key, _)| key.0 == own.pull.head) {
        if status.state != State::Approved || own.pull.is_merged {
            continue;
        }
        let sharers = sharers(key);
        let is_left = sharers.is_empty() && world.evidence.passed_for[key] == [pr];
        ensure(!is_left, Check::Unsettled, || format!("it has left a success on {key:?}"))?;
        if let Some(why) = sharers.into_iter().find_map(PullView::why_unearned) {
            ensure(false, Check::Unsettled, || format!("{key:?} is a success, but {why}"))?;
        }
    }
    if !own.pull.is_open {
        return Ok(());
    }
    let key = (own.pull.head, own.context());
    let mut right = vec![State::Approved];
    for sharer in sharers(&key) {
        let worse = |state: &State| {
            sharer.right_states().iter().map(|it| *it.max(state)).collect::<Vec<_>>()
        };
        right = right.iter().flat_map(worse).collect();
    }
    let worst = if world.platform == Platform::GitLab { State::Changes } else { State::Unknown };
    let shown = forge.statuses.get(&key);
    let is_right =
        shown.is_some_and(|it| right.iter().any(|state| worst.min(*state) == worst.min(it.state)));
    ensure(is_right, Check::Unsettled, || format!("{key:?} should be {right:?}, and is {shown:?}"))
}
