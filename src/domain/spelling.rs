//! Finds the word that someone meant to type.

use super::text;

/// The one of `known` that is nearest to `word`, in any letter case, if any is a near miss.
pub fn nearest<'a>(word: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let word = text::clip(word, 80).to_lowercase();
    let near = known.filter_map(|known| Some((slips(&word, &known.to_lowercase())?, known)));
    near.min_by_key(|(slips, _)| *slips).map(|(_, known)| known)
}

/// How many edits turn one word into the other. `None` unless they differ in at most a third of
/// their letters, or one is the other with more at its end.
fn slips(word: &str, known: &str) -> Option<usize> {
    let (edits, lengths) = (strsim::osa_distance(word, known), [word.len(), known.len()]);
    let is_cut_short =
        lengths.iter().all(|it| *it >= 3) && (word.starts_with(known) || known.starts_with(word));
    (is_cut_short || edits * 3 <= word.len().max(known.len())).then_some(edits)
}
