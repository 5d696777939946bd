//! Builds a random history in a bare repository, whose `HEAD` is the pull request's target.

use std::collections::BTreeMap;
use std::path::Path;

use git2::{Commit, FileMode, Oid, Repository, Signature, Time};
use tempfile::TempDir;

pub const BRANCH: &str = "topic";
pub const IGNORED: &str = "vendor/";
const POLICY: &str = ".rallygate.toml";
const IGNORE: &str = "ignore = [\"vendor/\"]\n";
const IMAGE: &str = "GIF89a\0\0\0\0\0\0\0\0\0\0\0\0";

type Files = BTreeMap<String, String>;

#[derive(Clone, Copy, Debug)]
pub enum Edit {
    AddLine,
    DropLine,
    /// Swaps the bodies of two functions, which moves any edit from one to the other.
    SwapBodies,
    /// Adds a function with the body of another.
    CopyFunction,
    AddFile,
    AddIgnored,
    AddImage,
    AddBinary,
    Rename,
    StopIgnoring,
}

#[derive(Clone, Copy, Debug)]
pub enum Step {
    Branch(Edit),
    Target(Edit),
    /// The branch merges the target, with `-s ours` if `ours`.
    Merge {
        ours: bool,
    },
    /// The target gains an edit. Then each side merges the other's old tip.
    CrissCross {
        ours: bool,
    },
    Rebase,
    Retarget,
}

const STEPS: [Step; 27] = {
    use {Edit::*, Step::*};
    [
        Branch(AddLine),
        Branch(DropLine),
        Branch(SwapBodies),
        Branch(SwapBodies),
        Branch(SwapBodies),
        Branch(SwapBodies),
        Branch(CopyFunction),
        Branch(AddFile),
        Branch(AddIgnored),
        Branch(AddImage),
        Branch(Rename),
        Target(AddLine),
        Target(AddLine),
        Target(DropLine),
        Target(SwapBodies),
        Target(CopyFunction),
        Target(AddIgnored),
        Target(Rename),
        Target(Rename),
        Target(StopIgnoring),
        Merge { ours: false },
        Merge { ours: true },
        CrissCross { ours: false },
        CrissCross { ours: true },
        Rebase,
        Rebase,
        Retarget,
    ]
};

pub struct Story {
    pub log: Vec<Step>,
    random: fastrand::Rng,
    repo: Repository,
    target: &'static str,
    /// Makes each new name and line unique.
    count: usize,
    /// The file that was edited last. Half of all edits go there too, so that they meet.
    last_file: String,
    folder: TempDir,
}

/// Three functions with the same body, which no other file has.
fn module(id: usize) -> String {
    let body: String = (1..=9).map(|line| format!("    step_{line}_of_module_{id}()\n")).collect();
    ["a", "b", "c"].map(|name| format!("def {name}_{id}():\n{body}")).concat()
}

