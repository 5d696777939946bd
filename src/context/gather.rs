//! Gathers the code around the files of one review, with one search of the repository.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::changed::{self, Edit, NameChange, Sides, UsedName};
use super::check::{MOST_FOLLOWED_USES, lines_of};
use super::definitions::{self, Located};
use super::scan::{self, Found, Hit, Query, Sought};
use super::sources::{self, Sources};
use super::{fingerprint, listing};
use crate::domain::change::{Change, ChangeKind, FileChange};
use crate::domain::fault::Result;
use crate::domain::grounds::{Ground, GroundKind};
use crate::domain::limits::MIB;
use crate::domain::path::RepoPath;
use crate::domain::words;
use crate::git::Files;
use crate::syntax::{DefinitionKind, Family, SourceFile};

/// The bytes that are outlined: of the changed files on each side, and of other files for each of
/// the uses and the definitions.
const CHANGED_BYTES: usize = 4 * MIB;
const OTHER_BYTES: usize = MIB;
/// The most names that are searched for, of those that are changed and of those that are used.
const MOST_NAMES: usize = 300;
const MOST_NAMES_PER_FILE: usize = 40;
pub(super) const LISTED_USES: usize = 12;
/// A name with more definitions than this is left for the reviewer to look up.
const MOST_DEFINITIONS: usize = 2;
const MOST_CANDIDATES: usize = 5;

/// The code around each file of a review.
#[derive(Default)]
pub struct Surroundings {
    pub(super) files: BTreeMap<RepoPath, FileContext>,
    pub(super) is_search_partial: bool,
}

#[derive(Default)]
pub(super) struct FileContext {
    /// The file after the change, unless it is new.
    pub source: Option<Arc<SourceFile>>,
    /// The lines of `source` that the file's diff has.
    pub in_diff: BTreeSet<u32>,
    pub edits: Vec<Edit>,
    pub changed: Vec<ChangedName>,
    pub used: Vec<Located>,
    pub grounds: Vec<Ground>,
    /// Whether a limit kept us from outlining the file, or from searching for all its names.
    pub is_incomplete: bool,
}

pub(super) struct ChangedName {
    pub name: String,
    pub change: NameChange,
    /// How many lines of code have it.
    pub count: usize,
    /// Those lines, each as it is listed, unless they are too many.
    pub uses: Vec<(Hit, String)>,
    /// The comments and documents that still have a removed name.
    pub mentions: Vec<(Hit, String)>,
}

/// The names of one file that are searched for.
struct Names<'a> {
    file: &'a FileChange,
    changed: Vec<(String, NameChange)>,
    used: Vec<UsedName>,
}

impl Surroundings {
    /// `files` are those of `change` that are reviewed. `old` and `new` are its two sides.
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
        let mut search =
            Search { change, new, sources: after, found: &found, added: BTreeMap::new() };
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

/// What the file's own two versions tell. A new file has neither old names nor lines outside its diff.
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

fn code_ground(file: &FileChange, kind: GroundKind, source: &SourceFile, label: &str) -> Ground {
    let fingerprint = Some(fingerprint::of_code(&lines_of(kind, Some(source), label)));
    Ground {
        file: file.digest.clone(),
        kind,
        path: source.path.clone(),
        name: label.into(),
        fingerprint,
    }
}

impl Names<'_> {
    fn definitions_of(&self, used: &UsedName) -> Query {
        let family = Some(Family::of(&self.file.path));
        Query { name: used.name.clone(), sought: Sought::Definitions, family }
    }

    fn queries(&self) -> impl Iterator<Item = Query> {
        let uses = self.changed.iter().map(|(name, _)| Query::uses(name, &self.file.path));
        uses.chain(self.used.iter().map(|used| self.definitions_of(used)))
    }
}

/// Turns what the search found into each file's context.
struct Search<'a> {
    change: &'a Change,
    new: &'a dyn Files,
    sources: Sources<'a>,
    found: &'a BTreeMap<Query, Found>,
    /// The numbers of the lines that the change adds, for the files that were asked about.
    added: BTreeMap<&'a RepoPath, BTreeSet<u32>>,
}

impl<'a> Search<'a> {
    fn is_added(&mut self, hit: &'a Hit) -> bool {
        let Some(file) = self.change.file(&hit.path) else { return false };
        let numbers = || file.added_lines().map(|(number, _)| number).collect();
        self.added.entry(&hit.path).or_insert_with(numbers).contains(&hit.line)
    }

