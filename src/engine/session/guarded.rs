//! Executes pushes and merges. Each succeeds only if the branch is still where it was observed, and
//! its result is always recorded.

use super::state::{MAX_ATTEMPTS, Session, VISIBILITY_DELAY};
use crate::domain::digest::WriteKey;
use crate::domain::facts::Pull;
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::ids::{Branch, Oid};
use crate::domain::merge::MergeResult;
use crate::domain::record::{Drafted, Entry, MergeAttempt, PushResult, Record};
use crate::engine::branches;
use crate::git::{RefUpdate, tip_of};
use crate::render::{self, Action};
use crate::rules::input::Snapshot;
use crate::rules::plan::Guarded;
use crate::rules::work::fix::{Push, chain};

/// The known result of a push or a merge.
struct Finished {
    record: Record,
    succeeded: bool,
}

impl Session<'_> {
    pub(super) async fn push_or_merge(
        &mut self,
        snapshot: &Snapshot,
        guarded: &Guarded,
    ) -> Result<()> {
        let action = Action::guarded(guarded);
        let attempts =
            self.count_attempt(&WriteKey::of([&action.text, snapshot.pull.head.as_ref()]));
        if attempts > MAX_ATTEMPTS {
            let message = format!("cannot {}: the forge does not show how it went", action.text);
            return Err(Fault::new(Code::Unavailable, message, "run again"));
        }
        let done = match guarded {
            Guarded::Push(Push { branch, expected, drafts }) => {
                let landing = self.push(branch, expected.as_ref(), drafts).await;
                let now = self.engine.observer.forge.now();
                let finished = |result| Finished {
                    succeeded: result == PushResult::Landed,
                    record: chain::pushed(drafts, result, now),
                };
                landing.map(|result| result.map(finished))
            }
            Guarded::Merge { proof, method } => {
                tracing::debug!("{}", render::proof::describe(proof));
                let proven = Pull { head: proof.head().clone(), ..snapshot.pull.clone() };
                let merged = match self.engine.merges.merge(&proven, *method).await {
                    Err(fault) if !fault.is_transient() => {
                        Ok(MergeResult::Refused(self.describe_fault(&fault)))
                    }
                    merged => merged,
                };
                merged.map(|result| {
                    let (head, run) = (snapshot.pull.head.clone(), snapshot.run.id.clone());
                    let cause = format!("result {head} {run}");
                    let succeeded = matches!(result, MergeResult::Merged | MergeResult::Queued);
                    let entry = Entry::Merge(MergeAttempt { head, run, result: Some(result) });
                    Some(Finished {
                        record: Record::new(&[&cause], snapshot.now, entry),
                        succeeded,
                    })
                })
            }
        };
        match done {
            Ok(Some(Finished { record, succeeded })) => {
                self.unsaved.push(record);
                self.outcome.actions.extend(succeeded.then_some(action));
            }
            Ok(None) => {}
            // The write may have succeeded despite the error. The next observation will show that.
            Err(fault) if fault.code == Code::Unavailable && attempts < MAX_ATTEMPTS => {
                tracing::warn!("{}", fault.with_hint());
                tokio::time::sleep(VISIBILITY_DELAY).await;
            }
            Err(fault) => return Err(fault),
        }
        Ok(())
    }

    /// Returns `None` if the branch has moved, because only the next observation can tell whether
    /// our commit or someone else's is there.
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
            Ok(RefUpdate::Done) => return Ok(Some(PushResult::Landed)),
            Ok(RefUpdate::Moved) => "the branch is gone".into(),
            Ok(RefUpdate::Rejected(why)) => self.engine.workers.clean(&why),
            Err(fault) if !fault.is_transient() => self.describe_fault(&fault),
            Err(fault) => return Err(fault),
        };
        let refs = observer.journals.sync().await?;
        let has_moved = tip_of(&refs, branch).is_some_and(|tip| Some(tip) != expected);
        Ok((!has_moved).then_some(PushResult::Refused { why }))
    }

    fn describe_fault(&self, fault: &Fault) -> String {
        self.engine.workers.clean(&fault.with_hint())
    }
}
