//! Finds the verdicts that one user owes, across all that is open.

use super::front::Front;
use super::{Memory, Observer};
use crate::domain::facts::State;
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::ids::{Login, RoleName, Subject};
use crate::engine::staging;
use crate::forge::Discussed;
use crate::git::Refs;
use crate::render::Audience;
use crate::rules::{self, Gate, Snapshot, people};

/// What a user owes on one subject.
pub struct Debts {
    pub title: String,
    pub url: Option<String>,
    pub roles: Vec<RoleName>,
}

impl Observer {
    /// Each subject on which the user owes something, or that could not be read.
    pub async fn owed_by(&self, user: &Login) -> Result<Vec<(Subject, Result<Debts>)>> {
        let open = self.forge.open_conversations().await?;
        let refs = self.shelf.sync().await?;
        self.policy(&refs).await??;
        let commits = open.iter().filter_map(|it| self.commits(&it.pull, &refs).ok().flatten());
        self.source.obtain(&commits.flatten().collect::<Vec<_>>()).await?;

        let (mut memory, mut all) = (Memory::default(), Vec::new());
        for Discussed { pull, conversation, moves } in open {
            memory.moves = moves;
            let subject = pull.subject.clone();
            let front = Front { pull, conversation, issue: None };
            let snapshot = self.tallied(&subject, front, &refs, &mut memory).await;
            all.push((subject, snapshot.and_then(|it| debts(&it, user))));
        }
        let documents = match self.forge.abilities().hosted {
            true => self.open_issues(None).await?.into_iter().map(|it| it.subject).collect(),
            false => self.shelf.subjects().await?,
        };
        for subject in documents.into_iter().filter(|it| matches!(it, Subject::Document(_))) {
            let debts = self.snapshot(&subject).await.and_then(|it| debts(&it, user));
            all.push((subject, debts));
        }
        all.retain(|(_, debts)| !debts.as_ref().is_ok_and(|it| it.roles.is_empty()));
        Ok(all)
    }

    async fn tallied(
        &self,
        subject: &Subject,
        front: Front,
        refs: &Refs,
        memory: &mut Memory,
    ) -> Result<Snapshot> {
        let Some(seen) = self.assemble(subject, front, refs, self.forge.now(), memory).await?
        else {
            return self.snapshot(subject).await;
        };
        let mut snapshot = seen.snapshot;
        self.look_up_people(&mut snapshot, memory).await?;
        staging::add(&mut snapshot, rules::heard)?;
        self.look_up_people(&mut snapshot, memory).await?;
        Ok(snapshot)
    }
}

fn debts(snapshot: &Snapshot, user: &Login) -> Result<Debts> {
    let (gate, pull) = (Gate::of(snapshot), &snapshot.pull);
    let unreadable = gate.owed().flat_map(|it| &it.unreadable).next();
    let roles = people::owed_by(snapshot, &gate, user);
    match (gate.reasons.first(), unreadable) {
        (Some(why), _) if gate.state == State::Unknown => Err(Fault::new(
            Code::Conflict,
            "its tally is UNKNOWN",
            Audience::of(snapshot).explain(why),
        )),
        (_, Some((_, fault))) if roles.is_empty() => Err(fault.clone()),
        _ => Ok(Debts { title: pull.title.clone(), url: pull.url.clone(), roles }),
    }
}
