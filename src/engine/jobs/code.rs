//! Reads the code that a reviewer or the judge is shown beside the diff.

use std::sync::{Arc, PoisonError};

use tokio::sync::OnceCell;

use super::workers::Workers;
use crate::context::{Excerpts, Sources, Surroundings};
use crate::domain::anchor;
use crate::domain::brief::{CodeContext, QuoteIs};
use crate::domain::digest::Digest;
use crate::domain::fault::Result;
use crate::domain::grounds::{Ground, Grounds};
use crate::domain::limits::MIB;
use crate::engine::pin;
use crate::rules::work::{CaseCode, Job, JobOrder, JudgeOrder, ReviewOrder};

/// The files that are read for one call to the judge.
const JUDGE_BYTES: usize = 32 * MIB;

/// The code around some files of a change. It is gathered once for all the jobs that read them.
pub type SharedSurroundings = Arc<OnceCell<Surroundings>>;

impl Workers {
    /// The cache entry for the code around a job's files. It is kept while any job holds it.
    pub(super) fn surroundings_for(&self, job: &Job) -> SharedSurroundings {
        let JobOrder::Review(order) = &job.order else { return Arc::default() };
        let change = &job.pinned.change;
        let commits = [&change.base, change.result()].map(AsRef::<str>::as_ref);
        let patterns = order.unsearched.iter().flat_map(|it| &it.patterns).map(String::as_str);
        let files = order.source_files(change).into_iter().map(|file| file.digest.as_ref());
        let key = Digest::of(commits.into_iter().chain(patterns).chain(files));
        let mut cache = self.surroundings.lock().unwrap_or_else(PoisonError::into_inner);
        cache.retain(|_, it| Arc::strong_count(it) > 1);
        cache.entry(key).or_default().clone()
    }

    /// What the reviewer is shown around its part of the diff, and what the review then relies on.
    pub(super) async fn review_context(
        &self,
        job: &Job,
        order: &ReviewOrder,
        shared: &SharedSurroundings,
    ) -> Result<(CodeContext, Grounds)> {
        let change = &job.pinned.change;
        let grounds = |all: Vec<Ground>| Grounds { target: order.target.clone(), all };
        if order.of.is_recheck || job.agent.is_linter() {
            let seen = order.differences.iter().map(|it| it.now.clone());
            return Ok((CodeContext::default(), grounds(seen.collect())));
        }
        let gather = async || {
            let [old, new] = [&change.base, change.result()]
                .map(|commit| pin::files_without(&*self.source, commit, &order.unsearched));
            Surroundings::gather(change, &order.source_files(change), &*old, &*new).await
        };
        let surroundings = shared.get_or_try_init(gather).await?;
        let part = job.pinned.units.spans(change, &order.of.units);
        let relied_on =
            if order.records_grounds { surroundings.grounds(&part) } else { Vec::new() };
        Ok((surroundings.of_part(&part, order.context_bytes), grounds(relied_on)))
    }

    /// The code of each case, and of the related places that its reviewers cite.
    pub(super) async fn case_code(&self, job: &Job, order: &JudgeOrder) -> Result<Vec<CaseCode>> {
        let [head, merged] = [job.pinned.change.result(), job.commit()]
            .map(|commit| pin::files_without(&*self.source, commit, &job.hidden));
        let (mut head, mut merged) =
            (Sources::new(&*head, JUDGE_BYTES), Sources::new(&*merged, JUDGE_BYTES));
        let max_bytes = job.prompt_bytes / 2 / order.cases.len().max(1);
        let (mut excerpts, mut all) = (Excerpts::default(), Vec::new());
        for pending in &order.cases {
            let (place, mut code) = (&pending.place, CaseCode::default());
            let sources = if place.quote == QuoteIs::OnTarget { &mut merged } else { &mut head };
            let source = sources.get(&place.path).await?;
            code.excerpt = source.map(|it| excerpts.take(&it, place.lines, max_bytes * 2 / 3));
            let related = &pending.case.claim.related;
            for cited in related {
                let source = merged.get(&cited.path).await?;
                let lines = source.as_ref().and_then(|it| {
                    anchor::find((1..).zip(it.text().lines()), &cited.quote, cited.line)
                });
                let text = match source.zip(lines) {
                    Some((source, lines)) => {
                        excerpts.take(&source, lines, max_bytes / 3 / related.len())
                    }
                    None => {
                        format!("[what was quoted from line {} is NOT in this file]\n", cited.line)
                    }
                };
                code.related += &format!("=== {}\n{text}", cited.path);
            }
            all.push(code);
        }
        Ok(all)
    }
}
