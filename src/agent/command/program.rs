//! Finds a command's program and script, which come from this machine or the default branch.

use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use super::host::Host;
use crate::agent::interface::{Workspace, unready};
use crate::agent::tree::export::{Source, export};
use crate::agent::tree::{Ignores, Overlay};
use crate::domain::finding::Failure;
use crate::policy::{TRUSTED, interpreter};
use crate::process::{Access, Scratch};

/// Options whose value is run too, before the script.
const PRELOADS: [&str; 4] = ["-r", "--require", "--import", "--loader"];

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
        let empty = || unready("a check names no program; correct `checks` in [fix]");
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
        self.resolve(&trusted, &scratch.work())
    }

    fn needs_default_branch(&self) -> bool {
        self.installed.is_none()
            || !self.scripts(|_| true).is_empty()
            || self.args.iter().any(|arg| arg.contains(TRUSTED))
    }

    /// The program and its arguments, given the folders that hold the default branch and the change.
    fn resolve(&self, trusted: &Path, work: &Path) -> Result<(PathBuf, Vec<OsString>), Failure> {
        let program = match &self.installed {
            Some(program) => program.clone(),
            None => executable(from_default_branch(&self.name, trusted)?, &self.name)?,
        };
        let scripts = self.scripts(|arg| [trusted, work].iter().any(|it| it.join(arg).is_file()));
        let args = self.args.iter().enumerate().map(|(at, arg)| match scripts.contains(&at) {
            true => from_default_branch(arg, trusted).map(OsString::from),
            false => Ok(fill(arg, trusted)),
        });
        Ok((program, args.collect::<Result<_, _>>()?))
    }

    /// The indexes of the arguments that are relative paths of scripts for an interpreter to run.
    fn scripts(&self, is_file: impl Fn(&str) -> bool) -> Vec<usize> {
        let mut scripts = Vec::new();
        let (Purpose::Agent, Some(name)) = (self.purpose, interpreter(&self.name)) else {
            return scripts;
        };
        // The option that the next word may belong to.
        let mut pending = None;
        for (at, arg) in self.args.iter().map(String::as_str).enumerate() {
            if ["-c", "-m"].contains(&arg) {
                break;
            } else if arg.starts_with(['-', '+']) {
                pending = Some(arg);
                continue;
            }
            let option = pending.take();
            let is_preload =
                matches!(name, "node" | "ruby") && option.is_some_and(|it| PRELOADS.contains(&it));
            let is_relative = !arg.starts_with('/') && !arg.contains(TRUSTED);
            let has_only =
                |more: &str| arg.chars().all(|c| c.is_alphanumeric() || more.contains(c));
            // After an option, a word may also be that option's value, or code.
            let is_path = !is_preload && arg.contains(['/', '.']) && has_only("/._-");
            let is_script = is_relative && (option.is_none() || is_path || is_file(arg));
            scripts.extend(is_script.then_some(at));
            let is_value = is_relative && !is_script && has_only("._-:=,");
            if !is_preload && !is_value {
                break;
            }
        }
        scripts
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_interpreters_script_is_told_from_options_code_and_files_to_check() {
        for (command, expected) in [
            ("python3.12 absent", "absent"),
            ("/bin/bash -eu ci/review.sh a.sh", "ci/review.sh"),
            ("bash -euo pipefail ci/review.sh a.sh", "ci/review.sh"),
            ("bash +x -e review a.sh", "review"),
            ("python3 -W ignore::UserWarning -X utf8 ci/review.py", "ci/review.py"),
            ("node --require ./hook.js --import tsx ci/review.ts a.sh", "./hook.js ci/review.ts"),
            ("perl -ne print; a.sh", ""),
            ("sh -c review", ""),
            ("python3 -m lint.main", ""),
            ("node /opt/review.js a.sh", ""),
            ("bash -e {trusted}/review a.sh", ""),
            ("shellcheck ci/review.sh", ""),
        ] {
            let mut words = command.split(' ').map(String::from);
            let (name, args) = (words.next().unwrap(), words.collect());
            let line = CommandLine { name, installed: None, args, purpose: Purpose::Agent };
            let scripts = line.scripts(|arg| ["review", "a.sh", "./hook.js"].contains(&arg));
            let scripts: Vec<&str> = scripts.iter().map(|at| line.args[*at].as_str()).collect();
            assert_eq!(scripts.join(" "), expected, "{command}");
        }
    }
}
