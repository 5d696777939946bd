//! One event to deliver, and the trait that delivers it.

use async_trait::async_trait;
use jiff::Timestamp;

use crate::domain::digest::DeliveryId;
use crate::domain::fault::Result;
use crate::domain::ids::EventKey;
use crate::domain::record::{Event, Watch};
use crate::domain::watch::Destination;

/// One event of a watched pull request, with all that its receiver is told.
pub struct Notification<'a> {
    /// The same on every try, so that a receiver can drop a repeat.
    pub id: &'a DeliveryId,
    pub subject: String,
    pub url: Option<&'a str>,
    pub watch: &'a Watch,
    pub event: &'a Event,
    pub at: Timestamp,
    pub pending: &'a [EventKey],
    /// The event as a message in Slack's markup.
    pub text: String,
}

#[async_trait]
pub trait Notifier: Send + Sync {
    /// No error holds the destination's URL, which is a secret.
    async fn send(&self, to: &Destination, notification: &Notification<'_>) -> Result<()>;
}
