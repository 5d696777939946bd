//! What people do to the repository and its pull requests.

use std::sync::Arc;

use super::code::{Code, Diff};
use super::story::{Edit, Event, Person, Platform, Pr, Target};
use super::world::{CHECKS, Commit, Medium, Object, Pull, Push, World};
use super::{oracle, talk};
use crate::domain::facts::{Move, MoveKind, Stance};
use crate::domain::ids::Login;
use crate::domain::merge::CheckState;

const DESCRIPTIONS: [&str; 2] = ["Adds a login.", "Adds a logout."];

pub fn act(world: &mut World, event: Event) {
    match event {
        Event::Toggle(setting) => {
            world.trunk.0.push((world.now(), world.trunk.now().toggled(setting)))
        }
        Event::Open(pr) if world.forge.now().pulls.contains_key(&pr) => {
            world.edit_pull(pr, |pull| pull.is_open = !pull.is_merged);
            world.report_head(pr);
        }
        Event::Access => world.edit_forge(|forge| forge.has_expert_lost_access ^= true),
        Event::Team(person) => {
            world.edit_forge(|forge| forge.has_changed_team[person as usize] ^= true)
        }
        Event::Rename => rename(world),
        Event::Open(pr) => create(world, pr),
        Event::Close(pr)
        | Event::Push(pr, ..)
        | Event::PushByOther(pr, ..)
        | Event::Amend(pr, ..)
        | Event::AmendMovingReviews(pr, ..)
        | Event::ApproveOnForge(pr, _)
        | Event::ObjectOnForge(pr, _)
        | Event::Dismiss(pr, _)
        | Event::Note(pr, ..)
        | Event::Resolve(pr, _)
        | Event::Checks(pr, _)
        | Event::Rebase(pr)
        | Event::Revert(pr)
        | Event::GoBack(pr)
        | Event::Share(pr, _)
        | Event::Retarget(pr, _)
        | Event::Draft(pr)
        | Event::Describe(pr)
        | Event::Say(pr, ..)
        | Event::SayOfHead(pr, ..)
        | Event::EditCommand(pr, _)
        | Event::ObjectInReviewText(pr, _)
        | Event::Flood(pr)
        | Event::Reply(pr, _) => {
            if world.forge.now().pulls.get(&pr).is_some_and(|pull| pull.is_open) {
                world.report_head(pr);
                let pull = world.pull(pr).clone();
                alter(world, pr, &pull, event);
            }
        }
        _ => unreachable!("no person does {event:?}"),
    }
}

fn create(world: &mut World, pr: Pr) {
    let work = Diff([Some(Code { revision: pr as u8, ..Code::default() }), None, None, None, None]);
    world.commits.push(Commit {
        work,
        base: world.trunk.0.len() - 1,
        is_gone: false,
        parent: None,
    });
    world.tips[pr].commit = world.commits.len() - 1;
    world.start_checks(world.commits.len() - 1);
    let pull = Pull {
        head: world.commits.len() - 1,
        past: Vec::new(),
        pushes: vec![Push { by: Some(Person::author_of(pr)), head: world.commits.len() - 1 }],
        target: Target::Main,
        is_open: true,
        is_merged: false,
        is_draft: false,
        moves: Vec::new(),
        reviews: Vec::new(),
        description: DESCRIPTIONS[0],
        updated_at: world.date(),
        comments: Vec::new(),
        threads: Vec::new(),
    };
    world.edit_forge(|forge| drop(forge.pulls.insert(pr, Arc::new(pull))));
}

