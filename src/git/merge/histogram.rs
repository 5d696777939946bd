//! Compares and merges lines by the histogram algorithm, which `git merge` uses and libgit2 lacks.
//!
//! It keeps the longest run of common lines that has the rarest line in it, and then does the same
//! above and below that run. Where a file repeats itself, the runs that it keeps decide which copy
//! gets an edit, so it must also break ties as git does.

use std::collections::HashMap;
use std::ops::Range;

/// A line that occurs more often than this in a region starts no run.
const MOST_REPEATS: usize = 64;
/// How many lines one comparison may visit. Odd files would otherwise cost their length squared.
const MOST_VISITS: usize = 20_000_000;

/// Lines of the old file, and the lines of the new file that take their place. Counted from 0.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Region {
    old: Range<usize>,
    new: Range<usize>,
}

/// `None` if the edits of the two sides touch, or if the files are too costly to compare.
pub fn merge(base: &[u8], ours: &[u8], theirs: &[u8]) -> Option<Vec<u8>> {
    let [base, ours, theirs] = [base, ours, theirs].map(lines);
    let mut edits = Vec::new();
    for side in [&ours, &theirs] {
        edits.extend(diff(&base, side)?.into_iter().map(|edit| (edit.old, &side[edit.new])));
    }
    edits.sort_by_key(|(old, _)| old.start);
    edits.dedup();
    if edits.windows(2).any(|pair| pair[0].0.end >= pair[1].0.start) {
        return None;
    }
    let (mut merged, mut copied) = (Vec::new(), 0);
    for (old, new) in edits {
        merged.extend([&base[copied..old.start], new].concat());
        copied = old.end;
    }
    merged.extend(&base[copied..]);
    Some(merged.concat())
}

fn lines(text: &[u8]) -> Vec<&[u8]> {
    text.split_inclusive(|byte| *byte == b'\n').collect()
}

/// The regions that differ, in order.
fn diff(old: &[&[u8]], new: &[&[u8]]) -> Option<Vec<Region>> {
    let (mut removed, mut added) = (vec![true; old.len()], vec![true; new.len()]);
    let (mut regions, mut visits) = (vec![Region { old: 0..old.len(), new: 0..new.len() }], 0);
    while let Some(region) = regions.pop() {
        let run = best_run(old, new, &region, &mut visits);
        if visits > MOST_VISITS {
            return None;
        }
        if let Some(Region { old, new }) = run {
            removed[old.clone()].fill(false);
            added[new.clone()].fill(false);
            regions.push(Region {
                old: region.old.start..old.start,
                new: region.new.start..new.start,
            });
            regions.push(Region { old: old.end..region.old.end, new: new.end..region.new.end });
        }
    }
    slide(old, &mut removed, &gaps(&added));
    slide(new, &mut added, &gaps(&removed));
    let regions =
        gaps(&removed).into_iter().zip(gaps(&added)).map(|(old, new)| Region { old, new });
    Some(regions.filter(|it| !it.old.is_empty() || !it.new.is_empty()).collect())
}

/// The run of common lines to keep in a region. A run beats those before it if it is longer, or if
/// it has a rarer line.
fn best_run(old: &[&[u8]], new: &[&[u8]], region: &Region, visits: &mut usize) -> Option<Region> {
    let mut places: HashMap<&[u8], Vec<usize>> = HashMap::new();
    for at in region.old.clone() {
        places.entry(old[at]).or_default().push(at);
    }
    *visits += region.old.len() + region.new.len();
    let (mut best, mut best_repeats) = (None::<Region>, MOST_REPEATS);
    let mut next = region.new.start;
    while next < region.new.end {
        let (in_new, mut covered) = (next, 0);
        next += 1;
        for &in_old in
            places.get(new[in_new]).filter(|it| it.len() <= best_repeats).into_iter().flatten()
        {
            if in_old < covered {
                continue;
            }
            let is_same = |&(a, b): &(usize, usize)| old[a] == new[b];
            let above = (region.old.start..in_old).rev().zip((region.new.start..in_new).rev());
            let below = (in_old..region.old.end).zip(in_new..region.new.end);
            let (above, below) =
                (above.take_while(is_same).count(), below.take_while(is_same).count());
            let run =
                Region { old: in_old - above..in_old + below, new: in_new - above..in_new + below };
            (covered, next) = (run.old.end, next.max(run.new.end));
            *visits += run.old.len();

            let repeats = old[run.old.clone()].iter().map(|line| places[line].len()).min()?;
            if repeats < best_repeats || run.old.len() > best.as_ref().map_or(0, |it| it.old.len())
            {
                (best, best_repeats) = (Some(run), repeats);
            }
        }
    }
    best
}

