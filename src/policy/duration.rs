//! Lengths of time, as people write them in the policy and on the command line.

use std::borrow::Cow;
use std::time::Duration;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer};

/// A length of time.
#[derive(Clone, Copy, JsonSchema)]
pub struct TimeSpan(#[schemars(with = "String")] pub Duration);

impl<'de> Deserialize<'de> for TimeSpan {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = match toml::Value::deserialize(deserializer)? {
            toml::Value::String(text) => text,
            other => other.to_string(),
        };
        duration(&text).map(Self).map_err(serde::de::Error::custom)
    }
}

/// A length of time, or `false` for never.
#[derive(Clone, Copy)]
pub struct Interval(pub Option<Duration>);

impl JsonSchema for Interval {
    fn schema_name() -> Cow<'static, str> {
        "Interval".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": ["string", "boolean"]})
    }
}

impl<'de> Deserialize<'de> for Interval {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match toml::Value::deserialize(deserializer)? {
            toml::Value::Boolean(false) => Ok(Self(None)),
            other => TimeSpan::deserialize(other)
                .map(|span| Self(Some(span.0)))
                .map_err(|error| serde::de::Error::custom(error.message())),
        }
    }
}

/// Reads `15m`, `15 min`, `1h30m` or `30 days`.
pub fn duration(text: &str) -> Result<Duration, String> {
    const TEN_YEARS: Duration = Duration::from_secs(10 * 365 * 24 * 3600);
    let days = jiff::SpanRelativeTo::days_are_24_hours();
    let span = text.trim().to_lowercase().parse::<jiff::Span>().ok();
    let span = span.and_then(|span| Duration::try_from(span.to_duration(days).ok()?).ok());
    span.filter(|span| !span.is_zero() && *span <= TEN_YEARS).ok_or_else(|| {
        format!("`{text}` is not a length of time such as \"90s\", \"15m\" or \"1h30m\"")
    })
}
