//! Says why an approved change is not merged yet, and what to do about it.

use super::audience::Audience;
use super::grammar::list;
use super::names::subject_name;
use crate::domain::ids::Subject;
use crate::rules::work::MergeState;

impl Audience {
    pub(super) fn merge(&self, state: &MergeState) -> String {
        let why = match state {
            MergeState::Due | MergeState::Unasked | MergeState::Unclear => {
                return "It is merged as soon as the forge allows.".into();
            }
            MergeState::Queued => return "It is in the merge queue.".into(),
            MergeState::Refused { why, will_retry: false } => {
                return format!(
                    "The merge was refused ({}). Once that is mended, {} can {}.",
                    self.escape(why),
                    self.writer(),
                    self.command("retry")
                );
            }
            MergeState::Draft => "it is a draft, and must be marked ready".into(),
            MergeState::Stacked(parent) => {
                return format!(
                    "Not merged: its target is the branch of {}, which is still open. Merge that \
                     first, and give this one the same target. Or merge it by hand.",
                    subject_name(&self.abilities, &Subject::Pull(*parent))
                );
            }
            MergeState::ProposedByReader => {
                return format!(
                    "Not merged: its author has no write access. To have it merged, {} can {}.",
                    self.writer(),
                    self.command("retry")
                );
            }
            MergeState::Escalated => "it waits for an escalated note to be settled".into(),
            MergeState::ChecksMissing(names) if names.is_empty() => {
                "it waits for the other checks to start".into()
            }
            MergeState::ChecksMissing(names) => {
                return format!(
                    "Not merged yet: it waits for {} to start. After that, the next run merges it. \
                     If this change starts no such check, merge it by hand, or list the checks to \
                     wait for as `checks` under `[merge]`.",
                    self.escape(&list(names))
                );
            }
            MergeState::ChecksRunning(names) => {
                format!("it waits for {} to finish", self.escape(&list(names)))
            }
            MergeState::ChecksFailed(names) => {
                format!("{} failed, which the author must mend", self.escape(&list(names)))
            }
            MergeState::Conflict => {
                "it conflicts with its target, which the author must resolve".into()
            }
            MergeState::Blocked(why) | MergeState::Refused { why, will_retry: true } => {
                let why = self.escape(why.trim_end_matches('.'));
                return format!("Not merged yet: {why}. The next run tries again.");
            }
        };
        format!("Not merged yet: {why}. After that, the next run merges it.")
    }
}
