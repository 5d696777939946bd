//! The tool that finds the lines which contain any of some texts.

use std::sync::{Arc, Mutex, PoisonError};

use serde::Deserialize;

use super::names::OUTLINED_BYTES;
use super::output::{Lines, ToolOutput};
use super::paths::Scope;
use crate::agent::tree::Overlay;
use crate::context::within;
use crate::domain::code::{self, Code};
use crate::domain::limits::FILE_BYTES;
use crate::domain::path::RepoPath;
use crate::domain::words;
use crate::git::{Entry, EntryKind};
use crate::syntax::SourceFile;

const MOST_QUERIES: usize = 10;
const MOST_CONTEXT: usize = 10;
/// Shared equally among the queries.
const MATCHES: usize = 200;
/// So that one generated file cannot hide the matches in all others.
const MATCHES_PER_FILE: usize = 20;
/// How much of a long line is shown on each side of the match's start.
const AROUND_BYTES: usize = 160;

#[derive(Deserialize)]
pub struct Arguments {
    query: Option<String>,
    queries: Option<Vec<String>>,
    path: Option<String>,
    whole_word: Option<bool>,
    context: Option<usize>,
}

struct Query {
    text: String,
    /// How many lines have been shown for it.
    matches: usize,
}

#[derive(Default)]
struct Search {
    queries: Vec<Query>,
    whole_word: bool,
    context: usize,
    /// The path that was asked for. If it is a file, `MATCHES_PER_FILE` does not apply to it.
    only: Option<RepoPath>,
    lines: Lines,
    searched: usize,
    too_large: usize,
    outlined_bytes: usize,
    cut_short: bool,
}

pub async fn run(
    files: &Overlay,
    arguments: Arguments,
    lines: Lines,
) -> Result<ToolOutput, String> {
    let texts: Vec<String> =
        arguments.query.into_iter().chain(arguments.queries.into_iter().flatten()).collect();
    if texts.is_empty() || texts.iter().any(|it| it.trim().is_empty() || it.contains('\n')) {
        return Err("each query must be some text within one line".into());
    } else if texts.len() > MOST_QUERIES {
        return Err(format!("one search takes at most {MOST_QUERIES} queries"));
    }
    let scope = Scope::new(arguments.path.as_deref())?;
    let search = Arc::new(Mutex::new(Search {
        queries: texts.into_iter().map(|text| Query { text, matches: 0 }).collect(),
        whole_word: arguments.whole_word.unwrap_or(false),
        context: arguments.context.unwrap_or(0).min(MOST_CONTEXT),
        only: Some(scope.path.clone()),
        lines,
        ..Search::default()
    }));
    let shared = Arc::clone(&search);
    let choose = move |entry: &Entry| entry.kind != EntryKind::Symlink && scope.holds(&entry.path);
    let visit = move |entry: &Entry, bytes: &[u8]| {
        // Stop if ours is the only reference left: the caller was cancelled.
        Arc::strong_count(&shared) > 1
            && shared.lock().unwrap_or_else(PoisonError::into_inner).file(&entry.path, bytes)
    };
    files.walk(choose, visit).await.map_err(|fault| fault.message)?;

    let search = std::mem::take(&mut *search.lock().unwrap_or_else(PoisonError::into_inner));
    if search.searched + search.too_large == 0 {
        return Err("no file can be searched there".into());
    }
    Ok(ToolOutput { note: search.note(), lines: search.lines })
}

impl Query {
    /// Where the line has it. Letter case counts only if the query has a capital.
    fn find(&self, line: &str, lowered: &str, whole_word: bool) -> Option<usize> {
        let line = if self.text.contains(char::is_uppercase) { line } else { lowered };
        if whole_word { words::find(line, &self.text) } else { line.find(&self.text) }
    }
}

impl Search {
    fn note(&self) -> String {
        let unmatched = self.queries.iter().zip(1..).filter(|(it, _)| it.matches == 0);
        let unmatched: Vec<String> =
            unmatched.map(|(_, number): (_, u32)| number.to_string()).collect();
        let mut note = if self.cut_short {
            "There are more, which a narrower query or path would show.".into()
        } else if unmatched.len() == self.queries.len() {
            format!("No line has this literal text. Files searched: {}.", self.searched)
        } else if !unmatched.is_empty() {
            format!("No line has the text of query {}.", unmatched.join(" or "))
        } else {
            String::new()
        };
        if self.too_large > 0 {
            note += &format!(" Files too large to search: {}.", self.too_large);
        }
        note
    }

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
        let hits = self.hits(path, &content);
        let has_room = hits.is_empty() || self.show(path, &content, &hits);
        self.cut_short |= !has_room;
        let share = MATCHES / self.queries.len();
        has_room && !(self.cut_short && self.queries.iter().all(|it| it.matches == share))
    }

    /// The index of each line to show, with the offset of its match.
    fn hits(&mut self, path: &RepoPath, content: &str) -> Vec<(usize, usize)> {
        let (lowered, mut hits) = (content.to_ascii_lowercase(), Vec::new());
        if self.queries.iter().all(|it| it.find(content, &lowered, false).is_none()) {
            return hits;
        }
        let share = MATCHES / self.queries.len();
        let most = if self.only.as_ref() == Some(path) { MATCHES } else { MATCHES_PER_FILE };
        for query in &mut self.queries {
            let lines = content.lines().zip(lowered.lines()).enumerate();
            let room = most.min(share - query.matches);
            let found = lines.filter_map(|(at, (line, low))| {
                Some((at, query.find(line, low, self.whole_word)?))
            });
            let found: Vec<_> = found.take(room + 1).collect();
            self.cut_short |= found.len() > room;
            query.matches += found.len().min(room);
            hits.extend(found.into_iter().take(room));
        }
        hits.sort_unstable();
        hits.dedup_by_key(|(at, _)| *at);
        hits
    }

    /// As grep prints them, with each hit's function. Returns whether all fitted.
    fn show(&mut self, path: &RepoPath, content: &str, hits: &[(usize, usize)]) -> bool {
        let may_outline = self.outlined_bytes < OUTLINED_BYTES;
        self.outlined_bytes += content.len();
        let source = may_outline.then(|| SourceFile::new(path.clone(), content.into()));
        content.lines().enumerate().all(|(at, line)| {
            let number = at as u32 + 1;
            let next = hits.get(hits.partition_point(|(hit, _)| hit + self.context < at));
            match hits.binary_search_by_key(&at, |(hit, _)| *hit) {
                Ok(hit) => {
                    let within = within(source.as_ref(), number);
                    self.lines
                        .push(&format!("{path}:{number}:{}{within}", around(line, hits[hit].1)))
                }
                Err(_) if next.is_some_and(|(hit, _)| *hit <= at + self.context) => {
                    self.lines.push(&format!("{path}-{number}-{}", around(line, 0)))
                }
                Err(_) => true,
            }
        })
    }
}

fn around(line: &str, at: usize) -> String {
    let start = line.floor_char_boundary(at.saturating_sub(AROUND_BYTES));
    let end = line.floor_char_boundary(at + AROUND_BYTES);
    let mark = |is_cut| if is_cut { "…" } else { "" };
    format!("{}{}{}", mark(start > 0), &line[start..end], mark(end < line.len()))
}
