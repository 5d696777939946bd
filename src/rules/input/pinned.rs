//! What git says about one head. It does not change while the head stays, so a run reads it once.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::guarded::RuleFiles;
use super::guidance::MissingGuidance;
use super::owners;
use super::owners::OwnedFiles;
use super::units::Units;
use crate::domain::anchor::Place;
use crate::domain::brief::Guidance;
use crate::domain::change::{Change, Content, FileChange, Unread};
use crate::domain::digest::Digest;
use crate::domain::fault::Fault;
use crate::domain::finding::Citation;
use crate::domain::guard::Loosening;
use crate::policy::Policy;
use crate::policy::codeowners::CodeOwners;

/// The change at one head, with what the default branch says about it.
#[derive(Debug)]
pub struct Pinned {
    pub change: Change,
    pub guidance: Vec<Guidance>,
    pub missing_guidance: Vec<MissingGuidance>,
    /// The digest of the guidance as release 0.1 found it.
    pub former_guidance: Option<Digest>,
    /// Why the policy file, as this change leaves it, does not parse.
    pub policy_error: Option<Fault>,
    /// What the change's edits of the policy may loosen.
    pub loosenings: Vec<Loosening>,
    /// The changed files that decide how the gate works. Empty if the policy does not guard them.
    pub rule_files: RuleFiles,
    /// `None` if the policy does not use CODEOWNERS, or there is no such file.
    pub owners: Option<Arc<CodeOwners>>,
    pub units: Units,
    /// The CODEOWNERS rules that the change touches.
    pub owned: Vec<OwnedFiles>,
}

impl Pinned {
    pub fn new(
        change: Change,
        guidance: Vec<Guidance>,
        policy_error: Option<Fault>,
        owners: Option<Arc<CodeOwners>>,
    ) -> Self {
        let owned = owners.as_ref().map(|it| owners::touched(it, &change)).unwrap_or_default();
        let (missing_guidance, former_guidance) = (Vec::new(), None);
        Self {
            units: Units::of(&change),
            change,
            guidance,
            missing_guidance,
            former_guidance,
            policy_error,
            loosenings: Vec::new(),
            rule_files: RuleFiles::new(),
            owners,
            owned,
        }
    }

    /// Why no reviewer reads this file, if none does. The gate's own rules are never ignored.
    pub fn why_unread(&self, policy: &Policy, file: &FileChange) -> Option<Unread> {
        if policy.ignores(file) && !file.names().any(|name| self.rule_files.contains_key(name)) {
            return Some(Unread::Ignored);
        }
        match file.content {
            Content::Unread(unread) => Some(unread),
            Content::Text(_) => None,
        }
    }
}

/// Where citations point at one head.
#[derive(Clone, Debug, Default)]
pub struct Places(pub BTreeMap<Citation, Place>);

impl Places {
    /// A citation that was not looked up counts as a quote that is missing.
    pub fn of(&self, cited: &Citation) -> Place {
        let missing = || Place::missing(cited.path.clone(), cited.line);
        self.0.get(cited).cloned().unwrap_or_else(missing)
    }
}
