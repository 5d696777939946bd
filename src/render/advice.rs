//! The words of an advisory gate. They say what an enforcing one would do, and tell nobody what
//! they must.

use super::audience::Audience;
use super::grammar::{count, joined, list};
use super::phrases::failure;
use crate::domain::facts::State;
use crate::rules::input::ReviewHold;
use crate::rules::people::{Need, RoleStatus};
use crate::rules::verdict::Blocker;

pub const DISCLAIMER: &str =
    "This is only advice: rallygate holds nothing back here, and merges nothing.";

/// What an enforcing gate would do, to follow the word "advisory".
pub fn outcome(state: State) -> &'static str {
    match state {
        State::Approved => "it would pass",
        State::Changes => "it would need changes",
        State::Pending => "it would not pass yet",
        State::Unknown => "no verdict",
    }
}

impl Audience {
    /// `None` where the usual words ask nothing of anyone.
    pub(super) fn advise(&self, blocker: &Blocker) -> Option<String> {
        let name = |name: &dyn AsRef<str>| self.escape(name.as_ref());
        let retry = || format!("For another try, {} can {}.", self.writer(), self.command("retry"));
        Some(match blocker {
            Blocker::Findings(ids) => format!("{} would block the merge.", list(ids)),
            Blocker::NeedsHuman(ids) => format!("The judge leaves {} to a person.", list(ids)),
            Blocker::Owed(owed) => self.would_be_owed(owed),
            Blocker::Objected(it) => format!("{} asks for changes.", name(&it.by)),
            Blocker::BlockingNote(id, by) => format!("{id} is a `blocking:` note by {}.", name(by)),
            Blocker::BreaksPolicy(fault) => {
                format!("This change would break the policy: {}.", self.fault(fault))
            }
            Blocker::PolicyBroken(fault) => {
                format!("It is not reviewed, as the policy cannot be used: {}.", self.fault(fault))
            }
            Blocker::Held(ReviewHold::TooLarge) => "It is too large to be reviewed.".into(),
            Blocker::NoReviewers => "It is not reviewed, as no reviewer has a key.".into(),
            Blocker::SeatFailed { seat: agent, retry: it }
            | Blocker::JudgeFailed { judge: agent, retry: it } => {
                let message = self.escape(it.failure.message.trim_end_matches('.'));
                format!("{} {}: {message}. {}", name(agent), failure(it.failure.kind), retry())
            }
            Blocker::SeatBarred(seat) => {
                format!("Reviewer {} may not see paths that this change touches.", name(seat))
            }
            Blocker::BudgetSpent(overrun) => {
                format!("{}.", self.budget_spent(*overrun, "the review waits"))
            }
            Blocker::MergeUnknown(_) => {
                "Conflicts with its target hide what a merge would change.".into()
            }
            Blocker::NoCodeOwners => {
                "The policy asks for CODEOWNERS, and there is no such file.".into()
            }
            Blocker::Sibling { .. } => {
                "Another pull request has the same head, and would not pass.".into()
            }
            Blocker::Damaged(_)
            | Blocker::Held(ReviewHold::Draft | ReviewHold::Outsider)
            | Blocker::Reviewing(_)
            | Blocker::Rechecking { .. }
            | Blocker::AwaitsJudge
            | Blocker::Closed
            | Blocker::Issue
            | Blocker::Unproven => return None,
        })
    }

    /// It names the holders, but does not notify them.
    pub(super) fn would_be_owed(&self, owed: &RoleStatus) -> String {
        let holders =
            Vec::from_iter(owed.candidates.iter().take(10).map(|it| self.escape(it.as_ref())));
        let whose = match owed.role.need {
            Some(Need::Guard) => "from a maintainer, as it changes the gate's own rules".into(),
            Some(Need::Unread(files)) => {
                format!("of {} that no reviewer could read", count(files, "file"))
            }
            Some(Need::Anyone) => "from someone with write access".into(),
            _ if holders.is_empty() => {
                format!("for {}, which nobody could give", self.role(&owed.role.name))
            }
            _ => format!("for {}, from {}", self.role(&owed.role.name), joined(&holders, "or")),
        };
        format!("It would need an approval {whose}.")
    }
}
