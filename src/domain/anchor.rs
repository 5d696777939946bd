//! Finds the code that a finding quotes. Models often give wrong line numbers and change white
//! space, but they copy the words well, so the quote decides where a finding is.

use similar::TextDiff;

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

/// How similar two short texts are, from 0 to 1.
pub fn likeness(a: &str, b: &str) -> f32 {
    let (a, b) = (text::clip(a.trim(), 200), text::clip(b.trim(), 200));
    if a == b { 1.0 } else { TextDiff::from_chars(a.as_ref(), b.as_ref()).ratio() }
}

/// The numbers of the first and last line on which `quote` occurs, ignoring white space. If it
/// occurs more than once, the occurrence that starts nearest to line `near` is chosen.
pub fn find<'a>(
    lines: impl Iterator<Item = (u32, &'a str)>,
    quote: &str,
    near: u32,
) -> Option<(u32, u32)> {
    let needle: String = quote.split_whitespace().collect();
    if needle.is_empty() {
        return None;
    }
    let (mut haystack, mut starts) = (String::new(), Vec::new());
    for (number, line) in lines.filter(|(_, line)| !line.trim().is_empty()) {
        starts.push((haystack.len(), number));
        haystack.extend(line.split_whitespace());
    }
    let line_at = |offset| starts[starts.partition_point(|(start, _)| *start <= offset) - 1].1;
    let spans = haystack.match_indices(&needle);
    let spans = spans.map(|(at, _)| (line_at(at), line_at(at + needle.len() - 1)));
    spans.min_by_key(|(first, _)| first.abs_diff(near))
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

/// Looks for the quote in `path`: first in `source`, the file's text at the head, and then in the
/// lines that the change removes.
pub fn place(change: &Change, cited: &Citation, path: RepoPath, source: &str) -> Place {
    let numbered = || (1..).zip(source.lines());
    let quoted: String = cited.quote.split_whitespace().collect();
    let in_notebook = || {
        let is_notebook = condensed::kind_of(&path) == Some(CondensedKind::Notebook);
        find(numbered().filter(|_| is_notebook), &condensed::as_stored(&cited.quote), cited.line)
    };
    if let Some(lines) = find(numbered(), &cited.quote, cited.line).or_else(in_notebook) {
        let spanned = numbered().filter(|(number, _)| (lines.0..=lines.1).contains(number));
        let spanned: String = spanned.flat_map(|(_, line)| line.split_whitespace()).collect();
        let (whole_lines, code) = (spanned == quoted, Some(TextDigest::of([spanned])));
        return Place { path, lines, quote: QuoteIs::AtHead, whole_lines, code };
    }
    let old_side = change.file(&path).into_iter().flat_map(|file| file.lines());
    let old_side = old_side.filter_map(|(line, text)| Some((line.old_number()?, text)));
    if let Some(lines) = find(old_side, &cited.quote, cited.line) {
        let code = Some(TextDigest::of(["removed", &quoted]));
        return Place { path, lines, quote: QuoteIs::Removed, whole_lines: false, code };
    }
    Place::missing(path, most_similar_line(source, cited).unwrap_or(cited.line))
}

/// The number of the line that is most similar to the quote's first line, if any is close.
fn most_similar_line(source: &str, cited: &Citation) -> Option<u32> {
    let wanted = cited.quote.lines().map(str::trim).find(|line| !line.is_empty())?;
    let is_short = |line: &&str| line.len() <= 400;
    let lines: Vec<&str> = source.lines().map(str::trim).filter(is_short).collect();
    if !is_short(&wanted) {
        return None;
    }
    let best = *similar::get_close_matches(wanted, &lines, 1, ALIKE).first()?;
    let numbers = (1u32..).zip(source.lines()).filter(|(_, line)| line.trim() == best);
    numbers.map(|(number, _)| number).min_by_key(|number| number.abs_diff(cited.line))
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
        assert_eq!(most_similar_line("a\nb\n  let total = price * amount;\n", &cited), Some(3));
    }
}
