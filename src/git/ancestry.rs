//! Finds git's merge bases in a history that may be shallow, or says that more history is needed.
//!
//! Parents are read from the commit objects, because libgit2 treats a shallow commit as a root and
//! then silently gives a wrong base.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap, HashMap, HashSet};
use std::rc::Rc;

use git2::{ObjectType, Odb, Oid};

use super::error::absent_is_none;

type Result<T> = std::result::Result<T, git2::Error>;

/// The most merge bases, of two commits and then of their merge bases, that are looked for.
pub const MAX_BASES: usize = 100;

pub enum Bases {
    /// What `git merge-base --all` gives with the whole history. Empty for unrelated commits.
    Found(Vec<MergeBase>),
    /// Commits that are not here could change the answer.
    NeedsHistory,
    /// There are more than [`MAX_BASES`].
    TooMany,
}

/// One of the merge bases that git merges with each other, oldest first, when there are several.
#[derive(Clone, Debug)]
pub struct MergeBase {
    pub commit: Oid,
    /// The merge bases of this one and those before it in its list.
    pub shared_with_earlier: Vec<Self>,
}

/// The merge bases of two commits, oldest first.
pub fn merge_bases(odb: &Odb<'_>, left: Oid, right: Oid) -> Result<Bases> {
    nested_bases(odb, &[left], right, &mut 0)
}

/// `count` is how many have been found so far, at any depth.
fn nested_bases(odb: &Odb<'_>, left: &[Oid], right: Oid, count: &mut usize) -> Result<Bases> {
    let Some(mut commits) = best_common_ancestors(odb, left, right)? else {
        return Ok(Bases::NeedsHistory);
    };
    *count += commits.len();
    if *count > MAX_BASES {
        return Ok(Bases::TooMany);
    }
    commits.reverse();
    let mut bases = Vec::new();
    for (at, &commit) in commits.iter().enumerate() {
        let shared_with_earlier = match &commits[..at] {
            [] => Vec::new(),
            earlier => match nested_bases(odb, earlier, commit, count)? {
                Bases::Found(shared) => shared,
                other => return Ok(other),
            },
        };
        bases.push(MergeBase { commit, shared_with_earlier });
    }
    Ok(Bases::Found(bases))
}

pub struct CommitHeader {
    pub parents: Vec<Oid>,
    time: i64,
}

/// A commit's parents and date. `None` if no such commit is here.
pub fn read_header(odb: &Odb<'_>, id: Oid) -> Result<Option<CommitHeader>> {
    let object = absent_is_none(odb.read(id))?.filter(|it| it.kind() == ObjectType::Commit);
    let Some(object) = object else { return Ok(None) };
    let mut node = CommitHeader { parents: Vec::new(), time: 0 };
    // Only the lines right after the tree name parents, whatever later headers say.
    let mut lines = object.data().split(|byte| *byte == b'\n').skip(1).peekable();
    while let Some(line) = lines.next_if(|line| line.starts_with(b"parent ")) {
        node.parents.push(String::from_utf8_lossy(&line[b"parent ".len()..]).parse()?);
    }
    if let Some(committer) = lines.nth(1).map(String::from_utf8_lossy) {
        let date = committer.rsplit('>').next().and_then(|rest| rest.split_whitespace().next());
        // As in git, a date that cannot be read is the oldest.
        node.time = date.and_then(|date| date.parse().ok()).unwrap_or(0);
    }
    Ok(Some(node))
}

// The marks that the walk puts on commits. `LEFT` and `RIGHT` say which tips lead to a commit.
const LEFT: u8 = 1;
const RIGHT: u8 = 2;
const BOTH: u8 = LEFT | RIGHT;
/// The commit is an ancestor of a common ancestor, so it is no best merge base.
const STALE: u8 = 4;

/// The merge bases of `right` and a merge of all of `left`, newest first. `None` if commits that are
/// not here could change the answer. Dates only give the order, so a wrong clock loses no base.
fn best_common_ancestors(odb: &Odb<'_>, left: &[Oid], right: Oid) -> Result<Option<Vec<Oid>>> {
    let mut walk = Walk::new(odb);
    left.iter().try_for_each(|id| walk.mark(*id, LEFT))?;
    walk.mark(right, RIGHT)?;
    let mut common = Vec::new();
    while let Some((id, mut marks)) = walk.next() {
        // Absent commits come last, so nothing that is here can still make this one stale.
        let Some(node) = walk.node(id)? else { return Ok(None) };
        if marks == BOTH {
            if left == [id] || id == right {
                return Ok(Some(vec![id]));
            }
            if common.iter().all(|(known, _)| *known != id) {
                common.push((id, node.time));
            }
            marks |= STALE;
        }
        node.parents.iter().try_for_each(|parent| walk.mark(*parent, marks))?;
    }
    common.retain(|(id, _)| walk.marks(*id) & STALE == 0);
    common.sort_by_key(|(_, time)| Reverse(*time));
    let common: Vec<Oid> = common.into_iter().map(|(id, _)| id).collect();
    if common.len() > 1 { walk.independent(common) } else { Ok(Some(common)) }
}

/// Git's own walk: the newest commit first, and among equals the first that was reached.
struct Walk<'a> {
    odb: &'a Odb<'a>,
    nodes: HashMap<Oid, Option<Rc<CommitHeader>>>,
    marks: HashMap<Oid, u8>,
    queue: BinaryHeap<(Option<i64>, Reverse<usize>, Oid)>,
    pushed: usize,
    /// The commits in the queue that are not stale.
    live: HashSet<Oid>,
}

