//! Delivers the events of watches to Slack and to webhooks.

mod notification;
mod sender;
mod webhook;

pub use notification::{Notification, Notifier};
pub use sender::HttpNotifier;
