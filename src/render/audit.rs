//! An audit as a table for a terminal, as Markdown and as CSV.

use super::escape;
use super::grammar::{count, list};
use super::phrases::damage;
use crate::domain::text;
use crate::rules::audit::{AuditVerdict, AuditedCommit, BeforeGate, Landing, NoPass};

/// One commit, with the names by which the reader knows its repository and its pull request.
pub struct Row<'a> {
    pub repository: &'a str,
    pub subject: Option<String>,
    pub it: &'a AuditedCommit,
}

/// All that was audited.
pub struct Report<'a> {
    pub rows: Vec<Row<'a>>,
    /// Each with its repository.
    pub before_gate: Vec<(&'a str, &'a BeforeGate)>,
}

impl Row<'_> {
    /// The pull request's title, or else the commit's.
    pub fn title(&self) -> &str {
        self.it.landing.as_ref().map_or(self.it.commit.title(), |it| &it.pull.title)
    }

    pub fn author(&self) -> &str {
        self.it.landing.as_ref().map_or(&self.it.commit.author, |it| it.pull.author.as_ref())
    }

    /// Why it has its verdict. `None` for a plain approval.
    pub fn reason(&self) -> Option<String> {
        let Some(landing) = &self.it.landing else {
            return Some("no pull request brought it".into());
        };
        let (recorded, head) = (&landing.recorded, landing.pull.head.short());
        Some(match landing.no_pass() {
            Some(NoPass::NoRun) => "merged before any run".into(),
            Some(NoPass::HeadNotSeen) => format!("no run had seen its last push, {head}"),
            Some(NoPass::GateWas(state)) => format!("merged while the gate was {}", state.name()),
            Some(NoPass::Differs) => format!("what landed is not what passed at {head}"),
            Some(NoPass::NotCompared) => {
                format!(
                    "{head} passed, but it is gone or has conflicts, so it cannot be compared with what landed"
                )
            }
            Some(NoPass::Damaged(it)) => format!("its journal cannot be read: {}", damage(&it)),
            None => match (&recorded.overridden, &recorded.skipped) {
                (Some(it), _) => format!("overridden by {}: {}", it.by, it.reason),
                (_, Some(rule)) => format!("skipped by the rule for {rule}"),
                _ => return None,
            },
        })
    }

    /// The reason, who did what, and its later fixes.
    fn remarks(&self) -> String {
        let mut remarks = Vec::from_iter(self.reason());
        remarks.extend(self.it.landing.iter().flat_map(|landing| people(landing)));
        let fixes = &self.it.fixed_by;
        remarks.extend(
            (!fixes.is_empty()).then(|| {
                format!("named as a cause by {}", list(fixes.iter().map(|it| it.short())))
            }),
        );
        remarks.join("; ")
    }

    fn day(&self) -> String {
        self.it.landed_at().strftime("%Y-%m-%d").to_string()
    }
}

fn people(Landing { pull, recorded, .. }: &Landing) -> Vec<String> {
    let by = |did: &str, who: String| (!who.is_empty()).then(|| format!("{did} by {who}"));
    let waivers =
        recorded.waivers.iter().map(|(id, it)| format!("{id} waived by {}: {}", it.by, it.reason));
    (by("reviewed", list(&recorded.reviewers)).into_iter())
        .chain(by("approved", list(&recorded.approvers)))
        .chain(waivers)
        .chain(by("merged", list(&pull.merged_by)))
        .chain(recorded.is_advisory.then(|| "the gate was advisory".into()))
        .collect()
}