impl Story {
    /// `agents` are the policy's tables for the seats `ada` and `bo`.
    pub fn new(seed: u64, agents: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let mut options = git2::RepositoryInitOptions::new();
        options.bare(true).external_template(false).initial_head("main");
        let repo = Repository::init_opts(&folder, &options).unwrap();
        let (random, last_file) = (fastrand::Rng::with_seed(seed), String::new());
        let mut story =
            Self { log: Vec::new(), random, repo, target: "main", count: 2, last_file, folder };
        let review =
            "[review]\nrequired = [\"ada\", \"bo\"]\njudge = false\naxes = [\"standards\"]";
        let mut files = Files::from([(POLICY.into(), format!("{review}\n{IGNORE}{agents}"))]);
        for (id, path) in ["m0.py", "m1.py", "vendor/m2.py"].into_iter().enumerate() {
            files.insert(path.into(), module(id));
        }
        let tree = story.tree(&files);
        let root = story.commit("main", tree, &[]);
        story.set("release", root);
        story.set(BRANCH, root);
        story
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// Makes all that happens between two runs.
    pub fn go_on(&mut self) {
        let mut steps: Vec<Step> = (0..self.random.usize(1..=3))
            .map(|_| STEPS[self.random.usize(..STEPS.len())])
            .collect();
        if self.log.is_empty() {
            steps.push(Step::Branch(Edit::DropLine));
        }
        if self.random.usize(..40) == 0 {
            steps.push(Step::Branch(Edit::AddBinary));
        }
        for step in steps {
            self.log.push(step);
            self.take(step);
        }
    }

    pub fn target_ignores(&self) -> bool {
        self.files(self.tip(self.target))[POLICY].contains(IGNORE)
    }

    fn take(&mut self, step: Step) {
        let (target, head) = (self.tip(self.target), self.tip(BRANCH));
        match step {
            Step::Branch(edit) => self.edit(BRANCH, edit),
            Step::Target(edit) => self.edit(self.target, edit),
            Step::Merge { ours } => self.merge(BRANCH, target, ours),
            Step::CrissCross { ours } => {
                self.edit(BRANCH, Edit::AddFile);
                self.edit(self.target, Edit::AddLine);
                let (target, head) = (self.tip(self.target), self.tip(BRANCH));
                self.merge(self.target, head, false);
                self.merge(BRANCH, target, ours);
            }
            Step::Rebase => {
                if let Some(tree) = self.merged(target, head) {
                    self.commit(BRANCH, tree, &[target]);
                }
            }
            Step::Retarget => {
                self.target = if self.target == "main" { "release" } else { "main" };
                self.repo.set_head(&format!("refs/heads/{}", self.target)).unwrap();
            }
        }
    }

    fn edit(&mut self, branch: &str, edit: Edit) {
        let (tip, id) = (self.tip(branch), self.count + 1);
        let mut files = self.files(tip);
        if !files.contains_key(&self.last_file) || self.random.bool() {
            let modules: Vec<_> = files.keys().filter(|path| path.ends_with(".py")).collect();
            self.last_file = self.random.choice(modules).unwrap().clone();
        }
        let mut path = self.last_file.clone();
        let old = files.remove(&path).unwrap();
        let function = |text: &str| format!("def {text}").lines().map(String::from).collect();
        let mut functions: Vec<Vec<String>> = old.split("def ").skip(1).map(function).collect();
        let one = self.random.usize(..functions.len());
        let other = (one + self.random.usize(1..functions.len())) % functions.len();
        let line = self.random.usize(2..=7).min(functions[one].len() - 1);
        match edit {
            Edit::AddLine => functions[one].insert(line, format!("    added_{id}()")),
            Edit::DropLine => drop(functions[one].remove(line)),
            Edit::SwapBodies => {
                let (first, second) = (functions[one].split_off(1), functions[other].split_off(1));
                functions[one].extend(second);
                functions[other].extend(first);
            }
            Edit::CopyFunction => {
                let copy = [&[format!("def copy_{id}():")][..], &functions[one][1..]].concat();
                functions.insert(other, copy);
            }
            Edit::AddFile => drop(files.insert(format!("m{id}.py"), module(id))),
            Edit::AddIgnored => drop(files.insert(format!("{IGNORED}m{id}.py"), module(id))),
            Edit::AddImage => drop(files.insert(format!("i{id}.gif"), format!("{IMAGE}{id}"))),
            Edit::AddBinary => drop(files.insert(format!("b{id}.so"), format!("{IMAGE}{id}"))),
            Edit::Rename => path = format!("m{id}.py"),
            Edit::StopIgnoring => {
                drop(files.insert(POLICY.into(), files[POLICY].replace(IGNORE, "")))
            }
        }
        files.insert(path, functions.concat().join("\n") + "\n");
        let tree = self.tree(&files);
        self.commit(branch, tree, &[tip]);
    }

    /// Does nothing on a conflict.
    fn merge(&mut self, branch: &str, other: Oid, ours: bool) {
        let tip = self.tip(branch);
        let tree = if ours { Some(self.find(tip).tree_id()) } else { self.merged(tip, other) };
        if tip != other
            && let Some(tree) = tree
        {
            self.commit(branch, tree, &[tip, other]);
        }
    }

    fn merged(&self, ours: Oid, theirs: Oid) -> Option<Oid> {
        let mut index =
            self.repo.merge_commits(&self.find(ours), &self.find(theirs), None).unwrap();
        (!index.has_conflicts()).then(|| index.write_tree_to(&self.repo).unwrap())
    }

    fn commit(&mut self, branch: &str, tree: Oid, parents: &[Oid]) -> Oid {
        self.count += 1;
        let time = Time::new(1_700_000_000 + self.count as i64, 0);
        let by = Signature::new("bob", "bob@example.com", &time).unwrap();
        let parents: Vec<_> = parents.iter().map(|id| self.find(*id)).collect();
        let tree = self.repo.find_tree(tree).unwrap();
        let id =
            self.repo.commit(None, &by, &by, "Work", &tree, &Vec::from_iter(&parents)).unwrap();
        self.set(branch, id);
        id
    }

    fn set(&self, branch: &str, commit: Oid) {
        self.repo.reference(&format!("refs/heads/{branch}"), commit, true, "").unwrap();
    }

    fn tip(&self, branch: &str) -> Oid {
        self.repo.refname_to_id(&format!("refs/heads/{branch}")).unwrap()
    }

    fn find(&self, commit: Oid) -> Commit<'_> {
        self.repo.find_commit(commit).unwrap()
    }

    fn files(&self, commit: Oid) -> Files {
        let mut index = git2::Index::new().unwrap();
        index.read_tree(&self.find(commit).tree().unwrap()).unwrap();
        let text = |bytes: &[u8]| String::from_utf8(bytes.to_vec()).unwrap();
        index
            .iter()
            .map(|it| (text(&it.path), text(self.repo.find_blob(it.id).unwrap().content())))
            .collect()
    }

    fn tree(&self, files: &Files) -> Oid {
        let mut update = git2::build::TreeUpdateBuilder::new();
        for (path, text) in files {
            update.upsert(path.as_str(), self.repo.blob(text.as_bytes()).unwrap(), FileMode::Blob);
        }
        let empty = self.repo.treebuilder(None).unwrap().write().unwrap();
        update.create_updated(&self.repo, &self.repo.find_tree(empty).unwrap()).unwrap()
    }
}
