//! Reads the objects of a checkout that is already on this disk.
//!
//! The checkout is never opened as a repository, so its owner, settings and hooks do not matter.
//! Its objects need no trust: each is checked against its id when it is read.

use std::collections::BTreeSet;
use std::os::unix::ffi::OsStrExt as _;
use std::path::Path;
use std::{fs, io};

use git2::Oid;

use super::{Error, ancestry, shallow};

/// How many of its branches the server is told of. One near the wanted commits is enough.
const TIPS: usize = 200;

/// Lets the empty `repo` read the objects in `git_dir`, and makes its fetches leave those out.
pub fn adopt(repo: &git2::Repository, git_dir: &Path) -> Result<(), Error> {
    let offer = match Offer::of(git_dir) {
        Ok(offer) => offer,
        Err(error) => {
            tracing::debug!("the checkout {} is not used: {error}", git_dir.display());
            return Ok(());
        }
    };
    let mut cut = shallow::read(repo.path()).map_err(shallow::unwritable)?;
    cut.extend(offer.cut);
    shallow::write(repo.path(), &cut).map_err(shallow::unwritable)?;
    fs::write(repo.path().join("objects/info/alternates"), offer.objects.as_bytes())
        .map_err(shallow::unwritable)?;
    // Only a repository that is opened anew reads those two files.
    let repo = git2::Repository::open(repo.path())?;
    offer.tips.into_iter().try_for_each(|tip| Ok(super::remember(&repo, tip)?))
}

struct Offer {
    objects: String,
    /// Its shallow commits.
    cut: Vec<Oid>,
    /// Commits that it got from the server.
    tips: Vec<Oid>,
}

impl Offer {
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
        let cut = shallow::read(git_dir)?;
        let mut lines = vec![fs::read_to_string(git_dir.join("HEAD"))?];
        loose_refs(&git_dir.join("refs/remotes"), &mut lines)?;
        let packed = shallow::text_or_empty(&git_dir.join("packed-refs"))?;
        lines.extend(packed.lines().filter(|it| it.contains(" refs/remotes/")).map(String::from));
        let tips = lines.iter().filter_map(|line| shallow::id(line.get(..40)?)).take(TIPS);
        let tips = tips.chain(cut.iter().copied().take(TIPS)).collect();
        Self::checked(objects, cut, tips).map_err(io::Error::other)
    }

    /// Keeps the commits that are really there, and fails if one of them is damaged.
    fn checked(
        objects: &str,
        cut: BTreeSet<Oid>,
        tips: BTreeSet<Oid>,
    ) -> Result<Self, git2::Error> {
        let odb = git2::Odb::new()?;
        odb.add_disk_alternate(objects)?;
        let mut offer = Self { objects: objects.into(), cut: Vec::new(), tips: Vec::new() };
        for id in cut.union(&tips) {
            let Some(node) = ancestry::read(&odb, *id)? else { continue };
            if cut.contains(id) {
                offer.cut.push(*id);
            } else if !node.parents.iter().all(|parent| odb.exists(*parent)) {
                return Err(git2::Error::from_str("its history has a hole"));
            }
            offer.tips.extend(tips.get(id));
        }
        Ok(offer)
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
