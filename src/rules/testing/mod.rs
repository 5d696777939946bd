//! Builds snapshots for the rules' tests, by telling what happened on a pull request.
//!
//! Nothing here touches git, a forge or a model. [`Scene::run`] applies each plan to the snapshot.

mod code;
mod run;
mod scene;
mod words;

pub use run::{claim, duplicate_of, rejected, ruling};
pub use scene::{FAULTY, FIXED, PANEL, PATH, Scene};
