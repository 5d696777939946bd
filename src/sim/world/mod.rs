//! Everything that exists in a simulation, with its history. This is data; `oracle` judges it.

mod evidence;
mod forge;
mod journal;
mod run;
mod state;
mod time;
mod violation;

pub use evidence::{Call, Case, Medium, Note, Post, Question, Request};
pub use forge::{BOT, CHECKS, Commit, Forge, Object, Pull, Push};
pub use journal::{Entry, Line};
pub use run::RunState;
pub use state::{Counts, Shared, World};
pub use time::{STALENESS, Time};
pub use violation::{Check, Violation, ensure};
