//! What the observer must look up before the rules can decide, so that it asks for nothing else.

use std::collections::BTreeSet;

use super::rally::{self, Rally};
use super::snapshot::Snapshot;
use super::{history, intents, pool, threads};
use crate::domain::change::Change;
use crate::domain::finding::{Citation, Severity};
use crate::domain::ids::Login;
use crate::domain::path::RepoPath;
use crate::domain::record::{Entry, Page, Pin};
use crate::policy::Policy;

/// The people whose access decides something.
pub fn logins(snapshot: &Snapshot) -> Vec<Login> {
    let may_wait = Rally::of(snapshot)
        .is_some_and(|rally| !rally.has_started() && !rally.policy.review_outsiders);
    let requests = intents::unrecorded(snapshot);
    let repliers = snapshot.threads.iter().flat_map(|thread| threads::responses(snapshot, thread));
    let repliers =
        repliers.map(|note| &note.author).filter(|login| **login != snapshot.pull.author);
    let all = may_wait
        .then_some(&snapshot.pull.author)
        .into_iter()
        .chain(requests.iter().map(|it| it.actor))
        .chain(repliers);
    let mut logins = Vec::new();
    for login in all.filter(|_| snapshot.pinned.is_some()) {
        if !logins.contains(login) {
            logins.push(login.clone());
        }
    }
    logins
}

/// The quotes that have to be found at the head.
pub fn citations(snapshot: &Snapshot) -> BTreeSet<Citation> {
    let Some(rally) = Rally::of(snapshot) else { return BTreeSet::new() };
    let known = history::all(rally.ledger);
    let known = known.iter().map(|history| history.leading(rally.identity).claim);
    let fresh = rally.ledger.reviews().filter(|review| review.of.identity == *rally.identity);
    known
        .chain(fresh.flat_map(|review| &review.it.report.claims))
        .map(|claim| claim.at.clone())
        .collect()
}

/// The earlier rallies whose diffs tell which lines of this one are new.
pub fn earlier(snapshot: &Snapshot) -> Vec<Pin> {
    let Some(rally) = Rally::of(snapshot) else { return Vec::new() };
    let matters = |severity| severity < Severity::Blocker && severity >= rally.policy.block_on;
    let reviews = pool::unpooled(&rally).into_iter();
    let reviews =
        reviews.filter(|review| review.report.claims.iter().any(|claim| matters(claim.severity)));
    let passes = reviews.filter_map(|review| pool::previous_pass(&rally, review));
    let pins =
        passes.filter_map(|pass| rally.ledger.pins().rfind(|pin| pin.identity == pass.identity));
    pins.map(|pin| pin.it.clone()).collect()
}

/// Where guidance for this change could be: each name in every folder above a file that is read.
pub fn guidance(policy: &Policy, change: &Change) -> Vec<RepoPath> {
    let read = change.files.iter().filter(|file| rally::unread(policy, file).is_none());
    let near = read
        .flat_map(|file| policy.guidance.iter().flat_map(|name| file.path.beside_ancestors(name)));
    let paths: BTreeSet<RepoPath> =
        near.chain(policy.guidance.iter().map(|name| RepoPath::parse(name))).collect();
    let mut paths: Vec<RepoPath> = paths.into_iter().collect();
    paths.sort_by_key(|path| path.components().count());
    paths
}

/// Whether a thread of ours could exist.
pub fn threads(journal: &Page) -> bool {
    journal.records.iter().any(|record| matches!(record.entry, Entry::Pooled(_)))
}
