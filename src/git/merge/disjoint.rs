//! Confirms a merge from ids alone, where its two sides have changed different files. That costs what
//! they changed, while a real merge reads every folder.

use std::collections::BTreeMap;

use git2::{Error, FileMode, Oid, Repository, Tree};

/// The mode and the id of what has some name in a folder, if anything has.
type Version = Option<(i32, Oid)>;

/// Takes the base, our side, their side and the result. False says only that this could not tell.
pub fn merges_to(repo: &Repository, trees: &[Tree<'_>; 4]) -> Result<bool, Error> {
    let mut by_name = BTreeMap::<Vec<u8>, [Version; 4]>::new();
    for (side, tree) in trees.iter().enumerate() {
        for entry in tree {
            by_name.entry(entry.name_bytes().into()).or_default()[side] =
                Some((entry.filemode(), entry.id()));
        }
    }
    for versions @ [base, ours, theirs, result] in by_name.into_values() {
        let folders = versions.map(|it| it.filter(|(mode, _)| *mode == i32::from(FileMode::Tree)));
        let is_merged = match folders {
            _ if theirs == base => result == ours,
            _ if ours == base => result == theirs,
            [Some(base), Some(ours), Some(theirs), Some(result)] => {
                let [base, ours, theirs, result] =
                    [base, ours, theirs, result].map(|(_, id)| repo.find_tree(id));
                merges_to(repo, &[base?, ours?, theirs?, result?])?
            }
            _ => false,
        };
        if !is_merged {
            return Ok(false);
        }
    }
    Ok(true)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `files` gives the content of `a`, `in/b` and `in/c`, each as one character. `-` is no file.
    fn tree<'r>(repo: &'r Repository, files: &str) -> Tree<'r> {
        let empty = repo.find_tree(repo.treebuilder(None).unwrap().write().unwrap()).unwrap();
        let mut update = git2::build::TreeUpdateBuilder::new();
        for (path, content) in
            ["a", "in/b", "in/c"].iter().zip(files.bytes()).filter(|it| it.1 != b'-')
        {
            update.upsert(*path, repo.blob(&[content]).unwrap(), FileMode::Blob);
        }
        repo.find_tree(update.create_updated(repo, &empty).unwrap()).unwrap()
    }

    #[test]
    fn only_the_sum_of_edits_to_different_files_is_confirmed() {
        let folder = tempfile::tempdir().unwrap();
        let repo = Repository::init_bare(folder.path()).unwrap();
        for (sides, expected) in [
            (["000", "010", "00-", "01-"], true),
            (["-00", "-00", "210", "210"], true),
            (["000", "010", "002", "002"], false),
            (["000", "010", "002", "312"], false),
            (["-00", "-10", "-02", "312"], false),
            (["000", "010", "020", "020"], false),
            (["000", "0--", "002", "0-2"], false),
        ] {
            assert_eq!(
                merges_to(&repo, &sides.map(|it| tree(&repo, it))).unwrap(),
                expected,
                "{sides:?}"
            );
        }
    }
}
