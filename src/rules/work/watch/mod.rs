//! Watches: the events that they record, and what is still to be sent.

pub mod deliveries;
pub mod events;
mod gate_events;
pub mod lifecycle;
pub mod orders;
pub mod wanted;

pub use deliveries::{Delivery, DeliveryBatch};
pub use events::InboxEntry;
pub use lifecycle::NewWatch;
pub use orders::{Selector, WatchOrder};
