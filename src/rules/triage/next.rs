//! The next step for one note.

use super::calls::{barred, briefed, is_barred, job, job_ids, triager};
use super::class::{self, Class};
use super::posts::Sent;
use crate::domain::brief::TriageKind;
use crate::domain::finding::{Decision, Failure, FailureKind, Ruling};
use crate::domain::ids::{EventKey, FindingId};
use crate::domain::record::{Drafted, Duty, Purpose, PushResult};
use crate::domain::triage::{Advice, Handling, Resolution};
use crate::policy::AgentSpec;
use crate::rules::fix;
use crate::rules::job::{Job, Task};
use crate::rules::notes::Written;
use crate::rules::rally::Rally;

/// The failures after which a note goes to the operators: of its own, and of any kind.
const ATTEMPTS: (usize, usize) = (3, 10);

#[derive(Clone, Debug)]
pub enum Next {
    Call(Box<Job>),
    /// It needs a commit, and another note's is being made.
    Queued,
    /// For the review, the judge or the push.
    Wait,
    /// An agent that it needs is not set up here.
    Unready(Failure),
    Respond(Response),
}

/// What a note gets.
#[derive(Clone, Debug)]
pub enum Response {
    /// The agent's answer, its thanks, its question to the operators, or what it would change.
    Advised(Advice),
    Committed(Box<Drafted>),
    Unpushed {
        draft: Box<Drafted>,
        why: String,
    },
    /// A rule that someone else has to commit.
    Rule(String),
    Raised {
        finding: FindingId,
        resolvable: bool,
    },
    /// The judge has ruled on a finding with this reply before it.
    Ruled(Ruling),
    Escalated,
    /// It is left to people. Of a security bot's own notes, only a thread's first gets a reply.
    Confidential {
        is_first: bool,
    },
    GivenUp(Failure),
    /// It was answered under a journal that has been set aside.
    Answered,
}

impl Response {
    pub(super) fn decision(&self) -> (Resolution, Handling) {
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
            | Self::Raised { .. }
            | Self::Ruled(_)
            | Self::Answered => (Resolution::Accepted, Handling::Acknowledge),
            Self::Escalated | Self::Confidential { .. } | Self::GivenUp(_) => {
                (Resolution::Deferred, Handling::Ask)
            }
        }
    }

    pub(super) fn has_words(&self) -> bool {
        !matches!(
            self,
            Self::Advised(Advice { outcome: Handling::Acknowledge, .. })
                | Self::Confidential { is_first: false }
                | Self::Answered
        )
    }
}

/// The last failure, once there have been too many.
pub(super) fn given_up<'a>(rally: &Rally<'a>, key: &EventKey) -> Option<&'a Failure> {
    let ids = job_ids(key);
    let own = rally.ledger.failures().filter(|it| it.duty == Duty::Triage && ids.contains(&it.job));
    let own: Vec<&Failure> = own.map(|it| &it.it.failure).collect();
    let is_outage = |kind| {
        use FailureKind::{QuotaSpent, RateLimited, Unauthorized, Unavailable, Unready};
        matches!(kind, QuotaSpent | RateLimited | Unauthorized | Unavailable | Unready)
    };
    let lasting = own.iter().filter(|it| !is_outage(it.kind)).count();
    own.last().copied().filter(|_| lasting >= ATTEMPTS.0 || own.len() >= ATTEMPTS.1)
}

