//! Holds back a new post for as long as another run may have made the same one unseen.

use jiff::Timestamp;

use super::effect::Effect;
use crate::rules::input::{Input, PreviousHolder, leases};

/// A write that is owed.
#[derive(Debug)]
pub enum Post {
    Now(Box<Effect>),
    /// By this time, another run's post would have shown.
    HeldUntil(Timestamp),
}

impl Post {
    pub fn now(effect: Effect) -> Self {
        Self::Now(Box::new(effect))
    }
}

#[derive(Default)]
pub struct PostHold(Vec<PreviousHolder>);

impl PostHold {
    pub fn of(input: &Input<'_>) -> Self {
        Self(leases::previous_holders(input))
    }

    /// Until when to hold back a new post whose cause is recorded on this line of the journal. A run
    /// whose lease ended before that line never knew of the cause.
    pub fn until(&self, cause: usize) -> Option<Timestamp> {
        let knew_of_it = self.0.iter().filter(|it| it.ended_on.is_some_and(|line| cause < line));
        knew_of_it.map(|holder| holder.shown_at).max()
    }

    /// An edit can be repeated without harm, so only what makes a new comment is held back.
    pub fn post(&self, cause: usize, effect: Effect) -> Post {
        match (&effect, self.until(cause)) {
            (Effect::Comment { existing: Some(_), .. }, _) | (_, None) => Post::now(effect),
            (_, Some(until)) => Post::HeldUntil(until),
        }
    }
}
