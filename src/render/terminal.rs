//! The gate as plain text. Whoever prints it must escape it.

use super::audience::Audience;
use super::findings::{Ranked, location, ranked, related, remarks, ruling};
use super::grammar::list;
use super::names::finding_state_name;
use super::{cost, fix, phrases};
use crate::domain::ids::Oid;
use crate::domain::list::distinct;
use crate::rules::publish::GateView;
use crate::rules::review::Finding;

/// The report that is printed right after the name of the state, starting on the same line.
pub fn gate(audience: &Audience, gate: &GateView) -> String {
    let Ranked { open, closed } = ranked(gate);
    let summaries =
        gate.summaries.iter().filter(|it| audience.is_review_command && !it.text.trim().is_empty());
    let summaries = summaries.map(|it| {
        format!(
            "{}, {}: {}",
            it.agent,
            it.axis.name(),
            it.text.split_whitespace().collect::<Vec<_>>().join(" ")
        )
    });
    let mut blocks = vec![distinct(summaries).join("\n")];
    blocks.extend(open.into_iter().map(finding));
    let closed = closed
        .iter()
        .map(|it| format!("{} {}: {}", it.id, finding_state_name(it.state), it.claim.title));
    let unread = gate
        .unread
        .iter()
        .map(|(path, why)| format!("not read: {path} ({})", phrases::unread(*why)));
    blocks.push(closed.chain(unread).collect::<Vec<_>>().join("\n"));
    blocks.push(audience.commits(gate).join("\n"));
    let reasons = audience.reasons(gate);
    blocks.push(audience.approvals(gate).into_iter().chain(reasons).collect::<Vec<_>>().join("\n"));
    blocks.extend(fix::unpushed(gate).map(|patch| patch.trim_end_matches('\n').to_owned()));
    blocks.retain(|block| !block.is_empty());
    let blocks: String = blocks.iter().map(|block| format!("\n{block}\n")).collect();
    format!("{}\n{blocks}", head_rally_and_cost(&audience.head, gate))
}

fn head_rally_and_cost(head: &Oid, gate: &GateView) -> String {
    let head = (*head != Oid::null()).then(|| format!("head {}", head.short()));
    let rally = (gate.rally > 0).then(|| format!("rally {}", gate.rally));
    let parts = [head, rally, cost::line(gate.bill.total)]
        .into_iter()
        .flatten()
        .collect::<Vec<_>>()
        .join(", ");
    if parts.is_empty() { parts } else { format!(" ({parts})") }
}

/// A finding as a compiler would print it.
fn finding(finding: &Finding) -> String {
    // A model may cite any line number, so count in `u64`, which cannot overflow here.
    let (claim, first) = (&finding.claim, u64::from(finding.place.lines.0));
    let width = (first + claim.at.quote.lines().count() as u64).to_string().len();
    let gap = " ".repeat(width);
    let mut lines = vec![
        format!("{}[{}]: {}", claim.severity.name(), finding.id, claim.title),
        format!("{gap}--> {}", location(finding)),
        format!("{gap} |"),
    ];
    let quoted = (first..).zip(claim.at.quote.trim_matches('\n').lines().take(12));
    lines.extend(quoted.map(|(number, line)| format!("{number:>width$} | {line}")));
    lines.push(format!("{gap} |"));
    let mut note = |text: &str| {
        let signs = std::iter::once('=').chain(std::iter::repeat(' '));
        lines.extend(
            signs
                .zip(text.trim().lines())
                .map(|(sign, line)| format!("{gap} {sign} {line}").trim_end().to_owned()),
        );
    };
    note(&claim.body);
    if !claim.related.is_empty() {
        note(&format!("see also {}", list(related(finding))));
    }
    if let Some(suggestion) = &claim.suggestion {
        note(&format!("suggestion:\n{suggestion}"));
    }
    note(&ruling(finding).unwrap_or_default());
    let raised = format!("raised by {}", list(&finding.reviewers));
    note(&std::iter::once(raised).chain(remarks(finding)).collect::<Vec<_>>().join("; "));
    lines.join("\n")
}
