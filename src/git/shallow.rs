//! A repository's list of the commits whose parents it lacks.

use std::collections::BTreeSet;
use std::path::Path;
use std::{fs, io};

use git2::Oid;

use super::{Error, ancestry};
use crate::domain::fault::{Code, Fault};

const FILE: &str = "shallow";

pub fn read(git_dir: &Path) -> io::Result<BTreeSet<Oid>> {
    let parse = |line| id(line).ok_or_else(|| io::Error::other("its `shallow` file is damaged"));
    text_or_empty(&git_dir.join(FILE))?.lines().map(parse).collect()
}

pub fn write(git_dir: &Path, commits: &BTreeSet<Oid>) -> io::Result<()> {
    let path = git_dir.join(FILE);
    if !commits.is_empty() {
        fs::write(path, commits.iter().map(|id| format!("{id}\n")).collect::<String>())
    } else if path.try_exists()? {
        fs::remove_file(path)
    } else {
        Ok(())
    }
}

/// Takes off the list the commits whose parents are here. A server cuts at the depth that was asked
/// for, whatever we have beyond it, and would later send that again.
pub fn trim(repo: &git2::Repository) -> Result<(), Error> {
    let (odb, mut cut) = (repo.odb()?, BTreeSet::new());
    for id in read(repo.path()).map_err(unwritable)? {
        let parents = ancestry::read(&odb, id)?.map(|node| node.parents).unwrap_or_default();
        if !parents.into_iter().all(|parent| odb.exists(parent)) {
            cut.insert(id);
        }
    }
    write(repo.path(), &cut).map_err(unwritable)
}

/// A whole id. git2 would fill a short one with zeros.
pub fn id(text: &str) -> Option<Oid> {
    text.parse().ok().filter(|_| text.len() == 40)
}

pub fn text_or_empty(path: &Path) -> io::Result<String> {
    match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(String::new()),
        bytes => Ok(String::from_utf8_lossy(&bytes?).into_owned()),
    }
}

pub fn unwritable(error: io::Error) -> Error {
    let message = format!("cannot set up a scratch repository: {error}");
    Fault::new(Code::Unavailable, message, "point TMPDIR at a folder with free space").into()
}
