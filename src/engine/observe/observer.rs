//! The observer, and what one observation yields.

use std::sync::Arc;

use jiff::Timestamp;

use super::cache::MonthlySpending;
use crate::agent::Agents;
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::ids::{Branch, Oid};
use crate::engine::policy::{Bases, LoadedPolicy, PolicyFile};
use crate::engine::source::Source;
use crate::forge::Observe;
use crate::git::{Refs, tip_of};
use crate::journal::{JournalReader, Version};
use crate::policy::Overrides;
use crate::rules::input::{Run, Snapshot};

/// Read-only access to the forge, the journals and the code.
pub struct Observer {
    pub forge: Arc<dyn Observe>,
    pub journals: Arc<dyn JournalReader>,
    pub source: Arc<dyn Source>,
    pub agents: Arc<dyn Agents>,
    pub run: Run,
    pub(super) bases: Arc<dyn Bases>,
    /// A policy from the command line, which replaces the default branch's.
    pub(super) given_policy: Option<GivenPolicy>,
    pub(super) last_policy: tokio::sync::Mutex<Option<LastPolicy>>,
    pub(super) overrides: Overrides,
    pub(super) monthly_spending: tokio::sync::Mutex<MonthlySpending>,
}

/// A policy that replaces the default branch's.
pub(super) enum GivenPolicy {
    File(PolicyFile),
    Ready(LoadedPolicy),
}

pub(super) struct LastPolicy {
    /// The commit of the default branch that was asked about.
    pub trusted: Oid,
    pub read_at: Timestamp,
    pub loaded: LoadedPolicy,
}

impl Observer {
    pub fn new(
        forge: Arc<dyn Observe>,
        journals: Arc<dyn JournalReader>,
        source: Arc<dyn Source>,
        agents: Arc<dyn Agents>,
        run: Run,
        policy: Option<PolicyFile>,
        bases: Arc<dyn Bases>,
    ) -> Self {
        Self {
            forge,
            journals,
            source,
            agents,
            run,
            bases,
            given_policy: policy.map(GivenPolicy::File),
            last_policy: tokio::sync::Mutex::default(),
            overrides: Overrides::default(),
            monthly_spending: tokio::sync::Mutex::default(),
        }
    }
}

pub struct Observation {
    pub snapshot: Snapshot,
    pub version: Version,
    /// How many of the snapshot's records are stored. The rest are only staged.
    pub stored: usize,
    /// The tip of the default branch, from which the policy and the guidance are read.
    pub trusted: Oid,
    pub(super) refs: Refs,
}

/// A branch's full reference, and the commit that it points to.
pub(super) fn branch_tip(refs: &Refs, branch: &Branch) -> Result<(String, Oid)> {
    let tip = tip_of(refs, branch).ok_or_else(|| {
        let message = format!("the repository has no branch `{branch}`");
        Fault::new(
            Code::NotFound,
            message,
            "restore the branch, or change the pull request's target",
        )
    })?;
    Ok((format!("refs/heads/{branch}"), tip.clone()))
}
