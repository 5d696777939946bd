//! Finds the code that a finding quotes. Models often give wrong line numbers and change white
//! space, but they copy the words well, so the quote decides where a finding is.

use std::sync::OnceLock;

use memchr::memmem;
use rapidfuzz::fuzz;

use super::brief::QuoteIs;
use super::change::{Change, ChangeKind, FileChange};
use super::condensed::{self, CondensedKind};
use super::digest::TextDigest;
use super::finding::{Citation, Claim};
use super::path::RepoPath;
use super::text;

/// Where a citation points in one version of a change.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    /// The file's name now, after any rename.
    pub path: RepoPath,
    /// The quote's first and last line number: at the head or, for removed code, at the base. If
    /// the quote was not found, both are the most similar line, or else the line that was cited.
    pub lines: (u32, u32),
    pub quote: QuoteIs,
    /// Whether the quote covers those lines completely at the head, so that a suggestion can
    /// replace them.
    pub whole_lines: bool,
    /// The digest of those lines without their white space, or of the quote if they were removed.
    /// `None` if the quote was not found.
    pub code: Option<TextDigest>,
}

impl Place {
    /// For a quote that was not found, or not looked for.
    pub fn missing(path: RepoPath, line: u32) -> Self {
        Self { path, lines: (line, line), quote: QuoteIs::Missing, whole_lines: false, code: None }
    }

    /// A copy of the claim that cites this path and line.
    pub fn locate(&self, claim: &Claim) -> Claim {
        let mut claim = claim.clone();
        (claim.at.path, claim.at.line) = (self.path.clone(), self.lines.0);
        claim
    }
}

/// Two texts with at least this [`likeness`] count as versions of the same text.
pub const ALIKE: f32 = 0.75;

/// How far from the cited line a similar one is looked for.
const NEAR_LINES: usize = 1000;

/// How similar two short texts are, from 0 to 1.
pub fn likeness(a: &str, b: &str) -> f32 {
    let (a, b) = (text::clip(a.trim(), 200), text::clip(b.trim(), 200));
    if a == b { 1.0 } else { fuzz::ratio(a.chars(), b.chars()) as f32 }
}

/// The numbers of the first and last line on which `quote` occurs, ignoring white space. If it
/// occurs more than once, the occurrence that starts nearest to line `near` is chosen.
pub fn find<'a>(
    lines: impl Iterator<Item = (u32, &'a str)>,
    quote: &str,
    near: u32,
) -> Option<(u32, u32)> {
    Squeezed::of(lines).find(quote, near).map(|found| found.lines)
}

/// Numbered lines, joined without their white space.
struct Squeezed {
    text: String,
    /// Where in `text` each line that is not blank starts, and its number.
    starts: Vec<(usize, u32)>,
}

/// The lines on which a quote occurs.
struct Found<'a> {
    lines: (u32, u32),
    /// All of their text.
    text: &'a str,
}

impl Squeezed {
    fn of<'a>(lines: impl Iterator<Item = (u32, &'a str)>) -> Self {
        let (mut text, mut starts) = (String::new(), Vec::new());
        for (number, line) in lines.filter(|(_, line)| !line.trim().is_empty()) {
            starts.push((text.len(), number));
            text.extend(line.split_whitespace());
        }
        Self { text, starts }
    }

    fn find(&self, quote: &str, near: u32) -> Option<Found<'_>> {
        let (needle, starts) = (quote.split_whitespace().collect::<String>(), &self.starts);
        if needle.is_empty() {
            return None;
        }
        let index_at = |offset| starts.partition_point(|(start, _)| *start <= offset) - 1;
        let matches = memmem::find_iter(self.text.as_bytes(), &needle);
        let at = matches.min_by_key(|at| starts[index_at(*at)].1.abs_diff(near))?;
        let (first, last) = (index_at(at), index_at(at + needle.len() - 1));
        let end = starts.get(last + 1).map_or(self.text.len(), |(start, _)| *start);
        Some(Found {
            lines: (starts[first].1, starts[last].1),
            text: &self.text[starts[first].0..end],
        })
    }
}

/// The changed file that a citation means, if its path does not exist at the head: the file that it
/// was renamed to, its [`namesake`], or else the one new file that contains the quote.
pub fn successor<'a>(change: &'a Change, cited: &Citation) -> Option<&'a RepoPath> {
    let renamed = change.files.iter().find(|file| *file.old_path() == cited.path);
    let moved = || {
        let new = change.files.iter().filter(|file| file.kind != ChangeKind::Modified);
        only(new.filter(|file| find(file.added_lines(), &cited.quote, cited.line).is_some()))
    };
    renamed.map(|it| &it.path).or_else(|| namesake(change, cited)).or_else(|| Some(&moved()?.path))
}

