//! Checks a review's grounds on the files that a merge would give. No model is asked.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use super::fingerprint::{self, UseSet};
use super::scan::{self, Found, Hit, Query};
use super::sources::Sources;
use super::{definitions, listing};
use crate::domain::change::Change;
use crate::domain::fault::Result;
use crate::domain::grounds::{Difference, Ground, GroundKind};
use crate::domain::path::RepoPath;
use crate::domain::words;
use crate::git::Files;
use crate::syntax::SourceFile;

/// The uses of a name that has more are counted, and are no ground.
pub(super) const MOST_FOLLOWED_USES: usize = 100;
/// The uses that are compared. If a name has gained more, they differ in any case.
const MOST_COMPARED_USES: usize = 2000;
const SHOWN_USES: usize = 30;
/// The lines shown on each side of a new use, and of an edit in a long function.
const USE_MARGIN: u32 = 3;
const EDIT_MARGIN: u32 = 40;

/// The files before the change, after it, and after its merge into the target.
pub struct Versions<'a> {
    pub old: &'a dyn Files,
    pub new: &'a dyn Files,
    pub merged: &'a dyn Files,
}

/// How each ground differs, or `None` where it is as it was seen.
pub async fn check(
    change: &Change,
    versions: &Versions<'_>,
    grounds: &[Ground],
) -> Result<Vec<Option<Difference>>> {
    let found = uses_in(versions.merged, grounds.iter()).await?;
    let [mut old, mut new, mut merged] =
        [versions.old, versions.new, versions.merged].map(|files| Sources::new(files, usize::MAX));
    let mut differences = Vec::new();
    for ground in grounds {
        let difference = match (&ground.fingerprint, ground.kind) {
            (None, _) => None,
            (Some(seen), GroundKind::Uses) => match found.get(&query(ground)) {
                Some(found) => of_uses(change, ground, seen, found, &mut merged).await?,
                None => None,
            },
            (Some(seen), _) => of_code(ground, seen, merged.get(&ground.path).await?.as_deref()),
        };
        let is_own =
            difference.is_some() && is_edited_by(change, ground, &mut old, &mut new).await?;
        differences.push(difference.filter(|_| !is_own));
    }
    Ok(differences)
}

/// For each ground, the files of `target` that have a use which it does not list.
pub async fn new_uses(target: &dyn Files, grounds: &[&Ground]) -> Result<Vec<BTreeSet<RepoPath>>> {
    let found = uses_in(target, grounds.iter().copied()).await?;
    let paths = |ground: &&Ground| {
        let seen = UseSet::of_fingerprint(ground.fingerprint.as_ref()?);
        let hits = &found.get(&query(ground)).filter(|_| ground.kind == GroundKind::Uses)?.hits;
        Some(seen.others(hits).into_iter().map(|hit| hit.path.clone()).collect())
    };
    Ok(grounds.iter().map(|ground| paths(ground).unwrap_or_default()).collect())
}

fn query(ground: &Ground) -> Query {
    Query::uses(&ground.name, &ground.path)
}

async fn uses_in(
    files: &dyn Files,
    grounds: impl Iterator<Item = &Ground>,
) -> Result<BTreeMap<Query, Found>> {
    let followed = grounds.filter(|it| it.kind == GroundKind::Uses && it.fingerprint.is_some());
    let queries = Vec::from_iter(followed.map(query).collect::<BTreeSet<Query>>());
    let scanned = scan::scan(files, |_| true, &queries, MOST_COMPARED_USES).await?;
    Ok(queries.into_iter().zip(scanned.found).collect())
}

/// The lines that a ground with this label stands for. Overloads share a label.
pub(super) fn lines_of<'a>(
    kind: GroundKind,
    source: Option<&'a SourceFile>,
    label: &str,
) -> Vec<(u32, &'a str)> {
    let Some(source) = source else { return Vec::new() };
    let ranges = source.labelled(label).map(|it| match kind {
        GroundKind::Definition => definitions::brief_lines(it),
        GroundKind::Function | GroundKind::Uses => it.lines.clone(),
    });
    let ranges = listing::joined(ranges.collect());
    ranges.iter().flat_map(|range| source.lines(range)).collect()
}

