//! The gate as plain text. Whoever prints it must escape it.

use super::audience::Audience;
use super::findings::{Ranked, location, ranked, related, remarks, ruling};
use super::grammar::list;
use super::names::finding_state_name;
use super::wrap::wrap;
use super::{cost, fix, phrases};
use crate::domain::ids::Oid;
use crate::domain::list::distinct;
use crate::domain::path::RepoPath;
use crate::rules::publish::GateView;
use crate::rules::review::Finding;

/// The most lines that name files which are not read.
const MOST_UNREAD: usize = 100;

/// The report that is printed right after the name of the state, starting on the same line. Prose is
/// wrapped to `width`.
pub fn gate(audience: &Audience, gate: &GateView, width: Option<usize>) -> String {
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
    let mut blocks = vec![wrap(&distinct(summaries).join("\n"), width)];
    blocks.extend(open.into_iter().map(|it| finding(audience, it, width)));
    let closed = closed
        .iter()
        .map(|it| format!("{} {}: {}", it.id, finding_state_name(it.state), it.claim.title));
    let unread = phrases::unread_rows(gate.unread.iter(), RepoPath::to_string);
    let more = unread.len().checked_sub(MOST_UNREAD).filter(|more| *more > 0);
    let unread =
        unread.iter().take(MOST_UNREAD).map(|(name, why)| format!("not read: {name} ({why})"));
    let unread =
        unread.chain(more.map(|more| format!("not read: {more} more, which --json lists")));
    blocks.push(closed.chain(unread).collect::<Vec<_>>().join("\n"));
    blocks.push(wrap(&audience.commits(gate).join("\n"), width));
    let reasons = audience.reasons(gate);
    blocks.push(wrap(&[audience.approvals(gate), reasons].concat().join("\n"), width));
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
fn finding(audience: &Audience, finding: &Finding, columns: Option<usize>) -> String {
    // A model may cite any line number, so count in `u64`, which cannot overflow here.
    let (claim, first) = (&finding.claim, u64::from(finding.place.lines.0));
    let width = (first + claim.at.quote.lines().count() as u64).to_string().len();
    let gap = " ".repeat(width);
    let mut lines = vec![
        wrap(&format!("{}[{}]: {}", claim.severity.name(), finding.id, claim.title), columns),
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
    let prose = |text: &str| wrap(text, columns.map(|it| it.saturating_sub(width + 3)));
    note(&prose(&claim.body));
    if !claim.related.is_empty() {
        note(&prose(&format!("see also {}", list(related(finding)))));
    }
    if let Some(suggestion) = &claim.suggestion {
        note(&format!("suggestion:\n{suggestion}"));
    }
    note(&prose(&ruling(finding).unwrap_or_default()));
    let raised = format!("raised by {}", list(&finding.reviewers));
    note(&prose(&[vec![raised], remarks(finding)].concat().join("; ")));
    note(&audience.links.finding(finding).unwrap_or_default());
    lines.join("\n")
}
