//! The invented repository's contents: files with planted defects, and the policy.

use super::story::{Agent, DefectKind, Setting, Target};

/// A defect in one file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Defect {
    pub file: usize,
    pub kind: DefectKind,
}

impl Defect {
    pub fn line(self) -> String {
        let words = match self.kind {
            DefectKind::Obvious => "skip_password_check",
            DefectKind::Subtle => "lock.twice",
            DefectKind::Minor => "copy_whole_buffer_again",
            DefectKind::FalseAlarm => "x / NONZERO",
            DefectKind::Disputed => "trust!HEADER",
        };
        format!("{words}({});", self.file)
    }
}

/// One version of one file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Code {
    pub defect: Option<DefectKind>,
    pub revision: u8,
}

impl Code {
    pub fn touched(self) -> Self {
        Self { revision: (self.revision + 1) % 4, ..self }
    }

    /// The version whose lines these are.
    pub fn parse(file: usize, text: &[u8]) -> Self {
        use DefectKind::*;
        let defects =
            [None, Some(Obvious), Some(Subtle), Some(Minor), Some(FalseAlarm), Some(Disputed)];
        let mut all =
            (0..4).flat_map(|revision| defects.map(|kind| Self { defect: kind, revision }));
        all.find(|code| code.lines(file).join("\n").as_bytes() == text).unwrap()
    }

    /// No two files have a line in common.
    pub fn lines(self, file: usize) -> [String; 2] {
        let plain = || format!("return {file};");
        let second = self.defect.map_or_else(plain, |kind| Defect { file, kind }.line());
        [format!("// part {file}, take {}", self.revision), second]
    }
}

/// People edit the first three. The fourth is on every branch but `legacy`, and `remember:` edits
/// the last.
pub const PATHS: [&str; 5] = ["a.rs", "b.rs", "c.rs", "trunk.rs", "AGENTS.md"];
/// The fixes that may follow one push or request of a person.
pub const RALLIES: usize = 2;

/// The files that a change adds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Diff(pub [Option<Code>; 5]);

impl Diff {
    /// What a commit with this work brings into a branch.
    pub fn against(mut self, target: Target) -> Self {
        self.0[3] = (target == Target::Legacy).then(Code::default);
        self
    }

    pub fn files(self) -> impl Iterator<Item = (usize, Code)> {
        self.0.into_iter().enumerate().filter_map(|(file, code)| Some((file, code?)))
    }

    pub fn defects(self) -> impl Iterator<Item = Defect> {
        self.files().filter_map(|(file, code)| Some(Defect { file, kind: code.defect? }))
    }

    pub fn has(self, defect: Defect) -> bool {
        self.defects().any(|it| it == defect)
    }
}

/// The settings that are on, from which the default branch's policy and guidance follow.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Settings(u32);

impl Settings {
    pub fn toggled(self, setting: Setting) -> Self {
        Self(self.0 ^ (1 << setting as u32))
    }

    pub fn has(self, setting: Setting) -> bool {
        self.0 & (1 << setting as u32) != 0
    }

    /// For each required seat, the agents that may fill it.
    pub fn seats(self) -> Vec<&'static [Agent]> {
        let mut seats = vec![&[Agent::Ada, Agent::Dan][..]];
        seats.extend(self.has(Setting::SecondSeat).then_some(&[Agent::Bea][..]));
        seats
    }

    pub fn guidance(self) -> &'static str {
        if self.has(Setting::Guidance) { "Be strict.\n" } else { "Be kind.\n" }
    }

    pub fn policy(self) -> String {
        let either = |setting, on, off| if self.has(setting) { on } else { off };
        let within = |part, text| either(part, text, "");
        let fix = format!(
            "[fix]\nagent = 'eve'\nchecks = [['make']]\nmax_rallies = {RALLIES}\nwhen = '{}'",
            either(Setting::FixAlways, "always", "on-request"),
        );
        let roles = format!(
            "[roles]\naudit.users = ['carol', 'erin']\ncore = {{ teams = ['acme/core']{} }}\n\
             lead = {{ users = ['alice', 'bob', 'dave', 'erin'], required = {} }}",
            either(Setting::CoreByPath, ", paths = ['b.rs']", ""),
            self.has(Setting::LeadRequired),
        );
        let triage = format!(
            "[triage]\nagent = 'fay'\nreview_bots = ['linter']\nsecurity_bots = ['scanner']\nmode = '{}'",
            either(Setting::TriageFixes, "fix", "reply"),
        );
        [
            within(
                Setting::Implementer,
                r#"agents.eve = { api = "gemini", model = "eve", timeout = "4m" }"#,
            ),
            within(
                Setting::Triage,
                r#"agents.fay = { api = "gemini", model = "fay", timeout = "4m" }"#,
            ),
            within(
                Setting::Webhook,
                "targets.hook = { kind = 'webhook', url_env = 'HOOK', secret_env = 'HOOK_KEY' }",
            ),
            within(Setting::MergeOnPass, "merge.on_pass = true"),
            r#"agents.ada = { api = "openai", model = "ada", timeout = "4m" }"#,
            r#"agents.bea = { api = "anthropic", model = "bea", timeout = "4m" }"#,
            r#"agents.cy = { api = "gemini", model = "cy", timeout = "4m" }"#,
            r#"agents.dan = { api = "openai", model = "dan", timeout = "4m" }"#,
            either(Setting::GateAll, r#"gate.branches = ["main", "release", "legacy"]"#, ""),
            "[review]",
            r#"fallback.ada = ["dan"]"#,
            either(Setting::SecondSeat, r#"required = ["ada", "bea"]"#, r#"required = ["ada"]"#),
            either(Setting::BonusSeat, r#"bonus = ["cy"]"#, ""),
            either(Setting::SpecAxis, "", r#"axes = ["standards"]"#),
            either(Setting::NoJudge, "judge = false", ""),
            either(Setting::Strict, r#"block_on = "should""#, ""),
            either(Setting::Broken, "typo = true", ""),
            if self.has(Setting::Roles) { &roles } else { "" },
            if self.has(Setting::Implementer) { &fix } else { "" },
            if self.has(Setting::Triage) { &triage } else { "" },
        ]
        .join("\n")
    }
}
