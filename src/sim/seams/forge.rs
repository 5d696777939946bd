//! The forge's API.

use std::sync::Arc;

use async_trait::async_trait;
use jiff::{SignedDuration, Timestamp};

use crate::domain::facts::Labelling;
use crate::domain::facts::{
    Abilities, Access, Comment, Issue, Listing, NewThread, PostedStatus, Pull, PullState,
    QueueEntry, Repository, Slot, State, Status, Suggestions, Thread,
};
use crate::domain::fault::Result;
use crate::domain::ids::{Branch, CommentId, Login, Number, Oid, Subject, ThreadId};
use crate::domain::merge::{Check, Mergeable, Merging, Method, NewPull};
use crate::domain::people::Group;
use crate::domain::watch::Destination;
use crate::forge::{Comments, Observe, Statuses, Threads, Which};
use crate::notify::{Courier, Notice};
use crate::sim::oracle;
use crate::sim::runner::{Link, no_reply, number, subject};
use crate::sim::story::{Flavour, Person, Quirk};
use crate::sim::world::{BOT, Object};

fn commit_of(slot: &Slot) -> usize {
    let (Slot::Commit(commit) | Slot::Pipeline { commit, .. }) = slot else { unreachable!() };
    Object::of(commit.as_ref()).1
}

fn owned<T: Clone>(all: &[Arc<T>]) -> Vec<T> {
    all.iter().map(|it| T::clone(it)).collect()
}

#[async_trait]
impl Observe for Link {
    fn abilities(&self) -> Abilities {
        let flavour = self.shared.lock().flavour;
        Abilities {
            kind: crate::domain::facts::ForgeKind::Gitea,
            hosted: true,
            sigil: '#',
            pull_refs: "refs/pull/",
            body_chars: 65_000,
            pipeline_statuses: flavour == Flavour::GitLab,
            suggestions: Suggestions::Spanned,
            resolves_threads: flavour != Flavour::Gitea,
        }
    }

    fn repository(&self) -> &Repository {
        &self.repository
    }

    fn now(&self) -> Timestamp {
        let world = self.shared.lock();
        let skew = world.runners[self.run].quirks.iter().find_map(|quirk| match quirk {
            Quirk::Skew(millis) => Some(i64::from(*millis)),
            _ => None,
        });
        let millis = i64::from(world.now().subsec_millis()) + skew.unwrap_or(0);
        world.date() + SignedDuration::from_millis(millis)
    }

    async fn pull(&self, subject: &Subject) -> Result<Pull> {
        let pr = number(subject);
        self.query(|world, forge| {
            let pull = &forge.pulls[&pr];
            let (head, id) = (Object::Head.oid(pull.head), pull.head as u64);
            Pull {
                branch: None,
                reviewers: Vec::new(),
                subject: subject.clone(),
                url: None,
                title: format!("Change {pr}"),
                description: pull.description.into(),
                author: Login::new(Person::author_of(pr).login()),
                state: if pull.is_open { PullState::Open } else { PullState::Closed },
                draft: pull.is_draft,
                head: head.clone(),
                target: Branch::new(pull.target.name()),
                merged_from: None,
                updated_at: pull.updated_at,
                slot: match world.flavour {
                    Flavour::GitLab => Slot::Pipeline { id, commit: head, git_ref: "work".into() },
                    _ => Slot::Commit(head),
                },
            }
        })
        .await
    }

    async fn open_pulls(&self) -> Result<Vec<Listing>> {
        self.query(|_, forge| {
            let open = forge.pulls.iter().filter(|(_, pull)| pull.is_open);
            open.map(|(pr, pull)| Listing {
                subject: subject(*pr),
                head: Object::Head.oid(pull.head),
                target: Branch::new(pull.target.name()),
                updated_at: pull.updated_at,
            })
            .collect()
        })
        .await
    }

    async fn merged_pulls(&self, _: usize) -> Result<Vec<Subject>> {
        self.query(|_, _| Vec::new()).await
    }

    async fn conversation(&self, subject: &Subject) -> Result<crate::domain::facts::Conversation> {
        let (pr, now) = (number(subject), self.shared.lock().now());
        self.runner(|runner| runner.read_at[pr] = now);
        self.query(|_, forge| crate::domain::facts::Conversation {
            comments: owned(&forge.pulls[&pr].comments),
            reviews: Vec::new(),
            threads: None,
        })
        .await
    }

    async fn threads(&self, subject: &Subject) -> Result<Vec<Thread>> {
        self.query(|_, forge| owned(&forge.pulls[&number(subject)].threads)).await
    }

