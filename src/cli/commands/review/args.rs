//! The arguments of `review`.

use std::path::PathBuf;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A pull request or, with `--repo PATH`, a branch [default: the working tree]
    #[arg(conflicts_with_all = ["staged", "base", "last"])]
    pub target: Option<String>,
    /// Only what is staged
    #[arg(long, conflicts_with = "last")]
    pub staged: bool,
    /// Also the commits since the work branched off from this
    #[arg(long, value_name = "REF", conflicts_with = "last")]
    pub base: Option<String>,
    /// The last N merged pull requests or, with `--repo PATH`, commits of the default branch
    #[arg(long, value_name = "N")]
    pub last: Option<std::num::NonZeroU16>,
    /// Seat these agents instead of the policy's panel
    #[arg(long = "reviewer", value_name = "AGENT", value_delimiter = ',')]
    pub reviewers: Vec<String>,
    /// List what would be reviewed and estimate the cost; call no agent
    #[arg(long, conflicts_with = "sarif")]
    pub dry_run: bool,
    /// Also write the open findings as SARIF
    #[arg(long, value_name = "FILE")]
    pub sarif: Option<PathBuf>,
}
