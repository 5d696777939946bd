//! The policy file as it is written, with the position of each value that can be wrong.
//!
//! The doc comments here become the descriptions in the JSON Schema.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use super::agent::{Api, Cli, Output};
use super::connection::{Auth, HeaderValue, Protocol};
use super::duration::{Interval, TimeSpan};
use super::effort::Effort;
use super::spanned::Spanned;

pub type Text = Spanned<String>;
pub type List = Spanned<Vec<Text>>;

/// The policy of rallygate.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = ".rallygate.toml")]
pub struct File {
    /// A shared policy that this one is laid over: `OWNER/REPO:FILE`, with an optional `@REF`.
    #[expect(dead_code, reason = "it is read before the files are joined")]
    pub extends: Option<Text>,
    /// The language of findings, rulings and replies.
    #[schemars(extend("default" = "en"))]
    pub language: Option<Text>,
    /// Who may override, reset and renew a budget. By default, the repository's admins.
    pub maintainers: Option<List>,
    /// Models, agent CLIs and commands, by name.
    #[serde(default)]
    pub agents: BTreeMap<Text, Agent>,
    /// Who reviews, and what.
    #[serde(default)]
    pub review: Review,
    /// Paths that only some providers may see.
    #[serde(default)]
    pub restrict: Vec<Restrict>,
    /// Which branches get the status, and who must approve.
    #[serde(default)]
    pub gate: Gate,
    /// People who must approve, by role.
    #[serde(default)]
    pub roles: BTreeMap<Text, Role>,
    /// Changes that no model reviews.
    #[serde(default)]
    pub skip: Vec<Spanned<Skip>>,
    /// What may be spent.
    #[serde(default)]
    pub budget: Budget,
    /// Who fixes findings, and what a fix must pass.
    #[serde(default)]
    pub fix: Fix,
    /// Whether and how rallygate merges.
    #[serde(default)]
    pub merge: Merge,
    /// Answers to people's notes.
    pub triage: Option<Triage>,
    /// Where watches can send events, by name.
    #[serde(default)]
    pub targets: BTreeMap<Text, Target>,
    /// What the repository's rules ask of rallygate's own commits.
    #[serde(default)]
    pub commits: Commits,
    /// How the journal is locked and archived.
    #[serde(default)]
    pub journal: Journal,
}

