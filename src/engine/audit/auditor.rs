//! What an audit reads from, and what it is asked about.

use jiff::Timestamp;

use crate::engine::observe::Observer;
use crate::forge::History;
use crate::git::{Remote, Repo};
use crate::journal::JournalBranch;

pub struct Auditor<'a> {
    /// It must read its code from `repo`.
    pub observer: &'a Observer,
    pub journals: &'a JournalBranch,
    /// With a forge, a scratch repository that is still empty.
    pub repo: &'a Repo,
    /// `None` on the local forge.
    pub forge: Option<(&'a Remote, &'a dyn History)>,
}

#[derive(Clone, Debug)]
pub enum AuditScope {
    Commits {
        /// `A..B` or `B`, as git reads them. `None` is every gated branch.
        range: Option<String>,
        since: Option<Timestamp>,
    },
    /// The commit of a first-parent line that is this one, or that merged it.
    One(String),
}
