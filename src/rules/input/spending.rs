//! Sums of agent calls, in tokens and dollars.

use jiff::Timestamp;

use crate::domain::finding::Usage;
use crate::domain::money::Money;
use crate::domain::record::{AgentCall, Record};
use crate::policy::Policy;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Spending {
    pub calls: usize,
    pub usage: Usage,
    /// The cost of the calls whose price is known.
    pub known: Money,
    /// How many calls have no known price.
    pub unpriced: usize,
}

impl Spending {
    /// One call. `cost` is `None` if its price is unknown.
    pub fn one(usage: Usage, cost: Option<Money>) -> Self {
        let unpriced = usize::from(cost.is_none() && usage != Usage::default());
        Self { calls: 1, usage, known: cost.unwrap_or_default(), unpriced }
    }

    /// A call that was made before its agent had a price is priced by today's policy.
    pub fn of_call(call: &AgentCall, policy: Option<&Policy>) -> Self {
        let agent = policy.and_then(|policy| policy.agent(&call.agent));
        let price = agent.filter(|it| it.model == call.model).and_then(|it| it.price);
        Self::one(call.usage, call.cost.or(price.map(|price| price.of(call.usage))))
    }

    pub fn of<'a>(records: impl IntoIterator<Item = &'a Record>, policy: Option<&Policy>) -> Self {
        let calls = records.into_iter().filter_map(|it| it.entry.call());
        calls.map(|call| Self::of_call(call, policy)).sum()
    }

    pub fn since(start: Timestamp, records: &[Record], policy: &Policy) -> Self {
        Self::of(records.iter().filter(|it| it.at >= start), Some(policy))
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
