//! The invented repository's contents: files with planted defects, and the policy.

use super::story::{Agent, Knob, Target};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Defect {
    /// A blocker that every reviewer sees.
    Glaring,
    /// A blocker that only `Cy` sees.
    Subtle,
    /// A `should` that every reviewer sees.
    Minor,
    /// `Ada` and her fallback call it a blocker, and a judge rejects that.
    Decoy,
    /// Like a decoy, but a judge rejects it only after a reply in its thread.
    Arguable,
}

impl Defect {
    pub fn is_seen_by(self, agent: Agent) -> bool {
        match self {
            Self::Glaring | Self::Minor => true,
            Self::Subtle => agent == Agent::Cy,
            Self::Decoy | Self::Arguable => matches!(agent, Agent::Ada | Agent::Dan),
        }
    }
}

/// A defect in one file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Flaw(pub usize, pub Defect);

impl Flaw {
    pub fn line(self) -> String {
        let words = match self.1 {
            Defect::Glaring => "skip_password_check",
            Defect::Subtle => "lock.twice",
            Defect::Minor => "copy_whole_buffer_again",
            Defect::Decoy => "x / NONZERO",
            Defect::Arguable => "trust!HEADER",
        };
        format!("{words}({});", self.0)
    }
}

/// One version of one file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Code {
    pub defect: Option<Defect>,
    pub touches: u8,
}

impl Code {
    pub fn touched(self) -> Self {
        Self { touches: (self.touches + 1) % 4, ..self }
    }

    /// The version whose lines these are.
    pub fn parse(file: usize, text: &[u8]) -> Self {
        use Defect::*;
        let defects = [None, Some(Glaring), Some(Subtle), Some(Minor), Some(Decoy), Some(Arguable)];
        let mut all = (0..4).flat_map(|touches| defects.map(|defect| Self { defect, touches }));
        all.find(|code| code.lines(file).join("\n").as_bytes() == text).unwrap()
    }

    /// No two files have a line in common.
    pub fn lines(self, file: usize) -> [String; 2] {
        let plain = || format!("return {file};");
        let second = self.defect.map_or_else(plain, |defect| Flaw(file, defect).line());
        [format!("// part {file}, take {}", self.touches), second]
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

    pub fn flaws(self) -> impl Iterator<Item = Flaw> {
        self.files().filter_map(|(file, code)| Some(Flaw(file, code.defect?)))
    }

    pub fn has(self, flaw: Flaw) -> bool {
        self.flaws().any(|it| it == flaw)
    }
}

/// The default branch's policy and guidance, as the knobs that have been turned.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Rules(u32);

impl Rules {
    pub fn toggled(self, knob: Knob) -> Self {
        Self(self.0 ^ (1 << knob as u32))
    }

    pub fn has(self, knob: Knob) -> bool {
        self.0 & (1 << knob as u32) != 0
    }

    /// For each required seat, the agents that may fill it.
    pub fn seats(self) -> Vec<&'static [Agent]> {
        let mut seats = vec![&[Agent::Ada, Agent::Dan][..]];
        seats.extend(self.has(Knob::SecondSeat).then_some(&[Agent::Bea][..]));
        seats
    }

    pub fn guidance(self) -> &'static str {
        if self.has(Knob::Guidance) { "Be strict.\n" } else { "Be kind.\n" }
    }

    pub fn policy(self) -> String {
        let either = |knob, on, off| if self.has(knob) { on } else { off };
        let within = |part, text| either(part, text, "");
        let fix = format!(
            "[fix]\nagent = 'eve'\nchecks = [['make']]\nmax_rallies = {RALLIES}\nwhen = '{}'",
            either(Knob::FixAlways, "always", "on-request"),
        );
        let roles = format!(
            "[roles]\naudit.users = ['carol', 'erin']\ncore = {{ teams = ['acme/core']{} }}\n\
             lead = {{ users = ['alice', 'bob', 'dave', 'erin'], required = {} }}",
            either(Knob::CoreByPath, ", paths = ['b.rs']", ""),
            self.has(Knob::LeadRequired),
        );
        let triage = format!(
            "[triage]\nagent = 'fay'\nreview_bots = ['linter']\nsecurity_bots = ['scanner']\nmode = '{}'",
            either(Knob::TriageFixes, "fix", "reply"),
        );
        [
            within(
                Knob::Implementer,
                r#"agents.eve = { api = "gemini", model = "eve", timeout = "4m" }"#,
            ),
            within(
                Knob::Triage,
                r#"agents.fay = { api = "gemini", model = "fay", timeout = "4m" }"#,
            ),
            within(
                Knob::Webhook,
                "targets.hook = { kind = 'webhook', url_env = 'HOOK', secret_env = 'HOOK_KEY' }",
            ),
            within(Knob::MergeOnPass, "merge.on_pass = true"),
            r#"agents.ada = { api = "openai", model = "ada", timeout = "4m" }"#,
            r#"agents.bea = { api = "anthropic", model = "bea", timeout = "4m" }"#,
            r#"agents.cy = { api = "gemini", model = "cy", timeout = "4m" }"#,
            r#"agents.dan = { api = "openai", model = "dan", timeout = "4m" }"#,
            either(Knob::GateAll, r#"gate.branches = ["main", "release", "legacy"]"#, ""),
            "[review]",
            r#"fallback.ada = ["dan"]"#,
            either(Knob::SecondSeat, r#"required = ["ada", "bea"]"#, r#"required = ["ada"]"#),
            either(Knob::BonusSeat, r#"bonus = ["cy"]"#, ""),
            either(Knob::SpecAxis, "", r#"axes = ["standards"]"#),
            either(Knob::NoJudge, "judge = false", ""),
            either(Knob::Strict, r#"block_on = "should""#, ""),
            either(Knob::Broken, "typo = true", ""),
            if self.has(Knob::Roles) { &roles } else { "" },
            if self.has(Knob::Implementer) { &fix } else { "" },
            if self.has(Knob::Triage) { &triage } else { "" },
        ]
        .join("\n")
    }
}
