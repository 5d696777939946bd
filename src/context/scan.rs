//! Looks for many names in one pass over a commit's files, without parsing any.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, PoisonError};

use aho_corasick::AhoCorasick;

use crate::domain::code::Code;
use crate::domain::fault::{self, Fault, Result};
use crate::domain::limits::MIB;
use crate::domain::path::RepoPath;
use crate::domain::{condensed, words};
use crate::git::{Entry, EntryKind, Files};
use crate::syntax::{Family, is_prose};

/// The search ends after this much text.
const MOST_BYTES: usize = 192 * MIB;
/// Of a longer line, only the start is kept.
pub const LINE_BYTES: usize = 1000;
const MOST_MENTIONS: usize = 5;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Query {
    pub name: String,
    pub sought: Sought,
    /// Only files of this family are searched, if it is set.
    pub family: Option<Family>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sought {
    Uses,
    /// Only the lines that look as if they define the name.
    Definitions,
}

impl Query {
    /// The uses of a name that is defined in `path`. In another language, a plain word such as
    /// `size` is taken to mean something else.
    pub fn uses(name: &str, path: &RepoPath) -> Self {
        let family = (!words::is_compound(name)).then(|| Family::of(path));
        Self { name: name.into(), sought: Sought::Uses, family }
    }
}

/// One line that has a name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hit {
    pub path: RepoPath,
    pub line: u32,
    pub text: String,
}

#[derive(Clone, Debug, Default)]
pub struct Found {
    /// The first lines of code that have the name.
    pub hits: Vec<Hit>,
    /// How many there are in all.
    pub count: usize,
    /// The first comments and documents that have it.
    pub mentions: Vec<Hit>,
}

#[derive(Default)]
pub struct Scanned {
    /// One for each query.
    pub found: Vec<Found>,
    /// Whether some files were not searched: the repository is too large, or lacks them.
    pub is_partial: bool,
}

/// Keeps at most `most_hits` for each query. Links, lock files and notebooks are passed over.
pub async fn scan(
    files: &dyn Files,
    is_searched: impl Fn(&RepoPath) -> bool + Send + 'static,
    queries: &[Query],
    most_hits: usize,
) -> Result<Scanned> {
    if queries.is_empty() {
        return Ok(Scanned::default());
    }
    let matcher = AhoCorasick::new(queries.iter().map(|it| &it.name)).map_err(|error| {
        let message = "cannot search for these names";
        Fault::new(fault::Code::TooLarge, message, "split the change").caused_by(error)
    })?;
    let found = vec![Found::default(); queries.len()];
    let scanned = Arc::new(Mutex::new(Scanned { found, is_partial: false }));
    let families: Option<BTreeSet<Family>> = queries.iter().map(|it| it.family.clone()).collect();
    let choose = move |entry: &Entry| {
        entry.kind != EntryKind::Symlink
            && is_searched(&entry.path)
            && condensed::kind_of(&entry.path).is_none()
            && families.as_ref().is_none_or(|it| it.contains(&Family::of(&entry.path)))
    };
    let search = Search { matcher, queries: queries.into(), most_hits };
    let (shared, mut bytes_read) = (scanned.clone(), 0);
    let visit = move |entry: &Entry, bytes: &[u8]| {
        let mut scanned = shared.lock().unwrap_or_else(PoisonError::into_inner);
        search.file(&entry.path, bytes, &mut scanned.found);
        bytes_read += bytes.len();
        scanned.is_partial = bytes_read > MOST_BYTES;
        // If ours is the only reference left, the caller was cancelled.
        !scanned.is_partial && Arc::strong_count(&shared) > 1
    };
    let lacks_files = files.walk_readable(Box::new(choose), Box::new(visit)).await?;
    let mut scanned = std::mem::take(&mut *scanned.lock().unwrap_or_else(PoisonError::into_inner));
    scanned.is_partial |= lacks_files;
    Ok(scanned)
}

struct Search {
    matcher: AhoCorasick,
    queries: Vec<Query>,
    most_hits: usize,
}

impl Search {
    fn file(&self, path: &RepoPath, bytes: &[u8], found: &mut [Found]) {
        let code = Code::new(bytes);
        let matches = self.matcher.find_overlapping_iter(&*code.bytes);
        let mut matches =
            matches.filter(|it| words::is_whole(&code.bytes, it.start(), it.end())).peekable();
        if matches.peek().is_none() || !code.is_readable() {
            return;
        }
        let (family, is_document, mut end) = (Family::of(path), is_prose(path), 0);
        for (number, line) in (1..).zip(code.lines()) {
            end += line.len();
            let on_line = std::iter::from_fn(|| matches.next_if(|it| it.end() <= end));
            let mut asked: Vec<usize> = on_line.map(|it| it.pattern().as_usize()).collect();
            asked.retain(|at| self.queries[*at].family.as_ref().is_none_or(|it| *it == family));
            asked.sort_unstable();
            asked.dedup();
            // Once a name has too many lines, they are only counted, comments too.
            asked.retain(|at| {
                let has_room = found[*at].count <= self.most_hits;
                found[*at].count += usize::from(!has_room);
                has_room
            });
            if asked.is_empty() {
                continue;
            }
            let text = code.show_line(line, false);
            let is_mention = is_document || words::is_comment(&text);
            let text = &text[..text.floor_char_boundary(LINE_BYTES)];
            let hit = || Hit { path: path.clone(), line: number, text: text.into() };
            for at in asked {
                let (query, found) = (&self.queries[at], &mut found[at]);
                if is_mention {
                    found.mentions.extend((found.mentions.len() < MOST_MENTIONS).then(hit));
                } else if query.sought == Sought::Uses || may_define(text, &query.name) {
                    found.count += 1;
                    found.hits.extend((found.count <= self.most_hits).then(hit));
                }
            }
        }
    }
}

/// Whether a line looks as if it defines this name. It only chooses the files to parse.
fn may_define(line: &str, name: &str) -> bool {
    const KEYWORDS: &str = "fn def func fun function sub class struct enum union trait interface \
        type record module const static let var define macro_rules";
    const BEFORE_A_USE: &str = "return await new throw raise yield else case in of and or not if \
        while match assert go defer import from use as";
    let Some(at) = words::find(line, name) else { return false };
    let (before, after) = (line[..at].trim(), line[at + name.len()..].trim());
    let words: Vec<&str> = words::of(before).map(|(_, word)| word).collect();
    match words[..] {
        [] => {
            after.starts_with(['=', ':'])
                || (after.starts_with('(') && (at == 0 || after.ends_with('{')))
        }
        ["func" | "def" | "typedef" | "exports" | "module", ..] if !before.contains('=') => {
            before.matches('(').count() == before.matches(')').count() || words[0] == "typedef"
        }
        [.., last] if words::is_among(KEYWORDS, last) && !before.ends_with(['.', '(', ':']) => true,
        // What is left is a name after its type, as in C and Java.
        _ => {
            !before.contains(['=', '(', '.', '"'])
                && !before.ends_with([',', '<', '|'])
                && !before.ends_with("->")
                && (!before.ends_with(':') || !line.starts_with(char::is_whitespace))
                && !words.iter().any(|word| words::is_among(BEFORE_A_USE, word))
                && after.starts_with(['(', '=', '{'])
        }
    }
}
