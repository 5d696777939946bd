//! What the implementer does next, on a pull request or for an issue.

use super::chain::Chain;
use super::history::FixHistory;
use super::status::{FixState, FixStatus, FixStop, Obstacle};
use super::{chain, status};
use crate::domain::finding::{Claim, Severity};
use crate::domain::ids::FindingId;
use crate::domain::record::{Entry, Purpose, Record, TaskKind};
use crate::policy::AgentSpec;
use crate::rules::input::Rally;
use crate::rules::review::{Finding, Seat, attempts};
use crate::rules::verdict::Assessment;
use crate::rules::work::job::{FixTask, Job};

pub enum FixStep {
    Nothing,
    Call(Box<Job>),
    Record(Box<Record>),
}

/// `None` if the policy has no implementer. `branch_is_free` is false while triage may commit.
pub fn next(
    rally: &Rally<'_>,
    assessment: &Assessment,
    branch_is_free: bool,
) -> Option<(FixStatus, FixStep)> {
    let agent = rally.policy.agent(rally.policy.fix.agent.as_ref()?)?;
    let implementer = Implementer { rally, agent, history: FixHistory::of(rally) };
    let (state, step) = if rally.input.is_change() {
        implementer.on_change(assessment, branch_is_free)
    } else {
        implementer.on_issue()
    };
    let status = FixStatus {
        agent: agent.name.clone(),
        model: agent.model.clone(),
        used: implementer.history.used,
        most: rally.policy.fix.max_rallies,
        state,
        landed: chain::landed(rally.journal).cloned().collect(),
    };
    Some((status, step))
}

struct Implementer<'a> {
    rally: &'a Rally<'a>,
    agent: &'a AgentSpec,
    history: FixHistory,
}

