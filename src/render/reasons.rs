//! Says why the gate is as it is, who must act, and what to type.

use super::audience::Audience;
use super::cost;
use super::grammar::{count, list};
use super::names::{state_name, subject_name};
use super::phrases::{damage, failure, nothing_read, reason_of};
use crate::domain::finding::FailureKind;
use crate::domain::ids::FindingId;
use crate::domain::limits::{self, MIB};
use crate::domain::record::{Intent, Verb};
use crate::rules::input::{Overrun, ReviewHold};
use crate::rules::people::outsiders;
use crate::rules::publish::{GateView, Notice};
use crate::rules::review::RetryState;
use crate::rules::verdict::Blocker;

impl Audience {
    /// Says how an agent failed and what happens next. It follows the agent's name.
    fn retry(&self, retry: &RetryState, required: bool) -> String {
        let again = format!("{} can {}", self.writer(), self.command("retry"));
        let next = match retry.retry_at {
            _ if !required && self.is_review_command => "This blocks nothing.".into(),
            _ if !required => format!("This blocks nothing. To try again, {again}."),
            _ if !self.abilities.hosted => "Mend that, then run again.".into(),
            Some(at) => format!(
                "The first run after {} tries again; sooner, {again}.",
                at.strftime("%H:%M:%S UTC")
            ),
            None if retry.failure.kind == FailureKind::Unready => {
                format!("The first run that has it goes on, or {}.", self.who_can_override())
            }
            None => format!("Its attempts are spent: {again}, or {}.", self.who_can_override()),
        };
        let message = self.escape(retry.failure.message.trim_end_matches('.'));
        format!("{}: {message}. {next}", failure(retry.failure.kind))
    }

    fn budget_spent(&self, overrun: Overrun, so: &str) -> String {
        let (budget, retry) = (cost::budget(overrun), self.command("retry"));
        format!("{budget} is spent, so {so}. To go on, {} can {retry}", self.maintainer())
    }

    /// What holds the gate, the gravest first, and then what else is worth knowing.
    pub fn reasons(&self, gate: &GateView) -> Vec<String> {
        let blockers = gate.blockers.iter().map(|blocker| self.explain(blocker));
        blockers.chain(gate.notices.iter().map(|notice| self.notice(notice))).collect()
    }

    /// One or two sentences: what holds the gate, and who can do what about it.
    pub fn explain(&self, blocker: &Blocker) -> String {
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
            Blocker::PolicyBroken(fault) => format!(
                "The policy is broken: {}. Mend it on the default branch; to merge the \
                 repair, {who_can_override}.",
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
                 split it, or {who_can_override}.",
                limits::DIFF_FILES,
                limits::DIFF_BYTES / MIB
            ),
            Blocker::NoReviewers => format!(
                "No reviewer can be seated. {} must set ANTHROPIC_API_KEY, OPENAI_API_KEY \
                 or GEMINI_API_KEY, or name agents in `.rallygate.toml`.",
                if self.abilities.hosted { "A repository admin" } else { "You" }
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
            Blocker::AwaitsJudge => {
                "Waiting for the judge to check the findings against this commit.".into()
            }
            Blocker::Owed(owed) => self.owed(owed),
            Blocker::Objected(objection) => self.objection(objection),
            Blocker::BlockingNote(id, by) => format!(
                "{id} is a `blocking:` note. It stands until {} resolves its thread or approves. Or a \
                 maintainer or another writer can {}.",
                self.mention(by),
                self.command(&format!("waive {id} REASON"))
            ),
            Blocker::MergeUnknown(paths) => format!(
                "The author must merge the target into the branch, or rebase it. Until then, a \
                 conflict in {}{} hides what the merge would change.",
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
                state_name((*state).into())
            ),
            Blocker::Unproven => format!(
                "Nothing is known to hold it, but the proof of a pass is incomplete, which is a fault in rallygate. Please report it; meanwhile, {who_can_override}."
            ),
        }
    }

    fn lapsed(&self, intent: &Intent) -> String {
        let (by, target) =
            (self.escape(intent.actor.as_ref()), self.escape(intent.target.as_ref()));
        let (what, again) = match &intent.verb {
            Verb::Waive { finding, .. } => {
                let id = list(finding);
                (format!("waiver of {id}"), self.command(&format!("waive {id} REASON")))
            }
            _ => ("override".into(), self.how_to_override()),
        };
        format!(
            "The {what} by {by} has lapsed. It covers only what they saw then, in a merge into \
             {target}. To give it again, {again}."
        )
    }

