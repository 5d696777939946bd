//! How much history a run downloads, and that its merge base is git's all the same.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::support::checkout::{fast_import, git};
use crate::support::forge::{NewPull, User};
use crate::support::gitea::Gitea;
use crate::support::run::{Invocation, Outcome};
use crate::support::world::World;

/// The size of a file that does not compress.
const BULK: usize = 400_000;

/// A repository on Gitea whose history is written in bulk.
struct Stage {
    world: World,
    /// The last commit's date.
    time: i64,
}

impl Stage {
    fn new() -> Self {
        Self { world: World::on(Gitea::start()), time: 1_750_000_000 }
    }

    /// Makes `branch` a line of `count` commits on `parents`, each `step` seconds after the last.
    fn line(&mut self, branch: &str, parents: &[&str], count: usize, step: i64) {
        let mut script = format!("feature force\nreset refs/heads/{branch}\n");
        for n in 0..count {
            self.time += step;
            let (by, text) =
                (format!("bob <bob@example.com> {} +0000", self.time), format!("{branch} {n}"));
            writeln!(script, "commit refs/heads/{branch}\ncommitter {by}\ndata 0").unwrap();
            for (at, parent) in parents.iter().enumerate().filter(|_| n == 0) {
                writeln!(script, "{} {}", if at == 0 { "from" } else { "merge" }, self.id(parent))
                    .unwrap();
            }
            writeln!(script, "M 100644 inline {branch}.txt\ndata {}\n{text}", text.len()).unwrap();
        }
        fast_import(self.world.checkout.path(), &script);
    }

    fn grow(&mut self, count: usize) {
        self.line("main", &["main"], count, 60);
    }

    fn add_bulk(&self) {
        let mut random = fastrand::Rng::with_seed(1);
        self.world.checkout.write("bulk", (0..BULK).map(|_| random.u8(..)).collect::<Vec<_>>());
        self.world.checkout.commit("Add the bulk", &[]);
    }

    /// Leaves the bulk in old history alone.
    fn bury_bulk(&mut self, depth: usize) {
        self.add_bulk();
        self.world.checkout.git(&["rm", "--quiet", "bulk"]);
        self.world.checkout.commit("Remove the bulk", &[]);
        self.grow(depth);
    }

    fn id(&self, name: &str) -> String {
        self.world.checkout.git(&["rev-parse", name])
    }

    fn url(&self) -> String {
        self.world.forge().remote(User::Alice)
    }

    fn push(&self, branches: &[&str]) {
        self.world.checkout.git(&[&["push", "--quiet", "--force", &self.url()], branches].concat());
    }

    fn open(&self, branch: &str) -> String {
        self.push(&["main", branch]);
        let (title, description, target) = (branch.into(), String::new(), "main".into());
        let (author, branch) = (User::Bob, branch.into());
        let pull =
            NewPull { author, title, description, branch, from_fork: false, target, draft: false };
        self.world.forge().open_pull(&pull).to_string()
    }

    fn status(&self, pull: &str) -> Invocation {
        self.world.rallygate(&["status", "--json", pull])
    }

    fn base(&self, branch: &str) -> String {
        self.world.checkout.git(&["merge-base", "main", branch])
    }

    /// Checks the base, and gives the bytes downloaded and the number of fetches of any branch.
    #[track_caller]
    fn check(&self, status: Invocation, branch: &str) -> (usize, usize) {
        let before = self.world.forge().traffic().downloaded();
        let outcome = status.finish();
        assert_eq!(outcome.result()["base"], self.base(branch), "{branch}");
        (self.world.forge().traffic().downloaded() - before, fetches(&outcome))
    }

    fn clone_with(&self, options: &[&str]) -> TempDir {
        let folder = TempDir::new().unwrap();
        git(folder.path(), &[&["clone", "--quiet"], options, &[&self.url(), "."]].concat());
        folder
    }

    fn in_job(&self, pull: &str, workspace: &Path) -> Invocation {
        let repo = &self.world.forge().variables()[0].1;
        let parts: Vec<&str> = repo.rsplitn(3, '/').collect();
        self.status(pull)
            .env("GITEA_ACTIONS", "true")
            .env("GITHUB_SERVER_URL", parts[2])
            .env("GITHUB_REPOSITORY", format!("{}/{}", parts[1], parts[0]))
            .env("GITHUB_WORKSPACE", workspace)
    }
}

/// Each starts with a listing of the references. One is the journal's.
fn fetches(outcome: &Outcome) -> usize {
    outcome.calls.iter().filter(|call| call.path.ends_with("service=git-upload-pack")).count()
}

fn contents(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let read = |path: PathBuf| match path.is_dir() {
        true => contents(&path),
        false => [(path.clone(), std::fs::read(path).unwrap())].into(),
    };
    paths.flat_map(read).collect()
}

#[test]
fn history_is_downloaded_only_as_far_as_the_base() {
    let mut stage = Stage::new();
    stage.bury_bulk(700);
    for (branch, from) in [("fresh", "main~3"), ("older", "main~100"), ("oldest", "main~702")] {
        stage.line(branch, &[from], 2, 60);
    }
    let [fresh, older, oldest] =
        ["fresh", "older", "oldest"].map(|it| stage.check(stage.status(&stage.open(it)), it));

    assert!(fresh.0 < BULK / 10 && older.0 < BULK, "{fresh:?} {older:?}");
    assert!(fresh.1 == 2 && older.1 == 3 && oldest.1 > 3, "{fresh:?} {older:?} {oldest:?}");
    let before = stage.world.forge().traffic().downloaded();
    stage.world.rallygate(&["review", "2"]).finish().exits(0);
    assert!(stage.world.forge().traffic().downloaded() - before < BULK);
}

