//! What people and bots write on a pull request.

use std::sync::Arc;

use super::code::PATHS;
use super::oracle::{self, notes, text};
use super::story::{Command, NoteKind, NotePlace, Person, Platform, Pr};
use super::world::{BOT, Medium, Object, World};
use crate::domain::facts::{Comment, PeerReview, Stance, Thread};
use crate::domain::ids::ThreadId;
use crate::domain::path::RepoPath;

/// More comments than an outsider gets answers for.
const FLOOD: usize = 8;

pub fn say(world: &mut World, pr: Pr, person: Person, command: Command, medium: Medium) {
    let head = match medium {
        Medium::CommentWithHead => format!(" {}", Object::Head.oid(world.pull(pr).head).short()),
        _ => String::new(),
    };
    let words = match command {
        Command::Review => format!("review{head}"),
        Command::Retry => format!("retry{head}"),
        Command::Waive(finding) => format!("waive F{finding} it is meant"),
        Command::Override => format!("override{head} we must ship"),
        Command::Help => "help".into(),
        Command::Approve => format!("approve{head}"),
        Command::ApproveAs(role) => format!("approve {}{head}", role.name()),
        Command::Changes => "changes it leaks".into(),
        Command::Request(role) => format!("request {}", role.name()),
        Command::Fix => format!("fix{head}"),
        Command::Resume => "resume".into(),
        Command::Unknown => "x\n/rally y\n/rally z".into(),
    };
    let comment = world.new_comment(person.login(), format!("/rally {words}"));
    oracle::requests::written(world, pr, person, command, &comment, medium);
    world.edit_pull(pr, |pull| pull.comments.push(Arc::new(comment)));
}

pub fn flood(world: &mut World, pr: Pr) {
    world.count("floods");
    for _ in 0..FLOOD {
        say(world, pr, Person::Outsider, Command::Unknown, Medium::Comment);
    }
}

pub fn edit_command(world: &mut World, pr: Pr, person: Person) {
    let Some(id) = oracle::requests::edited(world, pr, person) else { return };
    world.edit_pull(pr, |pull| {
        let comment = pull.comments.iter_mut().find(|it| it.id.0 == id).unwrap();
        Arc::make_mut(comment).edited = true;
    });
}

/// On GitLab, a review's text is a comment.
pub fn object_in_review_text(world: &mut World, pr: Pr, person: Person) {
    if world.platform == Platform::GitLab {
        return say(world, pr, person, Command::Changes, Medium::Comment);
    }
    let said = world.new_comment(person.login(), "/rally changes it leaks".into());
    oracle::requests::written(world, pr, person, Command::Changes, &said, Medium::ReviewText);
    submit_review(world, pr, said, None);
}

pub fn review(world: &mut World, pr: Pr, person: Person, stance: Option<Stance>) {
    let said = world.new_comment(person.login(), String::new());
    if let Some(stance) = stance {
        let command = if stance == Stance::Approve { Command::Approve } else { Command::Changes };
        oracle::requests::written(world, pr, person, command, &said, Medium::ReviewButton);
    }
    submit_review(world, pr, said, stance);
}

fn submit_review(world: &mut World, pr: Pr, said: Comment, stance: Option<Stance>) {
    let commit =
        (world.platform != Platform::GitLab).then(|| Object::Head.oid(world.pull(pr).head));
    let Comment { id, author, body, created_at: at, .. } = said;
    let review = PeerReview { id, author, stance, dismissed: false, commit, body, at };
    world.edit_pull(pr, |pull| pull.reviews.push(review));
}

pub fn dismiss(world: &mut World, pr: Pr, person: Person) {
    oracle::requests::dismissed(world, pr, person);
    world.edit_pull(pr, |pull| {
        let theirs =
            pull.reviews.iter_mut().filter(|it| Person::named(it.author.as_ref()) == Some(person));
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
    let login = world.forge.now().login(person);
    world.edit_pull(pr, |pull| {
        let thread = Arc::make_mut(&mut pull.threads[thread]);
        thread.resolved = true;
        thread.resolver.get_or_insert(login);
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
