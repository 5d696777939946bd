//! Reads the `path` argument of a tool.

use globset::{Glob, GlobSet};

use crate::domain::path::RepoPath;

pub const LINK: &str = "this is a symbolic link, and links are not followed";

/// A path inside the tree, without `.` or doubled slashes. Empty for the root.
pub fn inside(path: &str) -> Result<RepoPath, String> {
    let path = RepoPath::parse(path);
    let is_absolute = path.as_bytes().starts_with(b"/") && path.as_bytes() != b"/";
    if is_absolute || path.components().any(|name| name == b"..") {
        return Err("a path starts at the repository's root, and has no `..` or leading `/`".into());
    }
    let names: Vec<_> = path.components().filter(|name| !matches!(*name, b"" | b".")).collect();
    Ok(RepoPath::from_bytes(names.join(&b'/')))
}

/// The files that a `path` argument names.
#[derive(Clone)]
pub struct Scope {
    pub path: RepoPath,
    glob: Option<GlobSet>,
}

impl Scope {
    pub fn new(path: Option<&str>) -> Result<Self, String> {
        let path = inside(path.unwrap_or_default())?;
        // `[id].tsx` is a file's name as well as a glob, so both readings count.
        let pattern =
            path.as_utf8().filter(|text| text.len() <= 256 && text.contains(['*', '?', '[', '{']));
        let glob = pattern.and_then(|pattern| GlobSet::new([Glob::new(pattern).ok()?]).ok());
        Ok(Self { path, glob })
    }

    /// The rest of a file's path, if the scope is a folder above it.
    pub fn below<'a>(&self, file: &'a RepoPath) -> Option<&'a [u8]> {
        match self.path.as_bytes() {
            [] => Some(file.as_bytes()),
            folder => file.as_bytes().strip_prefix(folder)?.strip_prefix(b"/"),
        }
    }

    pub fn holds(&self, file: &RepoPath) -> bool {
        *file == self.path
            || self.below(file).is_some()
            || self.glob.as_ref().is_some_and(|glob| glob.is_match(file.as_path()))
    }
}
