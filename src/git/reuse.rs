//! Reuses the objects of a checkout that is already on this disk, so that fetches are smaller.
//!
//! The checkout is never opened as a repository, so its owner, settings and hooks do not matter.
//! Its objects need no trust: each is checked against its id when it is read.

use std::collections::BTreeSet;
use std::os::unix::ffi::OsStrExt as _;
use std::path::Path;
use std::{fs, io};

use git2::Oid;

use super::error::{Error, scratch_error};
use super::refs::mark_fetched;
use super::{ancestry, shallow};

/// How many of the checkout's branches the server is told of. One near the wanted commits is enough.
const MAX_TIPS: usize = 200;

/// Lets the empty `repo` read the objects in `git_dir`, and makes its fetches leave those out.
pub fn objects_of(repo: &git2::Repository, git_dir: &Path) -> Result<(), Error> {
    let reusable = match Reusable::of(git_dir) {
        Ok(reusable) => reusable,
        Err(error) => {
            tracing::debug!("the checkout {} is not used: {error}", git_dir.display());
            return Ok(());
        }
    };
    let mut shallow = shallow::read(repo.path()).map_err(scratch_error)?;
    shallow.extend(reusable.shallow);
    shallow::write(repo.path(), &shallow).map_err(scratch_error)?;
    fs::write(repo.path().join("objects/info/alternates"), reusable.objects.as_bytes())
        .map_err(scratch_error)?;
    // Only a repository that is opened anew reads those two files.
    let repo = git2::Repository::open(repo.path())?;
    reusable.tips.into_iter().try_for_each(|tip| Ok(mark_fetched(&repo, tip)?))
}

/// What a checkout has that can be reused.
struct Reusable {
    /// The path of its `objects` folder.
    objects: String,
    /// Its shallow commits.
    shallow: Vec<Oid>,
    /// Commits that it got from the server.
    tips: Vec<Oid>,
}

impl Reusable {
    fn of(git_dir: &Path) -> io::Result<Self> {
        let objects = git_dir.join("objects").canonicalize()?;
        if objects.join("info/alternates").try_exists()? {
            return Err(io::Error::other("it borrows objects itself"));
        }
        for entry in fs::read_dir(objects.join("pack"))? {
            let path = entry?.path();
            match path.extension().map(|it| it.as_bytes()) {
                Some(b"promisor") => return Err(io::Error::other("it is a partial clone")),
                Some(b"pack" | b"idx") => drop(fs::File::open(path)?),
                _ => {}
            }
        }
        let objects = objects.to_str().filter(|path| !path.contains(['\n', '\r']));
        let objects = objects.ok_or_else(|| io::Error::other("git cannot name its path"))?;
        let shallow = shallow::read(git_dir)?;
        let mut lines = vec![fs::read_to_string(git_dir.join("HEAD"))?];
        loose_refs(&git_dir.join("refs/remotes"), &mut lines)?;
        let packed = shallow::text_or_empty(&git_dir.join("packed-refs"))?;
        lines.extend(packed.lines().filter(|it| it.contains(" refs/remotes/")).map(String::from));
        let tips =
            lines.iter().filter_map(|line| shallow::parse_id(line.get(..40)?)).take(MAX_TIPS);
        let tips = tips.chain(shallow.iter().copied().take(MAX_TIPS)).collect();
        Self::checked(objects, shallow, tips).map_err(io::Error::other)
    }

    /// Keeps the commits that are really there, and fails if one of them is damaged.
    fn checked(
        objects: &str,
        shallow: BTreeSet<Oid>,
        tips: BTreeSet<Oid>,
    ) -> Result<Self, git2::Error> {
        let odb = git2::Odb::new()?;
        odb.add_disk_alternate(objects)?;
        let mut reusable = Self { objects: objects.into(), shallow: Vec::new(), tips: Vec::new() };
        for id in shallow.union(&tips) {
            let Some(node) = ancestry::read_header(&odb, *id)? else { continue };
            if shallow.contains(id) {
                reusable.shallow.push(*id);
            } else if !node.parents.iter().all(|parent| odb.exists(*parent)) {
                return Err(git2::Error::from_str("its history has a hole"));
            }
            reusable.tips.extend(tips.get(id));
        }
        Ok(reusable)
    }
}

fn loose_refs(folder: &Path, found: &mut Vec<String>) -> io::Result<()> {
    if !folder.is_dir() {
        return Ok(());
    }
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        match entry.file_type()? {
            kind if kind.is_dir() => loose_refs(&entry.path(), found)?,
            kind if kind.is_file() => found.push(shallow::text_or_empty(&entry.path())?),
            _ => {}
        }
    }
    Ok(())
}
