//! The end of a sweep: archives old journals, and lists the pull requests that were skipped.

use crate::cli::locate::Project;
use crate::cli::output::json::Skipped;
use crate::domain::fault::Fault;
use crate::domain::ids::Subject;
use crate::engine::{Observer, Outcome, Postponed, StopSignal, Survey};
use crate::{journal, render};

/// The names of the pull requests that a sweep skipped or archived.
#[derive(Default)]
pub struct Swept {
    unchanged: Vec<String>,
    pub archived: Vec<String>,
    /// Why the archive is not up to date.
    pub fault: Option<Fault>,
}

/// Archives what is due, unless the run is out of time: the next sweep can do that as well.
pub async fn finish(
    project: &Project,
    observer: &Observer,
    survey: Survey,
    outcomes: &[Outcome],
    stop: &StopSignal,
    dry_run: bool,
) -> Swept {
    let archiving = async {
        let due = observer.to_archive(&survey, outcomes);
        if dry_run || due.is_empty() {
            return Ok(due.into_iter().map(|(subject, _)| subject).collect());
        }
        project.journal.archive(&due, &survey.committer).await
    };
    let is_limited =
        outcomes.iter().any(|outcome| outcome.postponed == Some(Postponed::RateLimited));
    let moved = if is_limited { None } else { stop.before(archiving).await };
    let (archived, fault) = match moved.transpose() {
        Ok(archived) => (archived.unwrap_or_default(), None),
        Err(fault) => (Vec::new(), Some(fault)),
    };
    let name = |subject: &Subject| project.name(subject);
    // An unchanged pull request may have been read after all, because another with the same head
    // was closed.
    let is_skipped = |subject: &&Subject| outcomes.iter().all(|it| it.subject != **subject);
    let unchanged = survey.unchanged.iter().filter(is_skipped).map(name).collect();
    Swept { unchanged, archived: archived.iter().map(name).collect(), fault }
}

impl Swept {
    pub fn suppressed(&self) -> Vec<Skipped<'_>> {
        self.unchanged.iter().map(|subject| Skipped::unchanged(subject)).collect()
    }

    pub fn text(&self, dry_run: bool) -> String {
        let mut text = String::new();
        if !self.unchanged.is_empty() {
            text += &format!("Skipped as unchanged: {}.\n", render::list(&self.unchanged));
        }
        if !self.archived.is_empty() {
            let verb = if dry_run { "Would move" } else { "Moved" };
            text +=
                &format!("{verb} to `{}`: {}.\n", journal::ARCHIVE, render::list(&self.archived));
        }
        text
    }
}
