//! What the observer must look up before the rules can decide, so that it asks for nothing else.

use std::collections::BTreeSet;

use super::fix::Chain;
use super::intents::{self, Request};
use super::ledger::Ledger;
use super::rally::{self, Rally};
use super::snapshot::Snapshot;
use super::{history, merge, people, pool, threads, triage, watch};
use crate::domain::change::Change;
use crate::domain::finding::{Citation, Severity};
use crate::domain::ids::{Branch, Login, Number, Oid, Subject};
use crate::domain::list::distinct;
use crate::domain::merge::MergeResult;
use crate::domain::path::RepoPath;
use crate::domain::people::Group;
use crate::domain::record::{Asked, Cause, Entry, Journal, Pin, Verb};
use crate::policy::Policy;

/// What it takes to weigh requests and to count verdicts.
pub struct Verdicts {
    /// The people whose verdicts or commands depend on their access.
    pub voters: Vec<Login>,
    /// The groups whose members decide something.
    pub groups: BTreeSet<Group>,
    /// Whether an approval has to be dated against the pull request's moves.
    pub moves: bool,
}

pub fn verdicts(snapshot: &Snapshot) -> Verdicts {
    let requests = intents::unrecorded(snapshot);
    Verdicts {
        voters: voters(snapshot, &requests),
        groups: groups(snapshot, &requests),
        moves: snapshot.is_change() && snapshot.abilities.hosted && requests.iter().any(is_dated),
    }
}