    async fn statuses(&self, slot: &Slot) -> Result<Vec<PostedStatus>> {
        let commit = commit_of(slot);
        self.query(|world, forge| {
            let worst =
                if world.flavour == Flavour::GitLab { State::Changes } else { State::Unknown };
            let here = forge.statuses.iter().filter(|((on, _), _)| *on == commit);
            here.map(|(_, status)| PostedStatus {
                status: Status { state: status.state.min(worst), ..status.clone() },
                creator: Some(Login::new(BOT)),
            })
            .collect()
        })
        .await
    }

    async fn access(&self, user: &Login) -> Result<Access> {
        let person = Person::ALL.into_iter().find(|person| person.login() == user.as_ref());
        self.query(|_, _| match person {
            Some(Person::Admin) => Access::Admin,
            Some(Person::Outsider) => Access::Outsider,
            Some(Person::Author | Person::Writer) | None => Access::Writer,
        })
        .await
    }

    async fn issue(&self, _: Number) -> Result<Option<Issue>> {
        self.query(|_, _| None).await
    }

    async fn moved_at(&self, _: &Subject) -> Result<Option<Timestamp>> {
        self.query(|_, _| None).await
    }

    async fn members(&self, _: &Group) -> Result<Vec<Login>> {
        unreachable!("no story has teams")
    }

    async fn issues(&self, _: &str, _: Which) -> Result<Vec<Issue>> {
        self.query(|_, _| Vec::new()).await
    }

    async fn labelling(&self, _: Number, _: &str) -> Result<Option<Labelling>> {
        unreachable!("no story has issues")
    }

    async fn pull_from(&self, _: &Branch) -> Result<Option<Number>> {
        unreachable!("no story has issues")
    }

    async fn checks(&self, _: &Slot) -> Result<Vec<Check>> {
        self.query(|_, _| Vec::new()).await
    }

    async fn mergeable(&self, _: &Pull) -> Result<Mergeable> {
        unreachable!("no story merges")
    }

    async fn queue(&self) -> Result<Vec<QueueEntry>> {
        self.query(|_, _| Vec::new()).await
    }
}

#[async_trait]
impl Comments for Link {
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
            world.note(|| format!("run {run} edits on #{pr}: {:?}", body.lines().next()));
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
impl Statuses for Link {
    async fn set(&self, slot: &Slot, status: &Status) -> Result<()> {
        let (run, status) = (self.run, status.clone());
        let key = (commit_of(slot), status.context.to_string());
        let read_at = self.runner(|runner| runner.read_at);
        self.write(Err(no_reply()), move |world| {
            world.note(|| {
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
impl Threads for Link {
    async fn reply(&self, _: &Pull, _: &Thread, _: &str) -> Result<CommentId> {
        unreachable!("no story has triage")
    }

    async fn react_to_note(&self, _: &Subject, _: CommentId) -> Result<()> {
        unreachable!("no story has triage")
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
            world.note(|| format!("run {run} rewrites on #{pr}: {:?}", body.lines().next()));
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
            world.note(|| format!("run {run} marks thread {id} on #{pr} resolved: {resolved}"));
            world.count(if resolved { "threads resolved" } else { "threads reopened" });
            world.edit_pull(pr, |pull| {
                let thread = pull.threads.iter_mut().find(|it| it.id == id).unwrap();
                Arc::make_mut(thread).resolved = resolved;
            });
            Ok(())
        })
        .await
    }
}

#[async_trait]
impl crate::forge::Pulls for Link {
    async fn propose(&self, _: &NewPull) -> Result<Number> {
        unreachable!("no story has issues")
    }

    async fn mark_ready(&self, _: &Pull) -> Result<()> {
        unreachable!("no story has issues")
    }

    async fn ask_again(&self, _: &Pull, _: &Login) -> Result<()> {
        unreachable!("no story has roles")
    }
}

#[async_trait]
impl crate::forge::Merges for Link {
    async fn merge(&self, _: &Pull, _: Method) -> Result<Merging> {
        unreachable!("no story merges")
    }
}

#[async_trait]
impl crate::forge::Issues for Link {
    async fn file(&self, _: &str, _: &str, _: &str) -> Result<Issue> {
        unreachable!("no story has issues")
    }

    async fn close(&self, _: Number) -> Result<()> {
        unreachable!("no story has issues")
    }
}

#[async_trait]
impl Courier for Link {
    async fn send(&self, _: &Destination, _: &Notice<'_>) -> Result<()> {
        unreachable!("no story has watches")
    }
}
