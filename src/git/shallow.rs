//! A repository's list of the commits whose parents it lacks.

use std::collections::BTreeSet;
use std::path::Path;
use std::{fs, io};

use git2::Oid;

use super::ancestry;
use super::error::{Error, scratch_error};

const FILE: &str = "shallow";

pub fn read(git_dir: &Path) -> io::Result<BTreeSet<Oid>> {
    let parse =
        |line| parse_id(line).ok_or_else(|| io::Error::other("its `shallow` file is damaged"));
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

/// Takes off the list the commits whose parents are here. A server marks commits as shallow at the
/// depth that was asked for, even if we have their parents, and would later send those again.
pub fn trim(repo: &git2::Repository) -> Result<(), Error> {
    let (odb, mut shallow) = (repo.odb()?, BTreeSet::new());
    for id in read(repo.path()).map_err(scratch_error)? {
        let parents = ancestry::read_header(&odb, id)?.map(|node| node.parents).unwrap_or_default();
        if !parents.into_iter().all(|parent| odb.exists(parent)) {
            shallow.insert(id);
        }
    }
    write(repo.path(), &shallow).map_err(scratch_error)
}

/// Parses an id of full length only. git2 would fill a short one with zeros.
pub fn parse_id(text: &str) -> Option<Oid> {
    if text.len() == 40 { text.parse().ok() } else { None }
}

pub fn text_or_empty(path: &Path) -> io::Result<String> {
    match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(String::new()),
        bytes => Ok(String::from_utf8_lossy(&bytes?).into_owned()),
    }
}
