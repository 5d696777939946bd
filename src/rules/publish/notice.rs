//! What people should know about a subject, although it does not hold the gate.

use crate::domain::change::{FileChange, Unread};
use crate::domain::condensed::CondensedKind;
use crate::domain::facts::{DiffLine, PullState, State, StatusSlot};
use crate::domain::finding::{Failure, Severity};
use crate::domain::guard::{Loosening, RuleFile};
use crate::domain::ids::{AgentName, EventKey, FindingId, Login, Provider, RoleName};
use crate::domain::list::distinct;
use crate::domain::path::RepoPath;
use crate::domain::people::Flaw;
use crate::domain::record::{Intent, Sealed, Verb};
use crate::policy::{Policy, Rule};
use crate::rules::input::guidance::{self, MissingGuidance};
use crate::rules::input::skips::{self, LapsedSkip};
use crate::rules::input::{Input, Overrun, Rally, budget};
use crate::rules::people::intents;
use crate::rules::review::{
    Finding, FindingState, Loss, RetryState, ReviewStatus, Seat, SeatProgress, attempts, losses,
    setup,
};
use crate::rules::verdict::{Assessment, Blocker};
use crate::rules::work::fix::{FixState, FixStatus, FixStop};
use crate::rules::work::{MergeState, OwedWork, merge};

#[derive(Clone, Debug)]
pub enum Notice {
    Merged,
    /// It was merged at a head that no run had seen, or for which the gate was in this state.
    MergedUnapproved(Option<State>),
    /// The events that were pending when the end of the pull request stopped its inbox.
    LeftPending(Vec<EventKey>),
    Sealed(Sealed),
    BonusSeatFailed {
        seat: AgentName,
        retry: RetryState,
    },
    BonusSeatBarred(AgentName),
    LostAbility(Loss),
    /// With what matched, of the skip rule.
    Skipped(String),
    SkipLapsed(LapsedSkip),
    RuleApplied(RuleEffect),
    /// The change edits a file that decides how the gate works. For CODEOWNERS, with the lines that
    /// it adds or removes.
    EditsRules {
        path: RepoPath,
        kind: RuleFile,
        lines: Vec<String>,
    },
    Loosens(Loosening),
    /// No seat was filled. With the reason for each file of the change.
    NothingRead(Vec<Unread>),
    /// What is reviewed is not the diff that the forge shows.
    MergeDiffers,
    /// There is no description, so no spec review.
    NoSpec,
    /// Reviewers were shown these files in a shorter form.
    Condensed(CondensedKind, Vec<RepoPath>),
    GuidanceMissing(MissingGuidance),
    /// These guidance files do not fit a reviewer's prompt whole.
    GuidanceCut(Vec<RepoPath>),
    /// Lines of CODEOWNERS that cannot be read.
    OwnersFlawed(Vec<Flaw>),
    Overridden(Intent),
    /// An override or a waiver that does not cover the change as it is now.
    Lapsed(Intent),
    /// The findings that block nothing, but stand or were left to a person.
    Unsettled {
        standing: Vec<FindingId>,
        deferred: Vec<FindingId>,
    },
    /// A fallback has reviewed in this seat's place.
    StandIn {
        seat: AgentName,
        agent: AgentName,
    },
    /// Through a stand-in, all required seats were filled by this one provider.
    OneProvider(Provider),
    /// Commands of people without write access are no longer answered.
    OutsidersPassedOver,
    NoPipeline,
    ForkPipeline,
    Escalated(Login),
    NoteFailed(EventKey, Failure),
    /// The budget stops fixes and triage, but no review.
    BudgetSpent(Overrun),
    Fixing(FixStatus),
    /// Our push has not started these other checks or, if the list is empty, any.
    ChecksIdle(Vec<String>),
    Merge(MergeState),
}

/// What a rule by path or size adds to the change's needs.
#[derive(Clone, Debug)]
pub struct RuleEffect {
    pub name: String,
    pub seats: Vec<AgentName>,
    pub roles: Vec<RoleName>,
    /// Set if it is lower than the policy's own.
    pub block_on: Option<Severity>,
    pub has_instructions: bool,
}

impl RuleEffect {
    fn of(policy: &Policy, rule: &Rule) -> Self {
        Self {
            name: rule.name.clone(),
            seats: rule.required.clone(),
            roles: rule.roles.clone(),
            block_on: (rule.block_on < policy.block_on).then_some(rule.block_on),
            has_instructions: rule.instructions.is_some(),
        }
    }
}

