//! The policy after it has been checked, with every default filled in.

use std::collections::BTreeMap;
use std::time::Duration;

use super::agent::AgentSpec;
use super::base::Base;
use super::globs::Globs;
use super::people::{Role, Skip};
use super::rule::Rule;
use super::setting::Setting;
use super::work::{Budget, Fix, Merge, Triage};
use crate::domain::change::FileChange;
use crate::domain::commits::{CommitStyle, Committer};
use crate::domain::digest::PolicyDigest;
use crate::domain::facts::Repository;
use crate::domain::finding::{Axis, Severity};
use crate::domain::ids::{AgentName, Branch, Login, Provider, TargetName};
use crate::domain::path::RepoPath;
use crate::domain::watch::{Destination, EventKind};

#[derive(Clone, Debug)]
pub struct Policy {
    /// The digest of the file's text, and of its bases'.
    pub digest: PolicyDigest,
    /// What the file extends, what that extends, and so on.
    pub bases: Vec<Base>,
    /// What the files set, without the defaults.
    pub settings: Vec<Setting>,
    /// Whether the gate only advises.
    pub is_advisory: bool,
    pub guard: Guard,
    pub language: String,
    /// `None` means the repository's admins.
    pub maintainers: Option<Vec<Login>>,
    /// In the file's order.
    pub agents: Vec<AgentSpec>,
    pub panel: Panel,
    /// Bonus seats that one run's `--reviewer` flags add.
    pub guests: Vec<AgentName>,
    pub judge: Judge,
    pub fallback: BTreeMap<AgentName, Vec<AgentName>>,
    pub axes: Vec<Axis>,
    pub block_on: Severity,
    pub rules: Vec<Rule>,
    pub ignore: Globs,
    /// Paths that are looked for in every folder above a changed file or, after a slash, at the
    /// root. One that ends in a slash is a folder of rule files.
    pub guidance: Vec<String>,
    /// Whether the file lists them, so that each is expected to exist.
    pub names_guidance: bool,
    pub recheck: bool,
    /// Whether a seat's comment is folded away, and not deleted, once it is superseded.
    pub keeps_old_receipts: bool,
    pub review_drafts: bool,
    pub review_outsiders: bool,
    pub restrictions: Vec<Restriction>,
    /// The targets whose status is plain `rallygate`. `None` means the default branch.
    pub gated_branches: Option<Vec<Branch>>,
    /// In the file's order.
    pub roles: Vec<Role>,
    /// Whether each CODEOWNERS rule that a change touches is a role.
    pub codeowners: bool,
    /// How long a person's approval may be outstanding before a reminder, and between reminders.
    pub remind_after: Option<Duration>,
    pub skips: Vec<Skip>,
    pub budget: Budget,
    pub fix: Fix,
    pub merge: Merge,
    pub triage: Option<Triage>,
    pub targets: BTreeMap<TargetName, Destination>,
    /// The targets that watch every pull request, each with the kinds of event that it gets.
    pub watches: BTreeMap<TargetName, Vec<EventKind>>,
    pub commits: CommitStyle,
    pub lease: Duration,
    /// How long a closed pull request's journal stays on the journal branch.
    pub archive_after: Duration,
}

/// How the gate treats a change to its own rules.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Guard {
    /// Like any other change.
    Off,
    /// It is never skipped or ignored.
    ReadOnly,
    /// That, and a maintainer must approve it.
    On,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Panel {
    Named {
        required: Vec<AgentName>,
        bonus: Vec<AgentName>,
    },
    /// Two providers are required, as far as keys allow. `bonus` are never among them; where it is
    /// `None`, every other agent that has its key is a bonus seat.
    FromKeys {
        bonus: Option<Vec<AgentName>>,
    },
    /// The policy names no agent: one built-in agent for each provider that has its key.
    BuiltIn,
    /// People alone decide.
    Nobody,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Judge {
    /// The first required agent that is a model.
    Default,
    Named(AgentName),
    None,
}

#[derive(Clone, Debug)]
pub struct Restriction {
    pub paths: Globs,
    pub allow: Vec<Provider>,
}

impl Policy {
    /// Who makes our commits, and how. Without a valid policy, they have no prefix or sign-off.
    pub fn committer(policy: Option<&Self>, repository: &Repository) -> Committer {
        let style = policy.map(|policy| policy.commits.clone()).unwrap_or_default();
        Committer { account: repository.author.clone(), style }
    }

    /// The lowest severity that blocks in a file, given the rules that apply to the change.
    pub fn block_on_in<'a>(
        &self,
        path: &RepoPath,
        applied: impl IntoIterator<Item = &'a Rule>,
    ) -> Severity {
        let covering = applied.into_iter().filter(|rule| rule.covers(path));
        covering.map(|rule| rule.block_on).fold(self.block_on, Severity::min)
    }

    /// A renamed file is ignored only if both its names are, so that a rename cannot carry code
    /// out of sight.
    pub fn ignores(&self, file: &FileChange) -> bool {
        file.names().all(|name| self.ignore.matches(name))
    }

    pub fn agent(&self, name: &AgentName) -> Option<&AgentSpec> {
        self.agents.iter().find(|agent| agent.name == *name)
    }
}