/// The one changed file whose path differs from the cited one only by leading folders. Models write
/// `b/shop/price.py`, or `price.py`, for `shop/price.py`. Among several, the quote decides.
pub fn namesake<'a>(change: &'a Change, cited: &Citation) -> Option<&'a RepoPath> {
    let is_namesake = |file: &&FileChange| {
        let (a, b) = (file.path.as_path(), cited.path.as_path());
        !cited.path.as_bytes().is_empty() && a != b && (a.ends_with(b) || b.ends_with(a))
    };
    let has_quote = |file: &&FileChange| {
        find(file.lines().map(|(_, text)| (1, text)), &cited.quote, 1).is_some()
    };
    let namesakes = || change.files.iter().filter(is_namesake);
    only(namesakes()).or_else(|| only(namesakes().filter(has_quote))).map(|file| &file.path)
}

fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    let first = items.next()?;
    items.next().is_none().then_some(first)
}

/// One file of a change, made ready for the search of any number of quotes.
pub struct QuotedFile {
    path: RepoPath,
    /// Its lines at the head.
    lines: Vec<String>,
    at_head: Squeezed,
    /// The lines of the base that its diff shows.
    at_base: OnceLock<Squeezed>,
}

impl QuotedFile {
    /// `source` is its text at the head.
    pub fn new(path: RepoPath, source: &str) -> Self {
        let (lines, at_head) = (
            source.lines().map(|line| line.trim().into()).collect(),
            Squeezed::of((1..).zip(source.lines())),
        );
        Self { path, lines, at_head, at_base: OnceLock::new() }
    }

    /// Looks for the quote at the head, and then in the lines that the change removes.
    pub fn place(&self, change: &Change, cited: &Citation) -> Place {
        let (path, quoted) =
            (self.path.clone(), cited.quote.split_whitespace().collect::<String>());
        let in_notebook = || match condensed::kind_of(&path) {
            Some(CondensedKind::Notebook) => {
                self.at_head.find(&condensed::as_stored(&cited.quote), cited.line)
            }
            _ => None,
        };
        if let Some(Found { lines, text }) =
            self.at_head.find(&quoted, cited.line).or_else(in_notebook)
        {
            let (whole_lines, code) = (text == quoted, Some(TextDigest::of([text])));
            return Place { path, lines, quote: QuoteIs::AtHead, whole_lines, code };
        }
        let at_base = self.at_base.get_or_init(|| {
            let shown = change.file(&path).into_iter().flat_map(|file| file.lines());
            Squeezed::of(shown.filter_map(|(line, text)| Some((line.old_number()?, text))))
        });
        if let Some(Found { lines, .. }) = at_base.find(&quoted, cited.line) {
            let code = Some(TextDigest::of(["removed", &quoted]));
            return Place { path, lines, quote: QuoteIs::Removed, whole_lines: false, code };
        }
        Place::missing(path, self.most_similar_line(cited).unwrap_or(cited.line))
    }

    /// The number of the line near the cited one that is most like the quote's first, if any is close.
    fn most_similar_line(&self, cited: &Citation) -> Option<u32> {
        let is_short = |line: &str| line.len() <= 400;
        let wanted = cited.quote.lines().map(str::trim).find(|line| !line.is_empty());
        let wanted = fuzz::RatioBatchComparator::new(wanted.filter(|it| is_short(it))?.chars());
        let start = (cited.line as usize).min(self.lines.len()).saturating_sub(NEAR_LINES);
        let near = (1u32..).zip(&self.lines).skip(start).take(2 * NEAR_LINES);
        let scored = near
            .filter(|(_, line)| is_short(line))
            .map(|(number, line)| (wanted.similarity(line.chars()) as f32, number));
        let is_nearer = |a: u32, b: u32| b.abs_diff(cited.line).cmp(&a.abs_diff(cited.line));
        let alike = scored.filter(|(likeness, _)| *likeness >= ALIKE);
        alike.max_by(|a, b| a.0.total_cmp(&b.0).then(is_nearer(a.1, b.1))).map(|(_, number)| number)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn find_in(source: &str, quote: &str, near: u32) -> Option<(u32, u32)> {
        find((1..).zip(source.lines()), quote, near)
    }

    #[test]
    fn a_reflowed_quote_is_found_whatever_line_was_claimed() {
        let source = "fn a() {\n\n    pay(\n        cents,\n    );\n}\n";
        assert_eq!(find_in(source, "pay( cents, );", 99), Some((3, 5)));
    }

    #[test]
    fn the_claimed_line_tells_equal_quotes_apart() {
        assert_eq!(find_in("x();\ny();\ny();\nx();\n", "x();", 3), Some((4, 4)));
    }

    #[test]
    fn a_blank_or_invented_quote_is_not_found() {
        assert_eq!(find_in("x();\n", " \n", 1), None);
        assert_eq!(find_in("x();\n", "z();", 1), None);
    }

    #[test]
    fn an_edited_line_is_followed() {
        let quote = "let total = price * count;".into();
        let cited = Citation { path: RepoPath::parse("a"), line: 1, quote };
        let file = QuotedFile::new(cited.path.clone(), "a\nb\n  let total = price * amount;\n");
        assert_eq!(file.most_similar_line(&cited), Some(3));
    }
}
