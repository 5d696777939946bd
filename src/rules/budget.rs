//! What has been spent, and whether more may be.

use std::collections::BTreeMap;

use jiff::Timestamp;
use jiff::tz::Offset;

use super::job::Job;
use super::snapshot::Snapshot;
use crate::domain::finding::{Failure, FailureKind, Usage};
use crate::domain::ids::AgentName;
use crate::domain::money::Money;
use crate::domain::record::{AgentCall, Entry, Record};
use crate::policy::Policy;

/// For an estimate: the bytes of a token, a prompt's fixed part, and a usual answer.
const TOKEN_BYTES: u64 = 4;
const INSTRUCTIONS: u64 = 1000;
const ANSWER: u64 = 1000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Spending {
    pub calls: usize,
    pub usage: Usage,
    /// Of the calls whose price is known.
    pub known: Money,
    pub unpriced: usize,
}

impl Spending {
    /// A call that was made before its agent had a price gets today's.
    pub fn of_call(spent: &AgentCall, policy: Option<&Policy>) -> Self {
        let agent = policy.and_then(|policy| policy.agent(&spent.agent));
        let today = agent
            .filter(|it| it.model == spent.model)
            .and_then(|it| Some(it.price?.of(spent.usage)));
        Self::one(spent.usage, spent.cost.or(today))
    }

    fn one(usage: Usage, cost: Option<Money>) -> Self {
        let unpriced = usize::from(cost.is_none() && usage != Usage::default());
        Self { calls: 1, usage, known: cost.unwrap_or_default(), unpriced }
    }

    pub fn of<'a>(records: impl IntoIterator<Item = &'a Record>, policy: Option<&Policy>) -> Self {
        records
            .into_iter()
            .filter_map(|it| it.entry.spent())
            .map(|it| Self::of_call(it, policy))
            .sum()
    }

    pub fn since(start: Timestamp, records: &[Record], policy: &Policy) -> Self {
        Self::of(records.iter().filter(|it| it.at >= start), Some(policy))
    }

    /// What a job's first request will take. Tool calls come on top.
    pub fn estimate(job: &Job) -> Self {
        if is_free(job) {
            return Self::one(Usage::default(), Some(Money::default()));
        }
        let usage = Usage {
            input: job.size as u64 / TOKEN_BYTES + INSTRUCTIONS,
            cached: 0,
            output: ANSWER,
        };
        Self::one(usage, job.agent.price.map(|price| price.of(usage)))
    }

    pub fn tokens(self) -> u64 {
        self.usage.input.saturating_add(self.usage.cached).saturating_add(self.usage.output)
    }

    /// `None` if any call's price is unknown.
    pub fn cost(self) -> Option<Money> {
        (self.unpriced == 0).then_some(self.known)
    }
}

impl std::ops::Add for Spending {
    type Output = Self;

    fn add(mut self, other: Self) -> Self {
        self.usage += other.usage;
        let (calls, unpriced) = (self.calls + other.calls, self.unpriced + other.unpriced);
        Self { calls, unpriced, known: self.known + other.known, ..self }
    }
}

impl std::iter::Sum for Spending {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), std::ops::Add::add)
    }
}

/// One subject's spending, whole and in its parts.
#[derive(Clone, Debug, Default)]
pub struct Bill {
    pub total: Spending,
    pub by_agent: BTreeMap<AgentName, Spending>,
    pub by_rally: BTreeMap<u32, Spending>,
}

impl Bill {
    pub fn of(snapshot: &Snapshot) -> Self {
        let (mut bill, mut rally) = (Self::default(), 0);
        for record in &snapshot.journal.records {
            if let Entry::Pin(pin) = &record.entry {
                rally = pin.rally;
            }
            let Some(spent) = record.entry.spent() else { continue };
            let call = Spending::of_call(spent, snapshot.valid_policy());
            let its_rally =
                if let Entry::Review(review) = &record.entry { review.of.rally } else { rally };
            let agent = bill.by_agent.entry(spent.agent.clone()).or_default();
            for sum in [&mut bill.total, agent, bill.by_rally.entry(its_rally).or_default()] {
                *sum = *sum + call;
            }
        }
        bill
    }
}

/// A limit of the policy that is reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Overrun {
    pub monthly: bool,
    pub limit: Limit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    Tokens(u64),
    Dollars(Money),
}

/// The start of the calendar month, in UTC.
pub fn month_start(now: Timestamp) -> Timestamp {
    let first = Offset::UTC.to_datetime(now).date().first_of_month();
    Offset::UTC.to_timestamp(first.at(0, 0, 0, 0)).unwrap_or(Timestamp::MIN)
}

/// The limit that is reached once `more` is spent too.
fn overrun(snapshot: &Snapshot, more: Spending) -> Option<Overrun> {
    let policy = snapshot.valid_policy()?;
    let (budget, records) = (policy.budget, &snapshot.journal.records);
    let reached = |spent: Spending, tokens: Option<u64>, dollars: Option<Money>| {
        let tokens = tokens.filter(|most| spent.tokens() >= *most).map(Limit::Tokens);
        tokens.or(dollars.filter(|most| spent.known >= *most).map(Limit::Dollars))
    };
    // A renewal starts the change's budget anew, and lifts the month's for the code as it was then.
    let renewal = snapshot.ledger().granted().rfind(|it| it.renews);
    let own = Spending::of(&records[renewal.map_or(0, |it| it.line)..], Some(policy)) + more;
    if let Some(limit) = reached(own, budget.tokens_per_change, budget.usd_per_change) {
        return Some(Overrun { monthly: false, limit });
    }
    if !budget.is_monthly() || renewal.is_some_and(|it| Some(&it.identity) == snapshot.identity()) {
        return None;
    }
    let month = Spending::since(month_start(snapshot.now), records, policy);
    reached(month + snapshot.found.month + more, budget.tokens_per_month, budget.usd_per_month)
        .map(|limit| Overrun { monthly: true, limit })
}

pub fn spent(snapshot: &Snapshot) -> Option<Overrun> {
    overrun(snapshot, Spending::default())
}

fn is_free(job: &Job) -> bool {
    !job.agent.is_model() || job.is_mechanical()
}

/// The tokens to record for a call. A model that has worked and reports none is charged its
/// estimate, or no budget would hold it.
pub fn charge(job: &Job, reported: Usage, failure: Option<&Failure>) -> Usage {
    let has_worked = failure.is_none_or(|it| {
        matches!(it.kind, FailureKind::Timeout | FailureKind::CutOff | FailureKind::Malformed)
    });
    if has_worked && reported == Usage::default() {
        Spending::estimate(job).usage
    } else {
        reported
    }
}

/// The jobs that may run now. A call starts only while those under way would leave something.
pub fn admit<'a>(snapshot: &Snapshot, jobs: impl IntoIterator<Item = &'a Job>) -> Vec<&'a Job> {
    let is_sunk = |job: &&Job| snapshot.running.contains(&job.id) || is_free(job);
    let (mut admitted, waiting): (Vec<_>, Vec<_>) = jobs.into_iter().partition(is_sunk);
    let mut committed: Spending = admitted.iter().map(|job| Spending::estimate(job)).sum();
    for job in waiting {
        if overrun(snapshot, committed).is_some() {
            break;
        }
        committed = committed + Spending::estimate(job);
        admitted.push(job);
    }
    admitted
}
