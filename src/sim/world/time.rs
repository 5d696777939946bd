//! Simulated time, and values that change over it.

use std::time::Duration;

/// The time since the story began.
pub type Time = Duration;

/// How far a read of the forge's API may lag behind the truth.
pub const STALENESS: Duration = Duration::from_secs(3);

/// A value with all its earlier states, each with the time at which it began.
pub struct History<T>(pub Vec<(Time, T)>);

impl<T> History<T> {
    pub fn now(&self) -> &T {
        &self.0[self.0.len() - 1].1
    }

    /// The state at `time`, and every later one.
    pub fn since(&self, time: Time) -> &[(Time, T)] {
        &self.0[self.0.partition_point(|(from, _)| *from < time).saturating_sub(1)..]
    }
}
