//! A scratch clone, driven by the real git with a fixed identity and none of the machine's settings.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use tempfile::TempDir;

/// Paths with their whole content.
pub type Files<'a> = &'a [(&'a str, &'a str)];

/// By its whole path. For a bare name and a new environment, std would fork this process, which
/// takes longer with every thread that the tests have started.
static GIT: LazyLock<PathBuf> = LazyLock::new(|| {
    let path = std::env::var_os("PATH").unwrap();
    let mut candidates = std::env::split_paths(&path).map(|folder| folder.join("git"));
    candidates.find(|git| git.is_file()).expect("git is on PATH")
});

/// Git's whole environment.
pub fn isolated() -> impl Iterator<Item = (&'static str, OsString)> {
    let fixed = [
        ("GIT_CONFIG_GLOBAL", "/dev/null"),
        ("GIT_CONFIG_NOSYSTEM", "1"),
        ("GIT_TERMINAL_PROMPT", "0"),
        ("GIT_AUTHOR_NAME", "bob"),
        ("GIT_AUTHOR_EMAIL", "bob@example.com"),
        ("GIT_AUTHOR_DATE", "2024-01-01T00:00:00Z"),
        ("GIT_COMMITTER_NAME", "bob"),
        ("GIT_COMMITTER_EMAIL", "bob@example.com"),
        ("GIT_COMMITTER_DATE", "2024-01-01T00:00:00Z"),
    ];
    let path = ("PATH", std::env::var_os("PATH").unwrap());
    fixed.into_iter().map(|(name, value)| (name, value.into())).chain([path])
}

pub fn git_command(dir: &Path) -> Command {
    let mut command = Command::new(&*GIT);
    command.current_dir(dir).env_clear().envs(isolated());
    command.args(["-c", "maintenance.auto=false", "-c", "core.fsync=none"]);
    command
}

/// Runs git, which must succeed, and gives its trimmed output.
#[track_caller]
pub fn git(dir: &Path, args: &[&str]) -> String {
    let output = git_command(dir).args(args).output().unwrap();
    assert!(output.status.success(), "git {args:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).trim().into()
}

/// Makes many commits with one process, and gives its output.
pub fn fast_import(dir: &Path, script: &str) -> String {
    let input = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&input, script).unwrap();
    let mut import = git_command(dir);
    let output =
        import.args(["fast-import", "--quiet"]).stdin(input.reopen().unwrap()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

pub struct Checkout(TempDir);

impl Checkout {
    /// An empty repository, on `main`.
    pub fn new() -> Self {
        let checkout = Self(TempDir::new().unwrap());
        checkout.git(&["init", "--quiet", "--template=", "--initial-branch=main"]);
        checkout
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    #[track_caller]
    pub fn git(&self, args: &[&str]) -> String {
        git(self.path(), args)
    }

    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.path().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }

    /// Writes the files, and commits them with whatever else has changed.
    pub fn commit(&self, message: &str, files: Files<'_>) {
        for (path, content) in files {
            self.write(path, content);
        }
        self.git(&["add", "--all"]);
        self.git(&["commit", "--quiet", "--allow-empty", "--message", message]);
    }
}
