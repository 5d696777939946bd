//! The verdict on a merge queue's commit.

use std::sync::Arc;

use super::blocker::Shut;
use super::decision::Verdict;
use super::proof;
use super::proof::Proof;
use crate::domain::facts::{Pull, QueueEntry};

/// One pull request in a merge queue, as it is now.
pub struct QueueMember {
    pub pull: Pull,
    pub verdict: Verdict,
}

/// The commit passes if each pull request in it does, at the head that was queued. Otherwise it has
/// the worst of their states.
pub fn verdict(entry: &QueueEntry, members: &[QueueMember]) -> Result<Arc<Proof>, Shut> {
    let (mut proofs, mut worst) = (Vec::new(), entry.members.is_empty().then_some(Shut::Pending));
    for (subject, head) in &entry.members {
        let member = members.iter().find(|QueueMember { pull, .. }| {
            pull.subject == *subject && pull.head == *head && pull.target == entry.target
        });
        match member.map(|it| &it.verdict) {
            Some(Verdict::Approved(proof)) => proofs.push(proof.clone()),
            Some(other) => worst = worst.max(Shut::of(other.state())),
            None => worst = worst.max(Some(Shut::Pending)),
        }
    }
    worst.map_or_else(|| Ok(Arc::new(proof::of_queue(entry, proofs))), Err)
}
