//! Runs the `git` program in a user's own repository. Only git itself knows all of that repository's
//! set-up: filters, a sparse checkout, the reftable format, rewritten addresses.

use std::ffi::OsStr;
use std::io::ErrorKind;
use std::path::Path;
use std::process::Stdio;

use tokio::process::Command;

use crate::domain::fault::{Code, Fault, Result};
use crate::domain::text;

/// A hook inherits these for the repository that it runs in, which need not be ours.
const INHERITED: [&str; 5] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_PREFIX"];

/// One call of git, with the user's settings but without their hooks.
pub(super) struct Git(Command);

/// What git printed or, if it refused, why.
pub(super) type Said = Result<Vec<u8>, String>;

impl Git {
    pub fn new<'a>(folder: &Path, args: impl IntoIterator<Item = &'a str>) -> Self {
        let mut command = Command::new("git");
        command.arg("-C").arg(folder);
        command.args(["-c", "core.hooksPath=/dev/null", "-c", "core.splitIndex=false"]).args(args);
        command.stdin(Stdio::null()).kill_on_drop(true);
        for name in INHERITED {
            command.env_remove(name);
        }
        Self(command)
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.0.env(name, value);
        self
    }

    pub fn input(mut self, file: std::fs::File) -> Self {
        self.0.stdin(file);
        self
    }

    /// Fails only if git cannot be started.
    pub async fn ask(mut self) -> Result<Said> {
        let output = self.0.output().await.map_err(|error| match error.kind() {
            ErrorKind::NotFound => Fault::new(
                Code::InvalidInput,
                "this checkout can only be used through git, and `git` is not on the PATH",
                "install git; without it, name a pull request or a branch to review",
            ),
            _ => Fault::new(Code::Unavailable, format!("cannot start git: {error}"), "check `git`")
                .caused_by(error),
        })?;
        let why = String::from_utf8_lossy(&output.stderr);
        let why = Vec::from_iter(why.split_whitespace()).join(" ");
        Ok(output.status.success().then_some(output.stdout).ok_or(text::clip(&why, 500).into()))
    }

    /// What it printed. A refusal is an error.
    pub async fn output(self) -> Result<Vec<u8>> {
        self.ask().await?.map_err(|why| {
            let hint = "mend that until `git status` and `git add --dry-run --all` work here";
            Fault::new(Code::Unavailable, format!("git failed: {why}"), hint)
        })
    }

    /// The one line that it printed. `None` if it refused.
    pub async fn line(self) -> Result<Option<String>> {
        Ok(self.ask().await?.ok().map(|line| String::from_utf8_lossy(&line).trim_end().to_owned()))
    }
}
