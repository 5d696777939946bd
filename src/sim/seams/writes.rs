//! Writes to the forge's API, and to a webhook.

use std::sync::Arc;

use async_trait::async_trait;

use super::forge::commit_of;
use crate::domain::facts::{Comment, Issue, NewThread, Pull, State, Status, StatusSlot, Thread};
use crate::domain::fault::Result;
use crate::domain::ids::{CommentId, Login, Number, Oid, Subject, ThreadId};
use crate::domain::merge::{MergeResult, Method, NewPull};
use crate::domain::watch::Destination;
use crate::forge::{Comments, Issues, Merges, Pulls, Statuses, Threads};
use crate::notify::{Notification, Notifier};
use crate::sim::network::{Connection, no_reply, number};
use crate::sim::oracle;
use crate::sim::story::{Condition, EffectKind, Platform};
use crate::sim::world::{BOT, Object};

#[async_trait]
impl Comments for Connection {
    async fn delete(&self, subject: &Subject, id: CommentId) -> Result<()> {
        let pr = number(subject);
        self.write(Err(no_reply()), move |world| {
            world.edit_pull(pr, |pull| pull.comments.retain(|it| it.id != id));
            Ok(())
        })
        .await
    }

    async fn react(&self, _: &Subject, _: CommentId) -> Result<()> {
        self.write(Err(no_reply()), |_| Ok(())).await
    }

    async fn post(&self, subject: &Subject, body: &str) -> Result<CommentId> {
        let (run, pr, body) = (self.run, number(subject), body.to_owned());
        self.write(Err(no_reply()), move |world| {
            oracle::posts::posted(world, run, pr, &body);
            let comment = world.new_comment(BOT, body);
            let id = comment.id;
            world.edit_pull(pr, |pull| pull.comments.push(Arc::new(comment)));
            Ok(id)
        })
        .await
    }

    async fn edit(&self, subject: &Subject, id: CommentId, body: &str) -> Result<()> {
        let (run, pr, body) = (self.run, number(subject), body.to_owned());
        self.write(Err(no_reply()), move |world| {
            oracle::notes::published(world, &body);
            world.log(|| format!("run {run} edits on #{pr}: {:?}", body.lines().next()));
            world.edit_pull(pr, |pull| {
                let comment = pull.comments.iter_mut().find(|it| it.id == id).unwrap();
                *comment = Arc::new(Comment { body, edited: true, ..Comment::clone(comment) });
            });
            Ok(())
        })
        .await
    }
}

#[async_trait]
impl Statuses for Connection {
    async fn set(&self, slot: &StatusSlot, status: &Status) -> Result<()> {
        let (run, status) = (self.run, status.clone());
        let key = (commit_of(slot), status.context.to_string());
        let read_at = self.state(|state| state.read_at);
        self.write(Err(no_reply()), move |world| {
            world.log(|| {
                format!("run {run} sets {key:?} {:?}: {}", status.state, status.description)
            });
            if status.state == State::Approved {
                oracle::status::succeeded(world, run, read_at, &key);
            }
            world.edit_forge(|forge| drop(Arc::make_mut(&mut forge.statuses).insert(key, status)));
            Ok(())
        })
        .await
    }
}

#[async_trait]
impl Threads for Connection {
    async fn reply(&self, pull: &Pull, thread: &Thread, body: &str) -> Result<CommentId> {
        self.announce(EffectKind::Reply);
        let (run, pr, id, body) =
            (self.run, number(&pull.subject), thread.id.clone(), body.to_owned());
        self.write(Err(no_reply()), move |world| {
            let thread = world.pull(pr).threads.iter().position(|it| it.id == id).unwrap();
            oracle::posts::replied(world, run, pr, thread, &body);
            let note = world.new_comment(BOT, body);
            let id = note.id;
            world.edit_pull(pr, |pull| Arc::make_mut(&mut pull.threads[thread]).notes.push(note));
            Ok(id)
        })
        .await
    }

    async fn react_to_note(&self, subject: &Subject, id: CommentId) -> Result<()> {
        self.react(subject, id).await
    }

    async fn open(&self, pull: &Pull, _: &Oid, threads: &[NewThread]) -> Result<()> {
        let (run, pr, threads) = (self.run, number(&pull.subject), threads.to_vec());
        self.write(Err(no_reply()), move |world| {
            for new in threads {
                oracle::posts::posted(world, run, pr, &new.body);
                let note = world.new_comment(BOT, new.body);
                let id = ThreadId::new(note.id.to_string());
                let thread = Arc::new(Thread {
                    resolver: None,
                    resolvable: true,
                    place: None,
                    id,
                    resolved: false,
                    notes: vec![note],
                });
                world.edit_pull(pr, |pull| pull.threads.push(thread));
            }
            Ok(())
        })
        .await
    }

