//! Our commits and patches, as real git sees them.

use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use super::*;
use crate::domain::change::Change;

/// A checkout of `main`, with one commit.
pub struct Checkout {
    folder: tempfile::TempDir,
    pub repo: Repo,
}

pub fn git_in(folder: &Path, args: &str) -> String {
    let mut git = Command::new("git");
    git.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).current_dir(folder);
    git.args(["-c", "user.name=Ann", "-c", "user.email=ann@localhost"]);
    let output = git.env("GIT_CONFIG_NOSYSTEM", "1").args(args.split(' ')).output().unwrap();
    assert!(output.status.success(), "git {args}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).trim_end().into()
}

impl Checkout {
    pub fn with(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        git_in(folder.path(), "init -q -b main");
        let new = Self { repo: Repo::discover(folder.path()).unwrap(), folder };
        new.commit(files);
        new
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    pub fn git(&self, args: &str) -> String {
        git_in(self.path(), args)
    }

    pub fn write(&self, path: &str, text: &str) {
        let path = self.path().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }

    pub fn commit(&self, files: &[(&str, &str)]) -> Oid {
        files.iter().for_each(|(path, text)| self.write(path, text));
        self.git("add -A");
        self.git("commit -q --allow-empty -m Work");
        self.tip("HEAD")
    }

    pub fn tip(&self, name: &str) -> Oid {
        from_git2(self.git(&format!("rev-parse {name}")).parse().unwrap())
    }

    /// What merging `HEAD` would change in `target`.
    pub async fn change_to(&self, target: &str) -> Change {
        let leaves_vendor = |old: &RepoPath, _: &RepoPath| old.as_bytes().starts_with(b"vendor/");
        let (target, head) = (self.tip(target), self.tip("HEAD"));
        self.repo.change(None, &target, &head, Arc::new(leaves_vendor)).await.unwrap()
    }

    pub fn how(&self) -> Authoring {
        let at = Timestamp::from_second(1_800_000_000).unwrap();
        Authoring {
            parent: self.tip("HEAD"),
            message: "Fix it\n".into(),
            at,
            author: Default::default(),
        }
    }
}

pub fn put(path: &str, mode: FileMode, bytes: impl Into<Vec<u8>>) -> FileEdit {
    FileEdit { path: RepoPath::parse(path), content: Some((mode, bytes.into())) }
}

pub fn gone(path: &str) -> FileEdit {
    FileEdit { path: RepoPath::parse(path), content: None }
}

#[tokio::test]
async fn a_patch_gives_the_same_commit_again_and_git_applies_it() {
    use FileMode::{Executable, Link, Plain};
    let files = [("a", "1\n2\n"), ("my file", "x"), ("crlf", "1\r\n2\r\n"), ("d/only", "o\n")];
    let checkout = Checkout::with(&[&files[..], &[("empty", ""), ("bin", "\0\x01")]].concat());
    let cases = [
        vec![],
        vec![put("a", Plain, "1\n3"), put("my file", Plain, "x\n")],
        vec![put("crlf", Plain, "1\r\n3\r\n"), put("new\r", Plain, "\r")],
        vec![put("bin", Plain, [0, 255, 7]), put("new bin", Executable, [0, 200])],
        vec![put("my file", Executable, "x"), put("a", Executable, "2\n")],
        vec![put("a", Link, "crlf"), put("link", Link, "../out")],
        vec![gone("d/only"), put("d", Plain, "file\n")],
        vec![gone("a"), put("a/b", Plain, "-- x\n\\ y\n"), gone("absent/file")],
        vec![put("new empty", Plain, ""), put("z", Plain, "z\n")],
        vec![gone("empty"), gone("bin"), gone("my file")],
        vec![put("empty", Plain, "x"), put("a", Plain, ""), put("zero", Plain, "")],
        vec![put("caf\u{e9} \"x\".txt", Plain, "\u{e9}\n")],
    ];
    let mut lost = Vec::new();
    for edits in cases {
        let commit = checkout.repo.author(checkout.how(), edits.clone()).await.unwrap();
        let Some(patch) = checkout.repo.patch(&commit, 1 << 20).await.unwrap() else {
            lost.push(edits.iter().map(|edit| edit.path.to_string()).collect::<Vec<_>>());
            continue;
        };
        assert_eq!(checkout.repo.replay(checkout.how(), patch.clone()).await.unwrap(), commit);

        checkout.write(".git/fix.patch", &patch);
        checkout.git("read-tree HEAD");
        checkout.git("apply --cached --allow-empty .git/fix.patch");
        assert_eq!(checkout.git("write-tree"), checkout.git(&format!("rev-parse {commit}:")));
    }
    assert!(lost.is_empty(), "{lost:?}");
    checkout.git("fsck --strict");
}

#[tokio::test]
async fn a_commit_is_rallygates_and_a_large_or_foreign_patch_is_withheld() {
    let checkout = Checkout::with(&[("a", "1\n")]);
    let author = async |bytes: &[u8]| {
        checkout.repo.author(checkout.how(), vec![put("a", FileMode::Plain, bytes)]).await.unwrap()
    };
    let commit = author(b"2\n").await;
    assert_eq!(
        checkout.git(&format!("log -1 --format=%an|%ae|%at|%cn|%ct|%s {commit}")),
        "rallygate|rallygate@localhost|1800000000|rallygate|1800000000|Fix it"
    );
    assert_eq!(checkout.repo.patch(&commit, 20).await.unwrap(), None);
    assert_eq!(checkout.repo.patch(&author(b"caf\xe9\n").await, 999).await.unwrap(), None);
    let patch = checkout.repo.patch(&commit, 999).await.unwrap().unwrap();
    checkout.commit(&[("a", "other\n")]);
    let fault = checkout.repo.replay(checkout.how(), patch).await.unwrap_err();
    assert_eq!(fault.code, Code::InvalidInput);
}

#[tokio::test]
async fn a_path_that_git_must_not_hold_or_that_would_drop_other_files_is_refused() {
    let checkout = Checkout::with(&[("a", "1\n"), ("d/hidden", "2\n")]);
    checkout.git(&format!("update-index --add --cacheinfo 160000,{},sub", checkout.tip("HEAD")));
    checkout.git("commit -q -m Submodule");
    for path in
        ["", "../x", "/x", "x//y", ".GIT/x", "x/git~1", ".git./x", "a/b", "d", "sub", "sub/x"]
    {
        let made = checkout.repo.author(checkout.how(), vec![put(path, FileMode::Plain, "")]).await;
        assert_eq!(made.unwrap_err().code, Code::InvalidInput, "{path}");
    }
}

/// Functions with these names and the same body. Those in `unguarded` lack its login check.
pub fn twins(names: &[&str], unguarded: &[&str]) -> String {
    let function = |name: &&str| {
        let guard = if unguarded.contains(name) { "" } else { "    require_login()\n" };
        format!("def {name}():\n    a()\n    b()\n    c()\n{guard}    d()\n    e()\n    f()\n\n")
    };
    names.iter().map(function).collect()
}
