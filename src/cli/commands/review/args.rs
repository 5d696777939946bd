//! The arguments of `review`.

use std::path::PathBuf;

use crate::domain::ids::FindingId;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A pull request or, with `--repo PATH` or `--committed`, a branch [default: the working tree]
    #[arg(conflicts_with_all = ["staged", "last"])]
    pub target: Option<String>,
    /// Only what is staged
    #[arg(long, conflicts_with = "last")]
    pub staged: bool,
    /// Only the commits that the default branch lacks, and no uncommitted work
    #[arg(long, conflicts_with_all = ["staged", "last"])]
    pub committed: bool,
    /// Review all the work since it branched off from this, commits included
    #[arg(long, value_name = "REF", conflicts_with = "last")]
    pub base: Option<String>,
    /// What the work is meant to do. Later reviews of the branch keep it [default: its commit messages]
    #[arg(long, value_name = "TEXT", conflicts_with = "last")]
    pub spec: Option<String>,
    /// Forget the earlier answers on this branch, and ask anew
    #[arg(long)]
    pub fresh: bool,
    /// Have the judge rule again on a finding of the last review
    #[arg(long, value_name = "FINDING", requires = "reason", conflicts_with_all = ["last", "fresh", "dry_run"])]
    pub dispute: Option<FindingId>,
    /// Why that finding is wrong
    #[arg(long, value_name = "TEXT", requires = "dispute")]
    pub reason: Option<String>,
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
