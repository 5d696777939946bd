//! Tells a run when to stop: on a signal, or at its deadline.

use tokio::sync::watch;
use tokio::time::Instant;

use crate::domain::fault::{Code, Fault, Result};

#[derive(Clone)]
pub struct StopSignal {
    signalled: watch::Sender<bool>,
    deadline: Option<Instant>,
}

impl StopSignal {
    pub fn new(deadline: Option<Instant>) -> Self {
        Self { signalled: watch::Sender::new(false), deadline }
    }

    pub fn signal(&self) {
        self.signalled.send_replace(true);
    }

    pub fn was_signalled(&self) -> bool {
        *self.signalled.borrow()
    }

    pub fn is_due(&self) -> bool {
        self.was_signalled() || self.deadline.is_some_and(|deadline| deadline <= Instant::now())
    }

    /// The result of `work`, or `None` if the run must stop before it finishes.
    pub async fn before<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        let mut signalled = self.signalled.subscribe();
        tokio::select! {
            biased;
            _ = signalled.wait_for(|signalled| *signalled) => None,
            () = sleep_until(self.deadline) => None,
            result = work => Some(result),
        }
    }

    /// Like [`Self::before`], but having to stop is an error: "cannot `action`".
    pub async fn in_time<T>(
        &self,
        action: &str,
        work: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        self.before(work).await.unwrap_or_else(|| {
            let message = format!("cannot {action}: the run had to stop first");
            Err(Fault::new(
                Code::Unavailable,
                message,
                "run again, or allow more time with --deadline",
            ))
        })
    }
}

/// Sleeps forever if `instant` is `None`.
pub async fn sleep_until(instant: Option<Instant>) {
    match instant {
        Some(instant) => tokio::time::sleep_until(instant).await,
        None => std::future::pending().await,
    }
}
