//! Reads a policy with its bases, and compares the one that a change proposes with it.

use std::sync::Arc;

use async_trait::async_trait;

use crate::domain::fault::{Code, Fault, Result};
use crate::domain::guard::{Loosening, PolicyEdit};
use crate::domain::path::RepoPath;
use crate::git::Files;
use crate::policy::{Base, FILE_NAME, Policy, PolicyFiles};

/// A policy from outside the repository, which replaces the default branch's.
pub struct PolicyFile {
    pub name: String,
    pub bytes: Vec<u8>,
}

/// The other repositories of the forge, as far as policies extend their files.
#[async_trait]
pub trait Bases: Send + Sync {
    async fn read(&self, base: &Base) -> Result<Vec<u8>>;
}

/// The result of reading the policy. An invalid policy, or a base that cannot be read, does not end
/// a run: each gate reports the error.
#[derive(Clone)]
pub struct LoadedPolicy {
    pub parsed: Result<Arc<Policy>>,
    /// What its files say of `gate.mode`, even if they are not valid.
    pub says_advisory: Option<bool>,
    /// The bases that were asked for.
    pub bases: Vec<Base>,
}

impl LoadedPolicy {
    pub fn of(policy: Policy) -> Self {
        Self { parsed: Ok(Arc::new(policy)), says_advisory: None, bases: Vec::new() }
    }
}

/// What a change does to the policy.
#[derive(Default)]
pub struct Proposal {
    /// Why the policy could not be used after the change.
    pub error: Option<Fault>,
    pub loosenings: Vec<Loosening>,
}

pub struct PolicyReader<'a> {
    pub bases: &'a dyn Bases,
    /// The name of the repository whose policy is read.
    pub repository: &'a str,
}

impl PolicyReader<'_> {
    /// The policy of one commit. Without a policy file, that is the defaults.
    pub async fn in_commit(&self, commit: &dyn Files) -> Result<LoadedPolicy> {
        let own = match commit.read(&RepoPath::parse(FILE_NAME)).await {
            Err(fault) if fault.code == Code::TooLarge => {
                let parsed = Err(Fault { code: Code::InvalidPolicy, ..fault });
                return Ok(LoadedPolicy { parsed, says_advisory: None, bases: Vec::new() });
            }
            own => own?.map(|blob| blob.bytes).unwrap_or_default(),
        };
        Ok(self.with_bases(&PolicyFile { name: FILE_NAME.into(), bytes: own }, Some(commit)).await)
    }

    /// A base in the repository itself is read from `commit`, if there is one.
    pub async fn with_bases(&self, own: &PolicyFile, commit: Option<&dyn Files>) -> LoadedPolicy {
        let mut files = PolicyFiles::default();
        let read_all = async {
            let mut next = files.add(&own.name, &own.bytes)?;
            while let Some(base) = next {
                let bytes = match commit.filter(|_| base.is_on_default_branch_of(self.repository)) {
                    Some(commit) => base_in(commit, &base).await,
                    None => self.bases.read(&base).await,
                };
                let bytes = bytes.map_err(|fault| Fault {
                    message: format!("cannot read the base {base}: {}", fault.message),
                    ..fault
                })?;
                next = files.add(&base.to_string(), &bytes)?;
            }
            files.combine()
        };
        let parsed = read_all.await.map(Arc::new);
        LoadedPolicy { parsed, says_advisory: files.say_advisory(), bases: files.bases().into() }
    }

    /// `before` and `after` are the files on both sides of the change.
    pub async fn proposal(
        &self,
        in_force: Option<&Policy>,
        [before, after]: [&dyn Files; 2],
    ) -> Result<Proposal> {
        let proposed = self.in_commit(after).await?;
        // Anyone can name any file that our token can read. Nothing of such a file is repeated.
        let is_known = |base: &Base| {
            base.is_on_default_branch_of(self.repository)
                || in_force.is_some_and(|it| it.bases.iter().any(|known| known.is_same_file(base)))
        };
        let new_base = proposed.bases.iter().find(|base| !is_known(base));
        let proposed = match (&proposed.parsed, new_base) {
            (Ok(proposed), _) => proposed,
            (Err(fault), _) if fault.is_transient() => return Err(fault.clone()),
            (Err(fault), base) => {
                let error = Some(base.map_or_else(|| fault.clone(), unusable));
                return Ok(Proposal { error, loosenings: Vec::new() });
            }
        };
        let before = self.in_commit(before).await?.parsed.ok();
        let loosenings = before.as_deref().or(in_force).map(|it| proposed.loosenings_since(it));
        let mut loosenings = loosenings.unwrap_or_default();
        for loosening in
            loosenings.iter_mut().filter(|it| new_base.is_some() && it.key != "extends")
        {
            loosening.edit = PolicyEdit::Changes;
        }
        Ok(Proposal { error: None, loosenings })
    }
}

fn unusable(base: &Base) -> Fault {
    Fault::new(
        Code::InvalidPolicy,
        format!("with the base {base}, it cannot be read or is not valid"),
        "`rallygate doctor --policy .rallygate.toml` says why",
    )
}

/// The base's file among those of a commit.
pub async fn base_in(commit: &dyn Files, base: &Base) -> Result<Vec<u8>> {
    commit.read(&base.path).await?.map(|blob| blob.bytes).ok_or_else(|| {
        let message = format!("there is no file `{}`", base.path);
        Fault::new(Code::NotFound, message, "correct `extends`, or add that file")
    })
}
