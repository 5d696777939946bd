//! The verdict on a merge queue's commit.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::blocker::Shut;
use super::decision::Verdict;
use super::proof;
use super::proof::Proof;
use crate::domain::facts::{Pull, QueueEntry};
use crate::domain::ids::Oid;

/// One pull request in a merge queue, as it is now.
pub struct QueueMember {
    pub pull: Pull,
    pub verdict: Verdict,
    /// For each commit of the queue that was checked: whether the grounds of its review hold there.
    pub grounds_hold: BTreeMap<Oid, bool>,
}

impl QueueMember {
    /// Whether it passes on the target, but those ahead of it change what its review relied on.
    pub fn has_expired_on(&self, commit: &Oid) -> bool {
        self.grounds_hold.get(commit) == Some(&false)
    }
}

/// The commit passes if each pull request in it does, at the head that was queued and with its
/// grounds unchanged. Otherwise it has the worst of their states.
pub fn verdict(entry: &QueueEntry, members: &[QueueMember]) -> Result<Arc<Proof>, Shut> {
    let (mut proofs, mut worst) = (Vec::new(), entry.members.is_empty().then_some(Shut::Pending));
    for (subject, head) in &entry.members {
        let member = members.iter().find(|QueueMember { pull, .. }| {
            pull.subject == *subject && pull.head == *head && pull.target == entry.target
        });
        match member.map(|it| (&it.verdict, it.grounds_hold.get(&entry.commit))) {
            Some((Verdict::Approved(proof), Some(true))) => proofs.push(proof.clone()),
            // No run could recheck it before those ahead have merged. A failure frees the queue.
            Some((Verdict::Approved(_), Some(false))) => worst = worst.max(Some(Shut::Changes)),
            Some((Verdict::Approved(_), None)) | None => worst = worst.max(Some(Shut::Pending)),
            Some((other, _)) => worst = worst.max(Shut::of(other.state())),
        }
    }
    worst.map_or_else(|| Ok(Arc::new(proof::of_queue(entry, proofs))), Err)
}