pub(super) fn of(rally: &Rally<'_>, sent: &Sent, note: &Written<'_>, class: Class) -> Next {
    let (snapshot, ledger) = (rally.snapshot, rally.ledger);
    let is_its =
        |draft: &Drafted| matches!(&draft.purpose, Purpose::Note { key } if *key == note.key);
    // A run that was superseded may record its draft after another's has landed.
    let drafts = fix::fates(ledger).filter(|(draft, _)| is_its(draft));
    match drafts.max_by_key(|(_, fate)| *fate == Some(&PushResult::Landed)) {
        Some((_, None)) => return Next::Wait,
        Some((draft, Some(PushResult::Landed))) => {
            return Next::Respond(Response::Committed(draft.clone().into()));
        }
        Some((draft, Some(PushResult::Refused { why }))) => {
            return Next::Respond(Response::Unpushed {
                draft: draft.clone().into(),
                why: why.clone(),
            });
        }
        Some((_, Some(PushResult::Overtaken | PushResult::Lost))) | None => {}
    }
    let advice = ledger.triaged().find(|it| it.key == note.key).map(|it| &it.it.advice);
    let ruled = ledger
        .judgements()
        .flat_map(|it| &it.it.rulings)
        .find(|it| note.thread.is_some() && it.reply == Some(note.id));
    let is_answered = || sent.reply_to(&note.key).is_some();
    let rule = class::prefix(note.body).map_or("", |(_, rest)| rest);
    Next::Respond(match (class, advice, given_up(rally, &note.key)) {
        (Class::Escalate, ..) => Response::Escalated,
        (Class::Blocking, ..) => match ledger.blocking_notes().find(|it| it.key == note.key) {
            Some(raised) => {
                Response::Raised { finding: raised.finding, resolvable: raised.resolvable }
            }
            None => return Next::Wait,
        },
        (Class::SecurityBot, ..) => {
            let mut others = note.thread.into_iter().flat_map(|thread| &thread.notes);
            let has_reply = others.any(|it| {
                super::is_security_bot(snapshot, &it.author)
                    && sent.reply_to(&note.kind.key(it.id)).is_some()
            });
            Response::Confidential { is_first: !has_reply || is_answered() }
        }
        // A person may repeat what the bot said, so no model reads it and no commit holds it.
        _ if note.is_confidential => Response::Confidential { is_first: true },
        (_, _, Some(failure)) => Response::GivenUp(failure.clone()),
        (Class::Remember, ..) if rule.is_empty() || !may_commit(rally, note, class, None) => {
            Response::Rule(rule.into())
        }
        (Class::Unprefixed, None, _) if let Some(ruled) = ruled => {
            Response::Ruled(ruled.ruling.clone())
        }
        (_, None, _) if is_answered() => Response::Answered,
        (Class::Remember, ..) => return commit(rally, note, Task::Remember(rule.into())),
        (_, Some(advice), _)
            if advice.outcome == Handling::Fix && may_fix(rally, note, class) && !is_answered() =>
        {
            return commit(
                rally,
                note,
                Task::Note { note: briefed(snapshot, note), advice: advice.reply.clone() },
            );
        }
        (Class::Question, Some(advice), _) if advice.outcome != Handling::Ask => {
            Response::Advised(Advice { outcome: Handling::Answer, ..advice.clone() })
        }
        // Nothing is turned down or put off without a word.
        (_, Some(advice), _)
            if advice.outcome == Handling::Acknowledge
                && advice.decision != Resolution::Accepted =>
        {
            Response::Advised(Advice { outcome: Handling::Answer, ..advice.clone() })
        }
        (_, Some(advice), _) => Response::Advised(advice.clone()),
        (_, None, _) => return sort(rally, note, class),
    })
}

fn implementer<'a>(rally: &Rally<'a>) -> Option<&'a AgentSpec> {
    rally.policy.fix.agent.as_ref().and_then(|name| rally.policy.agent(name)).or(triager(rally))
}

fn may_commit(
    rally: &Rally<'_>,
    note: &Written<'_>,
    class: Class,
    agent: Option<&AgentSpec>,
) -> bool {
    rally.policy.triage.as_ref().is_some_and(|it| it.fixes)
        && (class == Class::ReviewBot || rally.snapshot.is_writer(note.author))
        && fix::obstacle(rally, agent).is_none()
}

fn may_fix(rally: &Rally<'_>, note: &Written<'_>, class: Class) -> bool {
    matches!(class, Class::Unprefixed | Class::ReviewBot)
        && may_commit(rally, note, class, implementer(rally))
}

fn commit(rally: &Rally<'_>, note: &Written<'_>, task: Task) -> Next {
    let Some(agent) = implementer(rally) else { return Next::Wait };
    if let Some(failure) = rally.snapshot.unready.get(&agent.name).filter(|_| !task.is_mechanical())
    {
        return Next::Unready(failure.clone());
    }
    let ([_, id], purpose) = (job_ids(&note.key), Purpose::Note { key: note.key.clone() });
    Next::Call(Box::new(fix::order(rally, agent, id, purpose, task)))
}

fn sort(rally: &Rally<'_>, note: &Written<'_>, class: Class) -> Next {
    let Some(agent) = triager(rally) else { return Next::Wait };
    let kind = match class {
        Class::Question => TriageKind::Question,
        Class::ReviewBot => TriageKind::Claim,
        _ => TriageKind::Sort,
    };
    match rally.snapshot.unready.get(&agent.name) {
        _ if is_barred(rally, agent, note) => Next::Respond(Response::GivenUp(barred())),
        Some(failure) => Next::Unready(failure.clone()),
        None => {
            let (briefed, may_fix) = (briefed(rally.snapshot, note), may_fix(rally, note, class));
            Next::Call(Box::new(job(rally, agent, &note.key, briefed, kind, may_fix)))
        }
    }
}
