//! What happens in a simulation, as a list of events.
//!
//! Any list of events is a story: an event that does not apply does nothing. So a story shrinks by
//! leaving events out, and its printed form is Rust.

mod actions;
mod event;
mod generate;
mod generator;
mod theme;
mod themed;

pub use event::*;
pub use generate::invent;
pub use theme::Theme;
