//! Finds a command's program and script, which come from this machine or the default branch.

use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use super::host::Host;
use crate::agent::Workspace;
use crate::agent::tree::export::{Source, export};
use crate::agent::tree::{Ignores, Overlay};
use crate::domain::finding::{Failure, FailureKind};
use crate::process::{Access, Scratch};

/// In an argument, stands for the folder that holds the default branch.
const TRUSTED: &str = "{trusted}";
/// Programs that run the file that their first argument names. A version may follow the name.
const INTERPRETERS: [&str; 11] =
    ["sh", "bash", "dash", "zsh", "python", "node", "ruby", "perl", "php", "lua", "pwsh"];

/// A command as the policy gives it, with an installed program already found.
pub struct CommandLine {
    pub name: String,
    installed: Option<PathBuf>,
    args: Vec<String>,
    purpose: Purpose,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    Agent,
    /// An interpreter's script comes from the change, as it may import the code that it tests.
    Check,
}

impl CommandLine {
    pub fn new(program: &str, args: &[String], host: &Host<'_>) -> Result<Self, Failure> {
        Self::find(program, args, host, Purpose::Agent)
    }

    pub fn check(command: &[String], host: &Host<'_>) -> Result<Self, Failure> {
        let empty = || unready("a check names no program; correct `checks` in [fix]".into());
        let (program, args) = command.split_first().ok_or_else(empty)?;
        Self::find(program, args, host, Purpose::Check)
    }

    fn find(
        program: &str,
        args: &[String],
        host: &Host<'_>,
        purpose: Purpose,
    ) -> Result<Self, Failure> {
        let installed = if program.contains('/') && !program.starts_with('/') {
            None
        } else {
            let setting = match purpose {
                Purpose::Agent => "the agent's `command`",
                Purpose::Check => "`checks` in [fix]",
            };
            let missing =
                format!("cannot find the program `{program}`; install it, or correct {setting}");
            Some(host.find(program).ok_or_else(|| unready(missing))?)
        };
        Ok(Self { name: program.to_owned(), installed, args: args.to_vec(), purpose })
    }

    pub fn installed(&self) -> Option<&Path> {
        self.installed.as_deref()
    }

    /// The program and its arguments, for a run that may write to its working folder. Exports the
    /// default branch if they need it.
    pub async fn stage(
        &self,
        workspace: &Workspace,
        scratch: &Arc<Scratch>,
        access: &mut Access,
    ) -> Result<(PathBuf, Vec<OsString>), Failure> {
        let trusted = scratch.root().join("trusted");
        if self.needs_default_branch() {
            let files = Overlay::of(&workspace.trusted);
            export(&files, Source::Whole, &Ignores::default(), scratch, trusted.clone()).await?;
        }
        access.read.push(trusted.clone());
        access.write.push(scratch.work());
        self.resolve(&trusted)
    }

    fn needs_default_branch(&self) -> bool {
        self.installed.is_none()
            || self.script().is_some()
            || self.args.iter().any(|arg| arg.contains(TRUSTED))
    }

    /// The program and its arguments, given the folder that holds the default branch.
    fn resolve(&self, trusted: &Path) -> Result<(PathBuf, Vec<OsString>), Failure> {
        let program = match &self.installed {
            Some(program) => program.clone(),
            None => executable(from_default_branch(&self.name, trusted)?, &self.name)?,
        };
        let mut args: Vec<OsString> = self.args.iter().map(|arg| fill(arg, trusted)).collect();
        if let Some((at, script)) = self.script() {
            args[at] = from_default_branch(script, trusted)?.into();
        }
        Ok((program, args))
    }

    /// The relative script that an interpreter is to run, and its place among the arguments.
    fn script(&self) -> Option<(usize, &str)> {
        let name = self.name.rsplit('/').next()?;
        let name = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        let (at, first) = self.args.iter().enumerate().find(|(_, arg)| !arg.starts_with('-'))?;
        // After an option it may be that option's value, or code, so it must look like a file.
        let is_file = first.contains(['/', '.'])
            && first.chars().all(|c| c.is_alphanumeric() || "/._-".contains(c))
            && !self.args[..at].iter().any(|option| ["-c", "-m"].contains(&option.as_str()));
        let is_relative = !first.starts_with('/') && !first.contains(TRUSTED);
        (self.purpose == Purpose::Agent
            && INTERPRETERS.contains(&name)
            && is_relative
            && (at == 0 || is_file))
            .then_some((at, first.as_str()))
    }
}

fn from_default_branch(path: &str, trusted: &Path) -> Result<PathBuf, Failure> {
    let is_inside = Path::new(path).components().all(|step| step != Component::ParentDir);
    Some(trusted.join(path)).filter(|file| is_inside && file.is_file()).ok_or_else(|| {
        unready(format!(
            "`{path}` is not on the default branch, which a command's program is read from; merge it first"
        ))
    })
}

fn executable(file: PathBuf, name: &str) -> Result<PathBuf, Failure> {
    match rustix::fs::access(&file, rustix::fs::Access::EXEC_OK) {
        Ok(()) => Ok(file),
        Err(_) => Err(unready(format!(
            "`{name}` is not executable on the default branch; run `git update-index --chmod=+x {name}` and merge that"
        ))),
    }
}

fn fill(arg: &str, trusted: &Path) -> OsString {
    let pieces: Vec<OsString> = arg.split(TRUSTED).map(OsString::from).collect();
    pieces.join(trusted.as_os_str())
}

fn unready(message: String) -> Failure {
    Failure::new(FailureKind::Unready, message)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn script(command: &[&str]) -> Option<String> {
        let args = command[1..].iter().map(ToString::to_string).collect();
        let line =
            CommandLine { name: command[0].into(), installed: None, args, purpose: Purpose::Agent };
        line.script().map(|(_, script)| script.to_owned())
    }

    #[test]
    fn an_interpreters_script_is_told_from_code_and_from_files_to_check() {
        assert_eq!(script(&["python3.12", "review"]).unwrap(), "review");
        assert_eq!(script(&["/bin/bash", "-eu", "ci/review.sh", "a.sh"]).unwrap(), "ci/review.sh");
        assert_eq!(script(&["sh", "-c", "cat a.json"]), None);
        assert_eq!(script(&["python3", "-m", "lint.main"]), None);
        assert_eq!(script(&["node", "/opt/review.js"]), None);
        assert_eq!(script(&["shellcheck", "ci/review.sh"]), None);
    }
}
