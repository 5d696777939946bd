//! A commit that a later fix or revert names as the cause of a bug.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

use super::ids::Oid;
use super::path::RepoPath;
use super::words;

/// A finding this near to a mended line counts as being at it.
pub const NEAR_LINES: u32 = 3;

#[derive(Clone, Debug)]
pub struct Regression {
    pub cause: Oid,
    /// The first line of the cause's message.
    pub title: String,
    /// Newest first.
    pub fixes: Vec<Oid>,
    /// The lines that the fixes changed, or added others below, by their numbers at the cause.
    pub mended: BTreeMap<RepoPath, BTreeSet<u32>>,
}

impl Regression {
    pub fn is_mended_near(&self, path: &RepoPath, (first, last): (u32, u32)) -> bool {
        let near = first.saturating_sub(NEAR_LINES)..=last.max(first).saturating_add(NEAR_LINES);
        self.mended.get(path).is_some_and(|lines| lines.range(near).next().is_some())
    }
}

/// How a message names a cause.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Named {
    /// By the start of its id.
    Commit(String),
    Pull(u64),
}

/// A commit that came to a branch, with the causes that its message names.
#[derive(Clone, Debug)]
pub struct LandedCommit {
    pub id: Oid,
    /// Of the commit on the first-parent line that brought it, counted from the tip.
    pub position: usize,
    pub causes: Vec<Named>,
}

/// The causes that a commit's message names.
pub fn causes_in(message: &str) -> Vec<Named> {
    const BLAME: &str =
        r"reverts?|regress[a-z]*|introduced|caused|broken?|breakage|bug\s+(?:added|from|since|in)";
    static PATTERN: LazyLock<Option<Regex>> = LazyLock::new(|| {
        // The words between may hold a version or an address, but not the end of a sentence.
        let commit = format!(
            r"(?:fixes:?\s+(?:commit\s+)?|(?:{BLAME})\b(?:[^.\n]|\.\S|\n[^\n]){{0,70}}?)\b(?<commit>[0-9a-f]{{7,40}})\b"
        );
        let pull = format!(
            r"(?:(?:{BLAME})\s+(?:in|by|from|since|with)\s+(?:pr\s+)?|reverts\s+[\w./-]*)#(?<pull>\d+)"
        );
        RegexBuilder::new(&format!(r"\b(?:{pull}|{commit})"))
            .unicode(false)
            .case_insensitive(true)
            .build()
            .ok()
    });
    let found = PATTERN.iter().flat_map(|pattern| pattern.captures_iter(message.as_bytes()));
    let named = found.filter_map(|captures| {
        let text = |group| str::from_utf8(captures.name(group)?.as_bytes()).ok();
        let commit = text("commit").map(|id| Named::Commit(id.to_ascii_lowercase()));
        commit.or_else(|| text("pull")?.parse().ok().map(Named::Pull))
    });
    named.collect()
}

/// The pull request that a commit merged, if its subject is one that a forge wrote.
pub fn merged_pull(subject: &str) -> Option<u64> {
    let starts = ["Merge pull request #", "Auto merge of #"];
    let merged = starts.iter().find_map(|start| subject.strip_prefix(start)?.split(' ').next());
    let squashed = || Some(subject.strip_suffix(')')?.rsplit_once("(#")?.1);
    merged.or_else(squashed)?.parse().ok()
}

/// Whether a fix edits this file to show or to record itself, and not to mend anything.
pub fn is_test_or_document(path: &RepoPath) -> bool {
    const WORDS: &str = "test tests testdata testsuite spec specs doc docs changelog changes news \
        md rst txt adoc asciidoc";
    let name = path.to_string().replace("Test", " test ").replace('_', " ").to_lowercase();
    words::of(&name).any(|(_, word)| words::is_among(WORDS, word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cause_is_a_commit_or_a_pull_request_that_the_message_blames() {
        let commit = || vec![Named::Commit("abc1234".into())];
        let rows = [
            ("Revert \"Add it\"\n\nThis reverts commit abc1234.", commit()),
            ("Mend it\n\nFixes: abc1234 (\"Add it\")", commit()),
            ("A regression in 7.64.0 from\ncommit ABC1234", commit()),
            ("Introduced by https://forge.example/a/b/commit/abc1234", commit()),
            ("Regression from #12. Fixes #13", vec![Named::Pull(12)]),
            ("Reverts acme/app#12", vec![Named::Pull(12)]),
            ("Mend a regression. See abc1234", vec![]),
            ("Follow-up to abc1234\n\nFixes #13", vec![]),
        ];
        for (message, causes) in rows {
            assert_eq!(causes_in(message), causes, "{message}");
        }
        let subjects = ["Add it (#12)", "Merge pull request #12 from bob/x", "Mend #12"];
        assert_eq!(subjects.map(merged_pull), [Some(12), Some(12), None]);
    }

    #[test]
    fn tests_and_documents_are_told_by_their_paths() {
        for path in ["tests/a.c", "a_test.go", "src/CartTest.java", "a.spec.ts", "NEWS", "x/a.md"] {
            assert!(is_test_or_document(&RepoPath::parse(path)), "{path}");
        }
        assert!(!is_test_or_document(&RepoPath::parse("src/latest_docker.rs")));
    }
}
