//! Says how far the implementer has got, what remains, and what to type.

use super::audience::Audience;
use super::escape;
use super::grammar::count;
use super::grammar::list;
use super::markdown::folded;
use super::phrases::failure;
use crate::domain::facts::ForgeKind;
use crate::domain::ids::Subject;
use crate::domain::record::{Drafted, Purpose};
use crate::rules::publish::GateView;
use crate::rules::work::fix::{FixState, FixStatus, FixStop, Obstacle};

const PATCH_CHARS: usize = 20_000;

impl Audience {
    pub(super) fn fix_status(&self, fix: &FixStatus) -> String {
        let FixStatus { agent, state, used, most, .. } = fix;
        let agent = self.escape(agent.as_ref());
        let ask_again = format!("{} can {}", self.writer(), self.command("fix"));
        let (why, remaining) = match state {
            FixState::Idle | FixState::Waiting => return "The pull request is on its way.".into(),
            FixState::Offered(ids) => {
                return format!("To have {agent} fix {}, {ask_again}.", list(ids));
            }
            FixState::Opened(number) => {
                return format!("The work goes on in {}{number}.", self.abilities.sigil);
            }
            FixState::Working(ids) if ids.is_empty() => {
                return format!("{agent} is implementing it.");
            }
            FixState::Working(ids) => {
                return format!(
                    "{agent} is fixing {} (attempt {} of {most}).",
                    list(ids),
                    used + 1
                );
            }
            FixState::Stopped { why, remaining } => (why, remaining),
        };
        let still_open = if remaining.is_empty() {
            String::new()
        } else {
            format!(" Still open: {}.", list(remaining))
        };
        let is_issue = matches!(self.subject, Subject::Issue(_));
        let left_to_author = if is_issue {
            ""
        } else {
            " The findings and their suggestions are left to the author."
        };
        match why {
            FixStop::Pass if remaining.is_empty() => {
                format!(
                    "{agent} has fixed what it was given, in {}.",
                    count(*used as usize, "commit")
                )
            }
            FixStop::Pass => {
                let ask = self.command(&format!("fix {}", list(remaining.first())));
                format!(
                    "{agent} has nothing more to fix.{still_open} It leaves \
                     protected paths alone; to hand it any other finding, {} can {ask}.",
                    self.writer()
                )
            }
            FixStop::Budget => format!(
                "{agent} has stopped at its limit of {}.{still_open} To let it go on, {ask_again}.",
                count(*most as usize, "attempt")
            ),
            FixStop::Failed(it) => format!(
                "No fix was pushed, as {agent} {}: {}.{still_open} To try again, {ask_again}.",
                failure(it.kind),
                self.escape(it.message.trim_end_matches('.'))
            ),
            FixStop::Refused { why, patch } => format!(
                "The fix could not be pushed ({}).{still_open}{} Once rallygate may push, {ask_again}.",
                self.escape(why),
                if patch.is_some() {
                    " The patch is below, for `git apply`."
                } else {
                    left_to_author
                }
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
                        format!("its branch exists already. Delete that, and then {ask_again}")
                    }
                };
                format!("No fix is made, as {why}.{still_open}{left_to_author}")
            }
        }
    }

    pub(super) fn checks_idle(&self, names: &[String]) -> String {
        let which = if names.is_empty() {
            String::new()
        } else {
            format!(" ({})", self.escape(&list(names)))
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

    /// One line for each commit of ours on the branch.
    pub(super) fn commits(&self, gate: &GateView) -> Vec<String> {
        let line = |draft: &Drafted| {
            let who =
                draft.by.as_ref().map_or("rallygate".into(), |by| self.escape(by.agent.as_ref()));
            let what = match &draft.purpose {
                Purpose::Findings { findings } => list(findings),
                Purpose::Issue => "the issue".into(),
                Purpose::Note { .. } => "a note".into(),
            };
            let new_conversation = if draft.replaced {
                " It started a new conversation, and was given the earlier findings."
            } else {
                ""
            };
            let summary =
                self.escape(draft.summary.lines().next().unwrap_or_default().trim_end_matches('.'));
            format!("{} by {who}, for {what}: {summary}.{new_conversation}", draft.commit.short())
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

/// The patch in a collapsed section. One that is too long is left out entirely, because a truncated
/// patch would apply wrongly.
pub fn patch(patch: &str) -> String {
    let body = if patch.chars().count() <= PATCH_CHARS {
        escape::fenced("diff", patch.strip_suffix('\n').unwrap_or(patch))
    } else {
        "It is too long to show. `rallygate log --kind drafted --json` has it.".into()
    };
    folded("The patch", body)
}
