//! The summary comment: the state, who must do what, and the findings.

use std::cmp::Reverse;

use super::{Audience, phrases};
use super::{comments, cost, count, escape, finding_state_name, list, work};
use crate::domain::change::FileChange;
use crate::domain::facts::{DiffLine, State};
use crate::domain::finding::{Axis, Severity};
use crate::domain::record::Entry;
use crate::domain::text;
use crate::rules::input::Snapshot;
use crate::rules::publish::GateView;
use crate::rules::review::{Finding, FindingState, Seat, SeatProgress};
use crate::rules::verdict::Blocker;

/// How many findings are shown whole, and how many entries each list has, from most to least room.
const DETAIL: [(usize, usize); 5] = [(50, 300), (10, 100), (3, 40), (0, 15), (0, 0)];

pub fn summary(snapshot: &Snapshot, gate: &GateView, room: usize) -> String {
    let mut text = String::new();
    for (whole, rows) in DETAIL {
        text = compose(snapshot, gate, whole, rows);
        if text.chars().count() <= room {
            break;
        }
    }
    // With no finding shown there is no code block left that a cut could leave open.
    text::clip(&text, room).into_owned()
}

fn compose(snapshot: &Snapshot, gate: &GateView, whole: usize, rows: usize) -> String {
    let audience = Audience::of(snapshot).in_markdown();
    let is_issue = gate.blockers.contains(&Blocker::Issue);
    let mut blocks = vec![format!("### {}", if is_issue { "rallygate" } else { headline(gate) })];
    // That an issue is an issue goes without saying there.
    let reasons = audience.reasons(gate).into_iter().skip(usize::from(is_issue));
    blocks.push(bullets(reasons.collect(), rows.max(20)));
    blocks.push(bullets(audience.approvals(gate), rows.min(20)));
    blocks.extend(work::unpushed(gate).filter(|_| whole > 0).map(work::patch));

    let (open, closed) = ranked(gate);
    let (mut main, nits): (Vec<_>, Vec<_>) =
        open.into_iter().partition(|it| it.blocks() || it.claim.severity > Severity::Nit);
    let rest = main.split_off(whole.min(main.len()));
    blocks.extend(main.iter().map(|finding| in_full(finding)));
    blocks.push(bullets(rest.iter().map(|finding| in_brief(finding)).collect(), rows));
    blocks.push(folded(
        &count(nits.len(), "nit"),
        bullets(nits.iter().map(|it| in_brief(it)).collect(), rows),
    ));
    let closed_rows = bullets(closed.iter().map(|finding| in_brief(finding)).collect(), rows);
    blocks.push(folded(&count(closed.len(), "closed finding"), closed_rows));

    let mut unread: Vec<_> = gate.unread.iter().collect();
    unread.sort_by_key(|(_, why)| !why.needs_person());
    let unread = unread.iter().map(|(path, why)| {
        format!("{}: {}", escape::code(&path.to_string()), phrases::unread(*why))
    });
    blocks.push(folded(
        &format!("{} not read", count(gate.unread.len(), "file")),
        bullets(unread.collect(), rows),
    ));
    let commits = audience.commits(gate);
    blocks.push(folded(
        &format!("{} by rallygate", count(commits.len(), "commit")),
        bullets(commits, rows),
    ));
    blocks.push(folded("Reading guide", guide(snapshot, gate)));
    blocks.push(folded("Cost", cost::table(&gate.bill)));
    blocks.push(footer(snapshot, gate));
    blocks.retain(|block| !block.is_empty());
    blocks.join("\n\n")
}

/// The open findings and the closed ones, each with the gravest first.
pub(super) fn ranked(gate: &GateView) -> (Vec<&Finding>, Vec<&Finding>) {
    let mut findings: Vec<&Finding> = gate.findings.iter().collect();
    findings.sort_by_key(|finding| finding.rank());
    findings.into_iter().partition(|it| it.state == FindingState::Open)
}

fn headline(gate: &GateView) -> &'static str {
    match gate.state {
        State::Approved => "✅ rallygate: APPROVED",
        State::Changes => "❌ rallygate: CHANGES needed",
        State::Pending => "⏳ rallygate: PENDING",
        State::Unknown => "⚠️ rallygate: UNKNOWN",
    }
}

pub(super) fn bullets(mut rows: Vec<String>, most: usize) -> String {
    if rows.len() > most {
        let more = rows.drain(most..).count();
        rows.push(format!("{more} more; `rallygate status --json` lists all"));
    }
    rows.iter().map(|row| format!("- {row}")).collect::<Vec<_>>().join("\n")
}

