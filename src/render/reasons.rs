//! Says why the gate is as it is, who must act, and what to type.

use super::phrases::{damage, failure, reason_of};
use super::{Audience, count, list, subject_name};
use crate::domain::finding::FailureKind;
use crate::domain::limits::{self, MIB};
use crate::rules::input::{Overrun, ReviewHold};
use crate::rules::publish::{GateView, Notice};
use crate::rules::review::RetryState;
use crate::rules::verdict::Blocker;

impl Audience {
    fn retry(&self, retry: &RetryState, required: bool) -> String {
        let again = format!("{} can {}", self.writer(), self.command("retry"));
        let next = match retry.retry_at {
            _ if !required && self.of_review => "This blocks nothing.".into(),
            _ if !required => format!("This blocks nothing. To try again, {again}."),
            _ if !self.abilities.hosted => "Mend that, then run again.".into(),
            Some(at) => format!(
                "The first run after {} tries again; sooner, {again}.",
                at.strftime("%H:%M:%S UTC")
            ),
            None if retry.failure.kind == FailureKind::Unready => {
                format!("The first run that has it goes on, or {}.", self.way_through())
            }
            None => format!("Its attempts are spent: {again}, or {}.", self.way_through()),
        };
        let said = (self.quote)(retry.failure.message.trim_end_matches('.'));
        format!("{}: {said}. {next}", failure(retry.failure.kind))
    }

    fn budget_spent(&self, overrun: Overrun, so: &str) -> String {
        let (budget, retry) = (super::cost::budget(overrun), self.command("retry"));
        format!("{budget} is spent, so {so}. To go on, {} can {retry}", self.maintainer())
    }

    /// What holds the gate, the gravest first, and then what else is worth knowing.
    pub fn reasons(&self, gate: &GateView) -> Vec<String> {
        let blockers = gate.blockers.iter().map(|blocker| self.explain(blocker));
        blockers.chain(gate.notices.iter().map(|notice| self.notice(notice))).collect()
    }

