//! The loop for one subject: observe, plan, record, execute, until nothing is owed.

mod calls;
mod ending;
mod guarded;
mod posts;
mod state;
mod turns;