pub(super) fn folded(label: &str, body: String) -> String {
    if body.is_empty() {
        body
    } else {
        format!("<details><summary>{label}</summary>\n\n{body}\n\n</details>")
    }
}

fn place(finding: &Finding) -> String {
    escape::code(&super::terminal::place(finding))
}

fn in_full(finding: &Finding) -> String {
    let title = escape::inline(&finding.claim.title, 200);
    let mut notes = vec![
        place(finding),
        format!("raised by {}", escape::inline(&list(&finding.reviewers), 200)),
    ];
    notes.extend(super::terminal::notes(finding));
    let heading = format!(
        "#### {} · {} · {title}\n\n{}",
        finding.id,
        finding.claim.severity.name(),
        notes.join(" · ")
    );
    let quote = escape::block(&finding.claim.at.quote, 600);
    let quote = if finding.claim.at.quote.is_empty() { String::new() } else { quote };
    let blocks = [heading, quote, escape::prose(&finding.claim.body, 1500)];
    blocks
        .into_iter()
        .filter(|block| !block.is_empty())
        .chain(comments::ruling(finding).map(|it| format!("> {it}")))
        .collect::<Vec<_>>()
        .join("\n\n")
}

pub(super) fn in_brief(finding: &Finding) -> String {
    let title = escape::inline(&finding.claim.title, 150);
    let (state, more) = match finding.state {
        FindingState::Open => {
            (finding.claim.severity.name(), Some(escape::inline(&finding.claim.body, 250)))
        }
        closed => (finding_state_name(closed), comments::ruling(finding)),
    };
    let more = more.map(|more| format!("<br>{more}")).unwrap_or_default();
    format!("**{}** · {state} · {title} · {}{more}", finding.id, place(finding))
}

/// What a reviewer says the change does, and where most of it is.
fn guide(snapshot: &Snapshot, gate: &GateView) -> String {
    let Some(pinned) = snapshot.pinned.as_ref().filter(|_| !gate.busy) else {
        return String::new();
    };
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
        format!("{} +{added} −{removed}", escape::code(&path.to_string()))
    });
    let read = format!("Of {} read, the largest changes:", count(files.len(), "file"));
    format!(
        "{}\n\n{read}\n\n{}",
        escape::prose(&lead.report.summary, 800),
        bullets(rows.collect(), 5)
    )
}

fn seat(seat: &Seat) -> String {
    let mut notes = vec![seat.model.to_string()];
    notes.retain(|model| model != seat.agent.as_ref());
    notes.extend((seat.agent != seat.name).then(|| format!("for {}", seat.name)));
    notes.extend((!seat.required).then(|| "bonus".to_owned()));
    notes.extend(
        matches!(seat.progress, SeatProgress::Failed(_) | SeatProgress::Barred)
            .then(|| "no review".to_owned()),
    );
    if notes.is_empty() {
        seat.agent.to_string()
    } else {
        format!("{} ({})", seat.agent, notes.join(", "))
    }
}

/// Who reviews, who judges and who fixes.
pub fn panel(gate: &GateView) -> String {
    let judge = gate.judge.as_ref().map_or("no judge".into(), |judge| format!("judged by {judge}"));
    let fix = gate.fix.as_ref().map(|fix| {
        let model = if fix.model.as_ref() == fix.agent.as_ref() {
            String::new()
        } else {
            format!(" ({})", fix.model)
        };
        format!("; fixes by {}{model}, at most {}", fix.agent, fix.most)
    });
    format!("{}; {judge}{}", list(gate.seats.iter().map(seat)), fix.unwrap_or_default())
}

pub fn cost(gate: &GateView) -> Option<String> {
    cost::line(gate.bill.total)
}

fn footer(snapshot: &Snapshot, gate: &GateView) -> String {
    let head = &snapshot.pull.head;
    let mut notes = vec![if gate.rally == 0 {
        head.to_string()
    } else {
        format!("Rally {} on {head}", gate.rally)
    }];
    if !snapshot.is_change() {
        notes = vec![snapshot.subject.to_string()];
    }
    notes.extend((!gate.seats.is_empty()).then(|| escape::inline(&panel(gate), 600)));
    notes.extend(cost(gate));
    notes.push("`/rally help`".into());
    format!("<sub>{}</sub>", notes.join(" · "))
}
