//! Which guidance files hold for a change, and how they lead to others. Reading them is the
//! engine's job.

use std::collections::BTreeSet;

use crate::domain::brief::Guidance;
use crate::domain::change::{Change, Content};
use crate::domain::path::RepoPath;
use crate::policy::{Globs, Policy};

/// The names that release 0.1 looked for by default.
const FIRST_NAMES: [&str; 3] = ["AGENTS.md", "CLAUDE.md", "CONTRIBUTING.md"];
const DOCUMENT_ENDINGS: [&str; 5] = [".md", ".mdc", ".rst", ".txt", ".adoc"];

/// A place where guidance could be.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Candidate {
    pub path: RepoPath,
    /// The folder that it holds for, with its slash. Empty for the whole repository.
    pub folder: RepoPath,
    /// The entry of `review.guidance` that leads here.
    pub entry: String,
}

impl Candidate {
    /// Whether it is a folder of rule files, which each say what they hold for.
    pub fn is_rule_folder(&self) -> bool {
        self.entry.ends_with('/')
    }

    /// Whether release 0.1 read a regular file here.
    pub fn was_always_read(&self, policy: &Policy) -> bool {
        let is_plain = !self.entry.starts_with('/') && !self.is_rule_folder();
        is_plain && (policy.names_guidance || FIRST_NAMES.contains(&self.entry.as_str()))
    }

    /// What it holds for, in words.
    pub fn scope(&self) -> String {
        match self.folder.as_bytes() {
            [] => "the whole repository".into(),
            _ => self.folder.to_string(),
        }
    }
}

/// Guidance that should have been read, and was not.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MissingGuidance {
    pub name: String,
    /// The file that links to it or imports it. `None` if the policy names it.
    pub wanted_by: Option<RepoPath>,
}

fn read_paths<'a>(policy: &'a Policy, change: &'a Change) -> impl Iterator<Item = &'a RepoPath> {
    let read = change
        .files
        .iter()
        .filter(|file| !policy.ignores(file) && matches!(file.content, Content::Text(_)));
    read.map(|file| &file.path)
}

/// Each entry in every folder above a file that is read, or at the root if it starts with a slash.
/// The shortest paths come first.
pub fn candidates(policy: &Policy, change: &Change) -> Vec<Candidate> {
    let root = RepoPath::from_bytes([]);
    let above = read_paths(policy, change).flat_map(|path| path.beside_ancestors(""));
    let folders: BTreeSet<RepoPath> = above.chain([root.clone()]).collect();
    let mut candidates = Vec::new();
    for entry in &policy.guidance {
        for folder in folders.iter().filter(|it| **it == root || !entry.starts_with('/')) {
            let path = [folder.as_bytes(), entry.trim_matches('/').as_bytes()].concat();
            let (path, folder, entry) = (RepoPath::from_bytes(path), folder.clone(), entry.clone());
            candidates.push(Candidate { path, folder, entry });
        }
    }
    candidates.sort_by_cached_key(|it| (it.path.components().count(), it.path.clone()));
    candidates
}

/// Where a link or an import in the file `from` leads. `None` if that is outside the repository.
pub fn resolve(from: &RepoPath, target: &[u8]) -> Option<RepoPath> {
    if target.starts_with(b"/") || target.starts_with(b"~") {
        return None;
    }
    let mut names: Vec<&[u8]> = from.components().collect();
    names.pop();
    for step in target.split(|byte| *byte == b'/') {
        match step {
            b"" | b"." => {}
            b".." => drop(names.pop()?),
            name => names.push(name),
        }
    }
    Some(RepoPath::from_bytes(names.join(&b'/')))
}

/// What follows each `@` that starts a word outside code. That may be a file, or somebody's name.
pub fn imports(text: &str) -> Vec<&str> {
    let (mut is_fenced, mut imports) = (false, Vec::new());
    for line in text.lines() {
        is_fenced ^= line.trim_start().starts_with("```");
        let prose = line.split('`').step_by(2).filter(|_| !is_fenced);
        let words = prose.flat_map(str::split_whitespace).filter_map(|word| word.strip_prefix('@'));
        imports.extend(words.map(|word| word.trim_end_matches(['.', ',', ';', ':', ')'])));
    }
    imports.retain(|it| !it.is_empty());
    imports
}

/// Whether a name can only be meant as a file with guidance in it.
pub fn is_document(name: &str) -> bool {
    DOCUMENT_ENDINGS.iter().any(|ending| name.ends_with(ending))
}