impl Implementer<'_> {
    fn on_change(&self, assessment: &Assessment, branch_is_free: bool) -> (FixState, FixStep) {
        let (rally, history, all) = (self.rally, &self.history, &assessment.review.findings);
        let chain = Chain::of(rally.input);
        if let Some(Purpose::Findings { findings }) = chain.as_ref().map(|it| &it.drafts[0].purpose)
        {
            return (FixState::Working(findings.clone()), FixStep::Nothing);
        }
        if assessment.overridden.is_some() || rally.hold().is_some() {
            return (FixState::Idle, FixStep::Nothing);
        }
        let is_wanted =
            history.is_asked || (rally.policy.fix.always && !rally.is_a_readers_proposal());
        if !is_reviewed(rally, assessment) || !branch_is_free || chain.is_some() {
            return (if is_wanted { FixState::Waiting } else { FixState::Idle }, FixStep::Nothing);
        }
        let owed: Vec<&Finding> = all.iter().filter(|finding| self.is_to_fix(finding)).collect();
        let ids: Vec<FindingId> = owed.iter().map(|finding| finding.id).collect();
        let stop = match status::obstacle(rally, Some(self.agent)) {
            Some(obstacle) if !owed.is_empty() || all.iter().any(Finding::blocks) => {
                Some(FixStop::Obstacle(obstacle))
            }
            _ if owed.is_empty() => Some(FixStop::Pass),
            _ => self.why_it_cannot_go_on(),
        };
        match stop {
            Some(why) if is_wanted || history.has_stopped => {
                // Record the stop, because a later run may not have the flag that started the work.
                let is_new_stop = history.stop_kind != Some(why.kind())
                    && (history.used > 0 || why != FixStop::Pass);
                let step = self.stop(&why, history.is_asked || (is_wanted && is_new_stop));
                let remains = |it: &&Finding| {
                    it.blocks()
                        || ids.contains(&it.id)
                        || (it.is_open() && history.named.contains(&it.id))
                };
                let remaining = all.iter().filter(remains).map(|it| it.id).collect();
                (FixState::Stopped { why, remaining }, step)
            }
            None if is_wanted => {
                let placed = owed.iter().map(|it| (it.id, it.place.locate(&it.claim))).collect();
                let task = FixTask::Findings { owed: placed, earlier: self.fixed_before(all) };
                let step = self.start(Purpose::Findings { findings: ids.clone() }, task);
                (FixState::Working(ids), step)
            }
            None if owed.iter().any(|it| it.blocks()) => (FixState::Offered(ids), FixStep::Nothing),
            _ => (FixState::Idle, FixStep::Nothing),
        }
    }

    fn on_issue(&self) -> (FixState, FixStep) {
        let (input, history) = (self.rally.input, &self.history);
        if let Some(pull) = input.journal.opened_pull() {
            return (FixState::Opened(pull), FixStep::Nothing);
        }
        let has_branch = input.branch_tip.is_some();
        let has_pushed = chain::landed(&input.journal).next().is_some();
        if Chain::of(input).is_some() || (has_branch && has_pushed) {
            let step = match input.lookups.proposal {
                Some(pull) if has_pushed => {
                    FixStep::Record(input.decide(Entry::Opened(pull)).into())
                }
                _ => FixStep::Nothing,
            };
            return (FixState::Waiting, step);
        }
        let taken = has_branch.then_some(FixStop::Obstacle(Obstacle::BranchTaken));
        match (taken.or_else(|| self.why_it_cannot_go_on()), &input.issue) {
            (Some(why), _) if history.is_asked || history.has_stopped => {
                let step = self.stop(&why, history.is_asked);
                (FixState::Stopped { why, remaining: Vec::new() }, step)
            }
            (None, Some(issue)) if history.is_asked => {
                let step = self.start(Purpose::Issue, FixTask::Issue(issue.clone()));
                (FixState::Working(Vec::new()), step)
            }
            _ => (FixState::Idle, FixStep::Nothing),
        }
    }

    fn why_it_cannot_go_on(&self) -> Option<FixStop> {
        let is_used_up = self.history.used >= self.rally.policy.fix.max_rallies;
        self.history.failure.clone().or(is_used_up.then_some(FixStop::Budget))
    }

    fn stop(&self, why: &FixStop, is_unrecorded: bool) -> FixStep {
        if is_unrecorded {
            FixStep::Record(self.rally.input.decide(Entry::Stopped(why.kind())).into())
        } else {
            FixStep::Nothing
        }
    }

    fn start(&self, purpose: Purpose, task: FixTask) -> FixStep {
        let Self { rally, agent, .. } = self;
        match rally.input.why_unready(&agent.name) {
            Some(failure) => FixStep::Record(
                attempts::failure_without_call(rally, agent, TaskKind::Fix, failure.clone()).into(),
            ),
            None => FixStep::Call(chain::job(rally, agent, purpose, task).into()),
        }
    }

    fn may_see(&self, finding: &Finding) -> Option<bool> {
        Some(self.rally.may_tell(self.agent, self.rally.journal.finding(finding.id)?))
    }

    fn is_to_fix(&self, finding: &Finding) -> bool {
        let history = &self.history;
        // A request that names findings also covers any that are raised after it, since its own
        // fixes may have caused them.
        let is_requested = history.named.is_empty() || finding.line > history.line;
        let is_serious =
            finding.blocks() || (finding.claim.severity > Severity::Nit && !finding.late);
        let is_chosen = history.named.contains(&finding.id)
            || (is_requested && is_serious && finding.needs_human.is_none());
        // A second try is made only for a blocking finding that a review can close, which excludes
        // people's notes.
        let may_repeat = finding.blocks() && finding.person.is_none();
        finding.is_open()
            && finding.upheld
            && is_chosen
            && (may_repeat || !history.tried.contains(&finding.id))
            && !chain::barred(self.rally.policy).iter().any(|it| it.matches(&finding.place.path))
            && self.may_see(finding) != Some(false)
    }

    /// The findings that an implementer was given in earlier rallies, and that are now closed.
    fn fixed_before(&self, all: &[Finding]) -> Vec<(FindingId, Claim)> {
        let was_given = |id: FindingId| {
            chain::landed(self.rally.journal).any(
                |it| matches!(&it.purpose, Purpose::Findings { findings } if findings.contains(&id)),
            )
        };
        let visible = all
            .iter()
            .filter(|it| was_given(it.id) && !it.is_open() && self.may_see(it) == Some(true));
        visible.map(|finding| (finding.id, finding.claim.clone())).collect()
    }
}

fn is_reviewed(rally: &Rally<'_>, assessment: &Assessment) -> bool {
    let review = &assessment.review;
    let mut required = review.seats.iter().filter(|seat| seat.required).peekable();
    !assessment.is_busy()
        && (required.peek().is_some() || !rally.needs_seats() || rally.has_nothing_to_read())
        && required.all(Seat::is_done)
        && review.findings.iter().all(|finding| !finding.awaits_judge)
}
