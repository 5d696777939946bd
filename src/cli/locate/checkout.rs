//! Finds a checkout of the repository on this disk, whose objects need no download.

use std::path::{Path, PathBuf};

use super::location::{Location, RepoUrl};
use crate::cli::env::Env;
use crate::domain::fault::Result;
use crate::git::Repo;

/// The git folder of a local copy of the repository: the CI job's checkout if the job belongs to
/// it, else the clone that we run in if its `origin` is the repository.
pub async fn find(env: &Env, repo_url: &RepoUrl, in_its_job: bool) -> Option<PathBuf> {
    let workspace = ["GITHUB_WORKSPACE", "CI_PROJECT_DIR"].iter().find_map(|name| env.get(name));
    if in_its_job && let Some(workspace) = workspace {
        return Some(Path::new(workspace).join(".git"));
    }
    clone_of(repo_url).await.unwrap_or_else(|fault| {
        tracing::debug!("no clone is used: {}", fault.message);
        None
    })
}

async fn clone_of(repo_url: &RepoUrl) -> Result<Option<PathBuf>> {
    let repo = Repo::discover(Path::new("."))?;
    match repo.worktree().await?.origin.as_deref().map(Location::parse).transpose()? {
        // The host may differ, as it does over SSH or for a mirror.
        Some(Location::Url(origin)) if repo_url.is(&origin.segments) => {
            repo.common_dir().await.map(Some)
        }
        _ => Ok(None),
    }
}
