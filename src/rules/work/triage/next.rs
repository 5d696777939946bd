//! The next step for one note.

use super::calls;
use super::sent::SentReplies;
use crate::domain::brief::TriageKind;
use crate::domain::finding::{Decision, Failure, FailureKind, Ruling};
use crate::domain::ids::{EventKey, FindingId};
use crate::domain::record::{Drafted, Purpose, PushResult, TaskKind};
use crate::domain::triage::{Advice, Handling, Resolution};
use crate::policy::AgentSpec;
use crate::rules::input::{ForgeNote, NoteClass, Rally, note_class};
use crate::rules::work::fix::{chain, status};
use crate::rules::work::job::{FixTask, Job};

/// A note is left to the operators after this many failures, not counting provider outages.
const MAX_FAILURES: usize = 3;
/// The same limit, with outages counted.
const MAX_FAILURES_WITH_OUTAGES: usize = 10;

#[derive(Clone, Debug)]
pub enum NoteStep {
    Call(Box<Job>),
    /// It needs a commit, and must wait for the one that is being made for another note.
    Queued,
    /// It waits for the review, the judge or the push.
    Wait,
    /// An agent that it needs is not set up here.
    Unready(Failure),
    Respond(Response),
}

/// How a note is answered.
#[derive(Clone, Debug)]
pub enum Response {
    /// The triage agent's reply: an answer, an acknowledgement, a question to the operators, or a
    /// change that it suggests.
    Advised(Advice),
    Committed(Box<Drafted>),
    Unpushed {
        draft: Box<Drafted>,
        why: String,
    },
    /// A `remember:` rule that rallygate may not commit, so a person has to.
    Rule(String),
    BlockingNote {
        finding: FindingId,
        resolvable: bool,
    },
    /// The note is a reply to a finding, and the judge has ruled after reading it.
    Ruled(Ruling),
    Escalated,
    /// It concerns a security report, and is left to people. Among a security bot's own notes, only
    /// the first in a thread gets a reply.
    Confidential {
        is_first: bool,
    },
    GivenUp(Failure),
    /// No agent could answer a `/rally ask`.
    Unanswered(Failure),
    /// It was answered before the journal was reset.
    Answered,
}

impl Response {
    pub fn decision(&self) -> (Resolution, Handling) {
        match self {
            Self::Advised(Advice { outcome: Handling::Ask, .. }) => {
                (Resolution::Deferred, Handling::Ask)
            }
            Self::Advised(Advice { outcome: Handling::Fix, decision, .. }) => {
                (*decision, Handling::Acknowledge)
            }
            Self::Advised(advice) => (advice.decision, advice.outcome),
            Self::Committed(_) => (Resolution::Accepted, Handling::Fix),
            Self::Ruled(ruling) if ruling.decision == Decision::Accepted => {
                (Resolution::Rejected, Handling::Acknowledge)
            }
            Self::Unpushed { .. }
            | Self::Rule(_)
            | Self::BlockingNote { .. }
            | Self::Ruled(_)
            | Self::Answered => (Resolution::Accepted, Handling::Acknowledge),
            Self::Escalated
            | Self::Confidential { .. }
            | Self::GivenUp(_)
            | Self::Unanswered(_) => (Resolution::Deferred, Handling::Ask),
        }
    }

    /// Whether a reply is posted.
    pub fn has_words(&self) -> bool {
        !matches!(
            self,
            Self::Advised(Advice { outcome: Handling::Acknowledge, .. })
                | Self::Confidential { is_first: false }
                | Self::Answered
        )
    }
}

/// The note's last failure, if it has failed too often to be tried again.
pub(super) fn given_up<'a>(rally: &Rally<'a>, key: &EventKey) -> Option<&'a Failure> {
    let ids = calls::job_ids(key);
    let own = rally
        .journal
        .failures()
        .filter(|it| it.task_kind == TaskKind::Triage && ids.contains(&it.job));
    let own: Vec<&Failure> = own.map(|it| &it.it.failure).collect();
    let is_outage = |kind| {
        use FailureKind::{QuotaSpent, RateLimited, Unauthorized, Unavailable, Unready};
        matches!(kind, QuotaSpent | RateLimited | Unauthorized | Unavailable | Unready)
    };
    let lasting = own.iter().filter(|it| !is_outage(it.kind)).count();
    if lasting >= MAX_FAILURES || own.len() >= MAX_FAILURES_WITH_OUTAGES {
        own.last().copied()
    } else {
        None
    }
}

