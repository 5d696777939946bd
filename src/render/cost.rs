//! Formats token counts, costs and budgets.

use super::escape;
use super::grammar::count;
use crate::rules::input::{Limit, Overrun, Spending};
use crate::rules::publish::Bill;

/// The cost, or `unknown` if any call has no price. A partial sum would mislead.
pub fn dollars(spent: Spending) -> String {
    spent.cost().map_or("unknown".into(), |cost| cost.to_string())
}

/// The calls, tokens and cost on one line. `None` if no agent has been called.
pub fn line(spent: Spending) -> Option<String> {
    let usage = spent.usage;
    let cached =
        if usage.cached > 0 { format!(" ({} cached)", usage.cached) } else { String::new() };
    let price = spent.cost().map_or("price unknown".into(), |cost| cost.to_string());
    let input = usage.input.saturating_add(usage.cached);
    let reasoning = if usage.reasoning > 0 {
        format!(" ({} reasoning)", usage.reasoning)
    } else {
        String::new()
    };
    let tokens = (input > 0).then(|| {
        format!(", {input} tokens in{cached} and {} out{reasoning}, {price}", usage.output)
    });
    (spent.calls > 0)
        .then(|| format!("{}{}", count(spent.calls, "agent call"), tokens.unwrap_or_default()))
}

/// A Markdown table of the cost by agent and by rally. Empty if no tokens were spent.
pub fn table(bill: &Bill) -> String {
    if bill.total.tokens() == 0 {
        return String::new();
    }
    let agents =
        bill.by_agent.iter().map(|(agent, spent)| (escape::inline(agent.as_ref(), 100), *spent));
    let shown_rallies = if bill.by_rally.len() > 1 { 10 } else { 0 };
    let rallies = bill.by_rally.iter().filter(|(rally, _)| **rally > 0).rev().take(shown_rallies);
    let rallies = rallies.map(|(rally, spent)| (format!("rally {rally}"), *spent));
    let rows =
        agents.chain(rallies).chain([("**all**".into(), bill.total)]).map(|(name, spent)| {
            let usage = spent.usage;
            format!(
                "| {name} | {} | {} | {} | {} | {} |",
                spent.calls,
                usage.input,
                usage.cached,
                usage.output,
                dollars(spent)
            )
        });
    format!(
        "| | calls | input | cached input | output | cost |\n|---|--:|--:|--:|--:|--:|\n{}",
        rows.collect::<Vec<_>>().join("\n")
    )
}

/// What a dry run says that its calls would cost.
pub fn estimate(spent: Spending) -> Option<String> {
    let price =
        spent.cost().map_or("at an unknown price".into(), |cost| format!("for about {cost}"));
    (spent.tokens() > 0).then(|| {
        format!("These calls would take about {} tokens, {price}. Tool calls, the judge and fixes come on top.", spent.tokens())
    })
}

/// Names the budget that is used up, as the subject of a sentence.
pub fn budget(overrun: Overrun) -> String {
    let limit = match overrun.limit {
        Limit::Tokens(tokens) => format!("{tokens} tokens"),
        Limit::Dollars(dollars) => dollars.to_string(),
    };
    format!(
        "The budget of {limit} for {}",
        if overrun.monthly { "this month" } else { "this change" }
    )
}
