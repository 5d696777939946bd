//! The invented repository's contents: files with planted defects, and the policy.

use super::story::{Agent, DefectKind, Setting, Target};

/// A defect in one file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Defect {
    pub file: usize,
    pub kind: DefectKind,
}

impl Defect {
    /// The statement that is wrong, which a reviewer quotes.
    pub fn quote(self) -> String {
        let words = match self.kind {
            DefectKind::Obvious => "skip_password_check",
            DefectKind::Subtle => "lock.twice",
            DefectKind::Minor => "copy_whole_buffer_again",
            DefectKind::FalseAlarm => "x / NONZERO",
            DefectKind::Disputed => "trust!HEADER",
            DefectKind::Copied => "query_by_concat",
            DefectKind::Unguarded => "items.first.unwrap",
            DefectKind::Eval => "eval_input",
        };
        format!("{words}({});", self.file)
    }
}

/// One version of one file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Code {
    pub defect: Option<DefectKind>,
    /// It also has a `DefectKind::Eval`.
    pub has_eval: bool,
    pub revision: u8,
}

impl Code {
    pub fn touched(self) -> Self {
        Self { revision: (self.revision + 1) % 4, ..self }
    }

    /// Every version that a file can have.
    pub fn all() -> impl Iterator<Item = Self> {
        let kinds = DefectKind::ALL.into_iter().filter(|kind| *kind != DefectKind::Eval);
        std::iter::once(None).chain(kinds.map(Some)).flat_map(|defect| {
            (0..4).flat_map(move |revision| {
                [false, true].map(|has_eval| Self { defect, has_eval, revision })
            })
        })
    }

    pub fn planted(self, kind: DefectKind) -> Self {
        match kind {
            DefectKind::Eval => Self { has_eval: true, ..self },
            _ => Self { defect: Some(kind), ..self },
        }
    }

    pub fn mended(self) -> Self {
        Self { defect: None, has_eval: false, ..self }
    }

    /// The version whose lines these are.
    pub fn parse(file: usize, text: &[u8]) -> Self {
        Self::all().find(|code| code.lines(file).join("\n").as_bytes() == text).unwrap()
    }

    /// No two files have a line in common.
    pub fn lines(self, file: usize) -> [String; 2] {
        let plain = || format!("return {file};");
        let mut second = self.defect.map_or_else(plain, |kind| Defect { file, kind }.quote());
        if self.has_eval {
            second = format!("{second} {}", Defect { file, kind: DefectKind::Eval }.quote());
        }
        [format!("// part {file}, take {}", self.revision), second]
    }
}

/// People edit the first three. The fourth is on every branch but `legacy`, and `remember:` edits
/// the last.
pub const PATHS: [&str; 5] = ["a.rs", "b.rs", "c.rs", "trunk.rs", "AGENTS.md"];
/// The fixes that may follow one push or request of a person.
pub const RALLIES: usize = 2;
pub const GUARD_FILE: usize = 1;
/// It is part of a change only against `legacy`.
pub const TRUNK_FILE: usize = 3;
/// The files that `Setting::Restrict` is about.
pub const RESTRICTED: [usize; 2] = [2, TRUNK_FILE];
/// What one call to an agent costs.
pub const CALL_TOKENS: u64 = 100;
pub const CHANGE_TOKENS: u64 = 3 * CALL_TOKENS;
pub const MONTH_TOKENS: u64 = 4 * CALL_TOKENS;

/// The files that a change adds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Diff(pub [Option<Code>; 5]);

impl Diff {
    /// What a commit with this work brings into a branch.
    pub fn against(mut self, target: Target) -> Self {
        self.0[TRUNK_FILE] =
            (target == Target::Legacy).then(|| self.0[TRUNK_FILE].unwrap_or_default());
        self
    }

    pub fn files(self) -> impl Iterator<Item = (usize, Code)> {
        self.0.into_iter().enumerate().filter_map(|(file, code)| Some((file, code?)))
    }

    pub fn defects(self) -> impl Iterator<Item = Defect> {
        self.files().flat_map(|(file, code)| {
            let kinds = code.defect.into_iter().chain(code.has_eval.then_some(DefectKind::Eval));
            kinds.map(move |kind| Defect { file, kind })
        })
    }

    /// Whether `GUARD_FILE` has the statement that makes a `DefectKind::Unguarded` harmless.
    pub fn has_guard(self) -> bool {
        self.0[GUARD_FILE].is_some_and(|code| code.defect.is_none())
    }

    pub fn has(self, defect: Defect) -> bool {
        self.defects().any(|it| it == defect)
    }
}

/// The settings that are on, from which the default branch's policy and guidance follow.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Settings(u64);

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

    pub fn provider(self, agent: Agent) -> &'static str {
        match agent {
            Agent::Bea => "anthropic",
            Agent::Dan if self.has(Setting::ForeignFallback) => "anthropic",
            Agent::Ada | Agent::Dan => "openai",
            Agent::Cy | Agent::Eve | Agent::Fay => "google",
        }
    }

    /// Whether this agent must never see the restricted files.
    pub fn bars(self, agent: Agent) -> bool {
        self.has(Setting::Restrict) && self.provider(agent) != self.provider(Agent::Dan)
    }

    pub fn guidance(self) -> &'static str {
        if self.has(Setting::Guidance) { "Be strict.\n" } else { "Be kind.\n" }
    }

    pub fn policy(self) -> String {
        let either = |setting, on, off| if self.has(setting) { on } else { off };
        let within = |setting, text| if self.has(setting) { text } else { "" };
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
        let dan_provider = self.provider(Agent::Dan);
        let dan =
            format!("agents.dan = {{ api = '{dan_provider}', model = 'dan', timeout = '4m' }}");
        let restrict = format!(
            "[[restrict]]\npaths = {:?}\nallow = ['{dan_provider}']",
            RESTRICTED.map(|file| PATHS[file])
        );
        let change_budget = format!("budget.tokens_per_change = {CHANGE_TOKENS}");
        let month_budget = format!("budget.tokens_per_month = {MONTH_TOKENS}");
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
            &dan,
            within(Setting::ChangeBudget, &change_budget),
            within(Setting::MonthBudget, &month_budget),
            either(Setting::GateAll, r#"gate.branches = ["main", "release", "legacy"]"#, ""),
            "[review]",
            r#"fallback.ada = ["dan"]"#,
            either(Setting::SecondSeat, r#"required = ["ada", "bea"]"#, r#"required = ["ada"]"#),
            either(Setting::BonusSeat, r#"bonus = ["cy"]"#, ""),
            either(Setting::SpecAxis, "", r#"axes = ["standards"]"#),
            either(Setting::NoJudge, "judge = false", ""),
            either(Setting::Strict, r#"block_on = "should""#, ""),
            either(Setting::Broken, "typo = true", ""),
            within(Setting::Roles, &roles),
            within(Setting::Implementer, &fix),
            within(Setting::Triage, &triage),
            within(Setting::SkipByPath, "[[skip]]\npaths = ['a.rs']"),
            within(Setting::SkipByAuthor, "[[skip]]\nauthors = ['alice']"),
            within(Setting::Restrict, &restrict),
        ]
        .join("\n")
    }
}
