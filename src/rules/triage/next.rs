//! The next step for one note.

use super::class::{self, Class};
use crate::domain::brief::{Errand, Note};
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::finding::{Decision, Failure, FailureKind, Ruling};
use crate::domain::ids::{Digest, EventKey, FindingId};
use crate::domain::record::{Drafted, Duty, Event, Landing, Purpose};
use crate::domain::triage::{Advice, Handling, Resolution};
use crate::policy::AgentSpec;
use crate::rules::briefs::{self, Task, TriageOrder};
use crate::rules::notes::{self, Written};
use crate::rules::rally::Rally;
use crate::rules::snapshot::Snapshot;
use crate::rules::step::{Job, Work};
use crate::rules::{attempts, budget, fix, marker};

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
    Committed(Drafted),
    Unpushed {
        draft: Drafted,
        why: String,
    },
    /// A rule that someone else has to commit.
    Rule(String),
    Raised(FindingId),
    /// The judge has ruled on a finding with this reply before it.
    Ruled(Ruling),
    Escalated,
    /// It is a security bot's, and left to people. Only a thread's first gets a reply.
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
            | Self::Raised(_)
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

/// Of the call that sorts a note, and of the one that commits for it.
pub(super) fn job_ids(key: &EventKey) -> [Digest; 2] {
    ["triage", "commit"].map(|duty| Digest::of([duty, key.as_ref()]))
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

pub(super) fn of(rally: &Rally<'_>, note: &Written<'_>, class: Class) -> Next {
    let (snapshot, ledger) = (rally.snapshot, rally.ledger);
    let is_its =
        |draft: &Drafted| matches!(&draft.purpose, Purpose::Note { key } if *key == note.key);
    match fix::fates(ledger).rfind(|(draft, _)| is_its(draft)) {
        Some((_, None)) => return Next::Wait,
        Some((draft, Some(Landing::Landed))) => {
            return Next::Respond(Response::Committed(draft.clone()));
        }
        Some((draft, Some(Landing::Refused { why }))) => {
            return Next::Respond(Response::Unpushed { draft: draft.clone(), why: why.clone() });
        }
        Some((_, Some(Landing::Overtaken | Landing::Lost))) | None => {}
    }
    let advice = ledger.triagings().find(|it| it.key == note.key).map(|it| &it.it.advice);
    let ruled = ledger
        .judgements()
        .flat_map(|it| &it.it.rulings)
        .find(|it| note.thread.is_some() && it.reply == Some(note.id));
    let is_answered = || super::posts::sent(snapshot, &note.key, note.thread).is_some();
    let rule = class::prefix(note.body).map_or("", |(_, rest)| rest);
    Next::Respond(match (class, advice, given_up(rally, &note.key)) {
        (Class::Escalate, ..) => Response::Escalated,
        (Class::Blocking, ..) => match ledger.raisings().find(|it| it.key == note.key) {
            Some(raised) => Response::Raised(raised.finding),
            None => return Next::Wait,
        },
        (Class::SecurityBot, ..) => {
            let mut others = note.thread.into_iter().flat_map(|thread| &thread.notes);
            let has_reply = others.any(|it| marker::read(&it.body).is_some());
            Response::Confidential { is_first: !has_reply || is_answered() }
        }
        (Class::Remember, ..) if note.is_confidential(snapshot) => {
            Response::Confidential { is_first: true }
        }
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
        (_, Some(advice), _) => Response::Advised(advice.clone()),
        (_, None, _) => return sort(rally, note, class),
    })
}

fn triager<'a>(rally: &Rally<'a>) -> Option<&'a AgentSpec> {
    rally.policy.agent(&rally.policy.triage.as_ref()?.agent)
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
    let errand = match class {
        Class::Question => Errand::Question,
        Class::ReviewBot => Errand::Claim,
        _ => Errand::Sort,
    };
    match rally.snapshot.unready.get(&agent.name) {
        _ if is_barred(rally, agent, note) => Next::Respond(Response::GivenUp(barred())),
        Some(failure) => Next::Unready(failure.clone()),
        None => {
            let (briefed, may_fix) = (briefed(rally.snapshot, note), may_fix(rally, note, class));
            Next::Call(Box::new(job(rally, agent, &note.key, briefed, errand, may_fix)))
        }
    }
}