fn alter(world: &mut World, pr: Pr, pull: &Pull, event: Event) {
    let (head, before) = (world.commits[pull.head], pull.past.last().copied());
    let pusher = if matches!(event, Event::PushByOther(..)) {
        Person::Writer
    } else {
        Person::author_of(pr)
    };
    let commit = |world: &mut World, work, base, parent| {
        world.commits[pull.head].is_gone = parent != Some(pull.head);
        world.commits.push(Commit { work, base, is_gone: false, parent });
        move_head(world, pr, pusher, world.commits.len() - 1);
    };
    match event {
        Event::Close(_) => world.edit_pull(pr, |pull| pull.is_open = false),
        Event::Push(_, file, edit) | Event::PushByOther(_, file, edit) => {
            commit(world, edited(head.work, file, edit), head.base, Some(pull.head))
        }
        Event::Amend(_, file, edit) => {
            commit(world, edited(head.work, file, edit), head.base, head.parent)
        }
        Event::AmendMovingReviews(_, file, edit) => {
            commit(world, edited(head.work, file, edit), head.base, head.parent);
            if world.platform == Platform::GitHub {
                let moved = Object::Head.oid(world.pull(pr).head);
                world.edit_pull(pr, |pull| {
                    pull.reviews.iter_mut().for_each(|it| it.commit = Some(moved.clone()))
                });
            }
        }
        Event::Rebase(_) => {
            world.trunk.0.push((world.now(), *world.trunk.now()));
            commit(world, head.work, world.trunk.0.len() - 1, None);
        }
        Event::Revert(_) => {
            let work = before.map_or(head.work, |it| world.commits[it].work);
            commit(world, work, head.base, Some(pull.head));
        }
        Event::GoBack(_) => move_head(world, pr, pusher, before.unwrap_or(pull.head)),
        Event::Share(_, other) => {
            let theirs = world.forge.now().pulls.get(&other).map_or(pull.head, |it| it.head);
            move_head(world, pr, pusher, theirs);
        }
        Event::Retarget(_, target) if target == pull.target => {}
        Event::Retarget(_, target) => {
            let (date, platform) = (world.date(), world.platform);
            world.edit_pull(pr, |pull| {
                pull.target = target;
                pull.add_move(platform, Move { kind: MoveKind::Retarget, at: date });
            });
        }
        Event::Draft(_) => world.edit_pull(pr, |pull| pull.is_draft ^= true),
        Event::Describe(_) => world.edit_pull(pr, |pull| {
            pull.description = DESCRIPTIONS[usize::from(pull.description == DESCRIPTIONS[0])];
        }),
        Event::Checks(_, passes) => {
            if let Some((names, CheckState::Pending)) =
                world.forge.now().checks.get(&pull.head).copied()
            {
                let is_ours = world.authored.contains_key(&pull.head);
                world.set_checks(
                    pull.head,
                    if is_ours { names } else { CHECKS },
                    if passes { CheckState::Passed } else { CheckState::Failed },
                );
            }
        }
        Event::Say(_, person, command) => talk::say(world, pr, person, command, Medium::Comment),
        Event::SayOfHead(_, person, command) => {
            talk::say(world, pr, person, command, Medium::CommentWithHead)
        }
        Event::EditCommand(_, person) => talk::edit_command(world, pr, person),
        Event::ObjectInReviewText(_, person) => talk::object_in_review_text(world, pr, person),
        Event::Flood(_) => talk::flood(world, pr),
        Event::ApproveOnForge(_, person) => talk::review(world, pr, person, Some(Stance::Approve)),
        Event::ObjectOnForge(_, person) => talk::review(world, pr, person, Some(Stance::Changes)),
        Event::Dismiss(_, person) => talk::dismiss(world, pr, person),
        Event::Reply(_, person) => talk::reply(world, pr, person),
        Event::Note(_, person, kind, place) => talk::note(world, pr, person, kind, place),
        Event::Resolve(_, person) => talk::resolve(world, pr, person),
        _ => unreachable!("{event:?} is about no pull request"),
    }
}

/// The forge shows the new login on everything that the account has written.
fn rename(world: &mut World) {
    world.count("accounts renamed");
    world.edit_forge(|forge| {
        forge.is_writer_renamed ^= true;
        let new = forge.login(Person::Writer);
        let update = |login: &mut Login| {
            if Person::named(login.as_ref()) == Some(Person::Writer) {
                *login = new.clone();
            }
        };
        for pull in forge.pulls.values_mut().map(Arc::make_mut) {
            pull.comments.iter_mut().for_each(|it| update(&mut Arc::make_mut(it).author));
            pull.reviews.iter_mut().for_each(|it| update(&mut it.author));
            for thread in pull.threads.iter_mut().map(Arc::make_mut) {
                thread.notes.iter_mut().for_each(|it| update(&mut it.author));
                thread.resolver.iter_mut().for_each(update);
            }
        }
    });
}

fn move_head(world: &mut World, pr: Pr, by: Person, head: usize) {
    world.tips[pr].pushed_by = Some(by);
    world.tips[pr].commit = head;
    world.report_head(pr);
    oracle::pushes::person_pushed(world, pr);
}

fn edited(mut work: Diff, file: usize, edit: Edit) -> Diff {
    let code = work.0[file].unwrap_or_default();
    work.0[file] = match edit {
        Edit::Plant(kind) => Some(code.planted(kind)),
        Edit::Remove if file > 0 => None,
        Edit::Mend | Edit::Remove => Some(code.mended()),
        Edit::Touch => Some(code.touched()),
    };
    work
}
