//! What `init` tells an adapter, and what it gets back to write.

use std::path::Path;

/// The hosted copy of rallygate that CI installs.
pub struct InstallSource {
    /// The scheme, host and port, with no final slash.
    pub server: String,
    pub path: String,
    pub git_ref: String,
}

impl InstallSource {
    pub const GITHUB: &str = "https://github.com";

    pub fn url(&self) -> String {
        format!("{}/{}", self.server, self.path)
    }
}

pub struct SetupRequest<'a> {
    /// Whether to keep the secrets from every branch but the default one.
    pub hardened: bool,
    /// Whether the policy has rallygate merge.
    pub merges: bool,
    /// The root of the working tree.
    pub root: &'a Path,
    /// The repository's server, as in [`InstallSource`]. `None` if the checkout has no `origin`.
    pub server: Option<&'a str>,
    pub from: &'a InstallSource,
    /// The container image, if the user named one.
    pub image: Option<&'a str>,
    /// A phrase that names the model keys to store, such as `two of A, B and C`.
    pub keys: &'a str,
}

#[derive(Default)]
pub struct Setup {
    pub workflows: Vec<Workflow>,
    /// A branch with no history, and the one file that it holds.
    pub branch: Option<(&'static str, Workflow)>,
    /// What the user must still do, in order.
    pub steps: Vec<String>,
}

/// A CI file that runs rallygate.
pub struct Workflow {
    pub path: String,
    pub text: String,
    /// Whether the project's own jobs go in the same file.
    pub is_shared: bool,
}

impl Workflow {
    pub fn own(path: impl Into<String>, text: impl Into<String>) -> Self {
        Self { path: path.into(), text: text.into(), is_shared: false }
    }
}

pub const COMMIT_STEP: &str = "Commit these files, and bring them to the default branch.";