/// What a rule file holds for, in words. `None` if it does not hold for this change.
///
/// Its front matter decides, by the keys of Copilot, Cursor, Claude Code, Cline and Windsurf.
pub fn scope_of_rule(
    policy: &Policy,
    change: &Change,
    folder: &Candidate,
    rule: &RepoPath,
    text: &str,
) -> Option<String> {
    let has = |key: &str, value: &str| setting(text, key).iter().any(|it| it == value);
    let patterns = ["applyTo", "globs", "paths"].map(|key| setting(text, key)).concat();
    if has("excludeAgent", "code-review") {
        return None;
    } else if has("alwaysApply", "true") || has("trigger", "always_on") {
        return Some(folder.scope());
    } else if patterns.is_empty() {
        // Their own tools load these only when asked.
        let is_on_request = !setting(text, "trigger").is_empty()
            || [".mdc", ".instructions.md"]
                .iter()
                .any(|it| rule.as_bytes().ends_with(it.as_bytes()));
        return (!is_on_request).then(|| folder.scope());
    }
    let below = |path: &RepoPath| {
        path.as_bytes().strip_prefix(folder.folder.as_bytes()).map(RepoPath::from_bytes)
    };
    // A pattern that we cannot read must not hide its rule.
    let applies = Globs::new(patterns.iter().map(String::as_str), false).map_or(true, |globs| {
        read_paths(policy, change).filter_map(below).any(|it| globs.matches(&it))
    });
    applies.then(|| format!("{} in {}", patterns.join(", "), folder.scope()))
}

/// The values of one key of the front matter. It is not read as YAML, since Cursor's is none:
/// `globs: *.ts, *.tsx`.
fn setting(text: &str, key: &str) -> Vec<String> {
    let mut lines = text.split(['\n', '\r']).map(str::trim);
    let has_front_matter = lines.next() == Some("---");
    let front_matter = lines.take_while(|line| has_front_matter && *line != "---");
    let value_in = |line: &'_ str| line.strip_prefix(key)?.strip_prefix(':').map(String::from);
    let mut from_key = front_matter.skip_while(|line| value_in(line).is_none());
    let inline = from_key.next().and_then(value_in);
    let listed = from_key.map_while(|line| line.strip_prefix("- ")).map(String::from);
    inline.into_iter().chain(listed).flat_map(|value| items(&value)).collect()
}

/// Splits at the commas outside braces, and takes off brackets and quotes.
fn items(value: &str) -> Vec<String> {
    let value = value.split(" #").next().unwrap_or(value).trim();
    let value = value.strip_prefix('[').and_then(|it| it.strip_suffix(']')).unwrap_or(value);
    let mut depth = 0;
    let pieces = value.split(|c: char| {
        depth += i32::from(c == '{') - i32::from(c == '}');
        c == ',' && depth == 0
    });
    let items = pieces.map(|piece| piece.trim_matches([' ', '"', '\'']));
    items.filter(|it| !it.is_empty()).map(String::from).collect()
}

/// The bytes that each file may take. Together they get half as much as a prompt has for its diff,
/// and short files leave more for the long ones.
pub fn shares(files: &[Guidance], prompt_bytes: usize) -> Vec<usize> {
    let mut room = prompt_bytes / 2;
    let mut order: Vec<usize> = (0..files.len()).collect();
    order.sort_by_key(|at| files[*at].text.len());
    let mut shares = vec![0; files.len()];
    for (done, at) in order.into_iter().enumerate() {
        shares[at] = room / (files.len() - done);
        room -= shares[at].min(files[at].text.len());
    }
    shares
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::testing::{PANEL, Scene};

    #[test]
    fn a_link_or_an_import_leads_only_to_a_path_inside_the_repository() {
        let from = RepoPath::parse("web/CLAUDE.md");
        let to = |target: &str| resolve(&from, target.as_bytes()).map(String::from);
        assert_eq!(to("./../docs//rules.md").as_deref(), Some("docs/rules.md"));
        assert_eq!(["../../x.md", "/etc/x.md", "~/x.md"].map(to), [None, None, None]);
    }

    #[test]
    fn an_import_is_a_word_outside_code() {
        let text = "@a.md\nSee @docs/b.md, not `see @c.md` or me@d.md.\n```\n@e.md\n```\n";
        assert_eq!(imports(text), ["a.md", "docs/b.md"]);
    }

    #[test]
    fn a_rule_file_holds_where_its_own_tool_would_load_it() {
        let mut scene = Scene::new(PANEL);
        let snapshot = &scene.push(&[("web/app.tsx", "a\n")]).snapshot;
        let (policy, change) =
            (snapshot.valid_policy().unwrap(), &snapshot.pinned.as_ref().unwrap().change);
        let folder =
            candidates(policy, change).into_iter().find(Candidate::is_rule_folder).unwrap();
        let rows = [
            ("a.mdc", "globs: *.py, *.tsx\nalwaysApply: false", true),
            ("a.mdc", "globs: *.py", false),
            ("a.mdc", "globs:\nalwaysApply: true", true),
            ("a.mdc", "description: On request", false),
            ("a.instructions.md", "applyTo: \"**/*.{ts,tsx},docs/**\"", true),
            ("a.instructions.md", "applyTo: '**'\nexcludeAgent: \"code-review\"", false),
            ("a.md", "paths:\n  - \"api/**\"\n  - web/**", true),
            ("a.md", "paths: [\"api/**\"]", false),
            ("a.md", "paths: \"{broken\"", true),
            ("a.md", "trigger: manual", false),
            ("a.md", "", true),
        ];
        for (name, front_matter, holds) in rows {
            let text = format!("---\n{front_matter}\n---\nNo floats.\n");
            let scope = scope_of_rule(policy, change, &folder, &RepoPath::parse(name), &text);
            assert_eq!(scope.is_some(), holds, "{front_matter}");
        }
    }
}
