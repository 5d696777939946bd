//! What people do to the repository and its pull requests.

use std::sync::Arc;

use super::code::{Code, Diff};
use super::oracle;
use super::story::{Command, Edit, Event, Person, Pr, Target};
use super::world::{Commit, Object, Pull, World};

const DESCRIPTIONS: [&str; 2] = ["Adds a login.", "Adds a logout."];

pub fn act(world: &mut World, event: Event) {
    let open = |pr| world.forge.now().pulls.get(&pr).filter(|pull| pull.is_open).cloned();
    match event {
        Event::Toggle(knob) => world.trunk.0.push((world.now(), world.trunk.now().toggled(knob))),
        Event::Open(pr) if world.forge.now().pulls.contains_key(&pr) => {
            world.edit_pull(pr, |pull| pull.is_open = true);
        }
        Event::Open(pr) => create(world, pr),
        Event::Close(pr)
        | Event::Push(pr, ..)
        | Event::Amend(pr, ..)
        | Event::Rebase(pr)
        | Event::Revert(pr)
        | Event::GoBack(pr)
        | Event::Share(pr, _)
        | Event::Retarget(pr, _)
        | Event::Draft(pr)
        | Event::Describe(pr)
        | Event::Say(pr, ..)
        | Event::Reply(pr, _) => {
            if let Some(pull) = open(pr) {
                alter(world, pr, &pull, event);
            }
        }
        _ => unreachable!("no person does {event:?}"),
    }
}

fn create(world: &mut World, pr: Pr) {
    let work = Diff([Some(Code { defect: None, touches: pr as u8 }), None, None, None]);
    world.commits.push(Commit { work, base: world.trunk.0.len() - 1, is_gone: false });
    let pull = Pull {
        head: world.commits.len() - 1,
        past: Vec::new(),
        target: Target::Main,
        is_open: true,
        is_draft: false,
        description: DESCRIPTIONS[0],
        updated_at: world.date(),
        comments: Vec::new(),
        threads: Vec::new(),
    };
    world.edit_forge(|forge| drop(forge.pulls.insert(pr, Arc::new(pull))));
}

fn alter(world: &mut World, pr: Pr, pull: &Pull, event: Event) {
    let (head, before) = (world.commits[pull.head], pull.past.last().copied());
    let commit = |world: &mut World, work, base| {
        world.commits.push(Commit { work, base, is_gone: false });
        move_head(world, pr, world.commits.len() - 1);
    };
    match event {
        Event::Close(_) => world.edit_pull(pr, |pull| pull.is_open = false),
        Event::Push(_, file, edit) | Event::Amend(_, file, edit) => {
            world.commits[pull.head].is_gone = matches!(event, Event::Amend(..));
            commit(world, edited(head.work, file, edit), head.base);
        }
        Event::Rebase(_) => {
            world.trunk.0.push((world.now(), *world.trunk.now()));
            world.commits[pull.head].is_gone = true;
            commit(world, head.work, world.trunk.0.len() - 1);
        }
        Event::Revert(_) => {
            commit(world, before.map_or(head.work, |it| world.commits[it].work), head.base);
        }
        Event::GoBack(_) => move_head(world, pr, before.unwrap_or(pull.head)),
        Event::Share(_, other) => {
            let theirs = world.forge.now().pulls.get(&other).map_or(pull.head, |it| it.head);
            move_head(world, pr, theirs);
        }
        Event::Retarget(_, target) => world.edit_pull(pr, |pull| pull.target = target),
        Event::Draft(_) => world.edit_pull(pr, |pull| pull.is_draft ^= true),
        Event::Describe(_) => world.edit_pull(pr, |pull| {
            pull.description = DESCRIPTIONS[usize::from(pull.description == DESCRIPTIONS[0])];
        }),
        Event::Say(_, person, command) => say(world, pr, person, command),
        Event::Reply(_, person) => {
            for (at, _) in pull.threads.iter().enumerate().filter(|(_, it)| !it.resolved) {
                let note = world.new_comment(person.login(), "That is on purpose.".into());
                world.edit_pull(pr, |pull| Arc::make_mut(&mut pull.threads[at]).notes.push(note));
                world.count("replies in threads");
            }
        }
        _ => unreachable!("{event:?} is about no pull request"),
    }
}

fn move_head(world: &mut World, pr: Pr, head: usize) {
    world.edit_pull(pr, |pull| pull.past.push(std::mem::replace(&mut pull.head, head)));
}

fn edited(mut work: Diff, file: usize, edit: Edit) -> Diff {
    let code = work.0[file].unwrap_or_default();
    work.0[file] = match edit {
        Edit::Plant(defect) => Some(Code { defect: Some(defect), ..code }),
        Edit::Remove if file > 0 => None,
        Edit::Mend | Edit::Remove => Some(Code { defect: None, ..code }),
        Edit::Touch => Some(Code { touches: (code.touches + 1) % 4, ..code }),
    };
    work
}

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
    };
    let comment = world.new_comment(person.login(), format!("/rally {words}"));
    oracle::requests::heard(world, pr, person, command, &comment);
    world.edit_pull(pr, |pull| pull.comments.push(Arc::new(comment)));
}
