//! Reads a pull request's reviews.

use tokio::time::Instant;

use super::client::{READ_REPOSITORY, read};
use super::connect::Gitea;
use super::wire;
use crate::domain::fault::Result;
use crate::domain::ids::Number;

impl Gitea {
    /// All reviews, oldest first. Gitea includes requests for a review, and our own draft.
    pub(super) async fn read_reviews(&self, number: Number) -> Result<Vec<wire::Review>> {
        let action = format!("read the reviews of pull request {number}");
        let url = self.client.repo(&format!("pulls/{number}/reviews"));
        let mut reviews: Vec<wire::Review> =
            self.client.list(read(&action, READ_REPOSITORY), url).await?;
        reviews.sort_by_key(|review| review.id);
        reviews.dedup_by_key(|review| review.id);
        Ok(reviews)
    }

    /// The reviews, from the cache if they were fetched at `since` or later.
    pub(super) async fn reviews_since(
        &self,
        number: Number,
        since: Instant,
    ) -> Result<Vec<wire::Review>> {
        let mut cached = self.cache.of(number).await;
        if let Some((_, reviews)) = cached.reviews.as_ref().filter(|(at, _)| *at >= since) {
            return Ok(reviews.clone());
        }
        let reviews = self.read_reviews(number).await?;
        cached.reviews = Some((Instant::now(), reviews.clone()));
        Ok(reviews)
    }
}
