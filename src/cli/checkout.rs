//! Finds a checkout of the repository on this disk, whose objects need no download.

use std::path::{Path, PathBuf};

use super::env::Env;
use super::location::{Location, Web};
use crate::domain::fault::Result;
use crate::git::Repo;

/// The git folder of the CI job's checkout if the job is this repository's, else of the clone that
/// we run in if its `origin` is this repository.
pub async fn find(env: &Env, web: &Web, in_its_job: bool) -> Option<PathBuf> {
    let workspace = ["GITHUB_WORKSPACE", "CI_PROJECT_DIR"].iter().find_map(|name| env.get(name));
    if let Some(workspace) = workspace.filter(|_| in_its_job) {
        return Some(Path::new(workspace).join(".git"));
    }
    clone_of(web).await.unwrap_or_else(|fault| {
        tracing::debug!("no clone is used: {}", fault.message);
        None
    })
}

async fn clone_of(web: &Web) -> Result<Option<PathBuf>> {
    let repo = Repo::discover(Path::new("."))?;
    match repo.worktree().await?.origin.as_deref().map(Location::parse).transpose()? {
        // The host may differ, as it does over SSH or for a mirror.
        Some(Location::Web(origin)) if web.is(&origin.segments) => {
            repo.common_dir().await.map(Some)
        }
        _ => Ok(None),
    }
}