pub(super) fn all(
    input: &Input<'_>,
    rally: Option<&Rally<'_>>,
    assessment: &Assessment,
    work: &OwedWork,
) -> Vec<Notice> {
    if input.damage.is_some() {
        return Vec::new();
    }
    if let Some(sealed) = input.journal.seal() {
        return vec![Notice::Sealed(sealed.clone())];
    }
    if input.pull.state != PullState::Open {
        return after_the_end(input, assessment);
    }
    let mut notices = match (&assessment.overridden, rally) {
        (Some(intent), _) => vec![Notice::Overridden(intent.clone())],
        (None, Some(rally)) if input.is_change() => about_the_review(rally, &assessment.review),
        (None, _) => Vec::new(),
    };
    notices.extend(rally.into_iter().flat_map(edited_rules));
    if assessment.overridden.is_none() {
        notices.extend(lapsed(input, &assessment.review).into_iter().map(Notice::Lapsed));
    }
    notices.extend(intents::is_any_passed_over(input).then_some(Notice::OutsidersPassedOver));
    if input.is_change() {
        notices.extend(match input.pull.slot {
            StatusSlot::NoPipeline => Some(Notice::NoPipeline),
            StatusSlot::ForkPipeline => Some(Notice::ForkPipeline),
            StatusSlot::Commit(_) | StatusSlot::Pipeline { .. } => None,
        });
    }
    if rally.is_some() {
        notices.extend(about_the_work(input, assessment, work));
    }
    notices
}

fn after_the_end(input: &Input<'_>, assessment: &Assessment) -> Vec<Notice> {
    let merged = match input.journal.last_gate_of(&input.pull).map(|gate| gate.state) {
        _ if input.pull.state != PullState::Merged => None,
        Some(State::Approved) => Some(Notice::Merged),
        other => Some(Notice::MergedUnapproved(other)),
    };
    let overridden = assessment.overridden.clone().map(Notice::Overridden);
    let left = input.journal.last_inbox().map(|it| it.left.clone()).filter(|it| !it.is_empty());
    merged.into_iter().chain(overridden).chain(left.map(Notice::LeftPending)).collect()
}

fn about_the_review(rally: &Rally<'_>, review: &ReviewStatus) -> Vec<Notice> {
    let bonus = review.seats.iter().filter(|seat| !seat.required);
    let failures = bonus.filter_map(|seat| match &seat.progress {
        SeatProgress::Failed(retry) => {
            Some(Notice::BonusSeatFailed { seat: seat.name.clone(), retry: retry.clone() })
        }
        SeatProgress::Barred => Some(Notice::BonusSeatBarred(seat.name.clone())),
        _ => None,
    });
    let flawed = rally.pinned.owners.as_ref().filter(|owners| !owners.flaws.is_empty());
    let nothing_read = (rally.has_seats() && rally.has_nothing_to_read())
        .then(|| Notice::NothingRead(review.unread.iter().map(|(_, why)| *why).collect()));
    let rules = rally.rules.iter().map(|it| RuleEffect::of(rally.policy, it.rule));
    rules
        .map(Notice::RuleApplied)
        .chain(failures)
        .chain(losses::all(rally, &review.seats).into_iter().map(Notice::LostAbility))
        .chain(stand_ins(rally, &review.seats))
        .chain(unsettled(review))
        .chain(nothing_read)
        .chain(left_out(rally, review))
        .chain(rally.change.differs_from_branch().then_some(Notice::MergeDiffers))
        .chain(rally.skip.clone().map(Notice::Skipped))
        .chain(skips::lapsed(rally.input, rally.policy, rally.pinned).map(Notice::SkipLapsed))
        .chain(flawed.map(|owners| Notice::OwnersFlawed(owners.flaws.clone())))
        .collect()
}

fn edited_rules(rally: &Rally<'_>) -> Vec<Notice> {
    let guarded = rally.pinned.rule_files.iter().filter(|(_, kind)| **kind != RuleFile::Guidance);
    let files = guarded.map(|(path, kind)| {
        let owners = rally.change.file(path).filter(|_| *kind == RuleFile::CodeOwners);
        let lines = owners.into_iter().flat_map(FileChange::lines).filter(|(line, text)| {
            let is_rule = !text.trim().is_empty() && !text.trim().starts_with('#');
            is_rule && !matches!(line, DiffLine::Context { .. })
        });
        let sign = |line: DiffLine| if line.new_number().is_some() { '+' } else { '-' };
        let lines = lines.map(|(line, text)| format!("{}{text}", sign(line))).collect();
        Notice::EditsRules { path: path.clone(), kind: kind.clone(), lines }
    });
    files.chain(rally.pinned.loosenings.iter().cloned().map(Notice::Loosens)).collect()
}

