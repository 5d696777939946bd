//! The fake GitHub's rate limits, which a test sets off on demand.

use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use super::answer::{Answer, Asked};
use super::state::State;

#[derive(Clone, Copy, Debug)]
pub enum Limit {
    /// The hourly quota is spent. REST refuses with this status, and GraphQL with 200.
    Primary(u16),
    /// Too many requests at once: this status, with `Retry-After`.
    Secondary(u16),
}

pub struct Throttle {
    limit: Limit,
    lasts: SignedDuration,
    /// It starts at the first request whose `METHOD path` contains this.
    trigger: String,
    until: Option<Timestamp>,
    pub refused: usize,
}

impl Throttle {
    pub fn new(limit: Limit, seconds: i64, trigger: &str) -> Self {
        let lasts = SignedDuration::from_secs(seconds);
        Self { limit, lasts, trigger: trigger.into(), until: None, refused: 0 }
    }
}

impl State {
    /// The refusal that a rate limit has for this request, if any.
    pub fn throttled(&mut self, asked: &Asked) -> Option<Answer> {
        let now = self.now();
        let throttle = self.throttle.as_mut()?;
        if format!("{} {}", asked.method, asked.path).contains(&throttle.trigger) {
            throttle.until.get_or_insert(now + throttle.lasts);
        }
        let until = throttle.until.filter(|until| now < *until)?;
        throttle.refused += 1;
        Some(match throttle.limit {
            Limit::Secondary(status) => {
                Answer::refusal(status, "You have exceeded a secondary rate limit.")
                    .with("retry-after", until.as_second() - now.as_second())
            }
            Limit::Primary(status) => {
                let message = "API rate limit exceeded for installation ID 77.";
                let answer = if asked.path == "/graphql" {
                    Answer::new(
                        200,
                        json!({"errors": [{"type": "RATE_LIMITED", "message": message}]}),
                    )
                } else {
                    Answer::refusal(status, message)
                };
                answer.with("x-ratelimit-remaining", 0).with("x-ratelimit-reset", until.as_second())
            }
        })
    }
}
