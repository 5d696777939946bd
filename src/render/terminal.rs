//! The gate as plain text. Whoever prints it must escape it.

use super::summary::ranked;
use super::{Audience, finding_state_name, list, phrases, work};
use crate::domain::brief::QuoteIs;
use crate::domain::finding::Decision;
use crate::domain::ids::Oid;
use crate::rules::publish::GateView;
use crate::rules::review::{Finding, LastRuling, WhyHuman};

pub use super::summary::{cost, panel};

/// All that follows the state, from the rest of its line on.
pub fn gate(audience: &Audience, gate: &GateView) -> String {
    let (open, closed) = ranked(gate);
    let mut blocks: Vec<String> = open.into_iter().map(finding).collect();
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
    blocks.extend(work::unpushed(gate).map(|patch| patch.trim_end_matches('\n').to_owned()));
    blocks.retain(|block| !block.is_empty());
    let blocks: String = blocks.iter().map(|block| format!("\n{block}\n")).collect();
    format!("{}\n{blocks}", aside(&audience.head, gate))
}

fn aside(head: &Oid, gate: &GateView) -> String {
    let head = (*head != Oid::null()).then(|| format!("head {}", head.short()));
    let rally = (gate.rally > 0).then(|| format!("rally {}", gate.rally));
    let notes = [head, rally, cost(gate)].into_iter().flatten().collect::<Vec<_>>().join(", ");
    if notes.is_empty() { notes } else { format!(" ({notes})") }
}

/// A person's note may be about a whole file, or the whole change.
pub(super) fn place(finding: &Finding) -> String {
    match (&finding.place.path, finding.place.lines.0) {
        (path, _) if path.as_bytes().is_empty() => "the whole change".into(),
        (path, 0) if finding.person.is_some() => path.to_string(),
        (path, line) => format!("{path}:{line}"),
    }
}

/// A finding as a compiler would print it.
fn finding(finding: &Finding) -> String {
    // A model may claim any line, so the count goes on in a wider type.
    let (claim, first) = (&finding.claim, u64::from(finding.place.lines.0));
    let width = (first + claim.at.quote.lines().count() as u64).to_string().len();
    let gap = " ".repeat(width);
    let mut lines = vec![
        format!("{}[{}]: {}", claim.severity.name(), finding.id, claim.title),
        format!("{gap}--> {}", place(finding)),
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
    if let Some(suggestion) = &claim.suggestion {
        note(&format!("suggestion:\n{suggestion}"));
    }
    note(&ruling(finding).unwrap_or_default());
    let raised = format!("raised by {}", list(&finding.reviewers));
    note(&std::iter::once(raised).chain(notes(finding)).collect::<Vec<_>>().join("; "));
    lines.join("\n")
}

/// What is unusual about an open finding.
pub(super) fn notes(finding: &Finding) -> Vec<String> {
    let human = finding.needs_human.map(|human| match human {
        WhyHuman::Deferred => "needs a person: the judge deferred it",
        WhyHuman::Disputed => "needs a person: the judge rejects what two providers raised",
        WhyHuman::NewGrounds => "needs a person: the judge once rejected it",
    });
    let weight = match finding {
        Finding { awaits_judge: true, .. } => Some("awaits the judge"),
        _ if finding.blocks() => None,
        Finding { late: true, .. } => Some("does not block: an earlier rally passed these lines"),
        _ => Some("does not block"),
    };
    let quote = match finding.place.quote {
        QuoteIs::AtHead => None,
        QuoteIs::Removed => Some("the change removes this code"),
        QuoteIs::Missing => Some("the quote is not in the file"),
    };
    [human, weight, quote].into_iter().flatten().map(String::from).collect()
}

pub(super) fn ruling(finding: &Finding) -> Option<String> {
    let LastRuling { ruling, counts, .. } = finding.ruling.as_ref()?;
    let opening = match (ruling.decision, counts) {
        (Decision::Rejected, false) => {
            "The judge would reject it, but cited no code that exists".into()
        }
        (Decision::Fixed, false) => "The judge calls it fixed, but the code has not changed".into(),
        (Decision::Duplicate(of), false) => {
            format!("The judge calls it a duplicate of {of}, which cannot stand for it")
        }
        (Decision::Duplicate(of), true) => format!("Judge, duplicate of {of}"),
        _ => "Judge".into(),
    };
    Some(format!("{opening}: {}", ruling.reason))
}
