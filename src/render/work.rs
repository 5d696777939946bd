//! Says where a fix or a merge stands, what remains, and what to type.

use super::Audience;
use super::phrases::failure;
use super::{escape, list, summary};
use crate::domain::facts::ForgeKind;
use crate::domain::ids::Subject;
use crate::domain::record::{Drafted, Purpose};
use crate::rules::publish::GateView;
use crate::rules::work::MergeState;
use crate::rules::work::fix::{FixState, FixStatus, FixStop, Obstacle};

const PATCH_CHARS: usize = 20_000;

impl Audience {
    pub(super) fn fixing(&self, fix: &FixStatus) -> String {
        let FixStatus { agent, state, used, most, .. } = fix;
        let (quote, agent) = (self.quote, (self.quote)(agent.as_ref()));
        let again = format!("{} can {}", self.writer(), self.command("fix"));
        let (why, remaining) = match state {
            FixState::Idle | FixState::Waiting => return "The pull request is on its way.".into(),
            FixState::Offered(ids) => {
                return format!("To have {agent} fix {}, {again}.", list(ids));
            }
            FixState::Opened(number) => {
                return format!("The work goes on in {}{number}.", self.abilities.sigil);
            }
            FixState::Working(ids) if ids.is_empty() => {
                return format!("{agent} is implementing it.");
            }
            FixState::Working(ids) => {
                return format!(
                    "{agent} is fixing {} (fix {} of at most {most}).",
                    list(ids),
                    used + 1
                );
            }
            FixState::Stopped { why, remaining } => (why, remaining),
        };
        let left = if remaining.is_empty() {
            String::new()
        } else {
            format!(" Still open: {}.", list(remaining))
        };
        let is_issue = matches!(self.subject, Subject::Issue(_));
        let by_hand = if is_issue {
            ""
        } else {
            " The findings and their suggestions are left to the author."
        };
        match why {
            FixStop::Pass if remaining.is_empty() => {
                format!("Fixing stopped on `pass`, after {used} of at most {most} fixes.")
            }
            FixStop::Pass => {
                let ask = self.command(&format!("fix {}", list(remaining.first())));
                format!(
                    "Fixing stopped on `pass`, with nothing more for {agent} to do.{left} It leaves \
                     protected paths alone; to hand it any other finding, {} can {ask}.",
                    self.writer()
                )
            }
            FixStop::Budget => format!(
                "Fixing stopped on `budget`, after {used} of at most {most} fixes.{left} For as many again, {again}."
            ),
            FixStop::Failed(it) => format!(
                "Fixing stopped on `failure`, and nothing was pushed: {agent} {}: {}.{left} To try again, {again}.",
                failure(it.kind),
                quote(it.message.trim_end_matches('.'))
            ),
            FixStop::Refused { why, patch } => format!(
                "Fixing stopped on `failure`: the push was refused ({}).{left}{} Once rallygate may push, {again}.",
                quote(why),
                if patch.is_some() { " The patch is below, for `git apply`." } else { by_hand }
            ),
            FixStop::Obstacle(obstacle) => {
                let why = match obstacle {
                    Obstacle::Fork => "rallygate never runs a fork's code, nor pushes to it".into(),
                    Obstacle::SharedBranch => {
                        "rallygate pushes to no branch that others merge into".into()
                    }
                    Obstacle::Restricted => {
                        format!("{agent} may not see paths that this change touches")
                    }
                    Obstacle::BranchTaken => {
                        format!("its branch exists already. Delete that, and then {again}")
                    }
                };
                format!("Fixing stopped on `failure`: {why}.{left}{by_hand}")
            }
        }
    }

    pub(super) fn checks_idle(&self, names: &[String]) -> String {
        let which = if names.is_empty() {
            String::new()
        } else {
            format!(" ({})", (self.quote)(&list(names)))
        };
        let how = match self.abilities.kind {
            ForgeKind::GitHub => {
                "approve the waiting workflow runs, or close and reopen the pull request. With a GitHub App's token they start by themselves"
            }
            ForgeKind::GitLab => "run a pipeline for the merge request",
            ForgeKind::Gitea | ForgeKind::Local => {
                "close and reopen the pull request, or push an empty commit. With a bot user's token they start by themselves"
            }
        };
        format!(
            "The other checks{which} have not started on rallygate's commit {}. If they do not, {how}.",
            self.head.short()
        )
    }

    pub(super) fn merge(&self, state: &MergeState) -> String {
        let quote = self.quote;
        let why = match state {
            MergeState::Due | MergeState::Unasked | MergeState::Unclear => {
                return "It is merged as soon as the forge allows.".into();
            }
            MergeState::Queued => return "It is in the merge queue.".into(),
            MergeState::Refused { why, will_retry: false } => {
                return format!(
                    "The merge was refused ({}). Once that is mended, {} can {}.",
                    quote(why),
                    self.writer(),
                    self.command("retry")
                );
            }
            MergeState::Draft => "it is a draft, and must be marked ready".into(),
            MergeState::Escalated => "it waits for an escalated note to be settled".into(),
            MergeState::ChecksMissing(names) if names.is_empty() => {
                "it waits for the other checks to start".into()
            }
            MergeState::ChecksMissing(names) => {
                format!("it waits for {} to start", quote(&list(names)))
            }
            MergeState::ChecksRunning(names) => {
                format!("it waits for {} to finish", quote(&list(names)))
            }
            MergeState::ChecksFailed(names) => {
                format!("{} failed, which the author must mend", quote(&list(names)))
            }
            MergeState::Conflict => {
                "it conflicts with its target, which the author must resolve".into()
            }
            MergeState::Blocked(why) | MergeState::Refused { why, will_retry: true } => {
                let why = quote(why.trim_end_matches('.'));
                return format!("Not merged yet: {why}. The next run tries again.");
            }
        };
        format!("Not merged yet: {why}. After that, the next run merges it.")
    }

    /// One line for each commit of ours on the branch.
    pub(super) fn commits(&self, gate: &GateView) -> Vec<String> {
        let line = |draft: &Drafted| {
            let who =
                draft.by.as_ref().map_or("rallygate".into(), |by| (self.quote)(by.agent.as_ref()));
            let what = match &draft.purpose {
                Purpose::Findings { findings } => list(findings),
                Purpose::Issue => "the issue".into(),
                Purpose::Note { .. } => "a note".into(),
            };
            let anew = if draft.replaced {
                " It started a new conversation, and was given the earlier findings."
            } else {
                ""
            };
            let said = (self.quote)(
                draft.summary.lines().next().unwrap_or_default().trim_end_matches('.'),
            );
            format!("{} by {who}, for {what}: {said}.{anew}", draft.commit.short())
        };
        gate.fix.iter().flat_map(|fix| &fix.landed).map(line).collect()
    }
}

/// The patch of a refused push.
pub fn unpushed(gate: &GateView) -> Option<&str> {
    match &gate.fix.as_ref()?.state {
        FixState::Stopped { why: FixStop::Refused { patch, .. }, .. } => patch.as_deref(),
        _ => None,
    }
}

/// Half a patch would be a wrong one.
pub fn patch(patch: &str) -> String {
    let body = match patch.chars().count() <= PATCH_CHARS {
        true => escape::fenced("diff", patch.strip_suffix('\n').unwrap_or(patch)),
        false => "It is too long to show. `rallygate log --kind drafted --json` has it.".into(),
    };
    summary::folded("The patch", body)
}
