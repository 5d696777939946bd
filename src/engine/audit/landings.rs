//! Works out which commits each pull request brought, and compares them with what passed.

use std::ops::Range;
use std::sync::Arc;

use super::auditor::Auditor;
use crate::domain::fault::{Code, Result};
use crate::domain::history::MergedPull;
use crate::domain::ids::Oid;
use crate::git::Refs;
use crate::policy::Policy;
use crate::rules::audit::line::{Line, OwnCommits};
use crate::rules::audit::{Comparison, Landing, Recorded};

/// The most commits of a rebased branch that are recognised.
const MOST_REBASED: usize = 1000;

/// A landing, with the positions of its commits on the line.
pub struct Placed {
    pub span: Range<usize>,
    pub landing: Landing,
}

impl Auditor<'_> {
    /// Those that brought any commit at these positions, newest first.
    pub(super) async fn landings(
        &self,
        policy: &Arc<Policy>,
        line: &Line<'_>,
        asked: &Range<usize>,
        refs: &Refs,
    ) -> Result<Vec<Placed>> {
        // The range may end in the middle of a rebased pull request.
        let start =
            (0..=asked.start).rfind(|at| !line.ending_at(*at).is_empty()).unwrap_or(asked.start);
        let ends =
            (start..asked.end).flat_map(|at| line.ending_at(at).iter().map(move |it| (at, it)));
        let unclear = ends.filter(|(at, pull)| line.candidates_below(*at, pull).next().is_some());
        self.fetch_heads(&Vec::from_iter(unclear.map(|(_, pull)| pull)), refs).await?;

        let (mut placed, mut at) = (Vec::new(), start);
        while at < asked.end {
            let found = self.landing_at(policy, line, at).await?;
            at = found.as_ref().map_or(at + 1, |it| it.span.end);
            placed.extend(found.filter(|it| it.span.end > asked.start));
        }

        // The target may have changed lines near the edits, so that only a merge can tell.
        let is_in_doubt = |it: &&mut Placed| {
            it.landing.recorded.passed().is_some() && it.landing.comparison == Comparison::NotMade
        };
        let in_doubt = Vec::from_iter(placed.iter_mut().filter(is_in_doubt));
        self.fetch_heads(&Vec::from_iter(in_doubt.iter().map(|it| &it.landing.pull)), refs).await?;
        for Placed { span, landing } in in_doubt {
            landing.comparison = self.compare_merge(before(line, span), &landing.pull).await?;
        }
        Ok(placed)
    }

    async fn landing_at(
        &self,
        policy: &Arc<Policy>,
        line: &Line<'_>,
        at: usize,
    ) -> Result<Option<Placed>> {
        let mut all = Vec::new();
        for pull in line.ending_at(at) {
            all.push((pull, Recorded::of(&self.observer.journal(&pull.subject).await?, pull)));
        }
        // Pull requests with the same head are merged together. One pass covers the commits.
        let Some((pull, recorded)) = all.into_iter().max_by_key(|(_, it)| it.passed().is_some())
        else {
            return Ok(None);
        };
        let own = match line.candidates_below(at, pull).next() {
            Some(_) => self.own_commits(pull, &recorded).await?,
            None => OwnCommits::Unknown,
        };
        let span = at..at + line.span(at, pull, &own);
        let mut comparison = Comparison::NotMade;
        if let (Some(passed), Some(before)) = (recorded.passed(), before(line, &span)) {
            let change = self.landed(policy, before, &pull.commit).await?;
            if change.identity == *passed {
                comparison = Comparison::Same;
            }
        }
        Ok(Some(Placed { span, landing: Landing { pull: pull.clone(), recorded, comparison } }))
    }

    async fn own_commits(&self, pull: &MergedPull, recorded: &Recorded) -> Result<OwnCommits> {
        if pull.commit == pull.head {
            let base = match self.forge {
                Some(_) => self.observer.forge.pull(&pull.subject).await?.merged_from,
                None => None,
            };
            return Ok(base
                .or(recorded.base.clone())
                .map_or(OwnCommits::Unknown, OwnCommits::After));
        }
        Ok(match self.repo.has_commit(&pull.head).await? {
            true => OwnCommits::Like(
                self.repo.history(&pull.head, Some(&pull.commit), MOST_REBASED).await?,
            ),
            false => OwnCommits::Unknown,
        })
    }

    async fn compare_merge(&self, before: Option<&Oid>, pull: &MergedPull) -> Result<Comparison> {
        let (Some(before), true) = (before, self.repo.has_commit(&pull.head).await?) else {
            return Ok(Comparison::NotMade);
        };
        Ok(match self.repo.merges_to(before, &pull.head, &pull.commit).await {
            Ok(Some(true)) => Comparison::Same,
            Ok(Some(false)) => Comparison::Differs,
            Err(fault) if fault.code != Code::Conflict => return Err(fault),
            Ok(None) | Err(_) => Comparison::NotMade,
        })
    }

    /// A head that the forge no longer gives out stays absent.
    async fn fetch_heads(&self, pulls: &[&MergedPull], refs: &Refs) -> Result<()> {
        let mut references = Vec::new();
        for pull in pulls.iter().filter(|_| self.forge.is_some()) {
            match self.reference_of(pull).filter(|name| refs.contains_key(name)) {
                _ if self.repo.has_commit(&pull.head).await? => {}
                Some(reference) => references.push(reference),
                None => match self.fetch(vec![pull.head.to_string()]).await {
                    Err(fault) if fault.code == Code::NotFound => tracing::debug!("{fault}"),
                    fetched => drop(fetched?),
                },
            }
        }
        if !references.is_empty() {
            self.fetch(references).await?;
        }
        Ok(())
    }
}

/// The commit that the branch was at before this span landed.
fn before<'a>(line: &Line<'a>, span: &Range<usize>) -> Option<&'a Oid> {
    line.commits.get(span.end).map(|commit| &commit.id)
}
