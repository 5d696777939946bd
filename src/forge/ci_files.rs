//! What `doctor` tells an adapter of a repository's CI, and the checks that adapters share.

use crate::domain::doctor::Check;
use crate::domain::fault::Result;
use crate::domain::ids::Oid;
use crate::domain::text;
use crate::git::Files;

pub struct CiSetup<'a> {
    /// The default branch's.
    pub files: &'a dyn Files,
    /// Whether the policy has rallygate merge.
    pub merges: bool,
}

pub struct CiReport {
    /// The paths of the CI files that the forge reads, and that mention rallygate.
    pub workflows: Vec<String>,
    pub checks: Vec<Check>,
}

pub struct CiFile {
    pub path: String,
    pub text: String,
}

impl CiFile {
    pub fn mentions_rallygate(&self) -> bool {
        self.text.contains("rallygate")
    }

    /// Its lines, without indentation, list marks and comments.
    fn lines(&self) -> impl Iterator<Item = &str> {
        let lines = self.text.lines().map(|line| line.trim_start_matches([' ', '\t', '-']));
        let lines = lines.filter(|line| !line.starts_with('#'));
        lines.map(|line| line.split(" #").next().unwrap_or_default().trim_end())
    }

    /// The values of this key, at any depth.
    pub fn values<'a>(&'a self, key: &'a str) -> impl Iterator<Item = &'a str> {
        let values = self.lines().filter_map(move |line| line.strip_prefix(key)?.strip_prefix(':'));
        values.map(|value| value.trim_matches([' ', '"', '\'']))
    }

    pub fn has_key(&self, key: &str) -> bool {
        self.values(key).next().is_some()
    }

    /// A warning for each use of rallygate's action whose ref can move.
    pub fn moving_actions(&self) -> Vec<Check> {
        // A fork may have any name, but a file of ours uses no other action.
        let is_ours =
            |action: &&str| action.contains("rallygate") || self.path.contains("rallygate");
        let uses = self.values("uses").filter(is_ours).filter_map(|it| it.rsplit_once('@'));
        uses.filter_map(|(action, git_ref)| moving_ref(&self.path, action, git_ref)).collect()
    }
}

impl CiSetup<'_> {
    pub async fn read(&self, is_wanted: impl Fn(&str) -> bool) -> Result<Vec<CiFile>> {
        let mut found = Vec::new();
        for entry in self.files.list().await? {
            let path = entry.path.to_string();
            if is_wanted(&path)
                && let Some(blob) = self.files.read(&entry.path).await?
            {
                found.push(CiFile { path, text: text::decode(&blob.bytes).into_owned() });
            }
        }
        Ok(found)
    }
}

pub fn warning(message: impl Into<String>, fix: impl Into<String>) -> Check {
    Check::warning("workflow", message, fix)
}

/// A warning, unless the ref is a whole commit id.
pub fn moving_ref(path: &str, source: &str, git_ref: &str) -> Option<Check> {
    Oid::try_from(git_ref.to_owned()).is_err().then(|| {
        warning(
            format!(
                "{path} runs `{source}` at `{git_ref}`; whoever can move that ref gets your keys"
            ),
            "check that you trust that repository, and name a whole commit id in place of the ref",
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_commit_id_pins_the_action() {
        let warnings = |path: &str, step: &str| {
            let file = CiFile { path: path.into(), text: format!("steps:\n  {step}\n") };
            file.moving_actions().len()
        };
        let pinned = format!("- uses: 'acme/rallygate@{}' # v1", "a".repeat(40));

        assert_eq!(warnings("ci.yml", &pinned), 0);
        assert_eq!(warnings("ci.yml", "# - uses: acme/rallygate@main"), 0);
        assert_eq!(warnings("ci.yml", "- uses: actions/checkout@v6"), 0);
        assert_eq!(warnings("ci.yml", "- uses: acme/rallygate@v1.0.0"), 1);
        assert_eq!(warnings("rallygate.yml", "- uses: https://git.test/acme/gate@abc1234"), 1);
    }
}
