//! Reads a pull request's reviews, once for its reviewers, its conversation and its threads.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use tokio::sync::OwnedMutexGuard;
use tokio::time::Instant;

use super::client::{READ_REPOSITORY, read};
use super::{Gitea, wire};
use crate::domain::fault::Result;
use crate::domain::ids::{Number, ThreadId};

/// What the last reads of one pull request have told.
#[derive(Default)]
pub struct Known {
    /// With the time at which they came.
    pub reviews: Option<(Instant, Vec<wire::Review>)>,
    pub places: HashMap<ThreadId, wire::Place>,
}

#[derive(Default)]
pub struct Recent(Mutex<HashMap<Number, Arc<tokio::sync::Mutex<Known>>>>);

impl Recent {
    /// Waits for any read of this pull request that is under way.
    pub async fn of(&self, number: Number) -> OwnedMutexGuard<Known> {
        let known = self
            .0
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .entry(number)
            .or_default()
            .clone();
        known.lock_owned().await
    }
}

impl Gitea {
    /// Oldest first, with requests for reviews and with our own draft.
    pub(super) async fn read_reviews(&self, number: Number) -> Result<Vec<wire::Review>> {
        let action = format!("read the reviews of pull request {number}");
        let url = self.client.repo(&format!("pulls/{number}/reviews"));
        let mut reviews: Vec<wire::Review> =
            self.client.list(read(&action, READ_REPOSITORY), url).await?;
        reviews.sort_by_key(|review| review.id);
        reviews.dedup_by_key(|review| review.id);
        Ok(reviews)
    }

    /// The reviews, from a reply that came no earlier than `since`.
    pub(super) async fn reviews_since(
        &self,
        number: Number,
        since: Instant,
    ) -> Result<Vec<wire::Review>> {
        let mut known = self.recent.of(number).await;
        if let Some((_, reviews)) = known.reviews.as_ref().filter(|(at, _)| *at >= since) {
            return Ok(reviews.clone());
        }
        let reviews = self.read_reviews(number).await?;
        known.reviews = Some((Instant::now(), reviews.clone()));
        Ok(reviews)
    }
}
