//! Reads of the forge's API.

use std::sync::Arc;

use async_trait::async_trait;
use jiff::{SignedDuration, Timestamp};

use crate::domain::facts::{
    Abilities, Access, Conversation, ForgeKind, Issue, Labelling, Listing, Move, PostedStatus,
    Pull, PullState, QueueEntry, Repository, State, Status, StatusSlot, Suggestions, Thread,
};
use crate::domain::fault::Result;
use crate::domain::ids::{AccountId, Branch, Login, Number, Subject};
use crate::domain::merge::{Check, CheckKind, CheckState, Mergeable};
use crate::domain::people::{Group, Push};
use crate::forge::{Observe, Which};
use crate::sim::network::{Connection, number, subject};
use crate::sim::story::{Condition, Person, Platform, Pr, Target};
use crate::sim::world::{BOT, CHECKS, Object, World};

/// A pull request's branch. The outsider's is in a fork, so it has none here.
pub fn branch_of(pr: Pr) -> Option<Branch> {
    (Person::author_of(pr) != Person::Outsider).then(|| Branch::new(format!("work{pr}")))
}

pub fn commit_of(slot: &StatusSlot) -> usize {
    let (StatusSlot::Commit(commit) | StatusSlot::Pipeline { commit, .. }) = slot else {
        unreachable!()
    };
    Object::of(commit.as_ref()).1
}

/// A pull request that was merged before the story began. Its head had all the checks.
const EARLIER_PULL: Pr = 9;

fn earlier_pull(world: &World) -> Pull {
    let head = Object::Trunk.oid(0);
    Pull {
        branch: None,
        reviewers: Vec::new(),
        subject: subject(EARLIER_PULL),
        url: None,
        title: "An earlier change".into(),
        description: String::new(),
        author: Login::new(Person::Author.login()),
        state: PullState::Merged,
        draft: false,
        head: head.clone(),
        target: Branch::new(Target::Main.name()),
        merged_from: None,
        merged_at: None,
        updated_at: world.date(),
        slot: StatusSlot::Commit(head),
    }
}

fn owned<T: Clone>(all: &[Arc<T>]) -> Vec<T> {
    all.iter().map(|it| T::clone(it)).collect()
}

#[async_trait]
impl Observe for Connection {
    fn abilities(&self) -> Abilities {
        let platform = self.shared.lock().platform;
        Abilities {
            kind: match platform {
                Platform::GitHub => ForgeKind::GitHub,
                Platform::GitLab => ForgeKind::GitLab,
                Platform::Gitea => ForgeKind::Gitea,
            },
            hosted: true,
            sigil: '#',
            pull_refs: "refs/pull/",
            body_chars: 65_000,
            pipeline_statuses: platform == Platform::GitLab,
            reviews_keep_their_commit: platform == Platform::Gitea,
            suggestions: Suggestions::Spanned,
        }
    }

