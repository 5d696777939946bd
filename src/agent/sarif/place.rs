//! Works out which file and lines a SARIF location means.

use std::collections::{BTreeSet, HashMap};
use std::ops::RangeInclusive;
use std::os::unix::ffi::OsStrExt as _;
use std::path::Path;

use percent_encoding::percent_decode_str;

use super::log::{ArtifactLocation, Region, Run, entry};
use crate::domain::path::RepoPath;

/// Bases may name each other in a circle.
const MOST_BASES: usize = 16;

/// The location's URI with its bases before it, as a path that is still percent-encoded.
pub fn uri(run: &Run, location: &ArtifactLocation) -> Option<String> {
    let listed = || entry(&run.artifacts, location.index)?.location.as_ref();
    let location = if location.uri.is_some() { location } else { listed()? };
    let base = |of: &&ArtifactLocation| run.original_uri_base_ids.get(of.uri_base_id.as_ref()?);
    let mut path = without_scheme(location.uri.as_ref()?).to_owned();
    for base in std::iter::successors(base(&location), base).take(MOST_BASES) {
        if let Some(uri) = base.uri.as_ref().filter(|uri| !uri.is_empty() && !path.starts_with('/'))
        {
            path = format!("{}/{path}", without_scheme(uri));
        }
    }
    Some(path)
}

fn without_scheme(uri: &str) -> &str {
    let Some(rest) = uri.strip_prefix("file:") else { return uri };
    let Some(rest) = rest.strip_prefix("//") else { return rest };
    // Some tools put a relative path where the host belongs.
    rest.strip_prefix("localhost").filter(|path| path.starts_with('/')).unwrap_or(rest)
}

/// Finds the files that URIs name, for a tool that ran in `root`.
pub struct Finder<'a> {
    root: Vec<&'a [u8]>,
    files: &'a BTreeSet<RepoPath>,
    known: HashMap<String, Option<RepoPath>>,
}

impl<'a> Finder<'a> {
    pub fn new(root: &'a Path, files: &'a BTreeSet<RepoPath>) -> Self {
        Self { root: names(root.as_os_str().as_bytes()), files, known: HashMap::new() }
    }

    pub fn file(&mut self, uri: &str) -> Option<RepoPath> {
        if let Some(known) = self.known.get(uri) {
            return known.clone();
        }
        // Many tools do not encode their paths, and some write them as Windows does.
        let decoded: Vec<u8> = percent_decode_str(uri).collect();
        let slashed = String::from_utf8_lossy(&decoded).replace('\\', "/");
        let spellings = [&decoded[..], uri.as_bytes(), slashed.as_bytes()];
        let found = spellings.into_iter().find_map(|path| self.named(path));
        let found = found.or_else(|| self.only_file_ending_in(&decoded)).cloned();
        self.known.insert(uri.into(), found.clone());
        found
    }

    fn named(&self, path: &[u8]) -> Option<&'a RepoPath> {
        let find = |names: &[&[u8]]| self.files.get(&RepoPath::from_bytes(names.join(&b'/')));
        let steps = names(path);
        match steps.strip_prefix(&self.root[..]) {
            _ if !path.starts_with(b"/") => find(&steps),
            Some(inside) => find(inside),
            // The tool saw the tree under another name. A wrong match is better than a lost error.
            None => (0..steps.len()).find_map(|from| find(&steps[from..])),
        }
    }

    /// For a tool that ran in a subfolder, and gives paths from there.
    fn only_file_ending_in(&self, path: &[u8]) -> Option<&'a RepoPath> {
        let ending = [&b"/"[..], &names(path).join(&b'/')].concat();
        let mut matches = self.files.iter().filter(|file| file.as_bytes().ends_with(&ending));
        let first = matches.next()?;
        matches.next().is_none().then_some(first)
    }
}

fn names(path: &[u8]) -> Vec<&[u8]> {
    let mut names = Vec::new();
    for name in path.split(|byte| *byte == b'/') {
        match name {
            b"" | b"." => {}
            b".." if names.last().is_some_and(|last| *last != b"..") => drop(names.pop()),
            _ => names.push(name),
        }
    }
    names
}

/// The lines of a region. `None` is the whole file.
pub fn lines(region: &Region, content: &[u8]) -> Option<RangeInclusive<u32>> {
    let number = |value: Option<i64>| u32::try_from(value?).ok();
    if let Some(first) = number(region.start_line).filter(|line| *line > 0) {
        // A region ends before its last column, so at column 1 it ends with the line before.
        let spare = u32::from(region.end_column == Some(1));
        let last = number(region.end_line).unwrap_or(first).saturating_sub(spare);
        return Some(first..=last.max(first));
    }
    let span = |offset, length, breaks: &dyn Fn(usize) -> usize| {
        let offset = number(offset)? as usize;
        let last = offset + number(length).unwrap_or(0).saturating_sub(1) as usize;
        let line = |at| u32::try_from(breaks(at) + 1).ok();
        Some(line(offset)?..=line(last)?)
    };
    let in_bytes = |at| content.iter().take(at).filter(|byte| **byte == b'\n').count();
    let in_chars =
        |at| String::from_utf8_lossy(content).chars().take(at).filter(|c| *c == '\n').count();
    span(region.byte_offset, region.byte_length, &in_bytes)
        .or_else(|| span(region.char_offset, region.char_length, &in_chars))
}