impl Report<'_> {
    pub fn count(&self, verdict: AuditVerdict) -> usize {
        self.rows.iter().filter(|row| row.it.verdict() == verdict).count()
    }

    fn by_branch(&self) -> impl Iterator<Item = (String, &[Row<'_>])> {
        let branches =
            self.rows.chunk_by(|a, b| (a.repository, &a.it.branch) == (b.repository, &b.it.branch));
        branches.map(|rows| (format!("{}, {}", rows[0].repository, rows[0].it.branch), rows))
    }

    /// The totals, and then what is set apart.
    pub fn sentences(&self) -> Vec<String> {
        let counts = AuditVerdict::ALL.map(|verdict| (self.count(verdict), verdict.name()));
        let counts = counts
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, name)| format!("{count} {name}"));
        let mut sentences = vec![match self.rows.len() {
            0 => "No commit to audit.".into(),
            all => format!("{}: {}.", count(all, "commit"), list(counts)),
        }];
        sentences.extend(self.before_gate.iter().map(|(repository, it)| {
            let (commits, branch, newest) = (count(it.count, "commit"), &it.branch, it.newest.short());
            format!("From before the gate, and not audited: {commits} on {branch} of {repository}, up to {newest}.")
        }));
        sentences
    }

    pub fn table(&self) -> String {
        let mut text = String::new();
        for (heading, rows) in self.by_branch() {
            let width = rows
                .iter()
                .flat_map(|row| &row.subject)
                .map(|it| it.chars().count())
                .max()
                .unwrap_or(1);
            text += &format!("{heading}\n");
            for row in rows {
                let (commit, verdict) = (row.it.commit.id.short(), row.it.verdict().name());
                let (subject, title) =
                    (row.subject.as_deref().unwrap_or("-"), text::clip(row.title(), 72));
                text += &format!(
                    "{commit}  {}  {verdict:<10}  {subject:<width$}  {title}\n",
                    row.day()
                );
                text += &format!("{:indent$}{}\n", "", row.remarks(), indent = commit.len() + 2);
            }
            text.push('\n');
        }
        format!("{text}{}\n", self.sentences().join("\n"))
    }

    /// With at most `most_rows` rows in all. If there are more, those that did not pass are shown.
    pub fn markdown(&self, most_rows: usize) -> String {
        let shown = |text: &str| escape::inline(text, 500).replace("\\|", "|").replace('|', "\\|");
        let mut blocks = vec!["## rallygate: audit".to_owned()];
        blocks.extend(self.sentences().iter().map(|it| shown(it)));
        let (is_cut, mut room) = (self.rows.len() > most_rows, most_rows);
        if is_cut {
            blocks.push(format!(
                "Only the first {most_rows} that are not `approved` are listed here."
            ));
        }
        for (heading, rows) in self.by_branch() {
            let rows =
                rows.iter().filter(|row| !is_cut || row.it.verdict() != AuditVerdict::Approved);
            let lines = Vec::from_iter(rows.take(room).map(|row| {
                let cells =
                    [row.subject.as_deref().unwrap_or_default(), row.title(), &row.remarks()]
                        .map(shown);
                let (commit, verdict) = (row.it.commit.id.short(), row.it.verdict().name());
                format!("| `{commit}` | {} | {verdict} | {} |", row.day(), cells.join(" | "))
            }));
            room -= lines.len();
            blocks.extend((!lines.is_empty()).then(|| {
                let head = "| commit | landed | verdict | pull request | title | remarks |\n|---|---|---|---|---|---|";
                format!("### {}\n\n{head}\n{}", shown(&heading), lines.join("\n"))
            }));
        }
        blocks.join("\n\n") + "\n"
    }

    /// The heading and the rows of the CSV.
    pub fn cells(&self) -> impl Iterator<Item = [String; 16]> {
        const HEADINGS: [&str; 16] = [
            "commit",
            "verdict",
            "subject",
            "title",
            "repository",
            "branch",
            "landed_at",
            "author",
            "merged_by",
            "reviewers",
            "approvers",
            "waivers",
            "overridden_by",
            "fixed_by",
            "reason",
            "url",
        ];
        let rows = self.rows.iter().map(|row| {
            let of = |pick: fn(&Landing) -> String| {
                row.it.landing.as_deref().map(pick).unwrap_or_default()
            };
            [
                row.it.commit.id.to_string(),
                row.it.verdict().name().into(),
                row.subject.clone().unwrap_or_default(),
                row.title().into(),
                row.repository.into(),
                row.it.branch.to_string(),
                row.it.landed_at().to_string(),
                row.author().into(),
                of(|it| spaced(&it.pull.merged_by)),
                of(|it| spaced(&it.recorded.reviewers)),
                of(|it| spaced(&it.recorded.approvers)),
                of(|it| {
                    spaced(it.recorded.waivers.iter().map(|(id, it)| format!("{id}:{}", it.by)))
                }),
                of(|it| spaced(it.recorded.overridden.iter().map(|it| &it.by))),
                spaced(&row.it.fixed_by),
                row.reason().unwrap_or_default(),
                of(|it| spaced(&it.pull.url)),
            ]
            .map(|cell| escape::cell(&cell))
        });
        std::iter::once(HEADINGS.map(String::from)).chain(rows)
    }
}

fn spaced(items: impl IntoIterator<Item = impl ToString>) -> String {
    Vec::from_iter(items.into_iter().map(|it| it.to_string())).join(" ")
}
