//! Nothing is posted twice, and what is posted ends up true.

use super::dossier::{Dossier, Fate};
use super::{Breach, Check, calls, ensure, notes};
use crate::domain::facts::State;
use crate::sim::story::{Flavour, Knob, Pr};
use crate::sim::world::{BOT, World};

/// What a comment is for, as a reader would tell.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Post {
    Summary,
    /// For the answers to these calls.
    Receipt(Vec<usize>),
    Thread(u32),
    /// Two commands may get the same words, so only the hidden last line tells answers apart.
    Answer(String),
    /// To the note that it quotes.
    Reply(i64),
    /// In a thread, with this hidden last line.
    Remark(String),
}

pub fn purpose(body: &str) -> Post {
    let first = body.lines().next().unwrap();
    let finding =
        first.split_once("**F").and_then(|(_, rest)| rest.split(' ').next()?.parse().ok());
    match finding {
        Some(id) => Post::Thread(id),
        None if first.starts_with("### ") => Post::Summary,
        None if first.contains(" / rally ") => Post::Receipt(calls::signers(body)),
        None if let [note, ..] = notes::signers(body)[..] => Post::Reply(note),
        None => Post::Answer(body.lines().next_back().unwrap().into()),
    }
}

pub fn posted(world: &mut World, run: usize, pr: Pr, body: &str) {
    enter(world, run, pr, purpose(body), body);
}

pub fn replied(world: &mut World, run: usize, pr: Pr, thread: usize, body: &str) {
    let post = match purpose(body) {
        Post::Answer(last) => Post::Remark(last),
        post => post,
    };
    enter(world, run, pr, post, body);
    let notes = &world.pull(pr).threads[thread].notes;
    let theirs = notes.iter().filter(|it| it.author.as_ref() != BOT).count();
    if notes[1..].iter().filter(|it| it.author.as_ref() == BOT).count() >= theirs {
        world.breach(Check::PostedTwice, format!("run {run} gives {theirs} notes one reply more"));
    }
}

fn enter(world: &mut World, run: usize, pr: Pr, post: Post, body: &str) {
    notes::published(world, body);
    if let Post::Reply(note) = post {
        notes::answered(world, note);
    }
    world.note(|| format!("run {run} posts on #{pr}: {post:?}"));
    world.count(if matches!(post, Post::Thread(_)) { "threads opened" } else { "comments posted" });
    if !world.oracle.posts.insert((pr, post.clone())) {
        world.breach(Check::PostedTwice, format!("run {run} posts {post:?} on #{pr} again"));
    }
}

pub fn settled(world: &World, pr: Pr) -> Result<(), Breach> {
    let dossier = Dossier::now(world, pr);
    let pull = dossier.pull;
    if !pull.is_open {
        return Ok(());
    }
    let word = match world.forge.now().statuses[&(pull.head, dossier.context())].state {
        State::Approved => &["APPROVED"][..],
        State::Pending => &["PENDING"],
        _ if world.flavour == Flavour::GitLab => &["CHANGES", "UNKNOWN"],
        State::Changes => &["CHANGES"],
        State::Unknown => &["UNKNOWN"],
    };
    let summary = pull.comments.iter().find(|comment| comment.body.starts_with("### "));
    let headline = summary.and_then(|comment| comment.body.lines().next());
    let agrees = headline.is_some_and(|line| word.iter().any(|word| line.contains(word)));
    ensure(agrees, Check::Unsettled, || {
        format!("the status is {word:?}, the summary {headline:?}")
    })?;

    if dossier.is_overridden() || dossier.is_held() || dossier.rules.has(Knob::Broken) {
        return Ok(());
    }
    for (_, flaw) in dossier.findings() {
        let threads = pull.threads.iter().filter(|thread| {
            let post = purpose(&thread.notes[0].body);
            dossier.findings().any(|(id, it)| it == flaw && post == Post::Thread(id))
        });
        let mut open = 0;
        for thread in threads {
            let is_closed = thread.notes[0].body.starts_with('✅');
            let is_in_step = world.flavour == Flavour::Gitea || thread.resolved == is_closed;
            ensure(is_in_step, Check::Unsettled, || format!("{thread:?} is at odds with itself"))?;
            open += usize::from(!is_closed);
        }
        let fate = dossier.fate(flaw);
        let is_right = fate == Fate::Moot || (fate == Fate::Stands) == (open > 0);
        ensure(is_right, Check::Unsettled, || {
            format!("{flaw:?} {fate:?}, with {open} open threads")
        })?;
    }
    Ok(())
}
