//! An audit, as JSON.

use serde_json::{Map, Value, json};

use super::VERSION;
use crate::render::audit::{Report, Row};
use crate::rules::audit::{AuditVerdict, Decided};

/// `unknown` are the repositories that could not be read, and `ungated` those that have no gate.
pub fn audit(report: &Report<'_>, unknown: &[String], ungated: &[String]) -> Value {
    let totals = AuditVerdict::ALL.map(|it| (it.name().to_owned(), report.count(it).into()));
    let before_gate = report.before_gate.iter().map(|(repository, it)| {
        json!({ "repository": repository, "branch": it.branch, "commits": it.count, "newest": it.newest })
    });
    json!({
        "v": VERSION,
        "commits": Value::from_iter(report.rows.iter().map(commit)),
        "totals": Map::from_iter(totals),
        "beforeGate": Value::from_iter(before_gate),
        "unknown": unknown,
        "ungated": ungated,
    })
}

fn commit(row: &Row<'_>) -> Value {
    let pull = row.it.landing.as_ref().map(|it| &it.pull);
    let recorded = row.it.landing.as_ref().map(|it| it.recorded.clone()).unwrap_or_default();
    let waiver = |(finding, Decided { by, reason })| json!({ "finding": finding, "by": by, "reason": reason });
    json!({
        "commit": row.it.commit.id,
        "verdict": row.it.verdict().name(),
        "subject": row.subject,
        "title": row.title(),
        "repository": row.repository,
        "branch": row.it.branch,
        "landedAt": row.it.landed_at(),
        "author": row.author(),
        "url": pull.and_then(|it| it.url.as_ref()),
        "head": pull.map(|it| &it.head),
        "mergedBy": pull.and_then(|it| it.merged_by.as_ref()),
        "reason": row.reason(),
        "advisory": recorded.is_advisory,
        "reviewers": recorded.reviewers,
        "approvers": recorded.approvers,
        "waivers": Value::from_iter(recorded.waivers.into_iter().map(waiver)),
        "override": recorded.overridden.map(|it| json!({ "by": it.by, "reason": it.reason })),
        "fixedBy": row.it.fixed_by,
    })
}
