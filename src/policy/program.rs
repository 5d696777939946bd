//! Which files of the default branch an agent's command runs.

use super::agent::{AgentKind, AgentSpec};
use crate::domain::path::RepoPath;

/// In an argument, stands for the folder that holds the default branch.
pub const TRUSTED: &str = "{trusted}";
/// Programs that run the file that their first argument names. A version may follow the name.
const INTERPRETERS: [&str; 11] =
    ["sh", "bash", "dash", "zsh", "python", "node", "ruby", "perl", "php", "lua", "pwsh"];

/// The interpreter that this program is, without its folder and its version.
pub fn interpreter(program: &str) -> Option<&str> {
    let name =
        program.rsplit('/').next()?.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    INTERPRETERS.contains(&name).then_some(name)
}

impl AgentSpec {
    /// Whether its `command` names this file as its program, as an
    /// interpreter's script, or through `{trusted}`.
    pub fn runs(&self, path: &RepoPath) -> bool {
        let AgentKind::Command { program, args, .. } = &self.kind else { return false };
        let path = path.as_path();
        let is_it = |word: &str| path == std::path::Path::new(word.trim_start_matches("./"));
        let holds_it = |arg: &String| {
            let named =
                arg.split(TRUSTED).skip(1).filter_map(|rest| rest.split([' ', '"', '\'']).next());
            named.map(|it| it.trim_matches('/')).any(|it| !it.is_empty() && path.starts_with(it))
        };
        (program.contains('/') && is_it(program))
            || (interpreter(program).is_some() && args.iter().any(|arg| is_it(arg)))
            || args.iter().any(holds_it)
    }
}
