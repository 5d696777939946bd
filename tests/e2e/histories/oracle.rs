//! Asks git what a merge would change, and looks for each such line in a seat's prompts.

use std::collections::BTreeSet;

use serde_json::Value;

use super::story::{BRANCH, IGNORED, Story};
use crate::support::checkout::{git, git_command};

/// A line that is added or removed, and where. With no `sign`, the mere fact that a file changes.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Line {
    path: String,
    /// The `def` line above it.
    function: String,
    sign: String,
    text: String,
}

/// Collects the lines of a diff.
#[derive(Default)]
struct Reader {
    path: String,
    /// The last `def` line in the old file, and in the new.
    old_function: String,
    new_function: String,
    lines: BTreeSet<Line>,
}

impl Reader {
    fn file(&mut self, path: &str) {
        self.path = path.into();
        self.lines.insert(Line { path: path.into(), ..Line::default() });
    }

    fn hunk(&mut self, heading: &str) {
        let function = if heading.starts_with("def ") { heading } else { "" };
        (self.old_function, self.new_function) = (function.into(), function.into());
    }

    fn line(&mut self, sign: &str, text: &str) {
        if text.starts_with("def ") && sign != "+" {
            self.old_function = text.into();
        }
        if text.starts_with("def ") && sign != "-" {
            self.new_function = text.into();
        }
        let function = match sign {
            "+" => self.new_function.clone(),
            "-" => self.old_function.clone(),
            _ => return,
        };
        self.lines.insert(Line {
            path: self.path.clone(),
            function,
            sign: sign.into(),
            text: text.into(),
        });
    }

    fn git_diff(&mut self, diff: &str) {
        let mut is_in_hunk = false;
        for line in diff.lines() {
            if let Some(paths) = line.strip_prefix("diff --git ") {
                self.file(paths.split_once(" b/").unwrap().1);
                is_in_hunk = false;
            } else if line.starts_with("@@ ") {
                self.hunk(line.splitn(3, "@@").nth(2).unwrap().trim());
                is_in_hunk = true;
            } else if is_in_hunk && let Some((sign, text)) = line.split_at_checked(1) {
                self.line(sign, text);
            }
        }
    }

    fn prompt(&mut self, prompt: &str) {
        let diff = prompt.lines().skip_while(|line| !line.starts_with("<<<BEGIN diff ")).skip(1);
        for line in diff.take_while(|line| !line.starts_with("<<<END diff ")) {
            if let Some(heading) = line.strip_prefix("=== ") {
                self.file(heading.split_once(" (").unwrap().0);
            } else if let Some(heading) = line.strip_prefix("@@") {
                self.hunk(heading.trim());
            } else if let Some(sign) = line.get(6..7) {
                self.line(sign, line.get(8..).unwrap_or_default());
            }
        }
    }
}

/// What `git merge-tree` would change in the target.
pub struct Merge(BTreeSet<Line>);

impl Merge {
    /// `None` if git finds a conflict.
    pub fn of(story: &Story) -> Option<Self> {
        let mut merge = git_command(story.path());
        let output = merge.args(["merge-tree", "--write-tree", "HEAD", BRANCH]).output().unwrap();
        if output.status.code() == Some(1) {
            return None;
        }
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let tree = String::from_utf8(output.stdout).unwrap();
        let diff = |path: &str| {
            git(
                story.path(),
                &["diff-tree", "-p", "--find-renames", "HEAD", tree.trim(), "--", path],
            )
        };
        let (mut reader, whole) = (Reader::default(), diff("."));
        // What is renamed out of the ignored folder was never read, so all of it counts as new.
        for file in whole.split("diff --git ").skip(1) {
            let new = file.lines().find_map(|line| line.strip_prefix("rename to "));
            let was_ignored = file.starts_with(&format!("a/{IGNORED}")) && story.target_ignores();
            match new {
                Some(new) if was_ignored => reader.git_diff(&diff(new)),
                _ => reader.git_diff(&format!("diff --git {file}")),
            }
        }
        Some(Self(reader.lines))
    }

    /// `unread` is the list of unread files that the run printed.
    pub fn first_missed(&self, prompts: &[String], unread: &Value) -> Option<String> {
        let mut seen = Reader::default();
        prompts.iter().for_each(|prompt| seen.prompt(prompt));
        let is_named =
            |line: &&Line| unread.as_array().unwrap().iter().any(|it| it["path"] == line.path);
        self.0.difference(&seen.lines).find(|line| !is_named(line)).map(|line| format!("{line:?}"))
    }
}
