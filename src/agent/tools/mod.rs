//! The tools with which a model reads, searches and lists the pinned files.
//!
//! They read git objects, never a disk, so no path can lead outside the tree.

mod list;
mod read;
mod search;
#[cfg(test)]
mod tests;

use globset::{Glob, GlobSet};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::prompt;
use crate::domain::path::RepoPath;
use crate::domain::text::clip;
use crate::git::Files;

/// One result.
const RESULT_BYTES: usize = 32 * 1024;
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

/// Each tool's name, description and parameters. The APIs differ in the key of the last.
pub fn declare(parameters_key: &str) -> Vec<Value> {
    let string = |about: &str| json!({"type": "string", "description": about});
    let integer = |about: &str| json!({"type": "integer", "description": about});
    let tool = |name: &str, about: &str, properties: Value, required: &[&str]| {
        let parameters = json!({"type": "object", "properties": properties, "required": required});
        json!({"name": name, "description": about, parameters_key: parameters})
    };
    vec![
        tool(
            "read",
            "Read a file as it is after the change, with line numbers. Turns are few, so make all \
             the calls that you need in one turn.",
            json!({
                "path": string("From the repository's root."),
                "start_line": integer("The first line, from 1. Default: 1."),
                "end_line": integer("The last line. Default: as many as fit."),
            }),
            &["path"],
        ),
        tool(
            "search",
            "Find the lines that contain a text, in the repository after the change: definitions, \
             callers, tests. Letter case counts only if the text has a capital.",
            json!({
                "query": string("Literal text within one line, not a regular expression."),
                "path": string("A file, a folder, or a glob such as *.py. Default: everywhere."),
            }),
            &["query"],
        ),
        tool(
            "list",
            "List the files and folders in a folder, or the files that match a glob.",
            json!({"path": string("A folder, or a glob such as **/*_test.go. Default: the root.")}),
            &[],
        ),
    ]
}

/// Runs one call, whose result takes at most `room` bytes. What cannot be done is the result too.
pub async fn run(files: &dyn Files, call: &ToolCall, room: usize) -> Outcome {
    let lines =
        Lines { text: String::new(), room: room.min(RESULT_BYTES).saturating_sub(FRAME_BYTES) };
    let found = async {
        match call.name.as_str() {
            "read" => read::run(files, arguments(call)?, lines).await,
            "search" => search::run(files, arguments(call)?, lines).await,
            "list" => list::run(files, arguments(call)?, lines).await,
            _ => Err("there is no such tool; there are read, search and list".into()),
        }
    };
    match found.await {
        Ok(Found { lines, remark }) if lines.text.is_empty() => {
            Outcome { text: remark, refused: false }
        }
        Ok(Found { lines, remark }) => {
            Outcome { text: prompt::block("tool-result", &lines.text) + &remark, refused: false }
        }
        Err(why) => Outcome::refusal(&format!("Refused: {}.", clip(&why, FRAME_BYTES / 2))),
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
