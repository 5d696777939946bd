//! Nothing is posted twice, and what is posted ends up true.

use super::notes;
use super::text::purpose;
use super::view::{Outcome, PullView};
use crate::domain::facts::State;
use crate::sim::story::{Platform, Pr, Setting};
use crate::sim::world::{BOT, Check, Post, Violation, World, ensure};

pub fn posted(world: &mut World, run: usize, pr: Pr, body: &str) {
    enter(world, run, pr, purpose(body), body);
}

pub fn replied(world: &mut World, run: usize, pr: Pr, thread: usize, body: &str) {
    let post = match purpose(body) {
        Post::Answer(last) => Post::ThreadAnswer(last),
        post => post,
    };
    enter(world, run, pr, post, body);
    let notes = &world.pull(pr).threads[thread].notes;
    let theirs = notes.iter().filter(|it| it.author.as_ref() != BOT).count();
    if notes[1..].iter().filter(|it| it.author.as_ref() == BOT).count() >= theirs {
        world.violate(Check::PostedTwice, format!("run {run} gives {theirs} notes one reply more"));
    }
}

fn enter(world: &mut World, run: usize, pr: Pr, post: Post, body: &str) {
    notes::published(world, body);
    if let Post::Reply(note) = post {
        notes::answered(world, note);
    }
    world.log(|| format!("run {run} posts on #{pr}: {post:?}"));
    world.count(if matches!(post, Post::Thread(_)) { "threads opened" } else { "comments posted" });
    if !world.evidence.posts.insert((pr, post.clone())) {
        world.violate(Check::PostedTwice, format!("run {run} posts {post:?} on #{pr} again"));
    }
}

pub fn settled(world: &World, pr: Pr) -> Result<(), Violation> {
    let view = PullView::now(world, pr);
    let pull = view.pull;
    if !pull.is_open {
        return Ok(());
    }
    let word = match world.forge.now().statuses[&(pull.head, view.context())].state {
        State::Approved => &["APPROVED"][..],
        State::Pending => &["PENDING"],
        _ if world.platform == Platform::GitLab => &["CHANGES", "UNKNOWN"],
        State::Changes => &["CHANGES"],
        State::Unknown => &["UNKNOWN"],
    };
    let headline = view.summary().and_then(|body| body.lines().next());
    let agrees = headline.is_some_and(|line| word.iter().any(|word| line.contains(word)));
    ensure(agrees, Check::Unsettled, || {
        format!("the status is {word:?}, the summary {headline:?}")
    })?;

    if view.is_overridden() || view.is_held() || view.settings.has(Setting::Broken) {
        return Ok(());
    }
    for (_, defect) in view.findings() {
        let threads = pull.threads.iter().filter(|thread| {
            let post = purpose(&thread.notes[0].body);
            view.findings().any(|(id, it)| it == defect && post == Post::Thread(id))
        });
        let mut open = 0;
        for thread in threads {
            let is_closed = thread.notes[0].body.starts_with('✅');
            let is_in_step = world.platform == Platform::Gitea || thread.resolved == is_closed;
            ensure(is_in_step, Check::Unsettled, || format!("{thread:?} is at odds with itself"))?;
            open += usize::from(!is_closed);
        }
        let outcome = view.outcome(defect);
        // A duplicate has no thread of its own.
        let is_right = outcome == Outcome::Either
            || (open == 0 && view.was_duplicate_elsewhere(defect))
            || (outcome == Outcome::Stands) == (open > 0);
        ensure(is_right, Check::Unsettled, || {
            format!("{defect:?} {outcome:?}, with {open} open threads")
        })?;
    }
    Ok(())
}
