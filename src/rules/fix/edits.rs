//! What is said against a draft before any check runs, and the one edit that needs no agent.

use crate::domain::draft::{Draft, FileEdit, FileMode};
use crate::domain::path::RepoPath;
use crate::rules::briefs::FixOrder;

/// Where `remember:` puts a rule.
pub const GUIDANCE: &str = "AGENTS.md";

/// The paths of a draft that are not ours to commit. `is_setting` knows agents' own settings.
pub fn barred_edits(
    order: &FixOrder,
    draft: &Draft,
    is_setting: fn(&RepoPath) -> bool,
) -> Vec<RepoPath> {
    let is_barred = |edit: &&FileEdit| {
        order.barred.iter().any(|globs| globs.matches(&edit.path))
            || (is_setting(&edit.path) && !order.task.is_mechanical())
            || edit
                .path
                .components()
                .any(|name| name == b".." || name.eq_ignore_ascii_case(b".git"))
            || matches!(&edit.content, Some((FileMode::Link, target)) if leaves_the_tree(&edit.path, target))
    };
    draft.edits.iter().filter(is_barred).map(|edit| edit.path.clone()).collect()
}

fn leaves_the_tree(link: &RepoPath, target: &[u8]) -> bool {
    let steps: Vec<&[u8]> = target.split(|byte| *byte == b'/').collect();
    let ups = steps.iter().take_while(|step| **step == b"..").count();
    target.starts_with(b"/")
        || ups >= link.components().count()
        || steps[ups..].contains(&&b".."[..])
}

/// The guidance with one more rule, in its own line ends. `None` if it has that rule.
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

    #[test]
    fn a_link_may_point_only_into_the_tree() {
        for (link, target, leaves) in [
            ("a", "b", false),
            ("a/b", "../c", false),
            ("a/b", "../../c", true),
            ("a", "/etc/passwd", true),
            ("a", "b/../../c", true),
        ] {
            assert_eq!(
                leaves_the_tree(&RepoPath::parse(link), target.as_bytes()),
                leaves,
                "{target}"
            );
        }
    }
}
