//! The summary comment: the state, who must do what, and the findings.

use std::cmp::Reverse;

use super::advice;
use super::audience::Audience;
use super::findings::{Ranked, in_brief, in_full, ranked};
use super::grammar::count;
use super::links::{Links, linked};
use super::markdown::{bullets, folded};
use super::panel::{Models, panel};
use super::{cost, escape, fix, phrases};
use crate::domain::change::FileChange;
use crate::domain::facts::{DiffLine, State};
use crate::domain::finding::{Axis, Severity};
use crate::domain::record::Entry;
use crate::domain::text;
use crate::rules::input::Snapshot;
use crate::rules::publish::GateView;
use crate::rules::verdict::Blocker;

/// How much a summary shows.
#[derive(Clone, Copy)]
struct Detail {
    /// How many findings are shown in full.
    full_findings: usize,
    /// How many entries each list may have.
    rows: usize,
}

/// Tried in this order, until the summary fits in a comment.
const DETAIL_LEVELS: [Detail; 5] = [
    Detail { full_findings: 50, rows: 300 },
    Detail { full_findings: 10, rows: 100 },
    Detail { full_findings: 3, rows: 40 },
    Detail { full_findings: 0, rows: 15 },
    Detail { full_findings: 0, rows: 0 },
];

pub fn summary(snapshot: &Snapshot, gate: &GateView, max_chars: usize) -> String {
    let mut text = String::new();
    for detail in DETAIL_LEVELS {
        text = compose(snapshot, gate, detail);
        if text.chars().count() <= max_chars {
            break;
        }
    }
    // Only the last level can still be too long. It shows no finding in full, so cutting it cannot
    // leave a code block open.
    text::clip(&text, max_chars).into_owned()
}

fn compose(snapshot: &Snapshot, gate: &GateView, detail: Detail) -> String {
    let Detail { full_findings, rows } = detail;
    let audience = Audience::of(snapshot).in_markdown();
    let links = &audience.links;
    let is_issue = gate.blockers.contains(&Blocker::Issue);
    let mut blocks = vec![match (is_issue, audience.is_advisory) {
        (true, _) => "### rallygate".into(),
        (_, true) => format!("### 💬 rallygate, advisory: {}", advice::outcome(gate.state)),
        _ => format!("### {}", headline(gate)),
    }];
    // On an issue, leave out the first reason, which only says that it is an issue.
    let reasons = audience.reasons(gate).into_iter().skip(usize::from(is_issue));
    blocks.push(bullets(reasons.collect(), rows.max(20)));
    blocks.push(bullets(audience.approvals(gate), rows.min(20)));
    if full_findings > 0 {
        blocks.extend(fix::unpushed(gate).map(fix::patch));
    }

    let Ranked { open, closed } = ranked(gate);
    let (mut main, nits): (Vec<_>, Vec<_>) =
        open.into_iter().partition(|it| it.blocks() || it.claim.severity > Severity::Nit);
    let rest = main.split_off(full_findings.min(main.len()));
    blocks.extend(main.iter().map(|finding| in_full(links, finding)));
    blocks.push(bullets(rest.iter().map(|finding| in_brief(links, finding)).collect(), rows));
    blocks.push(folded(
        &count(nits.len(), "nit"),
        bullets(nits.iter().map(|it| in_brief(links, it)).collect(), rows),
    ));
    let closed_rows =
        bullets(closed.iter().map(|finding| in_brief(links, finding)).collect(), rows);
    blocks.push(folded(
        &format!("{} closed or deferred", count(closed.len(), "finding")),
        closed_rows,
    ));

    let mut unread: Vec<_> = gate.unread.iter().collect();
    unread.sort_by_key(|(_, why)| !why.needs_person());
    let unread = phrases::unread_rows(unread.into_iter(), |path| escape::code(&path.to_string()));
    let unread = unread.iter().map(|(name, why)| format!("{name}: {why}"));
    blocks.push(folded(
        &format!("{} not read", count(gate.unread.len(), "file")),
        bullets(unread.collect(), rows),
    ));
    let commits = audience.commits(gate);
    blocks.push(folded(
        &format!("{} by rallygate", count(commits.len(), "commit")),
        bullets(commits, rows),
    ));
    blocks.push(folded("Reading guide", reading_guide(snapshot, gate, links)));
    blocks.push(folded("Cost", cost::table(&gate.bill)));
    blocks.push(footer(snapshot, gate));
    blocks.retain(|block| !block.is_empty());
    blocks.join("\n\n")
}

fn headline(gate: &GateView) -> &'static str {
    match gate.state {
        State::Approved => "✅ rallygate: APPROVED",
        State::Changes => "❌ rallygate: CHANGES needed",
        State::Pending => "⏳ rallygate: PENDING",
        State::Unknown => "⚠️ rallygate: UNKNOWN",
    }
}

/// The reading guide: the first seat's description of the change, and the files with the most
/// changed lines. Empty while the review is under way.
fn reading_guide(snapshot: &Snapshot, gate: &GateView, links: &Links) -> String {
    let Some(pinned) = &snapshot.pinned else { return String::new() };
    if gate.busy {
        return String::new();
    }
    let reviews = snapshot.journal.records.iter().filter_map(|record| match &record.entry {
        Entry::Review(review) if review.of.identity == pinned.change.identity => Some(review),
        _ => None,
    });
    let seat_of =
        |agent| gate.seats.iter().position(|seat| seat.agent == agent).unwrap_or(usize::MAX);
    let Some(lead) =
        reviews.min_by_key(|it| (seat_of(it.by.agent.clone()), it.of.axis != Axis::Standards))
    else {
        return String::new();
    };
    let size = |file: &FileChange| {
        let removed =
            file.lines().filter(|(line, _)| matches!(line, DiffLine::Removed { .. })).count();
        (file.added_lines().count(), removed)
    };
    let is_read = |file: &&FileChange| {
        gate.unread.binary_search_by(|(path, _)| path.cmp(&file.path)).is_err()
    };
    let mut files: Vec<_> =
        pinned.change.files.iter().filter(is_read).map(|file| (size(file), &file.path)).collect();
    files.sort_by_key(|((added, removed), _)| Reverse(added + removed));
    let rows = files.iter().take(5).map(|((added, removed), path)| {
        // A file that only loses lines may be gone.
        let url = links.at_head(path, (0, 0)).filter(|_| *added > 0);
        format!("{} +{added} −{removed}", linked(escape::code(&path.to_string()), url))
    });
    let read = format!("Of {} read, the largest changes:", count(files.len(), "file"));
    format!(
        "{}\n\n{read}\n\n{}",
        escape::prose(&lead.report.summary, 800),
        bullets(rows.collect(), 5)
    )
}

fn footer(snapshot: &Snapshot, gate: &GateView) -> String {
    let head = &snapshot.pull.head;
    let mut notes = vec![if !snapshot.is_change() {
        snapshot.subject.to_string()
    } else if gate.rally == 0 {
        head.to_string()
    } else {
        format!("Rally {} on {head}", gate.rally)
    }];

    notes.extend(
        (!gate.seats.is_empty()).then(|| escape::inline(&panel(gate, Models::Hidden), 600)),
    );
    notes.extend(cost::line(gate.bill.total));
    notes.push("`/rally help`".into());
    format!("<sub>{}</sub>", notes.join(" · "))
}