    async fn edit_note(&self, subject: &Subject, id: CommentId, body: &str) -> Result<()> {
        let (run, pr, body) = (self.run, number(subject), body.to_owned());
        self.write(Err(no_reply()), move |world| {
            world.log(|| format!("run {run} rewrites on #{pr}: {:?}", body.lines().next()));
            world.edit_pull(pr, |pull| {
                let thread = pull.threads.iter_mut().find(|it| it.notes[0].id == id).unwrap();
                Arc::make_mut(thread).notes[0].body = body;
            });
            Ok(())
        })
        .await
    }

    async fn set_resolved(&self, subject: &Subject, thread: &Thread, resolved: bool) -> Result<()> {
        let (run, pr, id) = (self.run, number(subject), thread.id.clone());
        self.write(Err(no_reply()), move |world| {
            if world.platform == Platform::Gitea {
                return Ok(());
            }
            world.log(|| format!("run {run} marks thread {id} on #{pr} resolved: {resolved}"));
            world.count(if resolved { "threads resolved" } else { "threads reopened" });
            world.edit_pull(pr, |pull| {
                let thread = pull.threads.iter_mut().find(|it| it.id == id).unwrap();
                let thread = Arc::make_mut(thread);
                (thread.resolved, thread.resolver) = (resolved, resolved.then(|| Login::new(BOT)));
            });
            Ok(())
        })
        .await
    }
}

#[async_trait]
impl Pulls for Connection {
    async fn propose(&self, _: &NewPull) -> Result<Number> {
        unreachable!("no story has issues")
    }

    async fn mark_ready(&self, _: &Pull) -> Result<()> {
        unreachable!("no story has issues")
    }

    async fn ask_again(&self, _: &Pull, _: &Login) -> Result<()> {
        self.write(Err(no_reply()), |world| {
            world.count("reviewers asked again");
            Ok(())
        })
        .await
    }
}

#[async_trait]
impl Merges for Connection {
    async fn merge(&self, pull: &Pull, _: Method) -> Result<MergeResult> {
        self.announce(EffectKind::Merge);
        let (run, pr, head) = (self.run, number(&pull.subject), Object::of(pull.head.as_ref()).1);
        let (read_at, is_refused) =
            (self.state(|state| state.read_at[pr]), self.has(Condition::Refused));
        self.write(Err(no_reply()), move |world| {
            let pull = world.pull(pr);
            let result = match () {
                () if pull.is_merged => MergeResult::Merged,
                () if is_refused || !pull.is_open || pull.is_draft => {
                    MergeResult::Refused("it is not allowed".into())
                }
                () if world.tips[pr].commit != head => MergeResult::Moved,
                () => {
                    oracle::pushes::merged(world, run, pr, read_at);
                    world.edit_pull(pr, |pull| (pull.is_open, pull.is_merged) = (false, true));
                    MergeResult::Merged
                }
            };
            if result == MergeResult::Moved {
                world.count("merges that lost a race");
            }
            world.log(|| format!("run {run} merges #{pr} at {head}: {result:?}"));
            Ok(result)
        })
        .await
    }
}

#[async_trait]
impl Issues for Connection {
    async fn file(&self, _: &str, _: &str, _: &str) -> Result<Issue> {
        unreachable!("no story has issues")
    }

    async fn close(&self, _: Number) -> Result<()> {
        unreachable!("no story has issues")
    }
}

#[async_trait]
impl Notifier for Connection {
    async fn send(&self, _: &Destination, notice: &Notification<'_>) -> Result<()> {
        self.announce(EffectKind::Delivery);
        let pr = notice.subject.rsplit('#').next().unwrap().parse().unwrap();
        let (id, key, is_refused) =
            (notice.id.to_string(), notice.event.key.to_string(), self.has(Condition::Refused));
        let text = format!("{} {}", notice.text, notice.event.summary);
        self.write(Err(no_reply()), move |world| {
            if is_refused {
                return Err(no_reply());
            }
            oracle::notes::published(world, &text);
            oracle::deliveries::arrived(world, pr, key, id);
            Ok(())
        })
        .await
    }
}
