//! Whether the policy's budget for a change or for the month is used up.

use jiff::Timestamp;
use jiff::tz::Offset;

use super::folded::Input;
use super::spending::Spending;
use crate::domain::money::Money;

/// A limit of the policy that is reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Overrun {
    /// The month's limit, as opposed to this change's.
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

/// The limit that the recorded calls have reached.
pub fn overrun(input: &Input<'_>) -> Option<Overrun> {
    overrun_with(input, Spending::default())
}

/// The limit that is reached once `more` is spent as well.
pub fn overrun_with(input: &Input<'_>, more: Spending) -> Option<Overrun> {
    let policy = input.valid_policy()?;
    let (budget, records) = (policy.budget, input.journal.records);
    // A maintainer's retry starts the change's budget anew, and lifts the month's budget for the
    // version of the change that it was given on.
    let renewal = input.journal.granted().rfind(|it| it.renews);
    let first = renewal.map_or(input.run.earlier_records, |it| it.line);
    let own = Spending::of(records.iter().skip(first), Some(policy)) + more;
    if let Some(limit) = reached(Some(own), budget.tokens_per_change, budget.usd_per_change) {
        return Some(Overrun { monthly: false, limit });
    }
    if renewal.is_some_and(|it| Some(&it.identity) == input.identity()) {
        return None;
    }
    let month = (input.lookups.month).map(|others| {
        others
            + Spending::since(
                month_start(input.now),
                records.get(input.run.earlier_records..).unwrap_or_default(),
                policy,
            )
            + more
    });
    let limit = reached(month, budget.tokens_per_month, budget.usd_per_month)?;
    Some(Overrun { monthly: true, limit })
}

/// A sum that is not known counts as over any limit.
fn reached(spent: Option<Spending>, tokens: Option<u64>, dollars: Option<Money>) -> Option<Limit> {
    let tokens = tokens.filter(|most| spent.is_none_or(|it| it.tokens() >= *most));
    let dollars = dollars.filter(|most| spent.is_none_or(|it| it.known >= *most));
    tokens.map(Limit::Tokens).or(dollars.map(Limit::Dollars))
}
