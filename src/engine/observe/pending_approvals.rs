//! Finds the approvals that one user owes, across all open pull requests and documents.

use super::cache::ObserveCache;
use super::observer::Observer;
use super::view::ForgeView;
use crate::domain::facts::State;
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::ids::{Login, RoleName, Subject};
use crate::engine::staging;
use crate::forge::Discussed;
use crate::git::Refs;
use crate::render::Audience;
use crate::rules::input::Snapshot;
use crate::rules::plan::records;
use crate::rules::publish::GateView;

/// The roles for which a user's approval is missing on one subject.
pub struct PendingApprovals {
    pub title: String,
    pub url: Option<String>,
    pub roles: Vec<RoleName>,
}

impl Observer {
    /// Each subject on which the user owes something, or that could not be read.
    pub async fn owed_by(&self, user: &Login) -> Result<Vec<(Subject, Result<PendingApprovals>)>> {
        let open = self.forge.open_conversations().await?;
        let refs = self.journals.sync().await?;
        self.policy(&refs).await?.parsed?;
        let commits = open.iter().filter_map(|it| self.commits(&it.pull, &refs).ok().flatten());
        self.source.obtain(&commits.flatten().collect::<Vec<_>>()).await?;

        let (mut cache, mut all) = (ObserveCache::default(), Vec::new());
        for Discussed { pull, conversation, moves } in open {
            cache.moves = moves;
            let subject = pull.subject.clone();
            let view = ForgeView { pull, conversation, issue: None };
            let snapshot = self.snapshot_for_tally(&subject, view, &refs, &mut cache).await;
            all.push((subject, snapshot.and_then(|it| pending_approvals(&it, user))));
        }
        let documents = if self.forge.abilities().hosted {
            self.open_issues(None).await?.into_iter().map(|it| it.subject).collect()
        } else {
            self.journals.subjects().await?
        };
        for subject in documents.into_iter().filter(|it| matches!(it, Subject::Document(_))) {
            let pending_approvals =
                self.snapshot(&subject).await.and_then(|it| pending_approvals(&it, user));
            all.push((subject, pending_approvals));
        }
        all.retain(|(_, pending_approvals)| {
            !pending_approvals.as_ref().is_ok_and(|it| it.roles.is_empty())
        });
        Ok(all)
    }

    /// A snapshot with only what is needed to count people's verdicts, which saves requests.
    async fn snapshot_for_tally(
        &self,
        subject: &Subject,
        view: ForgeView,
        refs: &Refs,
        cache: &mut ObserveCache,
    ) -> Result<Snapshot> {
        let Some(observation) = self.assemble(subject, view, refs, self.forge.now(), cache).await?
        else {
            return self.snapshot(subject).await;
        };
        let mut snapshot = observation.snapshot;
        self.look_up_people(&mut snapshot, cache).await?;
        staging::add(&mut snapshot, records::new_intents)?;
        self.look_up_people(&mut snapshot, cache).await?;
        Ok(snapshot)
    }
}

fn pending_approvals(snapshot: &Snapshot, user: &Login) -> Result<PendingApprovals> {
    let (gate, pull) = (GateView::of(snapshot), &snapshot.pull);
    let unreadable = gate.owed().flat_map(|it| &it.unreadable).next();
    let roles = gate.owed_by(snapshot, user);
    match (gate.blockers.first(), unreadable) {
        (Some(why), _) if gate.state == State::Unknown => Err(Fault::new(
            Code::Conflict,
            "its tally is UNKNOWN",
            Audience::of(snapshot).explain(why),
        )),
        (_, Some((_, fault))) if roles.is_empty() => Err(fault.clone()),
        _ => Ok(PendingApprovals { title: pull.title.clone(), url: pull.url.clone(), roles }),
    }
}