    fn codeowners_paths(&self) -> Vec<&'static str> {
        vec!["CODEOWNERS"]
    }

    fn repository(&self) -> &Repository {
        &self.repository
    }

    fn now(&self) -> Timestamp {
        let world = self.shared.lock();
        let skew = world.runs[self.run].conditions.iter().find_map(|condition| match condition {
            Condition::Skew(millis) => Some(i64::from(*millis)),
            _ => None,
        });
        let millis = i64::from(world.now().subsec_millis()) + skew.unwrap_or(0);
        world.date() + SignedDuration::from_millis(millis)
    }

    async fn pull(&self, subject: &Subject) -> Result<Pull> {
        let pr = number(subject);
        if pr == EARLIER_PULL {
            return self.query(|world, _| earlier_pull(world)).await;
        }
        let is_overdue = self.shared.lock().tips[pr].is_overdue;
        self.state(|state| state.has_met_fault |= is_overdue);
        self.query(|world, forge| {
            let pull = &forge.pulls[&pr];
            let (head, id) = (Object::Head.oid(pull.head), pull.head as u64);
            Pull {
                branch: branch_of(pr),
                reviewers: Vec::new(),
                subject: subject.clone(),
                url: None,
                title: format!("Change {pr}"),
                description: pull.description.into(),
                author: forge.login(Person::author_of(pr)),
                state: match (pull.is_open, pull.is_merged) {
                    (true, _) => PullState::Open,
                    (_, true) => PullState::Merged,
                    _ => PullState::Closed,
                },
                draft: pull.is_draft,
                head: head.clone(),
                target: Branch::new(pull.target.name()),
                merged_from: None,
                merged_at: None,
                updated_at: pull.updated_at,
                slot: match world.platform {
                    Platform::GitLab => {
                        StatusSlot::Pipeline { id, commit: head, git_ref: "work".into() }
                    }
                    _ => StatusSlot::Commit(head),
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
        self.query(|_, _| vec![subject(EARLIER_PULL)]).await
    }

    async fn conversation(&self, subject: &Subject) -> Result<Conversation> {
        let (pr, now) = (number(subject), self.shared.lock().now());
        self.state(|state| state.read_at[pr] = now);
        self.query(|world, forge| Conversation {
            comments: owned(&forge.pulls[&pr].comments),
            reviews: forge.pulls[&pr].reviews.clone(),
            threads: (world.platform == Platform::GitLab).then(|| owned(&forge.pulls[&pr].threads)),
        })
        .await
    }

    async fn threads(&self, subject: &Subject) -> Result<Vec<Thread>> {
        self.query(|_, forge| owned(&forge.pulls[&number(subject)].threads)).await
    }

    async fn statuses(&self, slot: &StatusSlot) -> Result<Vec<PostedStatus>> {
        let commit = commit_of(slot);
        self.query(|world, forge| {
            let worst =
                if world.platform == Platform::GitLab { State::Changes } else { State::Unknown };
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
        let person = Person::named(user.as_ref());
        self.query(|_, forge| match person {
            Some(Person::Admin) => Access::Admin,
            Some(person) if forge.login(person).as_ref() != user.as_ref() => Access::Outsider,
            Some(person) if !forge.may_write(person) => Access::Outsider,
            _ => Access::Writer,
        })
        .await
    }

    async fn issue(&self, _: Number) -> Result<Option<Issue>> {
        self.query(|_, _| None).await
    }

    /// The timeline is never older than the pull request that was read before it.
    async fn moves(&self, pull: &Pull) -> Result<Vec<Move>> {
        self.read(|world| world.pull(number(&pull.subject)).moves.clone()).await
    }

    async fn account(&self, id: AccountId) -> Result<Option<Login>> {
        self.query(|_, forge| {
            let writers = Person::ALL.into_iter().filter(|it| forge.may_write(*it));
            writers.map(|it| forge.login(it)).find(|login| login.account() == Some(id))
        })
        .await
    }

    async fn pushes(&self, pull: &Pull) -> Result<Vec<Push>> {
        self.query(|_, forge| {
            let pushes = forge.pulls[&number(&pull.subject)].pushes.iter();
            pushes
                .map(|push| Push {
                    by: Some(push.by.map_or_else(|| Login::new(BOT), |it| forge.login(it))),
                    head: Some(Object::Head.oid(push.head)),
                })
                .collect()
        })
        .await
    }

    async fn members(&self, _: &Group) -> Result<Vec<Login>> {
        self.query(|_, forge| {
            let members = Person::ALL.into_iter().filter(|it| forge.is_in_team(*it));
            members.map(|it| forge.login(it)).collect()
        })
        .await
    }

    async fn issues(&self, _: &str, _: Which) -> Result<Vec<Issue>> {
        self.query(|_, _| Vec::new()).await
    }

    async fn recent_issues(&self, _: Timestamp) -> Result<Vec<Issue>> {
        Ok(Vec::new())
    }

    async fn labelling(&self, _: Number, _: &str) -> Result<Option<Labelling>> {
        unreachable!("no story has issues")
    }

    async fn pull_from(&self, _: &Branch) -> Result<Option<Number>> {
        self.query(|_, _| None).await
    }

    async fn checks(&self, slot: &StatusSlot) -> Result<Vec<Check>> {
        let is_trunk =
            matches!(slot, StatusSlot::Commit(it) if Object::of(it.as_ref()).0 != Object::Head);
        let commit = commit_of(slot);
        self.query(|_, forge| {
            let started = if is_trunk {
                Some((CHECKS, CheckState::Passed))
            } else {
                forge.checks.get(&commit).copied()
            };
            let Some((names, state)) = started else { return Vec::new() };
            let check = |name: &&str| Check {
                id: format!("{name}{commit}"),
                name: (*name).into(),
                kind: CheckKind::Run,
                state,
                url: None,
            };
            names.iter().map(check).collect()
        })
        .await
    }

    /// The branch has no protection, so only the engine can prevent a wrong merge.
    async fn mergeable(&self, _: &Pull) -> Result<Mergeable> {
        self.query(|_, _| Mergeable::Yes).await
    }

    async fn queue(&self) -> Result<Vec<QueueEntry>> {
        self.query(|_, _| Vec::new()).await
    }
}
