//! What a sweep looks at on the target, to tell whether a settled pull request's grounds may have
//! changed. It needs neither the pull request's commits nor the forge.

use std::collections::{BTreeMap, BTreeSet};

use crate::domain::digest::Digest;
use crate::domain::facts::State;
use crate::domain::grounds::Ground;
use crate::domain::ids::AgentName;
use crate::domain::path::RepoPath;
use crate::domain::record::{Entry, Journal};
use crate::policy::{Policy, Restriction};
use crate::rules::input::JournalView;
use crate::rules::review::recheck;

pub struct Reliance {
    pub grounds: Vec<Ground>,
    /// The paths that the change edits.
    edited: BTreeSet<RepoPath>,
    /// The paths of what rechecks have found. Such a finding ends and returns with its code.
    cited: BTreeSet<RepoPath>,
}

impl Reliance {
    /// `None` if no move of the target can make a recheck due. `renamed` are the old names of the
    /// files that the change renames, which a pin does not list.
    pub fn of(journal: &JournalView<'_>, policy: &Policy, renamed: &[RepoPath]) -> Option<Self> {
        let pin = journal.pins().next_back()?;
        let files = journal.files_of(&pin.scope)?.all();
        let cited: BTreeSet<RepoPath> = recheck::cited_paths(journal).cloned().collect();
        let can_wait = journal.gates().next_back()?.state == State::Changes && cited.is_empty();
        if !policy.recheck || can_wait {
            return None;
        }
        let receipts = journal.receipts().filter(|it| it.identity == pin.identity);
        let readers: BTreeSet<&AgentName> = receipts.map(|row| &row.it.agent).collect();
        let digests = files.values().copied().collect();
        let relied = readers.into_iter().flat_map(|agent| {
            recheck::relied_on(journal, &digests, |review| review.by.agent == *agent)
        });
        let grounds = Vec::from_iter(relied.map(|it| it.0.clone()).collect::<BTreeSet<Ground>>());
        let edited = files.into_keys().chain(renamed).cloned().collect();
        (!grounds.is_empty()).then_some(Self { grounds, edited, cited })
    }

    /// For a journal whose last record is `settled`.
    pub fn when_settled(journal: &Journal, policy: &Policy) -> Option<Self> {
        let Entry::Settled(settled) = &journal.records.last()?.entry else { return None };
        Self::of(&JournalView::of(journal), policy, &settled.renamed)
    }

    /// If the target changes one of these files, the pull request gets a run.
    pub fn paths(&self) -> BTreeSet<&RepoPath> {
        self.grounds
            .iter()
            .map(|ground| &ground.path)
            .chain(&self.edited)
            .chain(&self.cited)
            .collect()
    }

    /// One digest for those files, from the digest of each. `None` if one was not read.
    pub fn digest(&self, on_target: &BTreeMap<RepoPath, Digest>) -> Option<Digest> {
        let digests: Option<Vec<&Digest>> =
            self.paths().into_iter().map(|it| on_target.get(it)).collect();
        Some(Digest::of(digests?.into_iter().map(AsRef::<str>::as_ref)))
    }

    /// Whether a use in this file of the target, which the grounds do not list, calls for a run. An
    /// edited file has such uses anyway, and [`Self::digest`] covers it.
    pub fn is_news(&self, policy: &Policy, path: &RepoPath) -> bool {
        let hides = |rule: &Restriction| {
            rule.paths.matches(path) && !self.edited.iter().any(|it| rule.paths.matches(it))
        };
        !self.edited.contains(path)
            && !policy.ignore.matches(path)
            && !policy.restrictions.iter().any(hides)
    }
}
