//! Inspects a draft before any check runs. Also makes the one edit that needs no agent: adding a
//! rule to the guidance.

use crate::domain::checkout::{is_refused_by_git, is_setting, stays_inside};
use crate::domain::draft::{Draft, FileEdit, FileMode};
use crate::domain::path::RepoPath;
use crate::domain::secrets::Secrets;
use crate::rules::work::job::FixOrder;

/// Where `remember:` puts a rule.
pub const GUIDANCE: &str = "AGENTS.md";

/// The paths in a draft that rallygate may not commit.
pub fn barred_edits(order: &FixOrder, draft: &Draft) -> Vec<RepoPath> {
    let is_barred = |FileEdit { path, content }: &&FileEdit| {
        order.barred.iter().any(|globs| globs.matches(path))
            || (is_setting(path) && !order.task.is_mechanical())
            || is_refused_by_git(path)
            || matches!(content, Some((FileMode::Link, target)) if !stays_inside(path, target))
    };
    draft.edits.iter().filter(is_barred).map(|edit| edit.path.clone()).collect()
}

/// Whether an edit writes a secret into a file that did not hold it before.
pub fn adds_a_secret(secrets: &Secrets, old: &[u8], new: &[u8]) -> bool {
    let (old, new) = (String::from_utf8_lossy(old), String::from_utf8_lossy(new));
    secrets.values().any(|secret| new.contains(secret) && !old.contains(secret))
}

/// The guidance with `rule` added as a list item, using the file's own line endings. `None` if it
/// already has that rule.
pub fn remembering(guidance: &[u8], rule: &str) -> Option<Vec<u8>> {
    let end = if guidance.windows(2).any(|pair| pair == b"\r\n") { "\r\n" } else { "\n" };
    let item = format!(
        "- {}",
        rule.lines().map(str::trim_end).collect::<Vec<_>>().join(&format!("{end}  "))
    );
    let text = String::from_utf8_lossy(guidance);
    if format!("\n{text}{end}").contains(&format!("\n{item}{end}")) {
        return None;
    }
    let last = text.lines().next_back().unwrap_or_default();
    let gaps = usize::from(!text.is_empty() && !text.ends_with('\n'))
        + usize::from(!last.trim().is_empty() && !last.starts_with(['-', ' ']));
    Some([guidance, end.repeat(gaps).as_bytes(), item.as_bytes(), end.as_bytes()].concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_joins_the_file_as_it_was_saved() {
        for (before, after) in [
            ("", Some("- Be brief\n")),
            ("# Rules", Some("# Rules\n\n- Be brief\n")),
            ("- One\r\n", Some("- One\r\n- Be brief\r\n")),
            ("- Be brief", None),
            ("- Be briefer\n", Some("- Be briefer\n- Be brief\n")),
        ] {
            assert_eq!(
                remembering(before.as_bytes(), "Be brief"),
                after.map(|it| it.as_bytes().to_vec())
            );
        }
    }
}
