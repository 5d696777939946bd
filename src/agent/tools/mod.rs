//! The tools with which a model reads, searches, lists and edits the pinned files.
//!
//! They work on git objects and an overlay in memory, never on a disk, so no path can lead outside the tree.

mod declare;
mod edit;
mod list;
mod read;
mod search;
#[cfg(test)]
mod tests;

use globset::{Glob, GlobSet};
use serde::de::DeserializeOwned;
use serde_json::Value;

pub use self::declare::declare;
pub use self::edit::Bounds;
use super::prompt;
use super::tree::Overlay;
use crate::domain::path::RepoPath;
use crate::domain::text::clip;

/// One result.
pub const RESULT_BYTES: usize = 32 * 1024;
/// Kept free for a result's delimiters and its closing remark.
const FRAME_BYTES: usize = 300;

#[derive(Clone, Debug)]
pub struct ToolCall {
    /// Empty where the API gives calls no id.
    pub id: String,
    pub name: String,
    pub arguments: Value,
}

#[derive(Clone, Debug)]
pub struct Outcome {
    pub text: String,
    pub refused: bool,
}

impl Outcome {
    pub fn refusal(why: &str) -> Self {
        Self { text: why.into(), refused: true }
    }
}

/// Which tools a model gets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kit {
    Read,
    Edit,
}

pub struct Toolbox<'a> {
    tree: &'a mut Overlay,
    /// `None` for a model that only reads.
    bounds: Option<&'a Bounds>,
}

impl<'a> Toolbox<'a> {
    pub fn reading(tree: &'a mut Overlay) -> Self {
        Self { tree, bounds: None }
    }

    pub fn editing(tree: &'a mut Overlay, bounds: &'a Bounds) -> Self {
        Self { tree, bounds: Some(bounds) }
    }

    pub fn kit(&self) -> Kit {
        self.bounds.map_or(Kit::Read, |_| Kit::Edit)
    }

    /// Runs one call, whose result takes at most `room` bytes. What cannot be done is the result too.
    pub async fn run(&mut self, call: &ToolCall, room: usize) -> Outcome {
        let lines =
            Lines { text: String::new(), room: room.min(RESULT_BYTES).saturating_sub(FRAME_BYTES) };
        let found = async {
            match (call.name.as_str(), self.bounds) {
                ("read", _) => read::run(self.tree, arguments(call)?, lines).await,
                ("search", _) => search::run(self.tree, arguments(call)?, lines).await,
                ("list", _) => list::run(self.tree, arguments(call)?, lines).await,
                ("edit", Some(_)) => edit::replace(self.tree, arguments(call)?).await,
                ("write", Some(bounds)) => edit::write(self.tree, bounds, arguments(call)?).await,
                ("delete", Some(_)) => edit::delete(self.tree, arguments(call)?).await,
                (_, Some(_)) => Err(
                    "there is no such tool; there are read, search, list, edit, write and delete"
                        .into(),
                ),
                (_, None) => Err("there is no such tool; there are read, search and list".into()),
            }
        };
        match found.await {
            Ok(Found { lines, remark }) if lines.text.is_empty() => {
                Outcome { text: remark, refused: false }
            }
            Ok(Found { lines, remark }) => Outcome {
                text: prompt::block("tool-result", &lines.text) + &remark,
                refused: false,
            },
            Err(why) => Outcome::refusal(&format!("Refused: {}.", clip(&why, FRAME_BYTES / 2))),
        }
    }
}

fn arguments<T: DeserializeOwned>(call: &ToolCall) -> Result<T, String> {
    T::deserialize(&call.arguments).map_err(|error| format!("the arguments are not valid: {error}"))
}

struct Found {
    lines: Lines,
    /// Our own words: what is left out, and how to get it.
    remark: String,
}

/// A result that takes whole lines for as long as they fit.
#[derive(Default)]
struct Lines {
    text: String,
    room: usize,
}

impl Lines {
    /// Whether the line was taken. The first always is, cut short if need be.
    fn push(&mut self, line: &str) -> bool {
        let fits = self.text.len() + line.len() < self.room;
        if fits {
            self.text.extend([line, "\n"]);
        } else if self.text.is_empty() {
            let end = line.floor_char_boundary(self.room.saturating_sub(4));
            self.text.extend([&line[..end], "…\n"]);
            return true;
        }
        fits
    }
}

/// A path inside the tree, without `.` or doubled slashes. Empty for the root.
fn inside(path: &str) -> Result<RepoPath, String> {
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
struct Scope {
    path: RepoPath,
    glob: Option<GlobSet>,
}

impl Scope {
    fn new(path: Option<&str>) -> Result<Self, String> {
        let path = inside(path.unwrap_or_default())?;
        // `[id].tsx` is a file's name as well as a glob, so both readings count.
        let pattern =
            path.as_utf8().filter(|text| text.len() <= 256 && text.contains(['*', '?', '[', '{']));
        let glob = pattern.and_then(|pattern| GlobSet::new([Glob::new(pattern).ok()?]).ok());
        Ok(Self { path, glob })
    }

    /// The rest of a file's path, if the scope is a folder above it.
    fn below<'a>(&self, file: &'a RepoPath) -> Option<&'a [u8]> {
        match self.path.as_bytes() {
            [] => Some(file.as_bytes()),
            folder => file.as_bytes().strip_prefix(folder)?.strip_prefix(b"/"),
        }
    }

    fn holds(&self, file: &RepoPath) -> bool {
        *file == self.path
            || self.below(file).is_some()
            || self.glob.as_ref().is_some_and(|glob| glob.is_match(file.as_path()))
    }
}
