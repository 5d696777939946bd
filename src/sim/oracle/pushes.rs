//! Our pushes lose nothing, repeat nothing and keep to the budget, and only a passed head is merged.

use super::view::{Outcome, PullView};
use super::{notes, status};
use crate::domain::facts::State;
use crate::domain::merge::CheckState;
use crate::sim::code::{Defect, RALLIES, RESTRICTED};
use crate::sim::story::{Agent, Command, DefectKind, NoteKind, Person, Pr, Setting};
use crate::sim::world::{CHECKS, Check, Entry, Line, Time, Violation, World, ensure};

/// Each drafted commit, with its note, and with what became of it if that is recorded.
fn drafts(lines: &[Line]) -> impl Iterator<Item = (usize, Option<i64>, Option<&str>)> {
    lines.iter().enumerate().filter_map(|(at, line)| {
        let Entry::Drafted { commit, note } = line.entry else { return None };
        let landing = lines[at..].iter().find_map(|line| match &line.entry {
            Entry::Pushed { commits, landing } if commits.contains(&commit) => Some(&**landing),
            _ => None,
        });
        Some((commit, note, landing))
    })
}

fn known(world: &World, run: usize, pr: Pr) -> &[Line] {
    &world.evidence.lines[pr][..world.runs[run].lines_known[pr]]
}

/// A run asks the implementer to work on `head`, for this note or else for findings.
pub fn asked(world: &mut World, run: usize, pr: Pr, head: usize, note: Option<i64>) {
    world.log(|| format!("run {run} asks for a fix of {head} on #{pr}, for note {note:?}"));
    world.count("calls to an implementer");
    let is_done = drafts(known(world, run, pr)).any(|(commit, its, landing)| match note {
        Some(_) => its == note && matches!(landing, None | Some("landed")),
        None => its.is_none() && landing.is_none() && world.commits[commit].parent == Some(head),
    });
    if is_done {
        world.violate(
            Check::PaidTwice,
            format!("run {run} asks for a fix that #{pr}'s journal holds"),
        );
    }
}

pub fn person_pushed(world: &mut World, pr: Pr) {
    world.evidence.rallies[pr].clear();
}

/// A push of ours is about to move the branch to `commit`.
pub fn pushed(world: &mut World, run: usize, pr: Pr, commit: usize) {
    world.log(|| format!("run {run} pushes {commit} to #{pr}"));
    world.count("pushes");
    let (tip, now) = (world.tips[pr].commit, world.now());
    if world.history(commit).all(|it| it != tip) {
        return world.violate(Check::PushLost, format!("run {run} drops {tip} from #{pr}"));
    }
    for new in world.history(commit).take_while(|it| *it != tip).collect::<Vec<_>>() {
        let verdict = check_commit(world, run, pr, new);
        world.enforce(verdict);
        if drafts(&world.evidence.lines[pr]).any(|(it, note, _)| it == new && note.is_none()) {
            world.evidence.rallies[pr].push(now);
        }
    }
}

fn check_commit(world: &World, run: usize, pr: Pr, commit: usize) -> Result<(), Violation> {
    let view = PullView::now(world, pr);
    let why = |what: &str| format!("run {run} pushes {commit} to #{pr}, {what}");
    let Some((_, note, landing)) = drafts(known(world, run, pr)).filter(|it| it.0 == commit).last()
    else {
        return ensure(false, Check::Unrecorded, || why("which has no record"));
    };
    ensure(landing != Some("landed"), Check::PushedTwice, || why("which had landed"))?;
    if let Some(id) = note {
        let is_earlier = |other| world.history(commit).skip(1).any(|it| it == other);
        let is_again = drafts(view.lines).any(|(other, its, _)| its == note && is_earlier(other));
        ensure(!is_again, Check::PushedTwice, || why("for a note that has its commit"))?;
        let note = notes::find(world, id);
        let has_right = view.settings.has(Setting::TriageFixes)
            && matches!(note.kind, NoteKind::Suggestion | NoteKind::Remember)
            && (note.person == Person::ReviewBot || world.forge.now().may_write(note.person));
        return ensure(has_right, Check::Unasked, || why("for a note that may ask for none"));
    }
    let asked = view
        .granted()
        .rfind(|(_, it)| it.command == Command::Fix)
        .map(|(at, _)| view.lines[at].landed);
    ensure(asked.is_some() || view.settings.has(Setting::FixAlways), Check::Unasked, || {
        why("unasked")
    })?;
    let spent = world.evidence.rallies[pr].iter().filter(|time| Some(**time) > asked).count();
    ensure(spent < RALLIES, Check::Unasked, || why("past the budget"))
}

