//! Decides whether a failed request is sent again, and after how long.

use std::time::Duration;

use super::error::Error;
use super::problem::Cause;

/// Up to this many retries, a delay that the server names is taken as it is, however short.
const TRUSTED_DELAYS: u32 = 5;
/// The most retries after a request that was billed, broke off or was rejected, or that went to an
/// address which has never answered. Other retries go on for as long as time allows.
const FEW_RETRIES: u32 = 3;

#[derive(Clone, Copy, Debug)]
pub struct Pace {
    /// Each later wait is twice as long, up to `longest_wait`.
    pub first_wait: Duration,
    pub longest_wait: Duration,
    /// How long an agent waits in all if another can take its place.
    pub replaceable_patience: Duration,
    /// Overrides how long a stream may be silent.
    pub longest_silence: Option<Duration>,
}

impl Default for Pace {
    fn default() -> Self {
        Self {
            first_wait: Duration::from_millis(500),
            longest_wait: Duration::from_secs(60),
            replaceable_patience: Duration::from_secs(20),
            longest_silence: None,
        }
    }
}

/// What is known of one failed request, beside its error.
#[derive(Clone, Copy, Default)]
pub struct Circumstances {
    /// Whether the server reported tokens for it.
    pub was_billed: bool,
    /// Whether this address has answered at all in this run.
    pub has_answered: bool,
    pub time_left: Duration,
}

/// The retries of one turn.
pub struct Retries {
    pace: Pace,
    patience: Duration,
    count: u32,
    limited_count: u32,
}

impl Retries {
    pub fn new(pace: Pace, is_replaceable: bool) -> Self {
        let patience = if is_replaceable { pace.replaceable_patience } else { Duration::MAX };
        Self { pace, patience, count: 0, limited_count: 0 }
    }

    /// How long to wait before the next try. `None` if there is to be none.
    pub fn next_wait(&mut self, error: &Error, known: Circumstances) -> Option<Duration> {
        let (named, is_limited) = match error {
            Error::Failed(_) => return None,
            Error::Broken(_) => (None, true),
            Error::Unreachable(_) => (None, !known.has_answered),
            Error::Reported(problem) => match (problem.cause, problem.should_retry) {
                (Cause::RateLimit | Cause::Outage, None | Some(true)) => {
                    (problem.delay, known.was_billed)
                }
                (Cause::Rejected, Some(true)) => (problem.delay, true),
                _ => return None,
            },
        };
        let doubled = self.pace.first_wait.saturating_mul(2_u32.saturating_pow(self.count));
        // Jitter keeps the calls that one outage stopped together from coming back together.
        let backoff = doubled.min(self.pace.longest_wait).mul_f64(1.0 + fastrand::f64() / 4.0);
        let wait = match named {
            Some(named) if self.count < TRUSTED_DELAYS => named,
            Some(named) => named.max(backoff),
            None => backoff,
        };
        self.count += 1;
        self.limited_count += u32::from(is_limited);
        self.patience = self.patience.checked_sub(wait)?;
        (self.limited_count <= FEW_RETRIES && wait < known.time_left).then_some(wait)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::problem::Problem;
    use super::*;

    const TIMEOUT: Duration = Duration::from_secs(900);

    fn overloaded(delay: Option<u64>) -> Error {
        let problem = Problem::read(529, &json!({"type": "overloaded_error"}));
        Error::Reported(Problem { delay: delay.map(Duration::from_secs), ..problem })
    }

    /// Every wait until it gives up on an error that never ends.
    fn waits(error: &Error, is_replaceable: bool, known: Circumstances) -> Vec<Duration> {
        let (mut retries, mut time_left) = (Retries::new(Pace::default(), is_replaceable), TIMEOUT);
        let next = || {
            let wait = retries.next_wait(error, Circumstances { time_left, ..known })?;
            time_left -= wait;
            Some(wait)
        };
        std::iter::from_fn(next).collect()
    }

    fn seconds(waits: &[Duration]) -> u64 {
        waits.iter().sum::<Duration>().as_secs()
    }

    #[test]
    fn an_outage_is_waited_out_for_the_whole_timeout_in_few_requests() {
        for delay in [None, Some(0)] {
            let waits = waits(&overloaded(delay), false, Circumstances::default());
            assert!((820..900).contains(&seconds(&waits)) && waits.len() < 25, "{waits:?}");
        }
    }

    #[test]
    fn an_agent_that_can_be_replaced_waits_out_only_a_short_outage() {
        let brief = waits(&overloaded(None), true, Circumstances::default());
        assert!((15..=20).contains(&seconds(&brief)), "{brief:?}");
        assert!(waits(&overloaded(Some(30)), true, Circumstances::default()).is_empty());
    }

    #[test]
    fn what_costs_tokens_or_may_be_a_wrong_address_is_retried_only_a_few_times() {
        let (unknown, unreachable) = (Circumstances::default(), Error::Unreachable(String::new()));
        let billed = Circumstances { was_billed: true, ..unknown };
        assert_eq!(waits(&overloaded(None), false, billed).len(), 3);
        assert_eq!(waits(&Error::Broken(String::new()), false, unknown).len(), 3);
        assert_eq!(waits(&unreachable, false, unknown).len(), 3);
        let was_up = Circumstances { has_answered: true, ..unknown };
        assert!(seconds(&waits(&unreachable, false, was_up)) > 820);
    }
}
