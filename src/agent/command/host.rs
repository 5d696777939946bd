//! What a child gets of this machine: its variables, its programs and the folders it may read.

use std::ffi::{OsStr, OsString};
use std::os::unix::fs::PermissionsExt as _;
use std::path::{Path, PathBuf};

use crate::agent::interface::Env;
use crate::process::{Access, SYSTEM_FOLDERS};

const DEFAULT_PATH: &str = "/usr/local/bin:/usr/bin:/bin";
const ALWAYS_PASSED: [&str; 6] = ["LANG", "LANGUAGE", "LC_ALL", "LC_CTYPE", "LC_MESSAGES", "TZ"];
/// Where CI systems keep the checkout and the job's own files.
const CI_FOLDERS: [&str; 3] = ["GITHUB_WORKSPACE", "RUNNER_TEMP", "CI_PROJECT_DIR"];
/// What the programs in a `bin` folder need from its parent.
/// `share` is not here: `~/.local/share` is private.
const BESIDE_BIN: [&str; 4] = ["lib", "lib64", "libexec", "pyvenv.cfg"];

/// A version manager, whose programs on PATH only lead to the real ones in its own folder.
struct Manager {
    /// The program that shows that it is in use.
    program: &'static str,
    /// The variable that names its folder.
    root: &'static str,
    /// That folder's usual path, relative to HOME.
    under_home: &'static str,
    /// The variable that selects a version.
    version: &'static str,
}

const MANAGERS: [Manager; 3] = [
    Manager {
        program: "rustup",
        root: "RUSTUP_HOME",
        under_home: ".rustup",
        version: "RUSTUP_TOOLCHAIN",
    },
    Manager {
        program: "pyenv",
        root: "PYENV_ROOT",
        under_home: ".pyenv",
        version: "PYENV_VERSION",
    },
    Manager {
        program: "rbenv",
        root: "RBENV_ROOT",
        under_home: ".rbenv",
        version: "RBENV_VERSION",
    },
];

/// The environment and folders of the rallygate process.
pub struct Host<'a> {
    env: &'a Env,
    /// Hidden from every child: our working folder and the checkouts around it.
    private: Vec<PathBuf>,
    checkouts: Vec<PathBuf>,
}

impl<'a> Host<'a> {
    pub fn new(env: &'a Env) -> Self {
        Self::working_in(env, std::env::current_dir().ok())
    }

    fn working_in(env: &'a Env, folder: Option<PathBuf>) -> Self {
        let mut host = Self { env, private: Vec::new(), checkouts: Vec::new() };
        let around = folder.iter().flat_map(|folder| folder.ancestors());
        let around = around.filter(|folder| folder.join(".git").exists()).map(Path::to_owned);
        let named = CI_FOLDERS.iter().filter_map(|name| host.var(name).map(PathBuf::from));
        let checkouts = around.chain(named).filter(|folder| !host.holds_home(folder));
        host.checkouts = checkouts.map(|folder| real(&folder)).collect();
        let is_system =
            |folder: &PathBuf| SYSTEM_FOLDERS.iter().any(|it| real(it.as_ref()) == *folder);
        host.private = folder.filter(|folder| !is_system(folder)).into_iter().collect();
        host.private.extend(host.checkouts.iter().cloned());
        host
    }