/// Whether the change itself edits a definition that it uses. The review of that edit was told of
/// the uses, and has the definition among its own grounds.
async fn is_edited_by(
    change: &Change,
    ground: &Ground,
    old: &mut Sources<'_>,
    new: &mut Sources<'_>,
) -> Result<bool> {
    if ground.kind != GroundKind::Definition || change.paths().all(|path| *path != ground.path) {
        return Ok(false);
    }
    let sides = [old.get(&ground.path).await?, new.get(&ground.path).await?];
    let [before, after] =
        sides.map(|it| fingerprint::of_code(&lines_of(ground.kind, it.as_deref(), &ground.name)));
    Ok(before != after)
}

fn of_code(ground: &Ground, seen: &str, source: Option<&SourceFile>) -> Option<Difference> {
    let Ground { kind, path, name, .. } = ground;
    let lines = lines_of(*kind, source, name);
    let now = fingerprint::of_code(&lines);
    if now == seen {
        return None;
    }
    let role = if *kind == GroundKind::Function { "edits" } else { "uses" };
    let mut shown = format!("=== {path}: `{name}`, which the change {role}, ");
    shown += if lines.is_empty() { "is no longer in this file\n" } else { "has changed\n" };
    let changed = fingerprint::changed_lines(seen, &now).into_iter();
    let changed: BTreeSet<u32> = changed.filter_map(|at| Some(lines.get(at)?.0)).collect();
    let is_near = |number: u32| changed.range(around(number, EDIT_MARGIN)).next().is_some();
    for (at, (number, text)) in lines.iter().enumerate() {
        if at <= EDIT_MARGIN as usize || changed.is_empty() || is_near(*number) {
            shown +=
                &listing::marked(*number, if changed.contains(number) { '>' } else { ' ' }, text);
        }
    }
    let now = Ground { fingerprint: Some(now), ..ground.clone() };
    Some(Difference { now, place: path.clone(), shown })
}

/// A use that is gone breaks nothing, so only new ones count.
async fn of_uses(
    change: &Change,
    ground: &Ground,
    seen: &str,
    found: &Found,
    sources: &mut Sources<'_>,
) -> Result<Option<Difference>> {
    let paths: BTreeSet<&RepoPath> = found.hits.iter().map(|hit| &hit.path).collect();
    let files = paths.into_iter().filter_map(|path| change.file(path));
    let own = files.flat_map(|file| file.added_lines().map(|(_, text)| (&file.path, text)));
    let own = UseSet::of_lines(own.filter(|(_, text)| words::find(text, &ground.name).is_some()));
    let outside = own.others(&found.hits);
    let new = UseSet::of_fingerprint(seen).others(outside.iter().copied());
    let Some(first) = new.first() else { return Ok(None) };

    // Of equal lines in one file, we cannot tell which is the new one.
    let is_same = |a: &Hit, b: &Hit| a.path == b.path && a.text.trim() == b.text.trim();
    let shown_new = &new[..new.len().min(SHOWN_USES)];
    let alike = outside.iter().filter(|hit| shown_new.iter().any(|new| is_same(new, hit)));
    let mut shown = String::new();
    for hit in alike.take(2 * SHOWN_USES) {
        let Some(source) = sources.get(&hit.path).await? else { continue };
        let within = source.named_at(hit.line).map(|it| format!(", in `{}`", it.label));
        let within = within.unwrap_or_default();
        shown += &format!("=== {}: a new use of `{}`{within}\n", hit.path, ground.name);
        for (number, text) in source.lines(&around(hit.line, USE_MARGIN)) {
            shown += &listing::marked(number, if number == hit.line { '>' } else { ' ' }, text);
        }
    }
    if new.len() > SHOWN_USES {
        shown += &format!("`{}` has {} more new uses.\n", ground.name, new.len() - SHOWN_USES);
    }
    let fingerprint = (outside.len() <= MOST_FOLLOWED_USES)
        .then(|| fingerprint::of_uses(outside.iter().copied()));
    let now = Ground { fingerprint, ..ground.clone() };
    Ok(Some(Difference { now, place: first.path.clone(), shown }))
}

fn around(line: u32, margin: u32) -> RangeInclusive<u32> {
    listing::widened(&(line..=line), margin)
}
