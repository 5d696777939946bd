//! Delivers the events of watches to Slack and to webhooks.

mod notice;
mod sender;
mod webhook;

pub use notice::{Notice, Notifier};
pub use sender::HttpNotifier;
