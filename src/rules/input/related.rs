//! Which files of a change belong together, so that one reviewer's prompt has them all.

use std::collections::{BTreeMap, BTreeSet};

use crate::domain::change::{Change, FileChange};
use crate::domain::facts::DiffLine;
use crate::domain::words;

/// A name that more files than this share says little about any two of them.
const MOST_SHARERS: usize = 4;

/// Pairs of files by their index in the change, the closest first: those named alike, such as a file
/// and its test, and then those whose edited lines share the most names.
pub fn pairs(change: &Change) -> Vec<(usize, usize)> {
    let mut sharers: BTreeMap<(usize, String), Vec<usize>> = BTreeMap::new();
    for (at, file) in change.files.iter().enumerate() {
        let names = edited_names(file).into_iter().map(|name| (1, name.to_owned()));
        for key in names.chain([(100, subject_of(file))]) {
            sharers.entry(key).or_default().push(at);
        }
    }
    let mut weights: BTreeMap<(usize, usize), usize> = BTreeMap::new();
    for ((weight, _), files) in sharers.iter().filter(|(_, files)| files.len() <= MOST_SHARERS) {
        for pair in files.windows(2) {
            *weights.entry((pair[0], pair[1])).or_default() += weight;
        }
    }
    let mut pairs = Vec::from_iter(weights.keys().copied());
    pairs.sort_by_key(|pair| std::cmp::Reverse(weights[pair]));
    pairs
}

/// `cart` for `cart.h`, `test_cart.py`, `CartTest.java` and `cart.spec.ts`.
fn subject_of(file: &FileChange) -> String {
    let name = String::from_utf8_lossy(file.path.components().last().unwrap_or_default());
    let stem = name.trim_start_matches('.').split('.').next().unwrap_or_default().to_lowercase();
    let stem = stem.strip_prefix("test_").unwrap_or(&stem);
    let shortened = ["tests", "test", "spec"].iter().find_map(|end| stem.strip_suffix(end));
    shortened.unwrap_or(stem).trim_end_matches(['_', '-']).into()
}

fn edited_names(file: &FileChange) -> BTreeSet<&str> {
    let edited = file.lines().filter(|(line, _)| !matches!(line, DiffLine::Context { .. }));
    let texts = edited.map(|(_, text)| text).chain(file.hunks().iter().map(|it| &*it.function));
    let names = texts.flat_map(|text| {
        let is_called = move |at: usize, word: &str| text[at + word.len()..].starts_with('(');
        words::of(text).filter(move |(at, word)| words::is_compound(word) || is_called(*at, word))
    });
    names.map(|(_, word)| word).collect()
}

/// Groups `files`, each of which comes with its size. No group of several is larger than `budget`.
/// The groups, and the files in each, keep their order.
pub fn groups(
    files: &[(usize, usize)],
    pairs: &[(usize, usize)],
    budget: usize,
) -> Vec<Vec<usize>> {
    // Each group goes by its first file.
    let mut group_of: BTreeMap<usize, usize> =
        files.iter().map(|(file, _)| (*file, *file)).collect();
    let mut groups: BTreeMap<usize, (Vec<usize>, usize)> =
        files.iter().map(|(file, size)| (*file, (vec![*file], *size))).collect();
    for (one, other) in pairs {
        let (Some(a), Some(b)) = (group_of.get(one), group_of.get(other)) else { continue };
        let (first, second) = (*a.min(b), *a.max(b));
        if first != second
            && groups[&first].1 + groups[&second].1 <= budget
            && let Some((members, size)) = groups.remove(&second)
        {
            group_of.extend(members.iter().map(|member| (*member, first)));
            let group = groups.entry(first).or_default();
            group.0.extend(members);
            group.1 += size;
        }
    }
    let sorted = |(members, _): (Vec<usize>, usize)| Vec::from_iter(BTreeSet::from_iter(members));
    groups.into_values().map(sorted).collect()
}