    async fn add_uses(&mut self, names: &Names<'_>, context: &mut FileContext) -> Result<()> {
        let file = names.file;
        for (name, change) in &names.changed {
            let Some(found) = self.found.get(&Query::uses(name, &file.path)) else { continue };
            let hits: Vec<&Hit> = found.hits.iter().filter(|hit| !self.is_added(hit)).collect();
            let mut changed = ChangedName {
                name: name.clone(),
                change: *change,
                count: found.count,
                uses: Vec::new(),
                mentions: Vec::new(),
            };
            if hits.len() <= MOST_FOLLOWED_USES && found.count == found.hits.len() {
                context.grounds.push(Ground {
                    file: file.digest.clone(),
                    kind: GroundKind::Uses,
                    path: file.path.clone(),
                    name: name.clone(),
                    fingerprint: Some(fingerprint::of_uses(hits.iter().copied())),
                });
                // A use that the change adds may be in another part, or in a file that was read before.
                changed.uses = self.listed(found.hits.iter().collect(), &file.path).await?;
            }
            if *change == NameChange::Removed {
                let mentions = found.mentions.iter().filter(|hit| !self.is_added(hit));
                changed.mentions =
                    mentions.map(|it| (it.clone(), listing::use_line(it, None))).collect();
            }
            context.changed.push(changed);
        }
        Ok(())
    }

    /// The nearest to `path` come first.
    async fn listed(&mut self, mut hits: Vec<&Hit>, path: &RepoPath) -> Result<Vec<(Hit, String)>> {
        let nearness = |hit: &Hit| {
            hit.path.components().zip(path.components()).take_while(|(a, b)| a == b).count()
        };
        hits.sort_by_key(|hit| std::cmp::Reverse(nearness(hit)));
        let mut listed = Vec::new();
        for (at, hit) in hits.into_iter().enumerate() {
            let source =
                if at < 2 * LISTED_USES { self.sources.get(&hit.path).await? } else { None };
            listed.push((hit.clone(), listing::use_line(hit, source.as_deref())));
        }
        Ok(listed)
    }

    async fn add_definitions(
        &mut self,
        names: &Names<'_>,
        context: &mut FileContext,
    ) -> Result<()> {
        let (file, all_found) = (names.file, self.found);
        let found_for = |used| all_found.get(&names.definitions_of(used)).filter(|it| it.count > 0);
        if !names.used.iter().any(|used| found_for(used).is_some()) {
            return Ok(());
        }
        let text = sources::text_of(self.new, &file.path).await?.unwrap_or_default();
        let user =
            User { path: &file.path, words: words::of(&text).map(|(_, word)| word).collect() };
        for used in &names.used {
            let Some(found) = found_for(used) else { continue };
            let mut hits: Vec<&Hit> = found.hits.iter().collect();
            prefer(&mut hits, |hit| hit.path == file.path && !used.is_member);
            prefer(&mut hits, |hit| found.count <= MOST_CANDIDATES || user.knows_file(&hit.path));
            // The file's own diff shows a definition that it adds.
            hits.retain(|hit| hit.path != file.path || !self.is_added(hit));
            if hits.len() > MOST_CANDIDATES {
                continue;
            }
            let mut located = definitions::among(&mut self.sources, &used.name, &hits).await?;
            prefer(&mut located, |it| user.knows(it));
            let is_sure = words::is_compound(&used.name) || !used.is_member;
            located.retain(|it| is_sure || user.knows(it));
            if located.len() <= MOST_DEFINITIONS {
                let is_new = |it: &&Located| {
                    self.change.file(&it.source.path).is_some_and(|it| it.kind == ChangeKind::Added)
                };
                for it in located.iter().filter(|it| !is_new(it)) {
                    let ground =
                        code_ground(file, GroundKind::Definition, &it.source, &it.definition.label);
                    context.grounds.extend((!context.grounds.contains(&ground)).then_some(ground));
                }
                context.used.extend(located);
            }
        }
        Ok(())
    }
}

/// Keeps only the items that pass, if any does.
fn prefer<T>(items: &mut Vec<T>, passes: impl Fn(&T) -> bool) {
    if items.iter().any(&passes) {
        items.retain(passes);
    }
}

/// A file that uses a name. What else it names tells which of several definitions it means.
struct User<'a> {
    path: &'a RepoPath,
    words: BTreeSet<&'a str>,
}

impl User<'_> {
    fn knows_file(&self, other: &RepoPath) -> bool {
        let other = other.as_path();
        let names = [other.file_stem(), other.parent().and_then(|it| it.file_name())];
        other.parent() == self.path.as_path().parent()
            || names.into_iter().flatten().any(|it| self.words.contains(&*it.to_string_lossy()))
    }

    fn knows(&self, located: &Located) -> bool {
        match &located.definition.owner {
            Some(owner) => self.words.contains(owner.as_str()),
            None => self.knows_file(&located.source.path),
        }
    }
}
