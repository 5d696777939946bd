//! A project's `.gitlab-ci.yml`: what `init` adds to it, and what that does to its other jobs.

mod config;
mod examine;
mod expression;
mod pipeline;
mod setup;
mod side_effects;
#[cfg(test)]
mod tests;

pub use examine::examine;
pub use setup::setup;
pub use side_effects::Branches;
