//! What people and bots write on a pull request.

use std::sync::Arc;

use super::code::PATHS;
use super::oracle::{self, notes, text};
use super::story::{Command, NoteKind, NotePlace, Person, Platform, Pr};
use super::world::{BOT, Object, World};
use crate::domain::facts::{Comment, PeerReview, Stance, Thread};
use crate::domain::ids::{Login, ThreadId};
use crate::domain::path::RepoPath;

pub fn say(world: &mut World, pr: Pr, person: Person, command: Command) {
    let words = match command {
        Command::Review => "review".into(),
        Command::Retry => "retry".into(),
        Command::Waive(finding) => format!("waive F{finding} it is meant"),
        Command::Override => "override we must ship".into(),
        Command::OverrideHead => {
            format!("override {} we must ship", Object::Head.oid(world.pull(pr).head).short())
        }
        Command::Help => "help".into(),
        Command::Approve => "approve".into(),
        Command::ApproveHead => {
            format!("approve {}", Object::Head.oid(world.pull(pr).head).short())
        }
        Command::ApproveAs(role) => format!("approve {}", role.name()),
        Command::Changes => "changes it leaks".into(),
        Command::Request(role) => format!("request {}", role.name()),
        Command::Fix => "fix".into(),
        Command::Resume => "resume".into(),
    };
    let comment = world.new_comment(person.login(), format!("/rally {words}"));
    oracle::requests::written(world, pr, person, command, &comment, false);
    world.edit_pull(pr, |pull| pull.comments.push(Arc::new(comment)));
}

pub fn review(world: &mut World, pr: Pr, person: Person, stance: Option<Stance>) {
    let said = world.new_comment(person.login(), String::new());
    if let Some(stance) = stance {
        let command = if stance == Stance::Approve { Command::Approve } else { Command::Changes };
        oracle::requests::written(world, pr, person, command, &said, true);
    }
    let commit =
        (world.platform != Platform::GitLab).then(|| Object::Head.oid(world.pull(pr).head));
    let Comment { id, author, body, created_at: at, .. } = said;
    let review = PeerReview { id, author, stance, dismissed: false, commit, body, at };
    world.edit_pull(pr, |pull| pull.reviews.push(review));
}

pub fn dismiss(world: &mut World, pr: Pr, person: Person) {
    oracle::requests::dismissed(world, pr, person);
    world.edit_pull(pr, |pull| {
        let theirs = pull.reviews.iter_mut().filter(|it| it.author.as_ref() == person.login());
        theirs.for_each(|review| review.dismissed = review.stance.is_some());
    });
}

pub fn reply(world: &mut World, pr: Pr, person: Person) {
    for thread in 0..world.pull(pr).threads.len() {
        if !world.pull(pr).threads[thread].resolved {
            let note = write(world, pr, person, NoteKind::Disagreement, Some(thread));
            world.edit_pull(pr, |pull| Arc::make_mut(&mut pull.threads[thread]).notes.push(note));
            world.count("replies in threads");
        }
    }
}

pub fn note(world: &mut World, pr: Pr, person: Person, kind: NoteKind, place: NotePlace) {
    match (place, newest_thread(world, pr)) {
        (NotePlace::Top, _) => {
            let note = write(world, pr, person, kind, None);
            world.edit_pull(pr, |pull| pull.comments.push(Arc::new(note)));
        }
        (NotePlace::OldThread, Some(thread)) => {
            let note = write(world, pr, person, kind, Some(thread));
            world.edit_pull(pr, |pull| Arc::make_mut(&mut pull.threads[thread]).notes.push(note));
        }
        (NotePlace::OldThread | NotePlace::NewThread, _) => {
            let note = write(world, pr, person, kind, Some(world.pull(pr).threads.len()));
            let thread = Thread {
                id: ThreadId::new(note.id.to_string()),
                resolved: false,
                resolver: None,
                resolvable: true,
                place: Some((RepoPath::parse(PATHS[0]), Some(1))),
                notes: vec![note],
            };
            world.edit_pull(pr, |pull| pull.threads.push(Arc::new(thread)));
            if world.platform != Platform::GitLab {
                review(world, pr, person, None);
            }
        }
    }
}

pub fn resolve(world: &mut World, pr: Pr, person: Person) {
    let Some(thread) = newest_thread(world, pr) else { return };
    world.edit_pull(pr, |pull| {
        let thread = Arc::make_mut(&mut pull.threads[thread]);
        thread.resolved = true;
        thread.resolver.get_or_insert(Login::new(person.login()));
    });
}

fn newest_thread(world: &World, pr: Pr) -> Option<usize> {
    world.pull(pr).threads.iter().rposition(|it| it.notes[0].author.as_ref() != BOT)
}

fn write(
    world: &mut World,
    pr: Pr,
    person: Person,
    kind: NoteKind,
    thread: Option<usize>,
) -> Comment {
    let words = match kind {
        _ if person == Person::SecurityBot => notes::SECRET,
        NoteKind::Blocking => "blocking: it loses data",
        NoteKind::Question => "question: why so",
        NoteKind::Remember => "remember: be brief",
        NoteKind::Escalate => "escalate: we disagree",
        NoteKind::Suggestion => "Rename this",
        NoteKind::Disagreement => "That is on purpose",
        NoteKind::Thanks => "Thanks",
        NoteKind::Unclear => "Hm",
    };
    let mut note = world.new_comment(person.login(), String::new());
    note.body = format!("{words} {}", text::note_tag(note.id.0));
    notes::written(world, pr, person, kind, thread, &note);
    note
}
