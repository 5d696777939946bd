//! Says why the gate is as it is, who must act, and what to type.

use super::advice;
use super::audience::Audience;
use super::cost;
use super::grammar::{count, list};
use super::names::subject_name;
use super::phrases::{changed_grounds, damage, failure};
use crate::domain::facts::State;
use crate::domain::fault::Code;
use crate::domain::finding::FailureKind;
use crate::domain::limits::{self, MIB};
use crate::rules::input::{Overrun, ReviewHold};
use crate::rules::publish::GateView;
use crate::rules::review::RetryState;
use crate::rules::verdict::Blocker;

impl Audience {
    /// Says how an agent failed and what happens next. It follows the agent's name.
    pub(super) fn retry(&self, retry: &RetryState, required: bool) -> String {
        let again = format!("{} can {}", self.writer(), self.command("retry"));
        let next = match retry.retry_at {
            _ if !required && self.is_review_command => "This blocks nothing.".into(),
            _ if !required => format!("This blocks nothing. To try again, {again}."),
            _ if self.is_review_command => "Mend that, then run again.".into(),
            _ if !self.abilities.hosted => format!(
                "Mend that, then run again. If it cannot wait, {}.",
                self.who_can_override()
            ),
            Some(at) => format!(
                "The first run after {} tries again; sooner, {again}. If it cannot wait, {}.",
                at.strftime("%H:%M:%S UTC"),
                self.who_can_override()
            ),
            None if retry.failure.kind == FailureKind::Unready => {
                format!(
                    "Once that is mended, the next run goes on. Or {}.",
                    self.who_can_override()
                )
            }
            None => format!("Its attempts are spent: {again}, or {}.", self.who_can_override()),
        };
        let message = self.escape(retry.failure.message.trim_end_matches('.'));
        format!("{}: {message}. {next}", failure(retry.failure.kind))
    }

    pub(super) fn budget_spent(&self, overrun: Overrun, so: &str) -> String {
        let (budget, retry) = (cost::budget(overrun), self.command("retry"));
        format!("{budget} is spent, so {so}. To go on, {} can {retry}", self.maintainer())
    }

    /// What holds the gate, the gravest first, and then what else is worth knowing.
    pub fn reasons(&self, gate: &GateView) -> Vec<String> {
        let blockers = gate.blockers.iter().map(|blocker| match blocker {
            Blocker::Findings(ids) => {
                self.explain(blocker) + &self.ways_to_disagree(ids, &gate.findings)
            }
            _ => self.explain(blocker),
        });
        let notices = gate.notices.iter().map(|notice| self.notice(notice));
        blockers.chain(notices).chain(self.is_advisory.then(|| advice::DISCLAIMER.into())).collect()
    }