    pub(super) fn notice(&self, notice: &Notice) -> String {
        match notice {
            Notice::Merged => "It is merged.".into(),
            Notice::MergedUnapproved(None) => {
                format!(
                    "It is merged, at an unreviewed head: no run had seen {}.",
                    self.head.short()
                )
            }
            Notice::MergedUnapproved(Some(state)) => {
                format!(
                    "It is merged, although the gate was {} for {}.",
                    state_name(*state),
                    self.head.short()
                )
            }
            Notice::Lapsed(intent) => self.lapsed(intent),
            Notice::Unsettled { standing, deferred } => unsettled(standing, deferred),
            Notice::StandIn { seat, agent } => format!(
                "{} stood in for reviewer {}.",
                self.escape(agent.as_ref()),
                self.escape(seat.as_ref())
            ),
            Notice::OneProvider(provider) => format!(
                "Only one provider reviewed it: {}. A fallback from a third provider would keep the panel independent.",
                self.escape(provider.as_ref())
            ),
            Notice::OutsidersPassedOver => format!(
                "Some commands from people without write access get no answer: the limit is {} \
                 for each, and {} in all.",
                outsiders::MOST_EACH,
                outsiders::MOST_IN_ALL
            ),
            Notice::BonusSeatFailed { seat, retry } => {
                format!(
                    "Bonus reviewer {} {}",
                    self.escape(seat.as_ref()),
                    self.retry(retry, false)
                )
            }
            Notice::LostAbility(loss) => {
                super::abilities::notice(&self.escape(loss.agent.as_ref()), loss.ability)
            }
            Notice::BonusSeatBarred(seat) => {
                format!(
                    "Bonus reviewer {} is left out: it may not see paths that this change \
                     touches.",
                    self.escape(seat.as_ref())
                )
            }
            Notice::OwnersFlawed(flaws) => {
                let first =
                    flaws.first().map(|it| format!(" Line {}: {}.", it.line, self.escape(&it.why)));
                format!(
                    "CODEOWNERS has {} that cannot be read in full.{}",
                    count(flaws.len(), "line"),
                    first.unwrap_or_default()
                )
            }
            Notice::NothingRead(reasons) => format!("{}.", nothing_read(reasons)),
            Notice::MergeDiffers => {
                "What a merge would change differs from the branch's own diff, so the merge is \
                 what is reviewed. To make the two the same, merge the target into the branch."
                    .into()
            }
            Notice::Skipped(rule) => format!(
                "No model reviews it, by the policy's skip rule for {}. To have it reviewed, {}.",
                self.escape(rule),
                self.command("review")
            ),
            Notice::SkipLapsed(lapsed) => {
                let why = match &lapsed.pusher {
                    Some(user) => {
                        format!("{} has pushed to the branch", self.escape(user.as_ref()))
                    }
                    None => "the forge does not show who pushed all of the branch".into(),
                };
                let rule = self.escape(&lapsed.rule);
                format!("The policy's skip rule for {rule} does not apply: {why}.")
            }
            Notice::Sealed(sealed) => {
                format!(
                    "Approved by {}, and settled for good.",
                    self.escape(&list(&sealed.approvers))
                )
            }
            Notice::BudgetSpent(overrun) => {
                format!("{}.", self.budget_spent(*overrun, "no agent fixes or answers anything"))
            }
            Notice::Fixing(fix) => self.fix_status(fix),
            Notice::ChecksIdle(names) => self.checks_idle(names),
            Notice::Merge(state) => self.merge(state),
            Notice::Escalated(by) => format!(
                "Triage, fixes and merging are paused, as {} escalated a note. To go on, {} can {}.",
                self.escape(by.as_ref()),
                self.writer(),
                self.command("resume")
            ),
            Notice::NoteFailed(key, why) => format!(
                "Note {} stays open for the next run, as its agent {}: {}.",
                self.escape(key.as_ref()),
                failure(why.kind),
                self.escape(why.message.trim_end_matches('.'))
            ),
            Notice::LeftPending(keys) => format!(
                "Its watch stopped with {} pending: {}. `rallygate events resolve` still closes them.",
                count(keys.len(), "event"),
                self.escape(&list(keys))
            ),
            Notice::Overridden(intent) => {
                format!(
                    "Overridden by {}: {}",
                    self.escape(intent.actor.as_ref()),
                    self.escape(reason_of(&intent.verb))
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

fn unsettled(standing: &[FindingId], deferred: &[FindingId]) -> String {
    let named = |ids: &[FindingId], how: &str| {
        (!ids.is_empty()).then(|| format!("{} {how} ({})", count(ids.len(), "finding"), list(ids)))
    };
    let parts = [named(standing, "standing"), named(deferred, "deferred to a person")];
    format!("Not blocking, for whoever merges to weigh: {}.", list(parts.into_iter().flatten()))
}
