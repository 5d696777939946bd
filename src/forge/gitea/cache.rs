//! Keeps a pull request's reviews for a moment, since three different reads each need them.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use tokio::sync::OwnedMutexGuard;
use tokio::time::Instant;

use super::wire;
use crate::domain::ids::{Number, ThreadId};

/// What was last read about one pull request.
#[derive(Default)]
pub struct Cached {
    /// The reviews, and when they were fetched.
    pub reviews: Option<(Instant, Vec<wire::Review>)>,
    /// Where each thread is in the diff. A reply must name the same position.
    pub positions: HashMap<ThreadId, wire::ThreadPlace>,
}

#[derive(Default)]
pub struct ReviewCache(Mutex<HashMap<Number, Arc<tokio::sync::Mutex<Cached>>>>);

impl ReviewCache {
    /// Locks the pull request's entry, which waits for any read of it that is under way.
    pub async fn of(&self, number: Number) -> OwnedMutexGuard<Cached> {
        let cached = self
            .0
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .entry(number)
            .or_default()
            .clone();
        cached.lock_owned().await
    }
}