    /// One or two sentences: what holds the gate, and who can do what about it.
    pub fn explain(&self, blocker: &Blocker) -> String {
        let (quote, through) = (self.quote, self.way_through());
        match blocker {
            Blocker::Findings(ids) if self.of_review => {
                format!("{} would block the merge.", list(ids))
            }
            Blocker::Closed => "It is closed, so it is not reviewed. Reopen it to go on.".into(),
            Blocker::Damaged(it) => format!(
                "The journal cannot be used: {}. To set it aside and start anew, {} can {}.",
                quote(&damage(it)),
                self.maintainer(),
                self.command("reset REASON")
            ),
            Blocker::PolicyBroken(fault) => format!(
                "The policy is broken: {}. Mend it on the default branch; to merge the \
                 repair, {through}.",
                self.fault(fault)
            ),
            Blocker::BreaksPolicy(fault) => {
                format!(
                    "This change breaks the policy: {}. The author must correct it.",
                    self.fault(fault)
                )
            }
            Blocker::Findings(ids) => {
                let waive = self.command(&format!("waive {} REASON", list(ids.first())));
                match (list(ids), self.abilities.hosted) {
                    (ids, true) => format!(
                        "The author must fix {ids}, then push. Or a maintainer or another writer \
                         can {waive}."
                    ),
                    (ids, false) => format!("Fix {ids}, commit, and run again. Or {waive}."),
                }
            }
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
                "Its author has no write access, so the review waits until {} comments \
                 `/rally review`.",
                self.writer()
            ),
            Blocker::Held(ReviewHold::TooLarge) => format!(
                "The change passes the limit of {} files or {} MiB of diff. The author can \
                 split it, or {through}.",
                limits::DIFF_FILES,
                limits::DIFF_BYTES / MIB
            ),
            Blocker::NoReviewers => format!(
                "No reviewer can be seated. {} must set ANTHROPIC_API_KEY, OPENAI_API_KEY \
                 or GEMINI_API_KEY, or name agents in `.rallygate.toml`.",
                if self.abilities.hosted { "A repository admin" } else { "You" }
            ),
            Blocker::SeatFailed { seat, retry } => {
                format!("Reviewer {} {}", quote(seat.as_ref()), self.retry(retry, true))
            }
            Blocker::SeatBarred(seat) => format!(
                "Reviewer {} may not see paths that this change touches. Give it a \
                 permitted fallback in the policy, or {through}.",
                quote(seat.as_ref())
            ),
            Blocker::JudgeFailed { judge, retry } => {
                format!("The judge, {}, {}", quote(judge.as_ref()), self.retry(retry, true))
            }
            Blocker::Reviewing(seats) => {
                format!("Waiting for {} to review {}.", quote(&list(seats)), self.head.short())
            }
            Blocker::AwaitsJudge => {
                "Waiting for the judge to check the findings against this commit.".into()
            }
            Blocker::Owed(owed) => self.owed(owed),
            Blocker::Objected(objection) => self.objected(objection),
            Blocker::BlockingNote(id, by) => format!(
                "{id} is a `blocking:` note. It stands until {} resolves its thread or approves. Or a \
                 maintainer or another writer can {}.",
                self.mention(by),
                self.command(&format!("waive {id} REASON"))
            ),
            Blocker::NoCodeOwners => format!(
                "The policy asks for CODEOWNERS, and the default branch has no such file. Add one, or {through}."
            ),
            Blocker::BudgetSpent(overrun) => format!(
                "{}, or {}.",
                self.budget_spent(*overrun, "the review waits"),
                self.overriding()
            ),
            Blocker::Issue => "It is an issue; its pull request gets the gate.".into(),
            Blocker::Sibling { subject, state } => format!(
                "{} has the same head, so the two share one status, and it is {}. Settle or \
                 close it.",
                subject_name(&self.abilities, subject),
                super::state_name((*state).into())
            ),
            Blocker::Unproven => format!(
                "Nothing is known to hold it, but the proof of a pass is incomplete, which is a fault in rallygate. Please report it; meanwhile, {through}."
            ),
        }
    }

    pub(super) fn notice(&self, notice: &Notice) -> String {
        let quote = self.quote;
        match notice {
            Notice::Merged => "It is merged.".into(),
            Notice::BonusSeatFailed { seat, retry } => {
                format!("Bonus reviewer {} {}", quote(seat.as_ref()), self.retry(retry, false))
            }
            Notice::BonusSeatBarred(seat) => {
                format!(
                    "Bonus reviewer {} is left out: it may not see paths that this change \
                     touches.",
                    quote(seat.as_ref())
                )
            }
            Notice::OwnersFlawed(flaws) => {
                let first =
                    flaws.first().map(|it| format!(" Line {}: {}.", it.line, quote(&it.why)));
                format!(
                    "CODEOWNERS has {} that cannot be read in full.{}",
                    count(flaws.len(), "line"),
                    first.unwrap_or_default()
                )
            }
            Notice::Skipped(rule) => format!(
                "No model reviews it, by the policy's skip rule for {}. To have it reviewed, {}.",
                quote(rule),
                self.command("review")
            ),
            Notice::Sealed(sealed) => {
                format!("Approved by {}, and settled for good.", quote(&list(&sealed.approvers)))
            }
            Notice::BudgetSpent(overrun) => {
                format!("{}.", self.budget_spent(*overrun, "no agent fixes or answers anything"))
            }
            Notice::Fixing(fix) => self.fixing(fix),
            Notice::ChecksIdle(names) => self.checks_idle(names),
            Notice::Merge(state) => self.merge(state),
            Notice::Escalated(by) => format!(
                "Triage, fixes and merging are paused, as {} escalated a note. To go on, {} can {}.",
                quote(by.as_ref()),
                self.writer(),
                self.command("resume")
            ),
            Notice::NoteFailed(key, why) => format!(
                "Note {} stays open for the next run, as its agent {}: {}.",
                quote(key.as_ref()),
                failure(why.kind),
                quote(why.message.trim_end_matches('.'))
            ),
            Notice::LeftPending(keys) => format!(
                "Its watch stopped with {} pending: {}. `rallygate events resolve` still closes them.",
                count(keys.len(), "event"),
                quote(&list(keys))
            ),
            Notice::Overridden(intent) => {
                format!(
                    "Overridden by {}: {}",
                    quote(intent.actor.as_ref()),
                    quote(reason_of(&intent.verb))
                )
            }
            Notice::NoPipeline => {
                "The head has no pipeline to carry the status yet. Start one; the next run \
                 posts it."
                    .into()
            }
            Notice::ForkPipeline => {
                "Not gated: the pipeline is in a fork, where no status can be posted. A \
                 maintainer can run a pipeline in this project."
                    .into()
            }
        }
    }
}
