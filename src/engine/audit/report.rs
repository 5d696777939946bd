//! Puts an audit together, branch by branch.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use jiff::Timestamp;

use super::auditor::{AuditScope, Auditor};
use super::branches::GatedBranch;
use super::landings::Placed;
use crate::domain::fault::Result;
use crate::domain::ids::Subject;
use crate::domain::path::RepoPath;
use crate::journal::JournalReader as _;
use crate::policy::FILE_NAME;
use crate::rules::audit::line::{self, Line};
use crate::rules::audit::{Audit, AuditedCommit, BeforeGate, causes};

impl Auditor<'_> {
    pub async fn audit(&self, scope: &AuditScope) -> Result<Audit> {
        let default = &self.observer.forge.repository().default_branch;
        // The journals are read last, so that they know of every merge that the branches have.
        let refs = self.fetch(vec![format!("refs/heads/{default}")]).await?;
        let policy = self.observer.policy(&refs).await?.parsed?;
        let branches = self.gated_branches(&policy, scope, &refs).await?;
        self.journals.sync().await?;

        let since = if let AuditScope::Commits { since, .. } = scope { *since } else { None };
        let (first_record, mut gated) = (self.first_record().await?, Vec::new());
        for branch in &branches {
            gated.push(self.count_gated(branch, first_record).await?);
        }
        let in_question = branches
            .iter()
            .zip(&gated)
            .flat_map(|(it, gated)| &it.line[..it.asked.end.min(gated + 1)]);
        let oldest = in_question.map(|commit| commit.at).min().max(since).unwrap_or(Timestamp::MAX);
        let pulls = self.merges(&policy, &branches, oldest, &refs).await?;

        let (mut audit, mut listed) = (Audit::default(), HashSet::new());
        for (branch, gated) in branches.iter().zip(gated) {
            let line = Line { commits: &branch.line, pulls: &pulls };
            let GatedBranch { asked, .. } = branch;
            let recent = since.map_or(asked.end, |since| line.count_since(since).min(asked.end));
            let end = (asked.start..recent)
                .find(|at| !listed.insert(&branch.line[*at].id))
                .unwrap_or(recent);
            let asked = asked.start..end.max(asked.start);
            let placed = self
                .landings(&policy, &line, &(asked.start..asked.end.min(gated + 1)), &refs)
                .await?;
            add_branch(
                &mut audit,
                branch,
                self.commits(branch, &line, placed, &asked, gated).await?,
                asked.end,
            );
        }
        Ok(audit)
    }

    /// When the pull request with the lowest number, or the first local branch, got its journal.
    async fn first_record(&self) -> Result<Option<Timestamp>> {
        let mut subjects = self.journals.all_subjects().await?.into_iter();
        let Some(first) = subjects.find(|it| matches!(it, Subject::Pull(_) | Subject::Branch(_)))
        else {
            return Ok(None);
        };
        Ok(self.observer.journal(&first).await?.records.first().map(|record| record.at))
    }

    async fn count_gated(
        &self,
        branch: &GatedBranch,
        first_record: Option<Timestamp>,
    ) -> Result<usize> {
        let oldest_first = branch.line.iter().rev().map(|commit| commit.id.clone()).collect();
        let added_policy = self.repo.first_with(oldest_first, RepoPath::parse(FILE_NAME)).await?;
        Ok(line::count_gated(&branch.line, added_policy.as_ref(), first_record))
    }

    /// The commits that are asked about, as far as they came under the gate. One that a run had
    /// seen did, even if it added the policy.
    async fn commits(
        &self,
        branch: &GatedBranch,
        line: &Line<'_>,
        placed: Vec<Placed>,
        asked: &std::ops::Range<usize>,
        gated: usize,
    ) -> Result<Vec<AuditedCommit>> {
        let seen = placed.iter().filter(|it| it.landing.recorded.was_seen).map(|it| it.span.end);
        let end = asked.end.min(seen.fold(gated, usize::max));
        let ids = Vec::from_iter(branch.line[..end].iter().map(|commit| commit.id.clone()));
        let fixes = causes::fixes(line, &self.repo.landed_with(&ids).await?);
        let mut landings = HashMap::new();
        for Placed { span, landing } in placed {
            let landing = Arc::new(landing);
            landings.extend(span.map(|at| (at, landing.clone())));
        }
        let commit = |at: usize| AuditedCommit {
            commit: branch.line[at].clone(),
            branch: branch.name.clone(),
            landing: landings.remove(&at),
            fixed_by: fixes.get(&at).into_iter().flatten().map(|fix| ids[*fix].clone()).collect(),
        };
        Ok((asked.start..end).map(commit).collect())
    }
}

/// The commits after `audited`, up to `end`, are from before the gate.
fn add_branch(audit: &mut Audit, branch: &GatedBranch, audited: Vec<AuditedCommit>, end: usize) {
    let older = &branch.line[branch.asked.start + audited.len()..end];
    audit.before_gate.extend(older.first().map(|newest| BeforeGate {
        branch: branch.name.clone(),
        count: older.len(),
        newest: newest.id.clone(),
    }));
    audit.commits.extend(audited);
}
