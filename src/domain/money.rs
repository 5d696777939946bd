//! Dollars, and what tokens cost.

use std::fmt;

use super::finding::Usage;

/// Millionths of a US dollar.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Money(pub u64);

impl Money {
    /// `None` if the amount is negative, above a billion, or not a number.
    pub fn from_dollars(dollars: f64) -> Option<Self> {
        (0.0..=1e9).contains(&dollars).then(|| Self((dollars * 1e6).round() as u64))
    }

    pub fn dollars(self) -> f64 {
        self.0 as f64 / 1e6
    }
}

impl std::ops::Add for Money {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl fmt::Display for Money {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            1..500 => f.pad("<$0.001"),
            500..100_000 => f.pad(&format!("${:.3}", self.dollars())),
            _ => f.pad(&format!("${:.2}", self.dollars())),
        }
    }
}

/// A model's price for a million tokens of each kind.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Price {
    pub input: Money,
    pub cache_write: Money,
    pub cached: Money,
    pub output: Money,
}

impl Price {
    /// The cost of these tokens. It is rounded up, so that a small call does not count as free.
    pub fn of(self, usage: Usage) -> Money {
        let rows = [
            (self.input, usage.input.saturating_sub(usage.cache_write)),
            (self.cache_write, usage.cache_write),
            (self.cached, usage.cached),
            (self.output, usage.output),
        ];
        let parts = rows.iter().map(|(price, tokens)| u128::from(price.0) * u128::from(*tokens));
        Money(parts.sum::<u128>().div_ceil(1_000_000).try_into().unwrap_or(u64::MAX))
    }
}