    /// A variable that is set and not empty.
    pub fn var(&self, name: &str) -> Option<&'a OsStr> {
        self.env.get(OsStr::new(name)).map(OsString::as_os_str).filter(|value| !value.is_empty())
    }

    /// The folder that `variable` names, or else `under_home` in our home.
    pub fn folder(&self, variable: &str, under_home: &str) -> Option<PathBuf> {
        self.var(variable).map(PathBuf::from).or_else(|| Some(self.home()?.join(under_home)))
    }

    /// An absolute path as it is, and a bare name from PATH.
    pub fn find(&self, program: &str) -> Option<PathBuf> {
        let can_run = |path: &PathBuf| {
            path.metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0)
        };
        if program.starts_with('/') {
            return Some(program.into()).filter(can_run);
        }
        self.path().map(|folder| folder.join(program)).find(can_run)
    }

    /// A child's variables: PATH, the locale, the version managers' and those that are `named`.
    pub fn child_env<'n>(&self, named: impl IntoIterator<Item = &'n str>) -> Env {
        let mut env = Env::new();
        let mut names: Vec<&str> = named.into_iter().chain(ALWAYS_PASSED).collect();
        for (manager, root) in self.managers() {
            env.insert(manager.root.into(), root.into());
            names.push(manager.version);
        }
        env.extend(
            names
                .iter()
                .filter_map(|name| self.env.get_key_value(OsStr::new(name)))
                .map(|(name, value)| (name.clone(), value.clone())),
        );
        // An empty PATH would mean the working folder, which is the change.
        let path = std::env::join_paths(self.path()).ok().filter(|path| !path.is_empty());
        env.insert("PATH".into(), path.unwrap_or_else(|| DEFAULT_PATH.into()));
        env
    }

    /// What a child may read: the installed programs, its own `program`, and the policy's folders.
    /// It may not read `key_files`, even inside those.
    pub fn access(
        &self,
        program: Option<&Path>,
        listed: &[String],
        key_files: &[String],
    ) -> Access {
        let listed: Vec<PathBuf> = listed.iter().map(|folder| real(&self.expand(folder))).collect();
        let program = program.map(real);
        let own_folder = program.as_deref().and_then(Path::parent).filter(|it| it.ends_with("bin"));
        let mut read: Vec<PathBuf> = self.managers().map(|(_, root)| root).collect();
        for folder in self.path().chain(own_folder.map(Path::to_owned)) {
            if folder.ends_with("bin")
                && let Some(prefix) = folder.parent()
            {
                read.extend(BESIDE_BIN.map(|name| prefix.join(name)));
            }
            read.push(folder);
        }
        let packages = program.iter().flat_map(|program| program.ancestors());
        read.extend(packages.filter(|it| it.ends_with("node_modules")).last().map(Path::to_owned));
        read.retain(|folder| !self.holds_home(folder) && !self.is_in_checkout(folder));

        let mut hide = self.private.clone();
        hide.extend(key_files.iter().map(|file| real(&self.expand(file))));
        hide.extend(self.var("RALLYGATE_REPO").map(|repo| real(repo.as_ref())));
        hide.extend(self.home().filter(|home| !listed.contains(home)));
        if let Some(cargo) = self.folder("CARGO_HOME", ".cargo") {
            hide.extend(["credentials", "credentials.toml"].map(|name| cargo.join(name)));
        }
        read.extend(program.into_iter().chain(listed));
        Access { read, write: Vec::new(), hide }
    }

    fn home(&self) -> Option<PathBuf> {
        self.var("HOME").map(|home| real(home.as_ref()))
    }

    fn holds_home(&self, folder: &Path) -> bool {
        self.home().is_some_and(|home| home.starts_with(real(folder)))
    }

    fn is_in_checkout(&self, path: &Path) -> bool {
        let path = real(path);
        self.checkouts.iter().any(|checkout| path.starts_with(checkout))
    }

    /// PATH without its relative entries, which a child would look up in the change.
    fn path(&self) -> impl Iterator<Item = PathBuf> {
        let path = self.var("PATH").unwrap_or(DEFAULT_PATH.as_ref());
        std::env::split_paths(path).filter(|folder| folder.is_absolute())
    }

    fn managers(&self) -> impl Iterator<Item = (&'static Manager, PathBuf)> {
        let in_use = MANAGERS.iter().filter(|manager| self.find(manager.program).is_some());
        let roots = in_use.filter_map(|it| Some((it, self.folder(it.root, it.under_home)?)));
        roots.filter(|(_, root)| root.is_dir())
    }

    /// A path from the policy, in which `~` is our home.
    pub fn expand(&self, path: &str) -> PathBuf {
        match (Path::new(path).strip_prefix("~"), self.home()) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => path.into(),
        }
    }
}

/// An absolute path without links, as far as it exists.
fn real(path: &Path) -> PathBuf {
    path.canonicalize().or_else(|_| std::path::absolute(path)).unwrap_or_else(|_| path.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn env(pairs: &[(&str, &str)]) -> Env {
        pairs.iter().map(|(name, value)| (name.into(), value.into())).collect()
    }

    #[test]
    fn a_childs_path_never_leads_into_its_working_folder() {
        for (ours, theirs) in [(".:/a::node_modules/.bin:/b:", "/a:/b"), (".", DEFAULT_PATH)] {
            let env = env(&[("PATH", ours)]);
            assert_eq!(Host::new(&env).child_env(["PATH"])[OsStr::new("PATH")], theirs);
        }
    }

    #[test]
    fn path_opens_neither_our_home_nor_the_checkout() {
        let env = env(&[
            ("HOME", "/x/home"),
            ("CI_PROJECT_DIR", "/x/app"),
            ("PATH", "/x:/x/home:/x/app/bin:/x/home/node/bin"),
        ]);

        let access = Host::working_in(&env, None).access(None, &["~/tools".into()], &[]);

        let expected =
            ["node/lib", "node/lib64", "node/libexec", "node/pyvenv.cfg", "node/bin", "tools"];
        assert_eq!(access.read, expected.map(|path| Path::new("/x/home").join(path)));
        assert!(access.hide.contains(&"/x/app".into()) && access.hide.contains(&"/x/home".into()));
    }
}