#[test]
fn no_shape_of_history_gives_another_base_than_git() {
    let mut stage = Stage::new();
    stage.grow(150);
    // The target was merged in, long before the branch's tip.
    stage.line("merged-in", &["main~140"], 3, 60);
    stage.line("merged-in", &["merged-in", "main~50"], 60, 60);
    // A short way leads to an old common ancestor, and a long one to the best.
    stage.line("detour", &["main~2"], 80, 60);
    stage.line("shortcut", &["main~10", "detour"], 1, 60);
    // The same on the target's side: it has taken the branch's first commit by a long way.
    stage.line("taken", &["main~1"], 2, 60);
    stage.line("carrier", &["taken~1"], 70, 60);
    stage.line("main", &["main", "carrier"], 1, 60);
    // Two equally good bases: of different dates, and of the same.
    for (branch, step) in [("crossed", 60), ("tied", 0)] {
        stage.line(branch, &["main"], 40, step);
        stage.line("main", &["main"], 1, step);
        let before = stage.id("main");
        stage.line("main", &["main", branch], 2, step);
        stage.line(branch, &[branch, &before], 2, step);
    }
    // Clocks that run backwards.
    stage.line("main", &["main"], 50, -9000);
    stage.line("skewed", &["main~45"], 5, -9000);
    stage.line("skewed", &["skewed", "main~20"], 40, -9000);

    let branches = ["merged-in", "shortcut", "taken", "crossed", "tied", "skewed"];
    let shallow = stage.clone_with(&["--depth=1"]);
    for branch in branches {
        let pull = stage.open(branch);
        stage.check(stage.status(&pull), branch);
        stage.check(stage.in_job(&pull, shallow.path()), branch);
    }
    // A sweep serves them side by side from one repository.
    let sweep = stage.world.rallygate(&["run", "--json", "--dry-run"]).finish().exits(0).json();
    for branch in branches {
        let mut results = sweep["results"].as_array().unwrap().iter();
        let result = results.find(|result| result["head"] == stage.id(branch)).unwrap();
        assert_eq!(result["base"], stage.base(branch), "{branch}");
    }
}

#[test]
fn unrelated_histories_are_named() {
    let mut stage = Stage::new();
    stage.grow(200);
    stage.line("alien", &["main"], 1, 60);
    let pull = stage.open("alien");
    stage.line("alien", &[], 50, 60);
    stage.push(&["alien"]);
    stage.world.forge().pushed(pull.parse().unwrap(), &stage.id("alien"));

    assert!(stage.status(&pull).finish().to_string().contains("shares no history"));
}

#[test]
fn a_checkout_spares_the_download_and_is_left_as_it_was() {
    let mut stage = Stage::new();
    stage.add_bulk();
    stage.grow(100);
    stage.line("topic", &["main~50"], 2, 60);
    let pull = stage.open("topic");
    assert!(stage.check(stage.status(&pull), "topic").0 > BULK);

    let clones =
        [&["--depth=1"][..], &["--depth=1", "--branch=topic"], &[]].map(|it| stage.clone_with(it));
    let mut on_a_laptop = stage.status(&pull);
    on_a_laptop.command.current_dir(&clones[2]);
    assert!(stage.check(on_a_laptop, "topic").0 < BULK / 100);

    stage.grow(3);
    stage.push(&["main"]);
    for clone in &clones {
        std::fs::write(clone.path().join(".git/config"), "[not a configuration").unwrap();
        // Only root may give a folder away.
        if rustix::process::geteuid().is_root() {
            std::os::unix::fs::chown(clone.path().join(".git"), Some(65534), None).unwrap();
        }
        let before = contents(clone.path());
        let (bytes, _) = stage.check(stage.in_job(&pull, clone.path()), "topic");
        assert!(bytes < BULK / 4, "{bytes}");
        assert!(contents(clone.path()) == before);
    }
}

#[test]
fn a_checkout_that_cannot_serve_is_passed_over() {
    let mut stage = Stage::new();
    stage.grow(5);
    stage.line("topic", &["main~2"], 2, 60);
    let pull = stage.open("topic");
    let [damaged, holed] = [(); 2].map(|()| stage.clone_with(&["--depth=1"]));
    std::fs::write(damaged.path().join(".git/shallow"), "nonsense\n").unwrap();
    std::fs::remove_file(holed.path().join(".git/shallow")).unwrap();
    let partial = stage.clone_with(&["--filter=blob:none", "--no-checkout"]);

    for workspace in [damaged, holed, partial, TempDir::new().unwrap()] {
        stage.check(stage.in_job(&pull, workspace.path()), "topic");
    }
}

#[test]
fn a_shallow_clone_on_the_local_forge_guesses_no_base() {
    let mut stage = Stage::new();
    stage.grow(20);
    stage.line("detour", &["main~1"], 20, 60);
    stage.line("topic", &["main~3", "detour"], 1, 60);
    stage.push(&["main", "topic"]);
    let clone = stage.clone_with(&["--depth=6", "--no-single-branch"]);
    git(clone.path(), &["branch", "topic", "origin/topic"]);

    let status =
        stage.status("topic").without("RALLYGATE_FORGE").env("RALLYGATE_REPO", clone.path());
    assert!(status.finish().to_string().contains("git fetch --unshallow"));
}
