//! Turns a brief into a prompt: what never changes first, so that providers can cache it.

mod review;
mod text;
mod work;

pub use self::review::{again, judge, review, with_tools};
pub use self::text::block;
pub use self::work::{ImplementPrompt, feedback, implement, triage};