fn is_green(world: &World, commit: usize) -> bool {
    world.forge.now().checks.get(&commit) == Some(&(CHECKS, CheckState::Passed))
}

/// The branch is about to be merged, by a run that last began to read it at `read_at`.
pub fn merged(world: &mut World, run: usize, pr: Pr, read_at: Time) {
    world.count("merges");
    let head = world.tips[pr].commit;
    if world.authored.contains_key(&head) {
        world.count("merges of our own fix");
    }
    let has_passed = status::views(world, run, pr, read_at).any(|it| {
        it.pull.head == head
            && it.settings.has(Setting::MergeOnPass)
            && !notes::is_paused(it.lines)
            && it.why_unearned().is_none()
    });
    let is_recorded = known(world, run, pr)
        .iter()
        .any(|it| matches!(it.entry, Entry::Merge { head: named, .. } if named == head));
    let why = |what: &str| format!("run {run} merges {head} of #{pr}, {what}");
    let verdict = ensure(has_passed, Check::MergedUnearned, || why("which has not passed"))
        .and(ensure(is_green(world, head), Check::MergedUnearned, || why("without its checks")))
        .and(ensure(is_recorded, Check::Unrecorded, || why("without a record")));
    world.enforce(verdict);
}

pub fn settled(world: &World, pr: Pr) -> Result<(), Violation> {
    let view = PullView::now(world, pr);
    let PullView { pull, settings, lines, .. } = view;
    if !pull.is_open || settings.has(Setting::Broken) || notes::is_paused(lines) {
        return Ok(());
    }
    let unpushed = drafts(lines).find(|it| it.2.is_none());
    ensure(unpushed.is_none(), Check::Unsettled, || format!("{unpushed:?} is never pushed"))?;

    let refusals =
        lines.iter().filter(|it| matches!(it.entry, Entry::Merge { is_refused: true, .. }));
    let is_due = settings.has(Setting::MergeOnPass)
        && !pull.is_draft
        && is_green(world, pull.head)
        && refusals.count() < 3
        && view.right_states() == [State::Approved];
    ensure(!is_due, Check::Unsettled, || "it has passed, and is not merged".into())?;

    // A finding that was raised beside restricted files may quote them.
    let is_restricted = |(file, _)| RESTRICTED.contains(&file);
    let may_be_withheld = settings.bars(Agent::Eve)
        && view.answers().any(|(_, call)| call.diff.files().any(is_restricted));
    let is_free = settings.has(Setting::Implementer)
        && settings.has(Setting::FixAlways)
        && Person::author_of(pr) != Person::Outsider
        && !view.is_held()
        && !view.is_skipped()
        && !view.bars(Agent::Eve)
        && !may_be_withheld
        && !view.is_overridden()
        && !lines.iter().any(|it| matches!(it.entry, Entry::Failed(Agent::Eve)))
        && drafts(lines).all(|it| it.2 != Some("refused"))
        && drafts(lines).filter(|it| it.1.is_none()).count() < RALLIES;
    let is_owed = |defect: &Defect| view.diff().has(*defect) && defect.kind == DefectKind::Obvious;
    let owed = view.blocking_defect(Outcome::Stands).filter(|defect| is_free && is_owed(defect));
    ensure(owed.is_none(), Check::Unsettled, || format!("nobody fixes {owed:?}"))
}
