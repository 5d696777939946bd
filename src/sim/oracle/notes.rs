//! Each eligible note is closed exactly once, and no other is answered.

use super::text::tagged_notes;
use super::view::PullView;
use crate::domain::facts::Comment;
use crate::sim::story::{NoteKind, Person, Pr, Setting};
use crate::sim::world::{BOT, Check, Entry, Line, Note, Violation, World, ensure};

/// What a security bot writes.
pub const SECRET: &str = "The backdoor is open";

pub fn written(
    world: &mut World,
    pr: Pr,
    person: Person,
    kind: NoteKind,
    thread: Option<usize>,
    note: &Comment,
) {
    let (id, written, second) = (note.id.0, world.now(), note.created_at.as_second());
    let came_after_resolve =
        thread.and_then(|at| world.pull(pr).threads.get(at)).is_some_and(|it| it.resolved);
    world.evidence.notes.push(Note {
        id,
        pr,
        person,
        kind,
        thread,
        written,
        second,
        came_after_resolve,
        is_closed: false,
    });
}

pub fn find(world: &World, id: i64) -> Note {
    *world.evidence.notes.iter().find(|it| it.id == id).unwrap()
}

impl Note {
    fn is_prefixed(&self) -> bool {
        matches!(
            self.kind,
            NoteKind::Blocking | NoteKind::Question | NoteKind::Remember | NoteKind::Escalate
        )
    }

    fn may_be_handled(&self) -> bool {
        (self.person != Person::Outsider || Person::author_of(self.pr) == Person::Outsider)
            && (self.is_prefixed() || self.thread.is_some())
    }

    fn must_be_handled(&self, world: &World) -> bool {
        let is_open = |at: usize| {
            let thread = &world.pull(self.pr).threads[at];
            let is_owned =
                thread.notes.iter().any(|it| it.author.as_ref() == Person::SecurityBot.login());
            !thread.resolved && (!is_owned || self.person == Person::SecurityBot)
        };
        self.person != Person::Outsider && (self.is_prefixed() || self.thread.is_some_and(is_open))
    }
}

pub fn is_paused(lines: &[Line]) -> bool {
    let moves = |it: &&Line| {
        matches!(it.entry, Entry::Pause | Entry::WatchStop | Entry::Intent { resumes: true, .. })
    };
    lines.iter().rfind(moves).is_some_and(|it| matches!(it.entry, Entry::Pause))
}

/// The number of runs within which all notes must be closed.
pub fn most_runs(world: &World) -> usize {
    if world.trunk.now().has(Setting::Triage) { 2 * world.evidence.notes.len() } else { 0 }
}

/// Checks a text that is about to become public.
pub fn published(world: &mut World, text: &str) {
    if text.contains(SECRET) {
        world.violate(Check::Leaked, text.into());
    }
}

/// Checks a call to the triage agent, and returns the kind of note that it is about.
pub fn asked(world: &mut World, run: usize, id: i64) -> NoteKind {
    let note = find(world, id);
    world.log(|| format!("run {run} asks about note {id}"));
    world.count("calls to a triage agent");
    let known = &world.evidence.lines[note.pr][..world.runs[run].lines_known[note.pr]];
    let settles = |it: &Line| matches!(it.entry, Entry::Triaged(note) | Entry::Resolved { note, .. } if note == id);
    let verdict = ensure(!known.iter().any(settles), Check::PaidTwice, || {
        format!("note {id} has its advice")
    })
    .and(ensure(note.may_be_handled() && !is_paused(known), Check::Mishandled, || {
        format!("note {id} is not up for triage")
    }));
    world.enforce(verdict);
    note.kind
}

pub fn answered(world: &mut World, id: i64) {
    world.count("replies to notes");
    if !find(world, id).may_be_handled() {
        world.violate(Check::Mishandled, format!("note {id} is answered, and is not eligible"));
    }
}

pub fn closed(world: &mut World, id: i64, reply: Option<i64>) {
    let note = find(world, id);
    world.count("notes closed");
    let pull = world.pull(note.pr);
    let mut beside: Vec<&Comment> = match note.thread {
        Some(at) => pull.threads[at].notes.iter().collect(),
        None => pull.comments.iter().map(|it| &**it).collect(),
    };
    beside.retain(|it| Some(it.id.0) == reply && it.author.as_ref() == BOT);
    let has_reply =
        beside.iter().any(|it| tagged_notes(&it.body).iter().all(|signer| *signer == id));
    let may_lack_one = note.kind == NoteKind::Thanks || note.person == Person::SecurityBot;
    let is_right = note.may_be_handled() && (has_reply || (reply.is_none() && may_lack_one));
    let verdict =
        ensure(!note.is_closed, Check::RecordedTwice, || format!("note {id} is closed again")).and(
            ensure(is_right, Check::Mishandled, || {
                format!("note {id} is closed with the reply {reply:?}")
            }),
        );
    world.enforce(verdict);
    world.evidence.notes.iter_mut().filter(|it| it.id == id).for_each(|it| it.is_closed = true);
}

pub fn settled(world: &World, pr: Pr) -> Result<(), Violation> {
    let PullView { pull, settings, lines, .. } = PullView::now(world, pr);
    let has_stopped = lines.iter().any(|it| matches!(it.entry, Entry::WatchStop));
    if !pull.is_open
        || has_stopped
        || !settings.has(Setting::Triage)
        || settings.has(Setting::Broken)
    {
        return Ok(());
    }
    let mut open = world.evidence.notes.iter().filter(|it| it.pr == pr && !it.is_closed);
    let dropped = open.find(|it| it.must_be_handled(world)).map(|it| it.id);
    ensure(dropped.is_none(), Check::NoteDropped, || format!("note {dropped:?} is still open"))
}
