//! The tool that finds the lines which contain a text.

use std::borrow::Cow;
use std::sync::{Arc, Mutex, PoisonError};

use serde::Deserialize;

use super::output::{Lines, ToolOutput};
use super::paths::Scope;
use crate::agent::tree::Overlay;
use crate::domain::code::{self, Code};
use crate::domain::limits::FILE_BYTES;
use crate::domain::path::RepoPath;
use crate::git::{Entry, EntryKind};

const MATCHES: usize = 200;
/// So that one generated file cannot hide the matches in all others.
const MATCHES_PER_FILE: usize = 20;
/// How much of a long line is shown on each side of the match's start.
const AROUND_BYTES: usize = 160;

#[derive(Deserialize)]
pub struct Arguments {
    query: String,
    path: Option<String>,
}

#[derive(Default)]
struct Search {
    query: String,
    /// The one file that was asked for, which may then use all the matches.
    only: Option<RepoPath>,
    lines: Lines,
    matches: usize,
    searched: usize,
    too_large: usize,
    cut_short: bool,
}

pub async fn run(
    files: &Overlay,
    arguments: Arguments,
    lines: Lines,
) -> Result<ToolOutput, String> {
    let Arguments { query, path } = arguments;
    if query.trim().is_empty() || query.contains('\n') {
        return Err("the query must be some text within one line".into());
    }
    let scope = Scope::new(path.as_deref())?;
    let only = Some(scope.path.clone());
    let search = Arc::new(Mutex::new(Search { query, only, lines, ..Search::default() }));
    let shared = Arc::clone(&search);
    let choose = move |entry: &Entry| entry.kind != EntryKind::Symlink && scope.holds(&entry.path);
    let visit = move |entry: &Entry, bytes: &[u8]| {
        // Stop if ours is the only reference left: the caller was cancelled.
        Arc::strong_count(&shared) > 1
            && shared.lock().unwrap_or_else(PoisonError::into_inner).file(&entry.path, bytes)
    };
    files.walk(choose, visit).await.map_err(|fault| fault.message)?;

    let search = std::mem::take(&mut *search.lock().unwrap_or_else(PoisonError::into_inner));
    let mut note = match search {
        Search { searched: 0, too_large: 0, .. } => {
            return Err("no file can be searched there".into());
        }
        Search { cut_short: true, .. } => {
            "There are more, which a narrower query or path would show.".into()
        }
        Search { matches: 0, searched, .. } => {
            format!("No line has this literal text. Files searched: {searched}.")
        }
        _ => String::new(),
    };
    if search.too_large > 0 {
        note += &format!(" Files too large to search: {}.", search.too_large);
    }
    Ok(ToolOutput { lines: search.lines, note })
}

impl Search {
    /// Searches one file. Returns whether there is room for more matches.
    fn file(&mut self, path: &RepoPath, bytes: &[u8]) -> bool {
        if bytes.len() > FILE_BYTES {
            self.too_large += 1;
            return true;
        }
        if !Code::new(bytes).is_readable() {
            return true;
        }
        self.searched += 1;
        let content = code::show(bytes);
        let folded = match self.query.contains(char::is_uppercase) {
            true => Cow::Borrowed(content.as_str()),
            false => Cow::Owned(content.to_ascii_lowercase()),
        };
        if !folded.contains(&self.query) {
            return true;
        }
        let most = if self.only.as_ref() == Some(path) { MATCHES } else { MATCHES_PER_FILE };
        let numbered = (1_usize..).zip(content.lines().zip(folded.lines()));
        let hits = numbered
            .filter_map(|(number, (line, folded))| Some((number, line, folded.find(&self.query)?)));
        for (nth, (number, line, at)) in hits.enumerate() {
            let has_room = self.matches < MATCHES
                && nth < most
                && self.lines.push(&format!("{path}:{number}:{}", around(line, at)));
            if !has_room {
                self.cut_short = true;
                return nth == most && self.matches < MATCHES;
            }
            self.matches += 1;
        }
        true
    }
}

fn around(line: &str, at: usize) -> String {
    let start = line.floor_char_boundary(at.saturating_sub(AROUND_BYTES));
    let end = line.floor_char_boundary(at + AROUND_BYTES);
    let mark = |is_cut| if is_cut { "…" } else { "" };
    format!("{}{}{}", mark(start > 0), &line[start..end], mark(end < line.len()))
}
