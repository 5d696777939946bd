//! Says what is worth knowing about a pull request, though it does not hold the gate.

use super::audience::Audience;
use super::grammar::{count, list};
use super::phrases::{failure, nothing_read, reason_of};
use crate::domain::condensed::CondensedKind;
use crate::domain::ids::FindingId;
use crate::domain::record::{Intent, Verb};
use crate::rules::input::guidance::MissingGuidance;
use crate::rules::input::skips::SkipLapse;
use crate::rules::people::outsiders;
use crate::rules::publish::{Notice, RuleEffect};

impl Audience {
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

    fn rule(&self, rule: &RuleEffect) -> String {
        let seats = rule.seats.iter().map(|it| format!("{} reviews", self.escape(it.as_ref())));
        let roles = rule.roles.iter().map(|it| format!("{} approves", self.role(it)));
        let block_on = rule.block_on.map(|it| format!("findings block from `{}` up", it.name()));
        let instructions = rule.has_instructions.then(|| "reviewers get its instructions".into());
        match list(seats.chain(roles).chain(block_on).chain(instructions)) {
            none if none.is_empty() => format!("The rule {} applies.", self.code(&rule.name)),
            effects => format!("The rule {} applies: {effects}.", self.code(&rule.name)),
        }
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
                    state.name(),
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
            Notice::NoSpec => "It has no description, so there is no spec review.".into(),
            Notice::Condensed(kind, paths) => {
                let how = match kind {
                    CondensedKind::LockFile => "as a list of the packages that change",
                    CondensedKind::Notebook => "without outputs and attachments",
                };
                format!("Reviewers read {} {how}.", self.escape(&list(paths)))
            }
            Notice::GuidanceMissing(MissingGuidance { name, wanted_by }) => format!(
                "Guidance is missing: {} names {}, which cannot be read on the default branch.",
                self.escape(&wanted_by.as_ref().map_or("the policy".into(), ToString::to_string)),
                self.escape(name)
            ),
            Notice::GuidanceCut(paths) => format!(
                "Guidance is cut to fit a reviewer's prompt: {}. Shorten it, or raise `context_tokens`.",
                self.escape(&list(paths))
            ),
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
                let why = match &lapsed.why {
                    SkipLapse::PushedBy(user) => {
                        format!("{} has pushed to the branch", self.escape(user.as_ref()))
                    }
                    SkipLapse::UnknownPusher => {
                        "the forge does not show who pushed all of the branch".into()
                    }
                    SkipLapse::HasFindings => "a reviewer has reported a finding here".into(),
                    SkipLapse::RuleFile(path) => {
                        format!("{} decides how changes are reviewed", self.code(&path.to_string()))
                    }
                    SkipLapse::AddedSeat(rule) => {
                        format!("the review rule {} adds a reviewer", self.code(rule))
                    }
                };
                let rule = self.escape(&lapsed.rule);
                format!("The policy's skip rule for {rule} does not apply: {why}.")
            }
            Notice::RuleApplied(rule) => self.rule(rule),
            Notice::EditsRules { path, kind, lines } => self.edits_rules(path, kind, lines),
            Notice::Loosens(loosening) => self.loosens(loosening),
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
    let parts = [named(standing, "still open"), named(deferred, "deferred to a person")];
    format!("Not blocking, for whoever merges to weigh: {}.", list(parts.into_iter().flatten()))
}
