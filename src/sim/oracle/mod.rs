//! Checks what the engine does against what really happened in the world. It uses nothing of
//! `rules/` or `engine/`, so that it cannot share their mistakes.

pub mod budget;
pub mod calls;
pub mod deliveries;
mod end;
mod findings;
mod gate;
mod holds;
pub mod journal;
pub mod notes;
pub mod posts;
pub mod pushes;
pub mod requests;
pub mod restricted;
mod rights;
mod seen;
mod skips;
pub mod status;
pub mod text;
mod view;

pub use end::{finished, settled};
