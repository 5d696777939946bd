//! Gathers the code around the files of one review, with one search of the repository.

use std::collections::{BTreeMap, BTreeSet};

use super::changed::{self, Sides};
use super::check::MOST_FOLLOWED_USES;
use super::file_context::{FileContext, code_ground};
use super::scan::{self, Found, Query};
use super::search::{Names, Search};
use super::sources::Sources;
use crate::domain::change::{Change, ChangeKind, FileChange};
use crate::domain::fault::Result;
use crate::domain::grounds::GroundKind;
use crate::domain::limits::MIB;
use crate::domain::path::RepoPath;
use crate::git::Files;
use crate::syntax::DefinitionKind;

/// The bytes that are outlined: of the changed files on each side, and of other files for each of
/// the uses and the definitions.
const CHANGED_BYTES: usize = 4 * MIB;
const OTHER_BYTES: usize = MIB;
/// The most names that are searched for, of those that are changed and of those that are used.
const MOST_NAMES: usize = 300;
const MOST_NAMES_PER_FILE: usize = 40;

/// The code around each file of a review.
#[derive(Default)]
pub struct Surroundings {
    pub(super) files: BTreeMap<RepoPath, FileContext>,
    pub(super) is_search_partial: bool,
}

impl Surroundings {
    /// `files` are those of `change` that are reviewed, ordered by path. `old` and `new` are its two
    /// sides.
    pub async fn gather(
        change: &Change,
        files: &[&FileChange],
        old: &dyn Files,
        new: &dyn Files,
    ) -> Result<Self> {
        let (mut before, mut after) =
            (Sources::new(old, CHANGED_BYTES), Sources::new(new, CHANGED_BYTES));
        let (mut this, mut wanted) = (Self::default(), Vec::new());
        let (mut changed_room, mut used_room) = (MOST_NAMES, MOST_NAMES);
        for file in files {
            let (mut context, mut names) = outline(file, &mut before, &mut after).await?;
            let room = changed_room.min(MOST_NAMES_PER_FILE);
            context.is_incomplete |= names.changed.len() > room;
            names.changed.truncate(room);
            names.used.truncate(used_room.min(MOST_NAMES_PER_FILE));
            changed_room -= names.changed.len();
            used_room -= names.used.len();
            this.files.insert(file.path.clone(), context);
            wanted.push(names);
        }
        drop(before);

        let queries: BTreeSet<Query> = wanted.iter().flat_map(Names::queries).collect();
        let queries = Vec::from_iter(queries);
        let scanned = scan::scan(new, |_| true, &queries, 2 * MOST_FOLLOWED_USES).await?;
        this.is_search_partial = scanned.is_partial;
        let found: BTreeMap<Query, Found> = queries.into_iter().zip(scanned.found).collect();
        let mut search = Search::new(change, new, after, &found);
        search.sources.allow(OTHER_BYTES);
        for (names, context) in wanted.iter().zip(this.files.values_mut()) {
            search.add_definitions(names, context).await?;
        }
        search.sources.allow(OTHER_BYTES);
        for (names, context) in wanted.iter().zip(this.files.values_mut()) {
            search.add_uses(names, context).await?;
        }
        Ok(this)
    }
}

/// The file's edits, and the names to search for, from its old and new version alone. A new file has
/// neither old names nor lines outside its diff.
async fn outline<'a>(
    file: &'a FileChange,
    before: &mut Sources<'_>,
    after: &mut Sources<'_>,
) -> Result<(FileContext, Names<'a>)> {
    let mut names = Names { file, changed: Vec::new(), used: changed::used_names(file) };
    let is_incomplete = !before.has_room() || !after.has_room();
    if file.kind == ChangeKind::Added || file.hunks().is_empty() {
        return Ok((FileContext::default(), names));
    } else if is_incomplete {
        return Ok((FileContext { is_incomplete, ..FileContext::default() }, names));
    }
    let (old, new) = (before.get(file.old_path()).await?, after.get(&file.path).await?);
    let sides = Sides { file, old: old.as_deref(), new: new.as_deref() };
    names.changed = sides.changed_names().into_iter().collect();
    names.changed.sort_by_key(|(_, change)| *change);
    let edits = sides.edits();
    let existed = |label: &&str| old.iter().any(|old| old.labelled(label).next().is_some());
    let edited =
        edits.iter().flat_map(|it| &it.definition).filter(|it| it.kind != DefinitionKind::Block);
    let labels: BTreeSet<&str> = edited.map(|it| it.label.as_str()).collect();
    let grounds = new.iter().flat_map(|new| {
        labels
            .iter()
            .copied()
            .filter(existed)
            .map(|it| code_ground(file, GroundKind::Function, new, it))
    });
    let grounds = grounds.collect();
    let in_diff = file.lines().filter_map(|(line, _)| line.new_number()).collect();
    Ok((FileContext { source: new, in_diff, edits, grounds, ..FileContext::default() }, names))
}
