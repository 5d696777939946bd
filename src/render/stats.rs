//! The statistics, as a table for a terminal and as Markdown with a chart.

use std::time::Duration;

use super::grammar::count;
use super::{cost, escape};
use crate::domain::ids::AgentName;
use crate::rules::publish::{ReviewerStats, Stats};

const HEADINGS: [&str; 10] = [
    "reviewer",
    "raised",
    "accepted",
    "fixed",
    "alone",
    "failures",
    "time",
    "cost",
    "time/accepted",
    "cost/accepted",
];
const NOTHING: &str = "The journal holds no change yet.\n";

fn duration(time: Duration) -> String {
    match time.as_secs() {
        0..60 => format!("{:.1} s", time.as_secs_f32()),
        seconds @ 60..3600 => format!("{:.1} min", seconds as f32 / 60.0),
        seconds @ 3600..172_800 => format!("{:.1} h", seconds as f32 / 3600.0),
        seconds => format!("{:.1} days", seconds as f32 / 86_400.0),
    }
}

fn row((name, it): (&AgentName, &ReviewerStats)) -> Vec<String> {
    let counts =
        [it.raised, it.accepted, it.fixed, it.alone, it.failures].map(|count| count.to_string());
    let cost_per_accepted = match it.cost_per_accepted() {
        Some(cost) => cost.to_string(),
        None if it.accepted > 0 => "unknown".into(),
        None => "-".into(),
    };
    let rest = [
        duration(it.time),
        cost::dollars(it.spent),
        it.time_per_accepted().map_or("-".into(), duration),
        cost_per_accepted,
    ];
    [name.to_string()].into_iter().chain(counts).chain(rest).collect()
}

fn sentences(stats: &Stats) -> Vec<String> {
    let waits = stats.wait(50).zip(stats.wait(90));
    let waits = waits.map(|(median, ninetieth)| {
        format!(
            ": half of them within {}, nine in ten within {}",
            duration(median),
            duration(ninetieth)
        )
    });
    let mut lines = vec![
        format!(
            "{}, {} approved{}.",
            count(stats.changes, "change"),
            stats.waits.len(),
            waits.unwrap_or_default()
        ),
        format!(
            "{}, {} and {} skipped.",
            count(stats.overrides, "override"),
            count(stats.waivers, "waiver"),
            count(stats.skips, "change")
        ),
    ];
    if stats.unapproved_merges > 0 {
        let merged = count(stats.unapproved_merges, "change");
        lines.push(format!("{merged} merged at a head that was unreviewed or not approved."));
    }
    if stats.total().calls > 0 {
        let (all, other) = (cost::dollars(stats.total()), cost::dollars(stats.other));
        lines.push(format!("Cost in all: {all}. Of that, judging, fixing and triage: {other}."));
        lines.push("`alone` counts the accepted findings that no other reviewer raised: what would be lost with that seat.".into());
    }
    lines
}

pub fn table(stats: &Stats) -> String {
    if stats.changes == 0 {
        return NOTHING.into();
    }
    let rows: Vec<Vec<String>> = [HEADINGS.map(String::from).into()]
        .into_iter()
        .chain(stats.reviewers.iter().map(row))
        .collect();
    let width =
        |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let line = |row: &Vec<String>| {
        let cells = row.iter().enumerate().map(|(at, cell)| match (at, width(at)) {
            (0, width) => format!("{cell:<width$}"),
            (_, width) => format!("{cell:>width$}"),
        });
        cells.collect::<Vec<_>>().join("  ") + "\n"
    };
    let table = if rows.len() > 1 {
        rows.iter().map(line).collect::<String>() + "\n"
    } else {
        String::new()
    };
    format!("{table}{}\n", sentences(stats).join("\n"))
}

pub fn markdown(stats: &Stats) -> String {
    let mut blocks = vec!["## rallygate: what each reviewer finds".to_owned()];
    if !stats.reviewers.is_empty() {
        let line = |cells: &[String]| format!("| {} |", cells.join(" | "));
        let rows = stats
            .reviewers
            .iter()
            .map(row)
            .map(|cells| cells.iter().map(|it| escape::inline(it, 100)).collect::<Vec<_>>());
        let head = [
            line(&HEADINGS.map(String::from)),
            format!("|---|{}", "--:|".repeat(HEADINGS.len() - 1)),
        ];
        blocks.push(
            head.into_iter().chain(rows.map(|cells| line(&cells))).collect::<Vec<_>>().join("\n"),
        );
        blocks.push(chart(stats));
    }
    blocks.push(if stats.changes == 0 {
        NOTHING.trim_end().into()
    } else {
        sentences(stats).join(" ")
    });
    blocks.join("\n\n") + "\n"
}

/// A Mermaid bar chart. Each series is drawn over the one before it, which works because each count
/// is a subset of the previous one.
fn chart(stats: &Stats) -> String {
    let label = |name: &AgentName| {
        format!("\"{}\"", name.as_ref().replace(|c: char| !c.is_alphanumeric() && c != '-', " "))
    };
    let names: Vec<String> = stats.reviewers.keys().map(label).collect();
    let bar = |pick: fn(&ReviewerStats) -> usize| {
        format!("  bar {:?}", stats.reviewers.values().map(pick).collect::<Vec<_>>())
    };
    let lines = [
        r##"%%{init: {"themeVariables": {"xyChart": {"plotColorPalette": "#c6d4e1, #5b9bd5, #1f4e79"}}}}%%"##.into(),
        "xychart-beta".into(),
        "  title \"Findings raised (light), accepted, and found alone (dark)\"".into(),
        format!("  x-axis [{}]", names.join(", ")),
        format!("  y-axis \"findings\" 0 --> {}", stats.reviewers.values().map(|it| it.raised).fold(1, usize::max)),
        bar(|it| it.raised),
        bar(|it| it.accepted),
        bar(|it| it.alone),
    ];
    escape::fenced("mermaid", &lines.join("\n"))
}
