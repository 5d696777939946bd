//! Finds the pull requests that were merged into the gated branches.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use super::auditor::Auditor;
use super::branches::GatedBranch;
use crate::domain::change::Change;
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::history::MergedPull;
use crate::domain::ids::Oid;
use crate::engine::pin;
use crate::git::Refs;
use crate::policy::Policy;
use crate::rules::audit::line::PullsByCommit;
use crate::rules::audit::local::{self, SeenHeads};
use crate::rules::verdict::status_name;

/// How far a commit's date may be ahead of the forge's clock.
const CLOCK_SKEW: SignedDuration = SignedDuration::from_hours(24);

impl Auditor<'_> {
    /// At least those that were merged since then.
    pub(super) async fn merges(
        &self,
        policy: &Arc<Policy>,
        branches: &[GatedBranch],
        since: Timestamp,
        refs: &Refs,
    ) -> Result<PullsByCommit> {
        let mut pulls = match self.forge {
            Some((_, history)) => {
                let since = since.saturating_sub(CLOCK_SKEW).unwrap_or(Timestamp::MIN);
                history.merged_since(since).await.map_err(|fault| match fault.code {
                    Code::TooLarge => {
                        Fault { hint: "audit less, with --since or a range".into(), ..fault }
                    }
                    _ => fault,
                })?
            }
            None => self.local_merges(policy, branches).await?,
        };
        let repository = self.observer.forge.repository();
        pulls.retain(|pull| status_name::is_gated(Some(policy), repository, &pull.target));
        let mut by_commit = PullsByCommit::new();
        for mut pull in pulls {
            // Gitea's API may follow the branch after the merge, while this reference stays.
            let kept = self.reference_of(&pull).and_then(|name| refs.get(&name));
            pull.head = kept.cloned().unwrap_or(pull.head);
            by_commit.entry(pull.commit.clone()).or_default().push(pull);
        }
        Ok(by_commit)
    }

    /// Where the forge keeps a pull request's head.
    pub(super) fn reference_of(&self, pull: &MergedPull) -> Option<String> {
        self.observer.forge.abilities().head_reference(&pull.subject)
    }

    /// What `commit` changes since its ancestor `before`, as a review would have identified it.
    pub(super) async fn landed(
        &self,
        policy: &Arc<Policy>,
        before: &Oid,
        commit: &Oid,
    ) -> Result<Change> {
        self.repo.change(None, before, commit, pin::leaves_unread(Some(policy.clone()))).await
    }

    async fn local_merges(
        &self,
        policy: &Arc<Policy>,
        branches: &[GatedBranch],
    ) -> Result<Vec<MergedPull>> {
        let mut heads = Vec::new();
        for subject in self.journals.all_subjects().await? {
            heads.extend(local::seen_heads(&subject, &self.observer.journal(&subject).await?));
        }
        for seen in &mut heads {
            if self.repo.has_commit(&seen.head).await? {
                seen.commit = self.repo.history(&seen.head, None, 1).await?.pop();
            }
        }
        let (heads, mut pulls) = (SeenHeads::new(&heads), Vec::new());
        for commit in branches.iter().flat_map(|it| &it.line[..it.asked.end]) {
            let Some(before) = &commit.first_parent else { continue };
            let change = self.landed(policy, before, &commit.id).await?;
            pulls.extend(heads.merged_as(commit, &change.identity));
        }
        Ok(pulls)
    }
}
