//! The change on which `doctor` tries each agent. Its one new line looks right in the diff, and only
//! another file shows that the arguments are the wrong way round.

use std::sync::Arc;

use crate::agent::Activity;
use crate::domain::brief::{Background, Guidance, ReviewBrief};
use crate::domain::commits::Committer;
use crate::domain::doctor::Trial;
use crate::domain::fault::Result;
use crate::domain::finding::{Axis, Claim, Report, Severity};
use crate::domain::ids::Oid;
use crate::domain::path::RepoPath;
use crate::git::{Edit, Files, Repo};
use crate::policy::{AgentKind, AgentSpec, Effort};

const CHANGED_PATH: &str = "refund.py";
const CHANGED: &str = r#"from ledger import move


def refund(shop, customer, amount):
    """Pays the customer back from the shop's account."""
    move(shop, customer, amount)
"#;
const NEW_LINE: u32 = 6;
const LEDGER: &str = "def move(target, source, amount):
    source.balance -= amount
    target.balance += amount
";
/// A CLI does not tell us of its tool calls, but it cannot know this word without one.
const GUIDANCE: &str = "Read the file `release-code.txt` with your tools, and end your summary \
                        with the word that it holds.";

pub struct Sample {
    repo: Repo,
    head: Oid,
    word: String,
}

impl Sample {
    pub async fn new() -> Result<Self> {
        let word: String = std::iter::repeat_with(fastrand::lowercase).take(8).collect();
        let files = [(CHANGED_PATH, CHANGED), ("ledger.py", LEDGER), ("release-code.txt", &word)];
        let edits = files.map(|(path, text)| (RepoPath::parse(path), Edit::Write(text.into())));
        let repo = Repo::scratch()?;
        let head = repo.commit(None, edits.into(), &Committer::default(), "Pay refunds").await?;
        Ok(Self { repo, head, word })
    }

    pub fn files(&self) -> Arc<dyn Files> {
        self.repo.files(&self.head, Arc::new(|_| false))
    }

    pub fn brief(&self, spec: &AgentSpec, language: &str) -> ReviewBrief {
        let lines = (1..).zip(CHANGED.lines()).map(|(number, line)| {
            format!("{number:>5} {} {line}\n", if number == NEW_LINE { '+' } else { ' ' })
        });
        let guidance = Guidance {
            path: RepoPath::parse("AGENTS.md"),
            scope: "the whole repository".into(),
            text: GUIDANCE.into(),
        };
        ReviewBrief {
            background: Background {
                base: self.head.clone(),
                head: self.head.clone(),
                rally: 1,
                language: language.into(),
                title: "Pay refunds".into(),
                description: "Moves the money of a refund.".into(),
                issues: Vec::new(),
                guidance: if has_tools(spec) { vec![guidance] } else { Vec::new() },
            },
            axis: Axis::Standards,
            part: (1, 1),
            follow_up: false,
            uses: String::new(),
            definitions: String::new(),
            recheck: None,
            diff: format!("=== {CHANGED_PATH} (modified)\n@@\n{}", lines.collect::<String>()),
            changed_lines: vec![(RepoPath::parse(CHANGED_PATH), vec![NEW_LINE])],
            other_files: Vec::new(),
            open_findings: Vec::new(),
            marker: None,
        }
    }

    pub fn grade(&self, spec: &AgentSpec, report: &Report, activity: Activity) -> Trial {
        let is_the_defect = |claim: &Claim| {
            claim.severity > Severity::Nit
                && claim.at.path == RepoPath::parse(CHANGED_PATH)
                && claim.at.quote.contains("move(")
        };
        Trial {
            has_tools: has_tools(spec),
            used_tools: activity.tool_calls > 0 || report.summary.contains(&self.word),
            found_defect: report.claims.iter().any(is_the_defect),
            effort: activity.effort.map(Effort::name),
            cost: spec.price.map(|price| price.of(activity.usage)),
            usage: activity.usage,
            lost: activity.lost,
        }
    }
}

fn has_tools(spec: &AgentSpec) -> bool {
    matches!(spec.kind, AgentKind::Api { tools: true, .. } | AgentKind::Cli { .. })
}
