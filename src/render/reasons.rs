//! Says why the gate is as it is, who must act, and what to type.

use super::phrases::{damage, failure, reason_of};
use super::{Audience, count, list, subject_name};
use crate::domain::finding::FailureKind;
use crate::domain::limits::{self, MIB};
use crate::rules::{Reason, RetryState};

impl Audience {
    fn setback(&self, setback: &RetryState, required: bool) -> String {
        let retry = format!("{} can {}", self.writer(), self.command("retry"));
        let next = match setback.retry_at {
            _ if !required && self.of_review => "This blocks nothing.".into(),
            _ if !required => format!("This blocks nothing. To try again, {retry}."),
            _ if !self.abilities.hosted => "Mend that, then run again.".into(),
            Some(at) => format!(
                "The first run after {} tries again; sooner, {retry}.",
                at.strftime("%H:%M:%S UTC")
            ),
            None if setback.failure.kind == FailureKind::Unready => {
                format!("The first run that has it goes on, or {}.", self.way_through())
            }
            None => format!("Its attempts are spent: {retry}, or {}.", self.way_through()),
        };
        let said = (self.quote)(setback.failure.message.trim_end_matches('.'));
        format!("{}: {said}. {next}", failure(setback.failure.kind))
    }

    /// One or two sentences: what holds, and who can do what about it.
    pub fn explain(&self, reason: &Reason) -> String {
        let (quote, through) = (self.quote, self.way_through());
        match reason {
            Reason::Blocking(ids) if self.of_review => {
                format!("{} would block the merge.", list(ids))
            }
            Reason::Closed => "It is closed, so it is not reviewed. Reopen it to go on.".into(),
            Reason::Merged => "It is merged.".into(),
            Reason::Damaged(it) => format!(
                "The journal cannot be used: {}. To set it aside and start anew, {} can {}.",
                quote(&damage(it)),
                self.maintainer(),
                self.command("reset REASON")
            ),
            Reason::PolicyBroken(fault) => format!(
                "The policy is broken: {}. Mend it on the default branch; to merge the \
                 repair, {through}.",
                self.fault(fault)
            ),
            Reason::BreaksPolicy(fault) => {
                format!(
                    "This change breaks the policy: {}. The author must correct it.",
                    self.fault(fault)
                )
            }
            Reason::Blocking(ids) => {
                let waive = self.command(&format!("waive {} REASON", list(ids.first())));
                match (list(ids), self.abilities.hosted) {
                    (ids, true) => format!(
                        "The author must fix {ids}, then push. Or a maintainer or another writer \
                         can {waive}."
                    ),
                    (ids, false) => format!("Fix {ids}, commit, and run again. Or {waive}."),
                }
            }
            Reason::NeedsHuman(ids) => {
                format!(
                    "The judge cannot settle {}: a person must decide between a fix and a \
                     waiver.",
                    list(ids)
                )
            }
            Reason::Draft => format!(
                "It is a draft, so the review waits. The author can mark it ready, or {} can {}.",
                self.writer(),
                self.command("review")
            ),
            Reason::Outsider => format!(
                "Its author has no write access, so the review waits until {} comments \
                 `/rally review`.",
                self.writer()
            ),
            Reason::TooLarge => format!(
                "The change passes the limit of {} files or {} MiB of diff. The author can \
                 split it, or {through}.",
                limits::DIFF_FILES,
                limits::DIFF_BYTES / MIB
            ),
            Reason::NoReviewers => format!(
                "No reviewer can be seated. {} must set ANTHROPIC_API_KEY, OPENAI_API_KEY \
                 or GEMINI_API_KEY, or name agents in `.rallygate.toml`.",
                if self.abilities.hosted { "A repository admin" } else { "You" }
            ),
            Reason::SeatFailed { seat, required, setback } => {
                let role = if *required { "Reviewer" } else { "Bonus reviewer" };
                format!("{role} {} {}", quote(seat.as_ref()), self.setback(setback, *required))
            }
            Reason::SeatBarred { seat, required: true } => format!(
                "Reviewer {} may not see paths that this change touches. Give it a \
                 permitted fallback in the policy, or {through}.",
                quote(seat.as_ref())
            ),
            Reason::SeatBarred { seat, required: false } => {
                format!(
                    "Bonus reviewer {} is left out: it may not see paths that this change \
                     touches.",
                    quote(seat.as_ref())
                )
            }
            Reason::JudgeFailed { judge, setback } => {
                format!("The judge, {}, {}", quote(judge.as_ref()), self.setback(setback, true))
            }
            Reason::Reviewing(seats) => {
                format!("Waiting for {} to review {}.", quote(&list(seats)), self.head.short())
            }
            Reason::Unjudged => {
                "Waiting for the judge to check the findings against this commit.".into()
            }
            Reason::Owed(owed) => self.owed(owed),
            Reason::Objected(objection) => self.objected(objection),
            Reason::Raised(id, by) => format!(
                "{id} is a `blocking:` note. It stands until {} resolves its thread or approves. Or a \
                 maintainer or another writer can {}.",
                self.mention(by),
                self.command(&format!("waive {id} REASON"))
            ),
            Reason::NoCodeOwners => format!(
                "The policy asks for CODEOWNERS, and the default branch has no such file. Add one, or {through}."
            ),
            Reason::OwnersFlawed(flaws) => {
                let first =
                    flaws.first().map(|it| format!(" Line {}: {}.", it.line, quote(&it.why)));
                format!(
                    "CODEOWNERS has {} that cannot be read in full.{}",
                    count(flaws.len(), "line"),
                    first.unwrap_or_default()
                )
            }
            Reason::Skipped(rule) => format!(
                "No model reviews it, by the policy's skip rule for {}. To have it reviewed, {}.",
                quote(rule),
                self.command("review")
            ),
            Reason::Sealed(sealed) => {
                format!("Approved by {}, and settled for good.", quote(&list(&sealed.approvers)))
            }
            Reason::BudgetSpent { overrun, holds } => format!(
                "{} is spent, so {}. To go on, {} can {}{}.",
                super::cost::budget(*overrun),
                if *holds { "the review waits" } else { "no agent fixes or answers anything" },
                self.maintainer(),
                self.command("retry"),
                if *holds { format!(", or {}", self.overriding()) } else { String::new() }
            ),
            Reason::Issue => "It is an issue; its pull request gets the gate.".into(),
            Reason::Fixing { agent, state, rallies } => self.fixing(agent, state, *rallies),
            Reason::ChecksIdle(names) => self.checks_idle(names),
            Reason::Merge(state) => self.merge(state),
            Reason::Escalated(by) => format!(
                "Triage, fixes and merging are paused, as {} escalated a note. To go on, {} can {}.",
                quote(by.as_ref()),
                self.writer(),
                self.command("resume")
            ),
            Reason::NoteFailed(key, why) => format!(
                "Note {} stays open for the next run, as its agent {}: {}.",
                quote(key.as_ref()),
                failure(why.kind),
                quote(why.message.trim_end_matches('.'))
            ),
            Reason::LeftPending(keys) => format!(
                "Its watch stopped with {} pending: {}. `rallygate events resolve` still closes them.",
                count(keys.len(), "event"),
                quote(&list(keys))
            ),
            Reason::Overridden(intent) => {
                format!(
                    "Overridden by {}: {}",
                    quote(intent.actor.as_ref()),
                    quote(reason_of(&intent.verb))
                )
            }
            Reason::Sibling(sibling) => format!(
                "{} has the same head, so the two share one status, and it is {}. Settle or \
                 close it.",
                subject_name(&self.abilities, &sibling.subject),
                super::state_name(sibling.state)
            ),
            Reason::NoPipeline => {
                "The head has no pipeline to carry the status yet. Start one; the next run \
                 posts it."
                    .into()
            }
            Reason::ForkPipeline => {
                "Not gated: the pipeline is in a fork, where no status can be posted. A \
                 maintainer can run a pipeline in this project."
                    .into()
            }
        }
    }
}
