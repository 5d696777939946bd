//! Decides which paths and symbolic links of a commit are unsafe to write to disk.

use super::path::RepoPath;
use super::text;

/// The files and folders from which agent CLIs load settings or instructions, in lower case.
const AGENT_SETTINGS: [&str; 19] = [
    ".agents",
    ".claude",
    ".claude.json",
    ".codex",
    ".cursor",
    ".cursorrules",
    ".env",
    ".gemini",
    ".geminiignore",
    ".mcp.json",
    ".opencode",
    "agents.md",
    "agents.override.md",
    "claude.local.md",
    "claude.md",
    "context.md",
    "gemini.md",
    "opencode.json",
    "opencode.jsonc",
];

/// Whether an agent CLI would load settings or instructions from this path.
pub fn is_setting(path: &RepoPath) -> bool {
    path.components().any(|name| AGENT_SETTINGS.contains(&normalise(name).as_str()))
}

pub fn is_refused_by_git(path: &RepoPath) -> bool {
    path.components().any(|name| matches!(normalise(name).as_str(), "" | "." | ".." | ".git"))
}

/// Whether a symbolic link points inside the tree, no matter where other links point.
///
/// `..` is allowed only at the start of the target. After a name it could lead anywhere, because
/// that name may itself be a link.
pub fn stays_inside(link: &RepoPath, target: &[u8]) -> bool {
    let steps = target.split(|byte| *byte == b'/').filter(|step| !matches!(*step, b"" | b"."));
    let is_up = |step: &&[u8]| *step == b"..";
    let ups = steps.clone().take_while(is_up).count();
    let is_path = !target.is_empty() && target.len() < 1024 && !target.contains(&0);
    is_path
        && !target.starts_with(b"/")
        && ups < link.components().count()
        && !steps.skip(ups).any(|step| is_up(&step))
}

/// Normalises a name the way a file system does that ignores case and invisible characters.
fn normalise(name: &[u8]) -> String {
    let is_ignored =
        |c| text::is_hidden(c) || matches!(c, '\u{200c}'..='\u{200f}' | '\u{206a}'..='\u{206f}');
    String::from_utf8_lossy(name).replace(is_ignored, "").to_uppercase().to_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_stays_inside_only_if_no_chain_of_links_can_take_it_outside() {
        for target in ["x", "./x/y", "../x", "..", "."] {
            assert!(stays_inside(&RepoPath::parse("a/link"), target.as_bytes()), "{target}");
        }
        for target in ["/etc/passwd", "../../x", "up/..", "x/../y", "", "x\0"] {
            assert!(!stays_inside(&RepoPath::parse("a/link"), target.as_bytes()), "{target}");
        }
    }
}
