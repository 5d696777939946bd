//! Finds a checkout of the repository on this disk, whose objects need no download.

use std::path::{Path, PathBuf};

use super::location::{Location, RepoUrl};
use crate::cli::env::Env;
use crate::domain::fault::Result;
use crate::domain::ids::Branch;
use crate::git::Repo;

pub struct Checkout {
    pub git_dir: PathBuf,
    /// The branch that a person has checked out.
    pub branch: Option<Branch>,
}

/// A local copy of the repository: the CI job's checkout if the job belongs to
/// it, else the clone that we run in if its `origin` is the repository.
pub async fn find(env: &Env, repo_url: &RepoUrl, in_its_job: bool) -> Option<Checkout> {
    let workspace = ["GITHUB_WORKSPACE", "CI_PROJECT_DIR"].iter().find_map(|name| env.get(name));
    if in_its_job && let Some(workspace) = workspace {
        return Some(Checkout { git_dir: Path::new(workspace).join(".git"), branch: None });
    }
    clone_of(repo_url).await.unwrap_or_else(|fault| {
        tracing::debug!("no clone is used: {}", fault.message);
        None
    })
}

async fn clone_of(repo_url: &RepoUrl) -> Result<Option<Checkout>> {
    let repo = Repo::discover(Path::new("."))?;
    let worktree = repo.worktree().await?;
    match worktree.origin.as_deref().map(Location::parse).transpose()? {
        // The host may differ, as it does over SSH or for a mirror.
        Some(Location::Url(origin)) if repo_url.is(&origin.segments) => {
            Ok(Some(Checkout { git_dir: repo.common_dir().await?, branch: worktree.branch }))
        }
        _ => Ok(None),
    }
}
