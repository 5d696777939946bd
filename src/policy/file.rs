//! The policy as it is typed, with the position of each value that can be wrong.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Deserializer};
use toml::Spanned;

use super::{Api, Cli, Output};

pub type Text = Spanned<String>;
pub type List = Spanned<Vec<Text>>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct File {
    pub language: Option<Text>,
    pub maintainers: Option<List>,
    #[serde(default)]
    pub agents: BTreeMap<Text, Agent>,
    #[serde(default)]
    pub review: Review,
    #[serde(default)]
    pub restrict: Vec<Restrict>,
    #[serde(default)]
    pub gate: Gate,
    #[serde(default)]
    pub roles: BTreeMap<Text, Role>,
    #[serde(default)]
    pub skip: Vec<Spanned<Skip>>,
    #[serde(default)]
    pub budget: Budget,
    #[serde(default)]
    pub fix: Fix,
    #[serde(default)]
    pub merge: Merge,
    pub triage: Option<Triage>,
    #[serde(default)]
    pub targets: BTreeMap<Text, Target>,
    #[serde(default)]
    pub journal: Journal,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Agent {
    pub api: Option<Api>,
    pub cli: Option<Cli>,
    pub command: Option<List>,
    pub model: Option<Text>,
    pub provider: Option<Text>,
    pub base_url: Option<Text>,
    pub key_env: Option<Text>,
    pub timeout: Option<Span>,
    pub context_tokens: Option<Spanned<u32>>,
    pub max_output_tokens: Option<Spanned<u32>>,
    pub tools: Option<Spanned<bool>>,
    pub env: Option<List>,
    pub read: Option<List>,
    pub output: Option<Spanned<Output>>,
    pub publish: Option<Spanned<Publish>>,
    pub author: Option<Text>,
    pub price: Option<Price>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Price {
    pub input: Spanned<f64>,
    pub cached: Option<Spanned<f64>>,
    pub output: Spanned<f64>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Publish {
    Rallygate,
    #[serde(rename = "self")]
    Itself,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Review {
    pub required: Option<List>,
    pub bonus: Option<List>,
    pub judge: Option<Spanned<Judge>>,
    #[serde(default)]
    pub fallback: BTreeMap<Text, List>,
    pub axes: Option<Spanned<Vec<Axis>>>,
    pub block_on: Option<Severity>,
    pub ignore: Option<List>,
    pub guidance: Option<List>,
    #[serde(default)]
    pub drafts: bool,
    pub outsiders: Option<When>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected an agent's name, or false")]
pub enum Judge {
    Named(String),
    Wanted(bool),
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Axis {
    Standards,
    Spec,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Blocker,
    Should,
    Nit,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum When {
    OnRequest,
    Always,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Restrict {
    pub paths: List,
    pub allow: List,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Gate {
    pub branches: Option<List>,
    #[serde(default)]
    pub codeowners: bool,
    pub remind_after: Option<Interval>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Role {
    pub users: Option<List>,
    pub teams: Option<List>,
    pub paths: Option<List>,
    #[serde(default)]
    pub required: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Skip {
    pub authors: Option<List>,
    pub paths: Option<List>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Budget {
    pub tokens_per_change: Option<u64>,
    pub usd_per_change: Option<Spanned<f64>>,
    pub tokens_per_month: Option<u64>,
    pub usd_per_month: Option<Spanned<f64>>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fix {
    pub agent: Option<Text>,
    pub when: Option<Spanned<When>>,
    #[serde(default)]
    pub checks: Vec<List>,
    pub env: Option<List>,
    pub read: Option<List>,
    pub check_timeout: Option<Span>,
    pub max_rallies: Option<Spanned<u32>>,
    pub retries: Option<u32>,
    pub label: Option<Text>,
    pub protect: Option<List>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Merge {
    #[serde(default)]
    pub on_pass: bool,
    pub method: Option<Method>,
    pub checks: Option<List>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Method {
    Merge,
    Squash,
    Rebase,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Triage {
    pub agent: Text,
    pub mode: Option<Mode>,
    pub review_bots: Option<List>,
    pub security_bots: Option<List>,
    pub operators: Option<List>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    Reply,
    Fix,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Target {
    pub kind: TargetKind,
    pub url_env: Option<Text>,
    pub secret_env: Option<Text>,
    pub number: Option<Spanned<u64>>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TargetKind {
    Slack,
    Webhook,
    Issue,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Journal {
    pub lease: Option<Span>,
    pub archive_after: Option<Span>,
}

/// A length of time.
#[derive(Clone, Copy)]
pub struct Span(pub Duration);

impl<'de> Deserialize<'de> for Span {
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

impl<'de> Deserialize<'de> for Interval {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match toml::Value::deserialize(deserializer)? {
            toml::Value::Boolean(false) => Ok(Self(None)),
            other => Span::deserialize(other)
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
