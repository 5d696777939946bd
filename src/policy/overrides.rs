//! What one run's flags add to the policy. None of it lowers what the gate requires.

use super::agent::{AgentKind, AgentSpec};
use super::checked::{Guard, Panel, Policy};
use super::error::nearest;
use super::rule::Rule;
use super::work::{Fix, Merge};
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::ids::AgentName;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Overrides {
    pub fix: bool,
    pub implementer: Option<AgentName>,
    pub reviewers: Vec<AgentName>,
    pub max_rallies: Option<u32>,
    pub merge: bool,
}

/// Why an agent cannot be the implementer, if it cannot.
pub(super) fn cannot_edit(agent: &AgentSpec) -> Option<String> {
    let why = match agent.kind {
        _ if agent.is_linter() => "prints SARIF, so it can only review",
        AgentKind::Api { tools: false, .. } => "has `tools = false`, so it cannot edit",
        _ => return None,
    };
    Some(format!("`{}` {why}", agent.name))
}

impl Policy {
    pub fn with(mut self, overrides: &Overrides) -> Result<Self> {
        for name in &overrides.reviewers {
            self.named(name)?;
        }
        if let Some(name) = &overrides.implementer {
            if let Some(message) = cannot_edit(self.named(name)?) {
                return Err(Fault::new(Code::InvalidInput, message, "name another implementer"));
            }
            self.fix.agent = Some(name.clone());
        }
        if overrides.fix && self.fix.agent.is_none() {
            let hint = "add `--implementer AGENT`, or set `agent` under [fix] in the policy";
            return Err(Fault::new(Code::InvalidInput, "--fix needs an implementer", hint));
        }
        self.guests.clone_from(&overrides.reviewers);
        self.fix.always |= overrides.fix;
        self.fix.max_rallies = overrides.max_rallies.unwrap_or(self.fix.max_rallies);
        self.merge.on_pass |= overrides.merge;
        Ok(self)
    }

    /// All that flags can change, as a text to compare.
    pub fn flags(&self) -> String {
        let Fix { agent, always, max_rallies, .. } = &self.fix;
        let names = |names: &[AgentName]| names.iter().map(|it| format!("{it} ")).collect();
        let [agent, guests]: [String; 2] = [agent.as_slice(), &self.guests].map(names);
        format!("{agent}/{guests}/{always} {max_rallies} {}", self.merge.on_pass)
    }

    /// For a review that is only printed: these seats and the judge, and nothing else.
    pub fn for_review(&self, panel: Panel) -> Self {
        let rules = self.rules.iter().map(|rule| Rule { roles: Vec::new(), ..rule.clone() });
        Self {
            panel: if panel == Panel::Nobody { Panel::BuiltIn } else { panel },
            roles: Vec::new(),
            rules: rules.collect(),
            codeowners: false,
            is_advisory: false,
            guard: if self.guard == Guard::Off { Guard::Off } else { Guard::ReadOnly },
            skips: Vec::new(),
            triage: None,
            fix: Fix { agent: None, always: false, ..self.fix.clone() },
            merge: Merge { on_pass: false, ..self.merge.clone() },
            ..self.clone()
        }
    }

    /// An agent that the command line names.
    pub fn named(&self, name: &AgentName) -> Result<&AgentSpec> {
        self.agent(name).ok_or_else(|| {
            let known: Vec<&str> = self.agents.iter().map(|agent| agent.name.as_ref()).collect();
            let message = format!("no agent is named `{name}`");
            Fault::new(Code::InvalidInput, message, nearest(name.as_ref(), &known))
        })
    }
}
