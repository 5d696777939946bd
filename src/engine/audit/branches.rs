//! Fetches the gated branches, and finds the commits of each that an audit is asked about.

use std::ops::Range;

use super::auditor::{AuditScope, Auditor};
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::history::Commit;
use crate::domain::ids::{Branch, Oid};
use crate::domain::text;
use crate::git::{Depth, Refs, tip_of};
use crate::policy::Policy;

pub struct GatedBranch {
    pub name: Branch,
    /// Its whole first-parent line, newest first.
    pub line: Vec<Commit>,
    /// The positions that are asked about.
    pub asked: Range<usize>,
}

impl Auditor<'_> {
    /// Gets these references or commits, with all their history.
    pub(super) async fn fetch(&self, names: Vec<String>) -> Result<Refs> {
        match self.forge {
            Some((remote, _)) => self.repo.fetch(remote, names, Depth::Full).await,
            None if self.repo.is_shallow().await? => {
                let message = "this clone is shallow, so its history cannot be audited";
                Err(Fault::new(Code::InvalidInput, message, "run `git fetch --unshallow`"))
            }
            None => self.repo.refs().await,
        }
    }

    pub(super) async fn gated_branches(
        &self,
        policy: &Policy,
        scope: &AuditScope,
        refs: &Refs,
    ) -> Result<Vec<GatedBranch>> {
        let default = &self.observer.forge.repository().default_branch;
        let mut names = policy.gated_branches.clone().unwrap_or_else(|| vec![default.clone()]);
        // History that branches share is listed once, under the first.
        names.sort_by_key(|name| name != default);
        let mut branches = Vec::new();
        for name in names {
            let Some(tip) = tip_of(refs, &name) else {
                tracing::warn!("the gated branch `{name}` does not exist");
                continue;
            };
            if !self.repo.has_commit(tip).await? {
                self.fetch(vec![tip.to_string()]).await?;
            }
            let line = self.repo.history(tip, None, usize::MAX).await?;
            branches.push(GatedBranch { name, asked: 0..line.len(), line });
        }
        match scope {
            AuditScope::Commits { range: None, .. } if branches.is_empty() => {
                Err(Fault::new(Code::NotFound, "no gated branch exists", "correct `gate.branches`"))
            }
            AuditScope::Commits { range: None, .. } => Ok(branches),
            AuditScope::Commits { range: Some(range), .. } => {
                Ok(vec![self.in_range(branches, range.trim(), refs).await?])
            }
            AuditScope::One(commit) => Ok(vec![self.holding(branches, commit, refs).await?]),
        }
    }

    async fn in_range(
        &self,
        branches: Vec<GatedBranch>,
        range: &str,
        refs: &Refs,
    ) -> Result<GatedBranch> {
        if range.contains("...") {
            let message = format!("`{}` has three dots", text::clip(range, 100));
            return Err(Fault::new(Code::InvalidInput, message, "write the range as `A..B`"));
        }
        let (from, to) =
            range.split_once("..").map_or((None, range), |(from, to)| (Some(from), to));
        let end = self.resolve(to, refs).await?;
        let on_line = |it: GatedBranch| Some((it.line.iter().position(|at| at.id == end)?, it));
        // A branch's own tip means that branch, even if another has moved on from there.
        let (start, branch) = branches
            .into_iter()
            .filter_map(on_line)
            .min_by_key(|(at, _)| *at)
            .ok_or_else(|| {
                let message = format!("`{to}` is not on the first-parent line of a gated branch");
                Fault::new(
                    Code::InvalidInput,
                    message,
                    "end the range at such a branch, or a commit on it",
                )
            })?;
        let Some(from) = from else {
            return Ok(GatedBranch { asked: start..branch.line.len(), ..branch });
        };
        let begin = self.resolve(from, refs).await?;
        let count = self.repo.history(&end, Some(&begin), usize::MAX).await?.len();
        if count == 0 && begin != end {
            let message = format!("`{from}` is newer than `{to}`");
            return Err(Fault::new(Code::InvalidInput, message, "put the older commit first"));
        }
        Ok(GatedBranch { asked: start..start + count, ..branch })
    }

    async fn holding(
        &self,
        branches: Vec<GatedBranch>,
        name: &str,
        refs: &Refs,
    ) -> Result<GatedBranch> {
        let commit = self.resolve(name, refs).await?;
        for branch in branches {
            let ids = Vec::from_iter(branch.line.iter().map(|it| it.id.clone()));
            let at = match ids.iter().position(|id| *id == commit) {
                Some(at) => Some(at),
                None => {
                    let mut landed = self.repo.landed_with(&ids).await?.into_iter();
                    landed.find(|it| it.id == commit).map(|it| it.position)
                }
            };
            if let Some(at) = at {
                return Ok(GatedBranch { asked: at..at + 1, ..branch });
            }
        }
        let message = format!("{} is on no gated branch", commit.short());
        Err(Fault::new(
            Code::NotFound,
            message,
            "for a change that has not landed, name its pull request",
        ))
    }

    /// With a forge, names are the forge's, and `HEAD` is its default branch.
    async fn resolve(&self, revision: &str, refs: &Refs) -> Result<Oid> {
        let (name, steps) = revision.split_at(revision.find(['~', '^']).unwrap_or(revision.len()));
        let default = self.observer.forge.repository().default_branch.as_ref();
        let is_hosted = self.forge.is_some();
        let name = if name.is_empty() || (name == "HEAD" && is_hosted) { default } else { name };
        let branch = name.trim_start_matches("origin/");
        let references = [name.into(), format!("refs/tags/{name}"), format!("refs/heads/{branch}")];
        let named =
            references.into_iter().filter(|_| is_hosted).find_map(|it| refs.get_key_value(&it));
        if let Some((reference, _)) = named {
            self.fetch(vec![reference.clone()]).await?;
        }
        let start = named.map_or(name, |(_, tip)| tip.as_ref());
        self.repo.resolve(&format!("{start}{steps}")).await.map_err(|fault| Fault {
            message: format!(
                "`{}` is no branch, no tag and no commit of a gated branch",
                text::clip(revision, 100)
            ),
            ..fault
        })
    }
}
