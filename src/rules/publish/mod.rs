//! What is shown and posted: the view of the gate, statuses, comments, threads and reminders.

mod bill;
pub mod comments;
pub mod drill;
mod effect;
mod finding_threads;
mod hold;
pub mod note_replies;
mod notice;
mod posts;
pub mod reminders;
mod requirements;
mod seat_comments;
mod stats;
mod status_update;
pub mod statuses;
mod talk_back;
mod trial;
mod view;
mod wording;

pub use bill::Bill;
pub use effect::Effect;
pub use notice::{Notice, RuleEffect};
pub use posts::Posts;
pub use requirements::Requirements;
pub use stats::{ReviewerStats, Stats};
pub use status_update::{PostedStatuses, StatusUpdate};
pub use trial::TrialTotals;
pub use view::GateView;
pub use wording::Wording;
