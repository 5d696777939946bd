//! The lists of files that pins and receipts hold. A list is stored whole, or as its difference from
//! an earlier one, so that a small push to a large change makes a small record.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use crate::domain::digest::{FileDigest, ScopeDigest};
use crate::domain::path::RepoPath;
use crate::domain::record::FilesDelta;

type Files = BTreeMap<RepoPath, FileDigest>;

/// The files of one scope, each with the digest of its diff.
pub struct FileList<'a> {
    changed: &'a Files,
    removed: &'a [RepoPath],
    earlier: Option<Arc<Self>>,
}

impl<'a> FileList<'a> {
    /// This list, and then those that it builds on.
    fn layers(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |list| list.earlier.as_deref())
    }

    pub fn get(&self, path: &RepoPath) -> Option<&'a FileDigest> {
        let names_it = |it: &&Self| it.changed.contains_key(path) || it.removed.contains(path);
        self.layers().find(names_it)?.changed.get(path)
    }

    pub fn all(&self) -> BTreeMap<&'a RepoPath, &'a FileDigest> {
        let mut files = BTreeMap::new();
        for layer in Vec::from_iter(self.layers()).into_iter().rev() {
            for path in layer.removed {
                files.remove(path);
            }
            files.extend(layer.changed);
        }
        files
    }
}

/// All the lists of one journal.
#[derive(Default)]
pub struct FileLists<'a>(HashMap<&'a ScopeDigest, Arc<FileList<'a>>>);

impl<'a> FileLists<'a> {
    /// Takes in what the next record lists. A difference from an unknown list gives no list.
    pub fn add(&mut self, scope: &'a ScopeDigest, files: &'a Files, delta: Option<&'a FilesDelta>) {
        let list = match delta {
            Some(FilesDelta { since, changed, removed }) => (self.0.get(since))
                .map(|earlier| FileList { changed, removed, earlier: Some(earlier.clone()) }),
            None if files.is_empty() => None,
            None => Some(FileList { changed: files, removed: &[], earlier: None }),
        };
        if let Some(list) = list {
            self.0.entry(scope).or_insert_with(|| Arc::new(list));
        }
    }

    pub fn get(&self, scope: &ScopeDigest) -> Option<&FileList<'a>> {
        self.0.get(scope).map(|list| &**list)
    }

    /// The `files` and the `delta` by which a new record lists these files most briefly. `like` is an
    /// earlier scope that probably has most of them.
    pub fn shortest(
        &self,
        scope: &ScopeDigest,
        files: Files,
        like: Option<&ScopeDigest>,
    ) -> (Files, Option<FilesDelta>) {
        if self.0.contains_key(scope) {
            return (Files::new(), None);
        }
        let delta = like.and_then(|since| {
            let earlier = self.get(since)?.all();
            let changed = files.iter().filter(|(path, now)| earlier.get(path) != Some(now));
            let removed = earlier.keys().filter(|path| !files.contains_key(**path));
            Some(FilesDelta {
                since: since.clone(),
                changed: changed.map(|(path, digest)| (path.clone(), digest.clone())).collect(),
                removed: removed.map(|path| (*path).clone()).collect(),
            })
        });
        match delta.filter(|it| it.changed.len() + it.removed.len() < files.len()) {
            Some(delta) => (Files::new(), Some(delta)),
            None => (files, None),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_version_reads_back_as_it_was_and_a_small_edit_is_stored_small() {
        let mut random = fastrand::Rng::with_seed(1);
        let path = |n: u32| RepoPath::parse(&format!("{n}.rs"));
        let mut files = Files::from_iter((0..30).map(|n| (path(n), FileDigest::of(["first"]))));
        let (mut records, mut versions) = (Vec::<(ScopeDigest, Files, _)>::new(), Vec::new());
        for push in 0..60 {
            match random.u8(..3) {
                0 => files.remove(&path(random.u32(..40))),
                _ => files.insert(path(random.u32(..40)), FileDigest::of([push.to_string()])),
            };
            let scope = ScopeDigest::of([format!("{files:?}")]);
            let like = records.last().map(|it| &it.0);
            let (whole, delta) = lists_of(&records).shortest(&scope, files.clone(), like);
            let stored = delta.iter().map(|it| it.changed.len() + it.removed.len()).sum::<usize>();
            assert!(push == 0 || whole.len() + stored <= 1, "push {push}");
            records.push((scope, whole, delta));
            versions.push(files.clone());
        }

        let lists = lists_of(&records);
        for ((scope, ..), files) in records.iter().zip(&versions) {
            let list = lists.get(scope).unwrap();
            assert_eq!(list.all(), files.iter().collect());
            (0..40).for_each(|n| assert_eq!(list.get(&path(n)), files.get(&path(n))));
        }
        assert!(lists_of(&records[1..]).get(&records[59].0).is_none());
    }

    fn lists_of(records: &[(ScopeDigest, Files, Option<FilesDelta>)]) -> FileLists<'_> {
        let mut lists = FileLists::default();
        records.iter().for_each(|(scope, files, delta)| lists.add(scope, files, delta.as_ref()));
        lists
    }
}
