//! Briefs, agents and files for the tests of this folder.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;

use super::{Installed, Workspace};
use crate::domain::brief::{
    Background, Case, FixBrief, Guidance, JudgeBrief, Note, Objective, QuoteIs, ReviewBrief,
    TriageBrief, TriageKind,
};
use crate::domain::draft::Draft;
use crate::domain::facts::Issue;
use crate::domain::fault::Result;
use crate::domain::finding::{Axis, Citation, Claim, Severity};
use crate::domain::ids::{AgentName, FindingId, Model, Number, Oid, Provider};
use crate::domain::path::RepoPath;
use crate::git::{Blob, Chooser, Entry, EntryKind, Files, Visitor};
use crate::policy::{AgentKind, AgentSpec, Api, Publish};

pub const CLEAN: &str = r#"{"summary": "Charges cards.", "findings": []}"#;

pub fn spec(api: Api, base_url: &str) -> AgentSpec {
    AgentSpec {
        price: None,
        effort: None,
        is_replaceable: false,
        key_files: Vec::new(),
        name: AgentName::new("ada"),
        model: Model::new("m-1"),
        provider: Provider::new("acme"),
        kind: AgentKind::Api {
            api,
            base_url: Some(base_url.parse().unwrap()),
            key_env: Some("MODEL_KEY".into()),
            tools: true,
            max_output_tokens: None,
            connection: Box::default(),
        },
        timeout: Duration::from_secs(900),
        context_tokens: None,
        publish: Publish::Rallygate,
    }
}

fn background() -> Background {
    Background {
        base: Oid::from_bytes(&[1; 20]),
        head: Oid::from_bytes(&[2; 20]),
        rally: 1,
        language: "en".into(),
        title: "Charge the fee".into(),
        description: "Adds two percent.".into(),
        issues: vec![Issue {
            url: String::new(),
            author: crate::domain::ids::Login::new("alice"),
            open: true,
            labels: Vec::new(),
            updated_at: jiff::Timestamp::default(),
            number: Number(7),
            title: "Fees".into(),
            body: "Round down.".into(),
        }],
        guidance: vec![Guidance {
            path: RepoPath::parse("AGENTS.md"),
            scope: "the whole repository".into(),
            text: "No floats.".into(),
        }],
    }
}

pub fn review_brief() -> ReviewBrief {
    ReviewBrief {
        background: background(),
        axis: Axis::Standards,
        part: (1, 1),
        follow_up: false,
        uses: String::new(),
        definitions: String::new(),
        recheck: None,
        diff: "=== src/pay.rs (modified)\n@@ fn charge()\n    2 +     fee(amount)\n".into(),
        changed_lines: Vec::new(),
        other_files: Vec::new(),
        open_findings: Vec::new(),
        marker: None,
    }
}

pub fn claim() -> Claim {
    Claim {
        at: Citation { path: RepoPath::parse("src/pay.rs"), line: 2, quote: "fee(amount)".into() },
        severity: Severity::Blocker,
        title: "Only the fee is charged".into(),
        body: "100 charges 2.".into(),
        suggestion: None,
        related: Vec::new(),
    }
}

/// F1 is new, F2 is carried and its quote is gone, and F9 stands.
pub fn judge_brief() -> JudgeBrief {
    let case = |id, carried, quote| Case {
        id: FindingId(id),
        claim: claim(),
        quote,
        excerpt: "    2       fee(amount)\n".into(),
        related: String::new(),
        carried,
        earlier_ruling: carried.then(|| "accepted: It does.".into()),
        replies: if carried { vec!["Mended.".into()] } else { Vec::new() },
    };
    JudgeBrief {
        background: background(),
        cases: vec![case(1, false, QuoteIs::AtHead), case(2, true, QuoteIs::Missing)],
        standing: vec![(FindingId(9), claim())],
        precedents: Vec::new(),
        diff: review_brief().diff,
    }
}

pub fn fix_brief(id: u32) -> FixBrief {
    FixBrief {
        background: background(),
        objective: Objective::Findings(vec![(FindingId(id), claim())]),
        diff: review_brief().diff,
        checks: vec![vec!["cargo".into(), "test".into()]],
        barred: vec!["secrets/**".into()],
        earlier: Vec::new(),
    }
}

pub fn triage_brief() -> TriageBrief {
    let said = |name, text: &str| (crate::domain::ids::Login::new(name), text.to_owned());
    let thread = vec![said("bob", "Why two percent?"), said("alice", "Ask finance.")];
    TriageBrief {
        background: background(),
        note: Note { thread, index: 0, place: Some((RepoPath::parse("src/pay.rs"), Some(2))) },
        kind: TriageKind::Sort,
        excerpt: "    2       fee(amount)\n".into(),
        diff: review_brief().diff,
        may_fix: false,
    }
}

/// Agents that see the system's programs and these variables, and none of this process's.
pub fn installed(variables: &[(&str, &str)]) -> Installed {
    let variables = [("PATH", "/usr/bin:/bin")].iter().chain(variables);
    Installed::new(variables.map(|(name, value)| (name.into(), value.into())))
}

/// Each edit on a line.
pub fn shown(draft: &Draft) -> Vec<String> {
    let edits = draft.edits.iter().map(|edit| match &edit.content {
        Some((mode, bytes)) => format!("{} {mode:?} {}", edit.path, bytes.escape_ascii()),
        None => format!("{} deleted", edit.path),
    });
    edits.collect()
}

#[derive(Clone, Default)]
pub struct Tree(Vec<(Entry, Vec<u8>)>);

impl Tree {
    pub fn files(self) -> Arc<dyn Files> {
        Arc::new(self)
    }

    pub fn workspace(self) -> Workspace {
        Workspace {
            head: self.files(),
            base: Self::default().files(),
            trusted: Self::default().files(),
        }
    }

    pub fn with(mut self, path: &str, kind: EntryKind, bytes: impl Into<Vec<u8>>) -> Self {
        self.0.push((Entry { path: RepoPath::parse(path), kind }, bytes.into()));
        self.0.sort_by(|a, b| a.0.path.cmp(&b.0.path));
        self
    }

    pub fn file(self, path: &str, bytes: impl Into<Vec<u8>>) -> Self {
        self.with(path, EntryKind::File, bytes)
    }
}

#[async_trait]
impl Files for Tree {
    async fn read(&self, path: &RepoPath) -> Result<Option<Blob>> {
        let found = self.0.iter().find(|(entry, _)| entry.path == *path);
        Ok(found.map(|(entry, bytes)| Blob { kind: entry.kind, bytes: bytes.clone() }))
    }

    async fn list(&self) -> Result<Vec<Entry>> {
        Ok(self.0.iter().map(|(entry, _)| entry.clone()).collect())
    }

    async fn walk(&self, choose: Chooser, mut visit: Visitor) -> Result<()> {
        let files = self.0.iter().filter(|(entry, _)| entry.kind != EntryKind::Submodule);
        files.filter(|(entry, _)| choose(entry)).all(|(entry, bytes)| visit(entry, bytes));
        Ok(())
    }
}

pub fn workspace() -> Workspace {
    let head = Tree::default()
        .file("src/fee.rs", "const PERCENT: u64 = 2;\n")
        .file("long.txt", "a line of some length, again and again\n".repeat(5000));
    head.workspace()
}
