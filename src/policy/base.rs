//! The value of `extends`: a policy file in a repository on the same forge.

use std::fmt;

use crate::domain::path::RepoPath;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Base {
    /// Such as `acme/policies`.
    pub repository: String,
    pub path: RepoPath,
    /// A branch, a tag or a whole commit id. `None` is that repository's default branch.
    pub git_ref: Option<String>,
}

impl Base {
    /// Reads `OWNER/REPO:FILE`. `@REF` may follow the file or the repository.
    pub(super) fn parse(text: &str) -> Option<Self> {
        let (repository, path) = text.trim().split_once(':')?;
        let (repository, path, git_ref) = match (repository.split_once('@'), path.split_once('@')) {
            (Some((repository, git_ref)), _) => (repository, path, Some(git_ref)),
            (None, Some((path, git_ref))) => (repository, path, Some(git_ref)),
            (None, None) => (repository, path, None),
        };
        let path = path.trim_start_matches("./");
        let is_step = |step: &str| !step.trim_matches('.').is_empty();
        let is_name = |name: &str| {
            is_step(name) && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        let is_valid = repository.contains('/')
            && repository.split('/').all(is_name)
            && path.split('/').all(is_step)
            && git_ref.is_none_or(|it| !it.is_empty() && !it.contains(char::is_whitespace));
        is_valid.then(|| Self {
            repository: repository.into(),
            path: RepoPath::from_bytes(path),
            git_ref: git_ref.map(String::from),
        })
    }

    /// Whether both name the same file, if perhaps at different refs.
    pub fn is_same_file(&self, other: &Self) -> bool {
        self.repository.eq_ignore_ascii_case(&other.repository) && self.path == other.path
    }

    /// Whether it is a file on the default branch of this repository.
    pub fn is_on_default_branch_of(&self, repository: &str) -> bool {
        self.git_ref.is_none() && self.repository.eq_ignore_ascii_case(repository)
    }
}

impl fmt::Display for Base {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.repository, self.path)?;
        self.git_ref.iter().try_for_each(|git_ref| write!(f, "@{git_ref}"))
    }
}