    /// One or two sentences: what holds the gate, and who can do what about it.
    pub fn explain(&self, blocker: &Blocker) -> String {
        if let Some(advice) = self.is_advisory.then(|| self.advise(blocker)).flatten() {
            return advice;
        }
        let who_can_override = self.who_can_override();
        match blocker {
            Blocker::Findings(ids) if self.is_review_command => {
                format!("{} would block the merge.", list(ids))
            }
            Blocker::Closed => "It is closed, so it is not reviewed. Reopen it to go on.".into(),
            Blocker::Damaged(it) => format!(
                "The journal cannot be used: {}. To set it aside and start anew, {} can {}.",
                self.escape(&damage(it)),
                self.maintainer(),
                self.command("reset REASON")
            ),
            Blocker::PolicyBroken(fault) if fault.code != Code::InvalidPolicy => format!(
                "The policy cannot be read: {}. The first run that can read it goes on, or \
                 {who_can_override}.",
                self.fault(fault)
            ),
            Blocker::PolicyBroken(fault) => format!(
                "The policy is broken: {}. Mend it on the default branch; to merge the \
                 repair, {who_can_override}.",
                self.fault(fault)
            ),
            Blocker::BreaksPolicy(fault) => {
                format!(
                    "This change breaks the policy: {}. The author must correct it, or {who_can_override}.",
                    self.fault(fault)
                )
            }
            Blocker::Findings(ids) if self.abilities.hosted => {
                format!("The author must fix {}, then push.", list(ids))
            }
            Blocker::Findings(ids) => format!("Fix {}, commit, and run again.", list(ids)),
            Blocker::NeedsHuman(ids) => {
                format!(
                    "The judge cannot settle {}: a person must decide between a fix and a \
                     waiver.",
                    list(ids)
                )
            }
            Blocker::Held(ReviewHold::Draft) => format!(
                "It is a draft, so the review waits. The author can mark it ready, or {} can {}.",
                self.writer(),
                self.command("review")
            ),
            Blocker::Held(ReviewHold::Outsider) => format!(
                "It comes from a fork, and its author has no write access, so the review waits \
                 until {} comments `/rally review`.",
                self.writer()
            ),
            Blocker::Held(ReviewHold::TooLarge) => format!(
                "The change passes the limit of {} files or {} MiB of diff. The author can \
                 split it, or {who_can_override}.",
                limits::DIFF_FILES,
                limits::DIFF_BYTES / MIB
            ),
            Blocker::NoReviewers => format!(
                "No reviewer is set up. {} must set ANTHROPIC_API_KEY, OPENAI_API_KEY \
                 or GEMINI_API_KEY, or name agents in `.rallygate.toml`.{}",
                if self.abilities.hosted { "A repository admin" } else { "You" },
                if self.is_review_command {
                    String::new()
                } else {
                    format!(" If it cannot wait, {who_can_override}.")
                }
            ),
            Blocker::SeatFailed { seat, retry } => {
                format!("Reviewer {} {}", self.escape(seat.as_ref()), self.retry(retry, true))
            }
            Blocker::SeatBarred(seat) => format!(
                "Reviewer {} may not see paths that this change touches. Give it a \
                 permitted fallback in the policy, or {who_can_override}.",
                self.escape(seat.as_ref())
            ),
            Blocker::JudgeFailed { judge, retry } => {
                format!("The judge, {}, {}", self.escape(judge.as_ref()), self.retry(retry, true))
            }
            Blocker::Reviewing(seats) => {
                format!(
                    "Waiting for {} to review {}.",
                    self.escape(&list(seats)),
                    self.head.short()
                )
            }
            Blocker::Rechecking { seats, differences } => format!(
                "Code that the review relied on has changed: {}. Waiting for {} to check the change against it.",
                self.escape(&changed_grounds(differences)),
                self.escape(&list(seats))
            ),
            Blocker::AwaitsJudge => {
                "Waiting for the judge to check the findings against this commit.".into()
            }
            Blocker::Owed(owed) => self.owed(owed),
            Blocker::Objected(objection) => self.objection(objection),
            Blocker::BlockingNote(id, by) => format!(
                "{id} is a `blocking:` note. It stands until {} resolves its thread or approves. Or {}.",
                self.mention(by),
                self.who_can_waive(*id)
            ),
            Blocker::MergeUnknown(paths) => format!(
                "The author must merge the target into the branch, or rebase it. Until then, we cannot \
                 tell what the merge would change in {}{}, which both sides have changed.",
                self.escape(&list(paths.first())),
                match paths.len() {
                    0 | 1 => String::new(),
                    all => format!(" and {}", count(all - 1, "other file")),
                }
            ),
            Blocker::NoCodeOwners => format!(
                "The policy asks for CODEOWNERS, and the default branch has no such file. Add one, or {who_can_override}."
            ),
            Blocker::BudgetSpent(overrun) => format!(
                "{}, or {}.",
                self.budget_spent(*overrun, "the review waits"),
                self.how_to_override()
            ),
            Blocker::Issue => "It is an issue; its pull request gets the gate.".into(),
            Blocker::Sibling { subject, state } => format!(
                "{} has the same head, so the two share one status, and it is {}. Settle or \
                 close it.",
                subject_name(&self.abilities, subject),
                State::from(*state).name()
            ),
            Blocker::Unproven => format!(
                "Nothing is known to hold it, but the proof of a pass is incomplete, which is a fault in rallygate. Please report it; meanwhile, {who_can_override}."
            ),
        }
    }
}