/// A thread on a restricted path may quote it, even once the change has left that path alone.
fn is_barred(rally: &Rally<'_>, agent: &AgentSpec, note: &Written<'_>) -> bool {
    let path = note.thread.and_then(|thread| thread.place.as_ref()).map(|(path, _)| path);
    let is_hidden = path.is_some_and(|path| rally.hidden().iter().any(|it| it.matches(path)));
    rally.bars(agent) || (is_hidden && !rally.trusts(agent))
}

fn barred() -> Failure {
    Failure::new(FailureKind::Unready, "it may not see the paths that this is about")
}

/// The note in its whole thread, less what a security bot wrote.
fn briefed(snapshot: &Snapshot, note: &Written<'_>) -> Note {
    let Some(thread) = note.thread else {
        return Note {
            thread: vec![(note.author.clone(), note.body.into())],
            index: 0,
            place: None,
        };
    };
    let said = thread.notes.iter().map(|it| match super::is_security_bot(snapshot, &it.author) {
        true => (it.author.clone(), "(withheld)".to_owned()),
        false => (it.author.clone(), it.body.clone()),
    });
    let index = thread.notes.iter().position(|it| it.id == note.id).unwrap_or(0);
    Note { thread: said.collect(), index, place: thread.place.clone() }
}

fn job(
    rally: &Rally<'_>,
    agent: &AgentSpec,
    key: &EventKey,
    note: Note,
    errand: Errand,
    may_fix: bool,
) -> Job {
    let (budget, background, [id, _]) =
        (attempts::budget(rally, agent), rally.background(), job_ids(key));
    let diff = briefs::diff(rally, note.place.as_ref().map(|(path, _)| path), budget / 2);
    Job {
        id,
        agent: agent.clone(),
        hidden: rally.hidden(),
        pinned: rally.pinned.clone(),
        size: (diff.len() + briefs::background_bytes(&background)).max(1),
        background,
        budget,
        work: Work::Triage(TriageOrder { key: key.clone(), note, errand, may_fix, diff }),
    }
}

/// The call that checks any event against the code, and leads to nothing else.
pub fn job_for(snapshot: &Snapshot, event: &Event) -> Result<Job> {
    let refuse = |code, message: &str, hint: &str| {
        Fault::new(code, format!("{}: {message}", event.key), hint)
    };
    snapshot.policy.clone()?;
    let rally = Rally::of(snapshot).ok_or_else(|| {
        refuse(
            Code::Conflict,
            "the pull request is not open",
            "resolve it with `rallygate events resolve`",
        )
    })?;
    let agent = triager(&rally).ok_or_else(|| {
        refuse(
            Code::InvalidInput,
            "there is no triage agent",
            "set `agent` under [triage] in the policy",
        )
    })?;
    let notes = notes::all(snapshot);
    let written = notes.iter().find(|note| note.key == event.key);
    if rally.bars(agent)
        || written.is_some_and(|it| it.is_confidential(snapshot) || is_barred(&rally, agent, it))
    {
        return Err(refuse(
            Code::Conflict,
            "the triage agent may not see it",
            "a person must read it",
        ));
    }
    if budget::spent(snapshot).is_some() && agent.is_model() {
        return Err(refuse(
            Code::Conflict,
            "the budget is spent",
            "a maintainer can comment `/rally retry`",
        ));
    }
    let author = event.author.as_ref().unwrap_or(&snapshot.repository.me);
    let bare =
        || Note { thread: vec![(author.clone(), event.summary.clone())], index: 0, place: None };
    let note = written.map_or_else(bare, |it| briefed(snapshot, it));
    let errand = if event.author.is_some() { Errand::Sort } else { Errand::Claim };
    Ok(job(&rally, agent, &event.key, note, errand, false))
}