pub(super) fn of(
    rally: &Rally<'_>,
    sent: &SentReplies,
    note: &ForgeNote<'_>,
    class: NoteClass,
) -> NoteStep {
    let (input, journal) = (rally.input, rally.journal);
    let is_for_this_note =
        |draft: &Drafted| matches!(&draft.purpose, Purpose::Note { key } if *key == note.key);
    // Prefer a draft that landed: a run that lost its lease may record its draft after another
    // run's has landed.
    let drafts = chain::fates(journal).filter(|(draft, _)| is_for_this_note(draft));
    match drafts.max_by_key(|(_, fate)| *fate == Some(&PushResult::Landed)) {
        Some((_, None)) => return NoteStep::Wait,
        Some((draft, Some(PushResult::Landed))) => {
            return NoteStep::Respond(Response::Committed(draft.clone().into()));
        }
        Some((draft, Some(PushResult::Refused { why }))) => {
            return NoteStep::Respond(Response::Unpushed {
                draft: draft.clone().into(),
                why: why.clone(),
            });
        }
        Some((_, Some(PushResult::Overtaken | PushResult::Lost))) | None => {}
    }
    let advice = journal.triaged().find(|it| it.key == note.key).map(|it| &it.it.advice);
    let ruled = journal
        .judgements()
        .flat_map(|it| &it.it.rulings)
        .find(|it| note.thread.is_some() && it.reply == Some(note.id));
    let is_answered = || sent.reply_to(&note.key).is_some();
    let rule = note_class::prefix(note.body).map_or("", |(_, rest)| rest);
    NoteStep::Respond(match (class, advice, given_up(rally, &note.key)) {
        (NoteClass::Escalate, ..) => Response::Escalated,
        (NoteClass::Blocking, ..) => match journal.blocking_notes().find(|it| it.key == note.key) {
            Some(raised) => {
                Response::BlockingNote { finding: raised.finding, resolvable: raised.resolvable }
            }
            None => return NoteStep::Wait,
        },
        (NoteClass::SecurityBot, ..) => {
            let mut others = note.thread.into_iter().flat_map(|thread| &thread.notes);
            let has_reply = others.any(|it| {
                input.is_security_bot(&it.author) && sent.reply_to(&note.kind.key(it.id)).is_some()
            });
            Response::Confidential { is_first: !has_reply || is_answered() }
        }
        // A person's note may repeat a security bot's report, so it goes to no model and into no
        // commit.
        _ if note.is_confidential => Response::Confidential { is_first: true },
        (_, _, Some(failure)) => Response::GivenUp(failure.clone()),
        (NoteClass::Remember, ..) if rule.is_empty() || !may_commit(rally, note, class, None) => {
            Response::Rule(rule.into())
        }
        (NoteClass::Unprefixed, None, _) if let Some(ruled) = ruled => {
            Response::Ruled(ruled.ruling.clone())
        }
        (_, None, _) if is_answered() => Response::Answered,
        (NoteClass::Remember, ..) => return commit(rally, note, FixTask::Remember(rule.into())),
        (_, Some(advice), _)
            if advice.outcome == Handling::Fix && may_fix(rally, note, class) && !is_answered() =>
        {
            return commit(
                rally,
                note,
                FixTask::Note { note: calls::briefed(input, note), advice: advice.reply.clone() },
            );
        }
        (NoteClass::Question, Some(advice), _) if advice.outcome != Handling::Ask => {
            Response::Advised(Advice { outcome: Handling::Answer, ..advice.clone() })
        }
        // A note that is rejected or deferred always gets a reply that says why.
        (_, Some(advice), _)
            if advice.outcome == Handling::Acknowledge
                && advice.decision != Resolution::Accepted =>
        {
            Response::Advised(Advice { outcome: Handling::Answer, ..advice.clone() })
        }
        (_, Some(advice), _) => Response::Advised(advice.clone()),
        (_, None, _) => return triage(rally, note, class),
    })
}

fn implementer<'a>(rally: &Rally<'a>) -> Option<&'a AgentSpec> {
    rally
        .policy
        .fix
        .agent
        .as_ref()
        .and_then(|name| rally.policy.agent(name))
        .or(calls::triager(rally))
}

fn may_commit(
    rally: &Rally<'_>,
    note: &ForgeNote<'_>,
    class: NoteClass,
    agent: Option<&AgentSpec>,
) -> bool {
    rally.policy.triage.as_ref().is_some_and(|it| it.fixes)
        && (class == NoteClass::ReviewBot || rally.input.is_writer(note.author))
        && status::obstacle(rally, agent).is_none()
}

fn may_fix(rally: &Rally<'_>, note: &ForgeNote<'_>, class: NoteClass) -> bool {
    matches!(class, NoteClass::Unprefixed | NoteClass::ReviewBot)
        && may_commit(rally, note, class, implementer(rally))
}

fn commit(rally: &Rally<'_>, note: &ForgeNote<'_>, task: FixTask) -> NoteStep {
    let Some(agent) = implementer(rally) else { return NoteStep::Wait };
    if !task.is_mechanical()
        && let Some(failure) = rally.input.unready.get(&agent.name)
    {
        return NoteStep::Unready(failure.clone());
    }
    let purpose = Purpose::Note { key: note.key.clone() };
    NoteStep::Call(Box::new(chain::job(rally, agent, purpose, task)))
}

fn triage(rally: &Rally<'_>, note: &ForgeNote<'_>, class: NoteClass) -> NoteStep {
    let Some(agent) = calls::triager(rally) else { return NoteStep::Wait };
    let kind = match class {
        NoteClass::Question => TriageKind::Question,
        NoteClass::ReviewBot => TriageKind::Claim,
        _ => TriageKind::Sort,
    };
    match rally.input.unready.get(&agent.name) {
        _ if calls::is_barred(rally, agent, note) => {
            NoteStep::Respond(Response::GivenUp(calls::barred()))
        }
        Some(failure) => NoteStep::Unready(failure.clone()),
        None => {
            let (briefed, may_fix) =
                (calls::briefed(rally.input, note), may_fix(rally, note, class));
            NoteStep::Call(Box::new(calls::job(rally, agent, &note.key, briefed, kind, may_fix)))
        }
    }
}