fn voters(snapshot: &Snapshot, requests: &[Request<'_>]) -> Vec<Login> {
    let asked = requests.iter().flat_map(|request| match &request.verb {
        Verb::Request { roles } => &roles[..],
        _ => &[],
    });
    let asked =
        asked.filter(|word| people::find(snapshot, word).is_none_or(|role| !role.name.is(word)));
    let users = asked.map(|word| word.user().unwrap_or_else(|| Login::new(word.as_ref())));
    let is_verdict = |verb: &Verb| matches!(verb, Verb::Approve { .. } | Verb::Changes { .. });
    let givers =
        snapshot.ledger().granted().filter(|it| is_verdict(&it.verb)).map(|it| it.actor.clone());
    let users = users.filter(|user| user.is_plain() || !snapshot.abilities.hosted);
    distinct(requests.iter().map(|it| it.actor.clone()).chain(users).chain(givers))
}

fn groups(snapshot: &Snapshot, requests: &[Request<'_>]) -> BTreeSet<Group> {
    let mut verbs =
        requests.iter().map(|it| &it.verb).chain(snapshot.ledger().granted().map(|it| &it.it.verb));
    let names_any = |verb: &Verb| {
        matches!(
            verb,
            Verb::Approve { role: Some(_), .. } | Verb::Changes { .. } | Verb::Request { .. }
        )
    };
    let is_opening =
        snapshot.issue.is_some() && snapshot.ledger().document_requests().next().is_none();
    let wants_all = is_opening || verbs.any(names_any);
    let roles = people::known(snapshot);
    let roles = roles.iter().filter(|role| wants_all || role.need.is_some());
    roles.flat_map(|role| role.groups().cloned()).collect()
}

fn is_dated(request: &Request<'_>) -> bool {
    match &request.verb {
        Verb::Approve { .. } if matches!(request.cause, Cause::Review(_)) => true,
        Verb::Approve { head, .. } | Verb::Override { head, .. } => head.is_some(),
        _ => false,
    }
}

/// The other people whose access decides something.
pub fn others(snapshot: &Snapshot) -> Vec<Login> {
    let may_wait = Rally::of(snapshot).is_some_and(|rally| {
        (rally.has_seats() || triage::is_listening(snapshot))
            && !rally.has_started()
            && !rally.policy.review_outsiders
    });
    let repliers = snapshot.threads.iter().flat_map(|thread| threads::responses(snapshot, thread));
    let repliers =
        repliers.map(|note| &note.author).filter(|login| **login != snapshot.pull.author);
    let all = may_wait.then_some(&snapshot.pull.author).into_iter().chain(repliers).cloned();
    distinct(all.chain(triage::authors(snapshot)))
}

/// The label that asks for a pull request, if the issue has it and has none yet.
pub fn label(snapshot: &Snapshot) -> Option<(Number, &str)> {
    let (Subject::Issue(number), Some(policy)) = (&snapshot.subject, snapshot.valid_policy())
    else {
        return None;
    };
    let is_it = |label: &&String| label.eq_ignore_ascii_case(&policy.fix.label);
    let is_due = policy.fix.agent.is_some() && snapshot.ledger().openings().next().is_none();
    snapshot
        .issue
        .as_ref()?
        .labels
        .iter()
        .find(is_it)
        .filter(|_| is_due)
        .map(|label| (*number, &**label))
}

/// The branch of an issue whose pull request may exist by now.
pub fn proposal(snapshot: &Snapshot) -> Option<&Branch> {
    let ledger = snapshot.ledger();
    let is_due = !snapshot.is_change()
        && snapshot.branch_tip.is_some()
        && ledger.openings().next().is_none();
    snapshot.pull.branch.as_ref().filter(|_| is_due && ledger.drafts().next().is_some())
}

/// Someone else's commit on the branch, and ours that it may or may not hold.
pub fn ancestry(snapshot: &Snapshot) -> Option<(&Oid, &Oid)> {
    let chain = Chain::of(snapshot)?;
    Some((chain.stranger()?, chain.tip()))
}

/// What is to be read of the other checks.
#[derive(Default)]
pub struct Checks {
    pub head: bool,
    /// The last head that a person pushed, if the head is ours.
    pub before: Option<Oid>,
    /// The target's tip, for a head that turns out to have no check.
    pub target: Option<Oid>,
    /// Whether a merge may follow.
    pub mergeable: bool,
}

pub fn checks(snapshot: &Snapshot) -> Checks {
    if !snapshot.is_change() {
        return Checks::default();
    }
    let (mergeable, is_ours) = (merge::may_be_due(snapshot), snapshot.is_our_work());
    if snapshot.pinned.is_none() || !(mergeable || is_ours) {
        let head = watch::wanted(snapshot).iter().any(|it| it.is_check());
        return Checks { head, ..Checks::default() };
    }
    let before = merge::persons_head(snapshot).filter(|_| is_ours).cloned();
    Checks { head: true, before, target: snapshot.target_tip.clone(), mergeable }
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
pub fn has_threads(journal: &Journal) -> bool {
    journal.records.iter().any(|record| matches!(record.entry, Entry::Pooled(_)))
}

/// Whether people's threads could hold a command, a note or an event.
pub fn hears_threads(snapshot: &Snapshot) -> bool {
    // Where threads are read apart from comments, each belongs to a review.
    let may_exist = !snapshot.reviews.is_empty();
    let is_open = snapshot.pinned.is_some();
    snapshot.is_change() && may_exist && (is_open || !watch::wanted(snapshot).is_empty())
}

/// Whether git may know of a push of ours that the forge does not report yet.
pub fn is_behind(snapshot: &Snapshot) -> bool {
    snapshot.is_change()
        && snapshot.pinned.is_some()
        && snapshot.branch_tip.as_ref().is_some_and(|tip| *tip != snapshot.pull.head)
        && snapshot.ledger().drafts().next().is_some()
}

/// Whether rallygate has merged this head. After a squash, git alone could not tell.
pub fn is_merged(journal: &Journal, head: &Oid) -> bool {
    Ledger(&journal.records)
        .merges()
        .any(|it| it.head == *head && it.result == Some(MergeResult::Merged))
}

/// Whether an issue has the pull request that it asked for.
pub fn is_opened(journal: &Journal) -> bool {
    Ledger(&journal.records).openings().next().is_some()
}

/// The request that opened a document's review.
pub fn asked(journal: &Journal) -> Option<&Asked> {
    Ledger(&journal.records).document_requests().next().map(|asked| asked.it)
}

pub fn is_sealed(journal: &Journal) -> bool {
    Ledger(&journal.records).seals().next().is_some()
}
