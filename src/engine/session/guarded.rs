//! Executes pushes and merges. Each is conditional on what was observed, and its result is a fact.

use super::{ATTEMPTS, SETTLE, Session};
use crate::domain::digest::WriteKey;
use crate::domain::facts::Pull;
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::ids::{Branch, Oid};
use crate::domain::merge::MergeResult;
use crate::domain::record::{Drafted, Entry, MergeAttempt, PushResult, Record};
use crate::engine::branches;
use crate::git::{Pushed, tip_of};
use crate::render::{self, Action};
use crate::rules::input::Snapshot;
use crate::rules::plan::Guarded;
use crate::rules::work::fix::{Push, chain};

impl Session<'_> {
    pub(super) async fn guarded(&mut self, snapshot: &Snapshot, guarded: &Guarded) -> Result<()> {
        let action = Action::guarded(guarded);
        let attempts = self.attempt(&WriteKey::of([&action.text, snapshot.pull.head.as_ref()]));
        if attempts > ATTEMPTS {
            let message = format!("cannot {}: the forge does not show how it went", action.text);
            return Err(Fault::new(Code::Unavailable, message, "run again"));
        }
        let done = match guarded {
            Guarded::Push(Push { branch, expected, drafts }) => {
                let landing = self.push(branch, expected.as_ref(), drafts).await;
                let now = self.engine.observer.forge.now();
                landing.map(|it| {
                    it.map(|it| (it == PushResult::Landed, chain::pushed(drafts, it, now)))
                })
            }
            Guarded::Merge { proof, method } => {
                tracing::debug!("{}", render::proof::describe(proof));
                let proven = Pull { head: proof.head().clone(), ..snapshot.pull.clone() };
                let merged = match self.engine.merges.merge(&proven, *method).await {
                    Err(fault) if !fault.is_transient() => {
                        Ok(MergeResult::Refused(self.said(&fault)))
                    }
                    merged => merged,
                };
                merged.map(|result| {
                    let (head, run) = (snapshot.pull.head.clone(), snapshot.run.id.clone());
                    let cause = format!("result {head} {run}");
                    let is_done = matches!(result, MergeResult::Merged | MergeResult::Queued);
                    let entry = Entry::Merge(MergeAttempt { head, run, result: Some(result) });
                    Some((is_done, Record::new(&[&cause], snapshot.now, entry)))
                })
            }
        };
        match done {
            Ok(Some((is_done, record))) => {
                self.facts.push(record);
                self.outcome.actions.extend(is_done.then_some(action));
            }
            Ok(None) => {}
            // It may have happened all the same, which the next observation shows.
            Err(fault) if fault.code == Code::Unavailable && attempts < ATTEMPTS => {
                tracing::warn!("{}", fault.with_hint());
                tokio::time::sleep(SETTLE).await;
            }
            Err(fault) => return Err(fault),
        }
        Ok(())
    }

    /// `None` if the branch has moved: only the next observation can tell whose commit is there.
    async fn push(
        &self,
        branch: &Branch,
        expected: Option<&Oid>,
        drafts: &[Drafted],
    ) -> Result<Option<PushResult>> {
        let (observer, branches) = (&self.engine.observer, &*self.engine.workers.branches);
        if let Err(fault) = branches::restore(branches, drafts, &observer.run.id).await {
            tracing::warn!("{fault}");
            return Ok(Some(PushResult::Lost));
        }
        let Some(last) = drafts.last() else { return Ok(None) };
        let why = match branches.push(branch, expected, &last.commit).await {
            Ok(Pushed::Done) => return Ok(Some(PushResult::Landed)),
            Ok(Pushed::Moved) => "the branch is gone".into(),
            Ok(Pushed::Rejected(why)) => self.engine.workers.clean(&why),
            Err(fault) if !fault.is_transient() => self.said(&fault),
            Err(fault) => return Err(fault),
        };
        let refs = observer.journals.sync().await?;
        let has_moved = tip_of(&refs, branch).is_some_and(|tip| Some(tip) != expected);
        Ok((!has_moved).then_some(PushResult::Refused { why }))
    }

    fn said(&self, fault: &Fault) -> String {
        self.engine.workers.clean(&fault.with_hint())
    }
}
