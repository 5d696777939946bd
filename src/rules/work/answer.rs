//! Turns the end of a job into a journal entry, with no secret in it and no text too long to keep.

use std::time::Duration;

use super::costs;
use super::job::Job;
use crate::domain::finding::{Failure, LostAbility, Report, Usage};
use crate::domain::grounds::Grounds;
use crate::domain::ids::{EventKey, RunId};
use crate::domain::record::{
    AgentCall, Assignment, Drafted, Entry, Failed, Judgement, Review, Ruled, Triaged,
};
use crate::domain::secrets::Secrets;
use crate::domain::text;
use crate::domain::triage::Advice;

/// The most characters of any one text from an agent that the journal keeps.
const TEXT_CHARS: usize = 6000;

pub enum JobAnswer {
    Review(Report, Assignment, Grounds),
    Rulings(Vec<Ruled>),
    Commit(Box<Drafted>),
    Advice(EventKey, Advice),
}

/// How one call ended.
pub struct Ended {
    pub result: Result<JobAnswer, Failure>,
    /// As the agent reported it.
    pub usage: Usage,
    pub lost: Vec<LostAbility>,
    pub time: Duration,
}

pub fn entry(job: &Job, run: &RunId, ended: Ended, secrets: &Secrets) -> Entry {
    let (agent, identity) = (&job.agent, job.pinned.change.identity.clone());
    let usage = costs::charge(job, ended.usage, ended.result.as_ref().err());
    let by = AgentCall {
        agent: agent.name.clone(),
        model: agent.model.clone(),
        provider: agent.provider.clone(),
        usage,
        cost: agent.price.map(|price| price.of(usage)),
        time: ended.time,
        lost: ended.lost,
    };
    let mut result = ended.result;
    let texts = match &mut result {
        Ok(answer) => answer.texts(),
        Err(failure) => vec![&mut failure.message],
    };
    for text in texts {
        clean(text, secrets);
    }
    let run = run.clone();
    match result {
        Ok(JobAnswer::Review(report, of, grounds)) => {
            Entry::Review(Review { by, of, report, grounds: Some(grounds) })
        }
        Ok(JobAnswer::Rulings(rulings)) => Entry::Judgement(Judgement { by, identity, rulings }),
        Ok(JobAnswer::Commit(drafted)) => {
            Entry::Drafted(Drafted { by: (!job.is_mechanical()).then_some(by), ..*drafted })
        }
        Ok(JobAnswer::Advice(key, advice)) => Entry::Triaged(Triaged { by, run, key, advice }),
        Err(failure) => {
            let (task_kind, size) = (job.task_kind(), job.size);
            Entry::Failed(Failed {
                by,
                run,
                job: job.id.clone(),
                task_kind,
                identity,
                size,
                failure,
            })
        }
    }
}

/// Makes an agent's text fit for the journal.
pub fn clean(text: &mut String, secrets: &Secrets) {
    secrets.scrub(text);
    *text = text::clip(text, TEXT_CHARS).into_owned();
}

impl JobAnswer {
    /// Every text that the agent wrote. There is no catch-all arm, so that a new kind of answer
    /// cannot go into the journal uncleaned.
    fn texts(&mut self) -> Vec<&mut String> {
        match self {
            Self::Review(report, ..) => {
                let claims = report.claims.iter_mut().flat_map(|claim| {
                    // A suggestion that is too long is dropped, because a truncated one would be
                    // wrong.
                    claim.suggestion.take_if(|text| text.chars().count() > TEXT_CHARS);
                    let texts = [&mut claim.title, &mut claim.body, &mut claim.at.quote];
                    let related = claim.related.iter_mut().map(|cited| &mut cited.quote);
                    texts.into_iter().chain(&mut claim.suggestion).chain(related)
                });
                claims.chain([&mut report.summary]).collect()
            }
            Self::Rulings(rulings) => (rulings.iter_mut())
                .flat_map(|Ruled { ruling, .. }| {
                    let quotes = ruling.evidence.iter_mut().map(|cited| &mut cited.quote);
                    quotes.chain([&mut ruling.reason])
                })
                .collect(),
            Self::Commit(drafted) => vec![&mut drafted.summary],
            Self::Advice(_, advice) => {
                advice.options.iter_mut().chain([&mut advice.reply]).collect()
            }
        }
    }
}
