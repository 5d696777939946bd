//! The parts of GitLab's replies that several modules read.

use serde::Deserialize;

use crate::domain::ids::{Login, Oid};

#[derive(Clone, Deserialize)]
pub struct User {
    pub id: u64,
    pub username: Login,
}

/// The commits that name one version of a merge request's diff.
#[derive(Clone, Deserialize)]
pub struct DiffRefs {
    pub base_sha: Option<Oid>,
    pub start_sha: Option<Oid>,
    pub head_sha: Option<Oid>,
}

/// How the project merges. The Free plan has no trains.
#[derive(Deserialize)]
pub struct MergeSettings {
    pub merge_method: Option<String>,
    pub merge_pipelines_enabled: Option<bool>,
    pub merge_trains_enabled: Option<bool>,
}