/// What the models among the seats are not shown.
fn left_out(rally: &Rally<'_>, review: &ReviewStatus) -> Vec<Notice> {
    let agents = review.seats.iter().filter_map(|seat| rally.policy.agent(&seat.agent));
    let rooms = agents.filter(|it| !it.is_linter()).map(|it| attempts::prompt_bytes(rally, it));
    let Some(room) = rooms.min().filter(|_| review.hold.is_none()) else { return Vec::new() };
    let mut notices = Vec::from_iter(setup::lacks_spec(rally).then_some(Notice::NoSpec));
    for kind in [CondensedKind::LockFile, CondensedKind::Notebook] {
        let files = rally.readable.files.iter().map(|at| &rally.change.files[*at]);
        let files = files.filter(|file| file.condensed.as_ref().is_some_and(|it| it.kind == kind));
        let paths: Vec<RepoPath> = files.map(|file| file.path.clone()).collect();
        notices.extend((!paths.is_empty()).then_some(Notice::Condensed(kind, paths)));
    }
    notices.extend(rally.pinned.missing_guidance.iter().cloned().map(Notice::GuidanceMissing));
    let files = &*rally.guidance();
    let cut = files
        .iter()
        .zip(guidance::shares(files, room))
        .filter(|(it, share)| it.text.len() > *share);
    let cut: Vec<RepoPath> = cut.map(|(it, _)| it.path.clone()).collect();
    notices.extend((!cut.is_empty()).then_some(Notice::GuidanceCut(cut)));
    notices
}

/// The last override of this version, and the last waiver of each finding that blocks. None of them
/// is in force, or the gate would not be as it is.
fn lapsed(input: &Input<'_>, review: &ReviewStatus) -> Vec<Intent> {
    let overridden = input.identity().and_then(|it| intents::overrides(input, it).next_back());
    let waiver = |finding: &Finding| {
        let waives = |verb: &Verb| matches!(verb, Verb::Waive { finding: id, .. } if *id == Some(finding.id));
        input.journal.granted().rfind(|intent| waives(&intent.verb))
    };
    let waivers = review.findings.iter().filter(|finding| finding.blocks()).filter_map(waiver);
    overridden.into_iter().chain(waivers).map(|row| row.it.clone()).collect()
}

fn stand_ins(rally: &Rally<'_>, seats: &[Seat]) -> Vec<Notice> {
    let filled_in = seats.iter().filter(|seat| seat.is_done() && seat.agent != seat.name);
    let mut notices: Vec<Notice> = filled_in
        .map(|seat| Notice::StandIn { seat: seat.name.clone(), agent: seat.agent.clone() })
        .collect();
    let providers = |name_of: fn(&Seat) -> &AgentName| {
        let required = seats.iter().filter(|seat| seat.required).map(name_of);
        distinct(required.filter_map(|name| Some(rally.policy.agent(name)?.provider.clone())))
    };
    if let [provider] = &providers(|seat| &seat.agent)[..]
        && !notices.is_empty()
        && providers(|seat| &seat.name).len() > 1
    {
        notices.push(Notice::OneProvider(provider.clone()));
    }
    notices
}

fn unsettled(review: &ReviewStatus) -> Option<Notice> {
    let ids = |state: FindingState| -> Vec<FindingId> {
        let is_listed = |it: &&Finding| it.state == state && !it.blocks() && !it.awaits_judge;
        review.findings.iter().filter(is_listed).map(|it| it.id).collect()
    };
    let (standing, deferred) = (ids(FindingState::Open), ids(FindingState::Deferred));
    let is_any = !standing.is_empty() || !deferred.is_empty();
    (is_any && !review.is_busy()).then_some(Notice::Unsettled { standing, deferred })
}

fn about_the_work(input: &Input<'_>, assessment: &Assessment, work: &OwedWork) -> Vec<Notice> {
    let mut notices = Vec::from_iter(work.inbox.escalation.clone().map(Notice::Escalated));
    notices
        .extend(work.inbox.failures.iter().cloned().map(|(key, why)| Notice::NoteFailed(key, why)));
    let is_said =
        assessment.verdict.blockers().iter().any(|it| matches!(it, Blocker::BudgetSpent(_)));
    if work.is_withheld && !is_said {
        notices.extend(budget::overrun(input).map(Notice::BudgetSpent));
    }
    let is_news = |fix: &FixStatus| match &fix.state {
        FixState::Idle => false,
        FixState::Waiting => !input.is_change(),
        FixState::Working(_) => !work.is_withheld,
        FixState::Stopped { why: FixStop::Pass, remaining } => {
            fix.used > 0 || !remaining.is_empty()
        }
        FixState::Offered(_) | FixState::Stopped { .. } | FixState::Opened(_) => true,
    };
    notices.extend(work.fix.clone().filter(is_news).map(Notice::Fixing));
    if input.is_our_work() {
        notices.extend(merge::missing_checks(input).map(Notice::ChecksIdle));
    }
    let is_held_up = |it: &MergeState| !matches!(it, MergeState::Due | MergeState::Unasked);
    notices.extend(work.merge.clone().filter(is_held_up).map(Notice::Merge));
    notices
}
