//! Decides how long a failed write to the journal branch is retried.

use std::time::Duration;

use backon::{BackoffBuilder as _, ExponentialBackoff, ExponentialBuilder};
use tokio::time::Instant;

use crate::domain::fault::{Code, Fault, Result};
use crate::domain::ids::Oid;

/// How long a write is retried while other runs keep pushing first.
const TIME_LIMIT: Duration = Duration::from_secs(180);
/// How many times a write is retried while the branch does not move, which means that no other run
/// is getting through either.
const MAX_STALLS: usize = 6;

/// The retry state of one write.
pub(super) struct Retries {
    pauses: ExponentialBackoff,
    started: Instant,
    stalls: usize,
    last_tip: Option<Oid>,
}

impl Retries {
    pub fn new() -> Self {
        let pause = ExponentialBuilder::new().with_min_delay(Duration::from_millis(100));
        let pauses =
            pause.with_max_delay(Duration::from_secs(3)).with_jitter().without_max_times().build();
        Self { pauses, started: Instant::now(), stalls: 0, last_tip: None }
    }

    /// Call this after an attempt on top of `tip` has failed. It waits before the next attempt, or
    /// returns the fault if there should be none.
    pub async fn wait_or_give_up(&mut self, fault: Fault, tip: Option<&Oid>) -> Result<()> {
        self.stalls = if self.last_tip.as_ref() == tip { self.stalls + 1 } else { 1 };
        self.last_tip = tip.cloned();
        let is_retryable = fault.code == Code::Conflict || fault.is_transient();
        if !is_retryable || self.stalls > MAX_STALLS || self.started.elapsed() > TIME_LIMIT {
            return Err(fault);
        }
        tracing::debug!("{fault}; trying again");
        tokio::time::sleep(self.pauses.next().unwrap_or_default()).await;
        Ok(())
    }
}
