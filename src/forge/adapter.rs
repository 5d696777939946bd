//! What the command line must know of a hosted forge before it has connected to one.

use async_trait::async_trait;

use super::connection::{Connection, Hosted};
use super::setup::{Setup, SetupRequest};
use crate::domain::fault::Result;
use crate::git::Remote;

/// One kind of hosted forge.
#[async_trait]
pub trait Adapter: Sync {
    /// Its name in `--forge` and in JSON output.
    fn name(&self) -> &'static str;

    /// The variable that holds its token, unless `RALLYGATE_TOKEN` is set.
    fn token_variable(&self) -> &'static str;

    fn url_forms(&self) -> UrlForms;

    /// Whether the host's name alone shows that it runs this forge.
    fn is_known_host(&self, host: &str) -> bool;

    /// API URLs at which only this kind of forge answers with JSON, even without a token. `origin`
    /// has no final slash, and `segments` is the rest of a repository's URL.
    fn probe_urls(&self, origin: &str, segments: &[String]) -> Vec<String>;

    /// Where it looks for CODEOWNERS, in order.
    fn codeowners_paths(&self) -> &'static [&'static str];

    /// What `init` writes and advises.
    fn setup(&self, request: &SetupRequest<'_>) -> Result<Setup>;

    /// Checks the credential, and reads the repository's current name and whom we act as.
    async fn connect(&self, connection: Connection) -> Result<Hosted>;

    /// Reaches the repository by git alone. A CI job's token may read public code that way, where
    /// the API refuses it.
    async fn remote(&self, connection: Connection) -> Result<Remote> {
        connection.remote_with_token()
    }

    /// What it takes to read another private repository than a job's own.
    fn access_hint(&self) -> &'static str;

    /// The paths of the repositories of the organisation at `connection.path`, without those that
    /// are archived or empty.
    async fn repositories(&self, connection: Connection) -> Result<Vec<String>>;
}

/// How a forge spells the URLs of a repository's web pages.
pub struct UrlForms {
    /// The path segment before a pull request's number.
    pub pull_segment: &'static str,
    /// The path segments that can stand before an issue's number.
    pub issue_segments: &'static [&'static str],
    /// A path segment that separates the repository from any of its pages.
    pub page_separator: Option<&'static str>,
    /// Whether a repository's path can be longer than `owner/name`.
    pub has_nested_paths: bool,
    /// Hosts on which the first two path segments are always the repository.
    pub owner_first_hosts: &'static [&'static str],
}

/// The web root of a server whose repositories are at `owner/name`, with no final slash.
pub fn web_root(origin: &str, segments: &[String]) -> String {
    let prefix = &segments[..segments.len().saturating_sub(2)];
    prefix.iter().fold(origin.to_owned(), |root, segment| format!("{root}/{segment}"))
}

/// The part of a host's name before its first dot.
pub fn first_label(host: &str) -> &str {
    host.split_once('.').map_or(host, |(label, _)| label)
}
