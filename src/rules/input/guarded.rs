//! Which files of a change decide how the gate itself works.

use std::collections::BTreeMap;

use crate::domain::brief::Guidance;
use crate::domain::change::Change;
use crate::domain::guard::RuleFile;
use crate::domain::path::RepoPath;
use crate::policy::{FILE_NAME, Guard, Policy};

const CODEOWNERS_FOLDERS: [&str; 6] = ["", "docs/", ".github/", ".gitlab/", ".gitea/", ".forgejo/"];
const CI_FOLDERS: [&str; 5] = [
    ".github/workflows/",
    ".github/actions/",
    ".gitea/workflows/",
    ".forgejo/workflows/",
    ".gitlab/",
];

/// By each name that such a file has in the change.
pub type RuleFiles = BTreeMap<RepoPath, RuleFile>;

/// Whether a forge reads a file here as part of its CI set-up.
pub fn is_ci_file(path: &RepoPath) -> bool {
    let path = path.to_string();
    (path.ends_with(".yml") || path.ends_with(".yaml"))
        && (path.contains("gitlab-ci") || CI_FOLDERS.iter().any(|it| path.starts_with(it)))
}

/// Whether the file is the policy of this repository, or one of its bases.
pub fn is_policy_file(policy: Option<&Policy>, repository: &str, path: &RepoPath) -> bool {
    let mut bases = policy.iter().flat_map(|policy| &policy.bases);
    path.as_bytes() == FILE_NAME.as_bytes()
        || bases.any(|base| base.path == *path && base.is_on_default_branch_of(repository))
}

/// `workflows` are the changed CI files that mention rallygate, and `guidance` is what was read for
/// this change.
pub fn files(
    policy: &Policy,
    repository: &str,
    change: &Change,
    workflows: &[RepoPath],
    guidance: &[Guidance],
) -> RuleFiles {
    let kind = |path: &RepoPath| {
        let name = path.to_string();
        if is_policy_file(Some(policy), repository, path) {
            Some(RuleFile::Policy)
        } else if name.strip_suffix("CODEOWNERS").is_some_and(|it| CODEOWNERS_FOLDERS.contains(&it))
        {
            Some(RuleFile::CodeOwners)
        } else if let Some(agent) = policy.agents.iter().find(|agent| agent.runs(path)) {
            Some(RuleFile::Program(agent.name.clone()))
        } else if workflows.contains(path) {
            Some(RuleFile::Workflow)
        } else {
            let is_guidance =
                is_named_as_guidance(policy, &name) || guidance.iter().any(|it| it.path == *path);
            is_guidance.then_some(RuleFile::Guidance)
        }
    };
    let paths = change.paths().filter(|_| policy.guard != Guard::Off);
    paths.filter_map(|path| Some((path.clone(), kind(path)?))).collect()
}

/// Whether an entry of `review.guidance` leads to this path, for some change.
fn is_named_as_guidance(policy: &Policy, path: &str) -> bool {
    let below_folders = path.match_indices('/').map(|(at, _)| &path[at + 1..]);
    let fits = |entry: &str, path: &str| {
        if entry.ends_with('/') { path.starts_with(entry) } else { path == entry }
    };
    policy.guidance.iter().any(|entry| match entry.strip_prefix('/') {
        Some(at_root) => fits(at_root, path),
        None => fits(entry, path) || below_folders.clone().any(|rest| fits(entry, rest)),
    })
}