/// The changed lines before each unchanged one, and after the last. Most are empty. The old file
/// and the new have equally many, and each is opposite the other file's of the same index.
fn gaps(changed: &[bool]) -> Vec<Range<usize>> {
    let ends = (0..=changed.len()).filter(|at| changed.get(*at) != Some(&true));
    ends.scan(0, |start, end| Some(std::mem::replace(start, end + 1)..end)).collect()
}

/// Where lines repeat, a group of changed lines can stand in several places. This moves each to the
/// last place that is opposite a change in the other file or, if there is none, to the last of all.
fn slide(lines: &[&[u8]], changed: &mut [bool], opposite: &[Range<usize>]) {
    let mut group = Group { lines, changed, start: 0, end: 0, gap: 0 };
    while group.gap < opposite.len() {
        group.grow();
        if group.start < group.end {
            let faces_change = |group: &Group<'_>| !opposite[group.gap].is_empty();
            let (mut length, mut can_face_change) = (0, false);
            // A group takes in those that it meets, and can then go further.
            while length != group.end - group.start {
                length = group.end - group.start;
                while group.move_up() {}
                can_face_change = faces_change(&group);
                while group.move_down() {
                    can_face_change |= faces_change(&group);
                }
            }
            while can_face_change && !faces_change(&group) && group.move_up() {}
        }
        (group.start, group.end, group.gap) = (group.end + 1, group.end + 1, group.gap + 1);
    }
}

/// Changed lines that follow each other.
struct Group<'a> {
    lines: &'a [&'a [u8]],
    changed: &'a mut [bool],
    start: usize,
    end: usize,
    /// How many unchanged lines are above it.
    gap: usize,
}

impl Group<'_> {
    fn grow(&mut self) {
        self.start -= self.changed[..self.start].iter().rev().take_while(|it| **it).count();
        self.end += self.changed[self.end..].iter().take_while(|it| **it).count();
    }

    fn move_up(&mut self) -> bool {
        let can_move = self.start > 0 && self.lines[self.start - 1] == self.lines[self.end - 1];
        if can_move {
            (self.start, self.end, self.gap) = (self.start - 1, self.end - 1, self.gap - 1);
            self.changed.swap(self.start, self.end);
            self.grow();
        }
        can_move
    }

    fn move_down(&mut self) -> bool {
        let can_move = self.lines.get(self.end) == Some(&self.lines[self.start]);
        if can_move {
            self.changed.swap(self.start, self.end);
            (self.start, self.end, self.gap) = (self.start + 1, self.end + 1, self.gap + 1);
            self.grow();
        }
        can_move
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::git::author::tests::Checkout;

    /// Few different lines, so that most of them repeat.
    fn text(random: &mut fastrand::Rng) -> String {
        let kinds = random.usize(2..12);
        (0..random.usize(1..40)).map(|_| format!("{}\n", random.usize(..kinds))).collect()
    }

    #[test]
    fn the_regions_that_differ_are_those_that_git_finds() {
        let mut random = fastrand::Rng::with_seed(1);
        let cases: Vec<_> =
            (0..300).map(|at| (format!("{at:03}"), text(&mut random), text(&mut random))).collect();
        let checkout =
            Checkout::with(&Vec::from_iter(cases.iter().map(|(name, old, _)| (&**name, &**old))));
        checkout.commit(&Vec::from_iter(cases.iter().map(|(name, _, new)| (&**name, &**new))));
        let heading = |lines: &Range<usize>| match lines.len() {
            0 => format!("{},0", lines.start),
            1 => format!("{}", lines.end),
            count => format!("{},{count}", lines.start + 1),
        };

        let patch = checkout.git("diff -U0 --histogram --no-indent-heuristic HEAD~ HEAD");

        let files: Vec<_> = patch.split("diff --git").skip(1).collect();
        assert_eq!(files.len(), cases.len());
        for ((_, old, new), file) in cases.iter().zip(files) {
            let found = diff(&lines(old.as_bytes()), &lines(new.as_bytes())).unwrap();
            let found =
                found.iter().map(|it| format!("@@ -{} +{} @@", heading(&it.old), heading(&it.new)));
            let by_git: Vec<_> = file.lines().filter(|line| line.starts_with("@@")).collect();
            assert_eq!(Vec::from_iter(found), by_git, "{old:?} to {new:?}");
        }
    }

    #[test]
    fn edits_are_merged_unless_they_touch() {
        for (ours, theirs, merged) in [
            ("A\nb\nc", "a\nb\nC", Some("A\nb\nC")),
            ("A\nb\nc", "A\nb\nC", Some("A\nb\nC")),
            ("b\nc", "a\nb\nc\nd", Some("b\nc\nd")),
            ("A\nb\nc", "a\nB\nc", None),
            ("a\nx\nb\nc", "a\ny\nb\nc", None),
        ] {
            let found = merge(b"a\nb\nc", ours.as_bytes(), theirs.as_bytes());
            assert_eq!(found.as_deref(), merged.map(str::as_bytes), "{ours:?} and {theirs:?}");
        }
    }
}