/// Has exactly one of `api`, `cli` and `command`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Agent {
    /// The model API that it speaks.
    pub api: Option<Api>,
    /// The agent CLI that it runs.
    pub cli: Option<Cli>,
    /// A program and its arguments.
    pub command: Option<List>,
    /// The model, as its provider spells it.
    pub model: Option<Text>,
    /// Who receives the code.
    pub provider: Option<Text>,
    /// Another server than the vendor's.
    pub base_url: Option<Text>,
    /// The variable that holds the key.
    pub key_env: Option<Text>,
    /// A program and its arguments. It prints the key, and is run again as that expires.
    pub key_command: Option<List>,
    /// A file that holds the key. It is read for each request.
    pub key_file: Option<Text>,
    /// The header for the key, if not the API's usual one.
    pub auth: Option<Spanned<Auth>>,
    /// `responses` or `chat` for OpenAI's API, or `vertex` for the other two on Vertex AI.
    pub protocol: Option<Spanned<Protocol>>,
    /// More headers. Write a secret value as `{ env = "VARIABLE" }`.
    pub headers: Option<Spanned<BTreeMap<String, HeaderValue>>>,
    /// Query parameters for every request.
    pub query: Option<Spanned<BTreeMap<String, String>>>,
    /// More fields for the body of every request.
    pub body: Option<Spanned<serde_json::Map<String, serde_json::Value>>>,
    /// How hard the model thinks. Reviewers and judges default to high; `auto` sends nothing.
    pub effort: Option<Spanned<Effort>>,
    /// The time allowed for one task, with its retries and tool calls.
    #[schemars(extend("default" = "15m"))]
    pub timeout: Option<TimeSpan>,
    /// The size of the model's context window.
    #[schemars(extend("minimum" = 1000))]
    pub context_tokens: Option<Spanned<u32>>,
    /// The longest answer, thinking included.
    #[schemars(extend("minimum" = 1))]
    pub max_output_tokens: Option<Spanned<u32>>,
    /// Whether the model may read the repository.
    #[schemars(extend("default" = true))]
    pub tools: Option<Spanned<bool>>,
    /// Variables to pass to a command or a CLI.
    pub env: Option<List>,
    /// More folders that it may read.
    pub read: Option<List>,
    /// What a command prints.
    #[schemars(extend("default" = "json"))]
    pub output: Option<Spanned<Output>>,
    /// Who posts the seat's comment.
    #[schemars(extend("default" = "rallygate"))]
    pub publish: Option<Spanned<Publish>>,
    /// The login that posts it, with `publish = "self"`.
    pub author: Option<Text>,
    /// Dollars for a million tokens. It overrides the built-in list price.
    pub price: Option<Price>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Price {
    /// Input tokens.
    #[schemars(extend("minimum" = 0))]
    pub input: Spanned<f64>,
    /// Input read from a cache. By default, the same as `input`.
    #[schemars(extend("minimum" = 0))]
    pub cached: Option<Spanned<f64>>,
    /// Input written to a cache. By default, the same as `input`.
    #[schemars(extend("minimum" = 0))]
    pub cache_write: Option<Spanned<f64>>,
    /// Output tokens, reasoning included.
    #[schemars(extend("minimum" = 0))]
    pub output: Spanned<f64>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Publish {
    Rallygate,
    #[serde(rename = "self")]
    Itself,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Review {
    /// Seats that must finish.
    pub required: Option<List>,
    /// Seats whose findings count, and whose failure does not.
    pub bonus: Option<List>,
    /// An agent, or false for none.
    pub judge: Option<Spanned<Judge>>,
    /// Who takes over from each agent, in order.
    #[serde(default)]
    pub fallback: BTreeMap<Text, List>,
    /// What each seat reviews.
    pub axes: Option<Spanned<Vec<Axis>>>,
    /// The lowest severity that blocks.
    #[schemars(extend("default" = "blocker"))]
    pub block_on: Option<Severity>,
    /// Files that are listed, and not read.
    pub ignore: Option<List>,
    /// Guidance files, and folders of rule files. They replace the usual ones.
    pub guidance: Option<List>,
    /// Ask the seats again when code that their review relied on has changed.
    #[schemars(extend("default" = true))]
    pub recheck: Option<bool>,
    /// Which of the seats' comments stay on a pull request.
    #[schemars(extend("default" = "all"))]
    pub receipts: Option<Receipts>,
    /// Review drafts unasked.
    #[serde(default)]
    pub drafts: bool,
    /// When changes by people without write access are reviewed.
    #[schemars(extend("default" = "on-request"))]
    pub outsiders: Option<When>,
    /// What changes to some paths, or of some size, need beyond this.
    #[serde(default)]
    pub rules: Vec<Spanned<Rule>>,
}

/// A rule applies if the change matches `paths` and `min_lines`, as far as they are set.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    /// What the summary calls it. By default, its paths and size.
    pub name: Option<Text>,
    /// It applies when one of these changes, and only to them.
    pub paths: Option<List>,
    /// It applies from this many added and removed lines on, counted in its paths.
    pub min_lines: Option<usize>,
    /// More seats that must finish. They read only the rule's paths.
    pub required: Option<List>,
    /// Roles that must approve.
    pub roles: Option<List>,
    /// The lowest severity that blocks in its paths.
    pub block_on: Option<Severity>,
    /// What the reviewers and the judge are told about its paths.
    pub instructions: Option<Text>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected an agent's name, or false")]
pub enum Judge {
    Named(String),
    Wanted(bool),
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Axis {
    Standards,
    Spec,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Blocker,
    Should,
    Nit,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum When {
    OnRequest,
    Always,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Receipts {
    All,
    Latest,
}

/// Paths, and the only providers that may see them.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Restrict {
    /// Patterns, as in .gitignore.
    pub paths: List,
    /// The providers that may see them.
    pub allow: List,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Gate {
    /// `advisory` reviews and comments, but holds nothing back and merges nothing.
    #[schemars(extend("default" = "enforce"))]
    pub mode: Option<GateMode>,
    /// Whether a change to the gate's own rules needs a maintainer other than its author.
    #[schemars(extend("default" = true))]
    pub guard_rules: Option<bool>,
    /// Targets whose status is named `rallygate`.
    pub branches: Option<List>,
    /// Make a role of each CODEOWNERS rule that a change touches.
    #[serde(default)]
    pub codeowners: bool,
    /// How long a verdict may be owed before a reminder, or false.
    #[schemars(extend("default" = "24h"))]
    pub remind_after: Option<Interval>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum GateMode {
    Enforce,
    Advisory,
}

/// Without `paths` or `required`, it is required on request, or by a rule.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Role {
    /// Logins.
    pub users: Option<List>,
    /// Teams or groups, such as `acme/security`.
    pub teams: Option<List>,
    /// It is required when these change.
    pub paths: Option<List>,
    /// It is always required.
    #[serde(default)]
    pub required: bool,
    /// It takes no approval from someone who pushed code to the change.
    #[serde(default)]
    pub independent: bool,
}

/// A change is skipped if it matches every key that is set.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Skip {
    /// Logins.
    pub authors: Option<List>,
    /// Every changed path must match.
    pub paths: Option<List>,
    /// The most lines that it may add and remove.
    pub max_lines: Option<usize>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Budget {
    /// Tokens for one pull request.
    pub tokens_per_change: Option<u64>,
    /// Dollars for one pull request.
    #[schemars(extend("minimum" = 0))]
    pub usd_per_change: Option<Spanned<f64>>,
    /// Tokens in a calendar month.
    pub tokens_per_month: Option<u64>,
    /// Dollars in a calendar month.
    #[schemars(extend("minimum" = 0))]
    pub usd_per_month: Option<Spanned<f64>>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Fix {
    /// Who fixes.
    pub agent: Option<Text>,
    /// Whether it waits to be asked.
    #[schemars(extend("default" = "on-request"))]
    pub when: Option<Spanned<When>>,
    /// Commands that must pass before a push.
    #[serde(default)]
    #[schemars(inner(length(min = 1)))]
    pub checks: Vec<List>,
    /// Variables to pass to the checks.
    pub env: Option<List>,
    /// More folders that the checks may read.
    pub read: Option<List>,
    /// The time allowed for each check.
    #[schemars(extend("default" = "15m"))]
    pub check_timeout: Option<TimeSpan>,
    /// The most fixes since a person last pushed or asked.
    #[schemars(extend("default" = 3, "minimum" = 1))]
    pub max_rallies: Option<Spanned<u32>>,
    /// How often a draft goes back to the implementer.
    #[schemars(extend("default" = 2))]
    pub retries: Option<u32>,
    /// On an issue, asks for a pull request.
    #[schemars(extend("default" = "rally"))]
    pub label: Option<Text>,
    /// More paths that no fix may edit.
    pub protect: Option<List>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Merge {
    /// Merge once the gate and the other checks are green.
    #[serde(default)]
    pub on_pass: bool,
    /// How to merge.
    #[schemars(extend("default" = "squash"))]
    pub method: Option<Method>,
    /// Checks that must be present.
    pub checks: Option<List>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Method {
    Merge,
    Squash,
    Rebase,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Triage {
    /// Who sorts and answers them.
    pub agent: Text,
    /// Whether a note may lead to a commit.
    #[schemars(extend("default" = "reply"))]
    pub mode: Option<Mode>,
    /// Bots whose notes are checked against the code.
    pub review_bots: Option<List>,
    /// Bots whose words stay confidential.
    pub security_bots: Option<List>,
    /// Who is mentioned when a note needs a person.
    pub operators: Option<List>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    Reply,
    Fix,
}

/// A place that events can be sent to.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Target {
    /// The kind of target.
    pub kind: TargetKind,
    /// The variable that holds its URL.
    pub url_env: Option<Text>,
    /// The variable that holds a webhook's signing secret.
    pub secret_env: Option<Text>,
    /// The types of event that it gets from every pull request, such as `gate`, `override` and `bypass`.
    pub watch: Option<List>,
    /// The issue's number.
    #[schemars(extend("minimum" = 1))]
    pub number: Option<Spanned<u64>>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum TargetKind {
    Slack,
    Webhook,
    Issue,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Journal {
    /// How long a killed run keeps others waiting.
    #[schemars(extend("default" = "5m"))]
    pub lease: Option<TimeSpan>,
    /// How long after its end a journal is archived.
    #[schemars(extend("default" = "30d"))]
    pub archive_after: Option<TimeSpan>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Commits {
    /// Starts each message, followed by a space.
    pub prefix: Option<Text>,
    /// Whether each message ends with `Signed-off-by`.
    #[serde(default)]
    pub sign_off: bool,
    /// The author's address, in place of that of the token's account.
    pub email: Option<Text>,
}