impl<'a> Walk<'a> {
    fn new(odb: &'a Odb<'a>) -> Self {
        let (nodes, marks, queue, live) = Default::default();
        Self { odb, nodes, marks, queue, pushed: 0, live }
    }

    fn node(&mut self, id: Oid) -> Result<Option<Rc<CommitHeader>>> {
        if let Some(known) = self.nodes.get(&id) {
            return Ok(known.clone());
        }
        let node = read_header(self.odb, id)?.map(Rc::new);
        self.nodes.insert(id, node.clone());
        Ok(node)
    }

    fn marks(&self, id: Oid) -> u8 {
        self.marks.get(&id).copied().unwrap_or(0)
    }

    /// Adds marks to a commit, and queues it if any of them is new.
    fn mark(&mut self, id: Oid, added: u8) -> Result<()> {
        let marks = self.marks(id) | added;
        if self.marks.insert(id, marks) == Some(marks) {
            return Ok(());
        }
        let time = self.node(id)?.map(|node| node.time);
        if marks & STALE == 0 {
            self.live.insert(id);
        } else {
            self.live.remove(&id);
        }
        self.pushed += 1;
        self.queue.push((time, Reverse(self.pushed), id));
        Ok(())
    }

    fn next(&mut self) -> Option<(Oid, u8)> {
        if self.live.is_empty() {
            return None;
        }
        let (_, _, id) = self.queue.pop()?;
        self.live.remove(&id);
        Some((id, self.marks(id)))
    }

    /// The candidates that are no ancestors of another, or `None` if absent commits could change that.
    fn independent(&mut self, candidates: Vec<Oid>) -> Result<Option<Vec<Oid>>> {
        let (mut ancestors, mut cuts) = (HashSet::new(), Vec::new());
        for candidate in &candidates {
            let (mut seen, mut absent) = (HashSet::new(), BTreeSet::new());
            let mut pending = vec![*candidate];
            while let Some(id) = pending.pop() {
                match self.node(id)? {
                    Some(node) => {
                        pending.extend(node.parents.iter().filter(|it| seen.insert(**it)))
                    }
                    None => drop(absent.insert(id)),
                }
            }
            ancestors.extend(seen);
            cuts.push((*candidate, absent));
        }
        cuts.retain(|(candidate, _)| !ancestors.contains(candidate));
        // One candidate could be an ancestor of another through a commit that is absent. That is
        // ruled out only if each such commit is an ancestor of them all.
        let is_certain = cuts.windows(2).all(|pair| pair[0].1 == pair[1].1);
        Ok(is_certain.then(|| cuts.into_iter().map(|(candidate, _)| candidate).collect()))
    }
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    /// Random merges, roots and dates, with many dates equal. Gives each commit's id and bytes.
    fn history(random: &mut fastrand::Rng, repo: &git2::Repository) -> Vec<(Oid, Vec<u8>)> {
        let (odb, mut commits) = (repo.odb().unwrap(), Vec::<(Oid, Vec<u8>)>::new());
        let (tree, dates) = (odb.write(ObjectType::Tree, b"").unwrap(), random.usize(1..40));
        for n in 0..30_usize {
            let count =
                if n == 0 { 0 } else { random.choice([0, 1, 1, 1, 1, 2, 2, 2, 3]).unwrap() };
            let parents: BTreeSet<_> =
                (0..count).map(|_| commits[random.usize(n.saturating_sub(6)..n)].0).collect();
            let parents: String = parents.iter().map(|id| format!("parent {id}\n")).collect();
            let by = format!("a <a@example.com> {} +0000", 1000 + random.usize(..dates));
            let text = format!("tree {tree}\n{parents}author {by}\ncommitter {by}\n\n{n}\n");
            commits.push((odb.write(ObjectType::Commit, text.as_bytes()).unwrap(), text.into()));
        }
        commits
    }

    #[test]
    fn a_cut_history_gives_the_bases_of_git_or_none() {
        let mut decided_early = 0;
        for seed in 0..40 {
            let (mut random, folder) =
                (fastrand::Rng::with_seed(seed), tempfile::tempdir().unwrap());
            let repo = git2::Repository::init_bare(folder.path()).unwrap();
            let commits = history(&mut random, &repo);
            for _ in 0..10 {
                let [left, right] = [(); 2].map(|()| commits[random.usize(20..30)].0);
                let mut git = Command::new("git");
                git.env_clear().env("PATH", std::env::var_os("PATH").unwrap());
                git.current_dir(&folder)
                    .args(["merge-base", "--all"])
                    .args([left, right].map(|it| it.to_string()));
                let said = String::from_utf8(git.output().unwrap().stdout).unwrap();
                let expected = Some(said.lines().map(|id| id.parse().unwrap()).collect());

                // Commits arrive roughly from the newest on, with holes.
                let mut order: Vec<usize> = (0..commits.len()).collect();
                order.sort_by_cached_key(|n| Reverse(n + random.usize(..8)));
                let part = Odb::new().unwrap();
                part.add_new_mempack_backend(1).unwrap();
                for n in order {
                    let found = best_common_ancestors(&part, &[left], right).unwrap();
                    assert!(found.is_none() || found == expected, "seed {seed}: {found:?}");
                    decided_early += usize::from(found == expected);
                    part.write(ObjectType::Commit, &commits[n].1).unwrap();
                }
                assert_eq!(
                    best_common_ancestors(&part, &[left], right).unwrap(),
                    expected,
                    "seed {seed}"
                );
            }
        }
        assert!(decided_early > 1000, "{decided_early}");
    }
}
