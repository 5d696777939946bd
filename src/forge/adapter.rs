//! What the command line must know of a hosted forge before it has connected to one.

use std::path::Path;

use async_trait::async_trait;

use super::connection::{Connection, Hosted};
use crate::domain::fault::Result;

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

    /// How the paths of its CI files start.
    fn workflow_prefixes(&self) -> &'static [&'static str];

    /// What `init` writes and advises. `None` if a hardened setup is asked for, and it has none.
    fn setup(&self, request: &SetupRequest<'_>) -> Option<Setup>;

    /// Checks the credential, and reads the repository's current name and whom we act as.
    async fn connect(&self, connection: Connection) -> Result<Hosted>;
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

pub struct SetupRequest<'a> {
    /// Whether to keep the secrets from every branch but the default one.
    pub hardened: bool,
    /// The root of the working tree.
    pub root: &'a Path,
    /// A phrase that names the model keys to store, such as `two of A, B and C`.
    pub keys: &'a str,
}

pub struct Setup {
    pub workflows: Vec<Workflow>,
    /// What the user must still do, in order.
    pub steps: Vec<String>,
}

/// A CI file that runs rallygate.
pub struct Workflow {
    pub path: &'static str,
    pub text: &'static str,
    /// Whether the project's own jobs go in the same file.
    pub is_shared: bool,
}

pub const COMMIT_STEP: &str = "Commit these files, and bring them to the default branch.";

/// The web root of a server whose repositories are at `owner/name`, with no final slash.
pub fn web_root(origin: &str, segments: &[String]) -> String {
    let prefix = &segments[..segments.len().saturating_sub(2)];
    prefix.iter().fold(origin.to_owned(), |root, segment| format!("{root}/{segment}"))
}

/// The part of a host's name before its first dot.
pub fn first_label(host: &str) -> &str {
    host.split_once('.').map_or(host, |(label, _)| label)
}
