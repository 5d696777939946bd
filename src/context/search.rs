//! Picks, from what a scan has found, the uses and the definitions that belong to a changed file.

use std::collections::{BTreeMap, BTreeSet};

use super::changed::{NameChange, UsedName};
use super::check::MOST_FOLLOWED_USES;
use super::definitions::{self, Located};
use super::file_context::{ChangedName, FileContext, code_ground};
use super::scan::{Found, Hit, Query, Sought};
use super::sources::{self, Sources};
use super::{fingerprint, listing};
use crate::domain::change::{Change, ChangeKind, FileChange};
use crate::domain::fault::Result;
use crate::domain::grounds::{Ground, GroundKind};
use crate::domain::path::RepoPath;
use crate::domain::words;
use crate::git::Files;
use crate::syntax::Family;

/// The most uses of one name that a prompt lists.
pub const LISTED_USES: usize = 12;
/// A name with more definitions than this is left for the reviewer to look up.
const MOST_DEFINITIONS: usize = 2;
const MOST_CANDIDATES: usize = 5;

/// The names of one file that are searched for.
pub struct Names<'a> {
    pub file: &'a FileChange,
    pub changed: Vec<(String, NameChange)>,
    pub used: Vec<UsedName>,
}

impl Names<'_> {
    fn definitions_of(&self, used: &UsedName) -> Query {
        let family = Some(Family::of(&self.file.path));
        Query { name: used.name.clone(), sought: Sought::Definitions, family }
    }

    pub fn queries(&self) -> impl Iterator<Item = Query> {
        let uses = self.changed.iter().map(|(name, _)| Query::uses(name, &self.file.path));
        uses.chain(self.used.iter().map(|used| self.definitions_of(used)))
    }
}

/// Turns what the search found into each file's context.
pub struct Search<'a> {
    change: &'a Change,
    new: &'a dyn Files,
    pub sources: Sources<'a>,
    found: &'a BTreeMap<Query, Found>,
    /// The numbers of the lines that the change adds, for the files that were asked about.
    added: BTreeMap<&'a RepoPath, BTreeSet<u32>>,
}

impl<'a> Search<'a> {
    /// `sources` reads `new`, the files after the change.
    pub fn new(
        change: &'a Change,
        new: &'a dyn Files,
        sources: Sources<'a>,
        found: &'a BTreeMap<Query, Found>,
    ) -> Self {
        Self { change, new, sources, found, added: BTreeMap::new() }
    }

    fn is_added(&mut self, hit: &'a Hit) -> bool {
        let Some(file) = self.change.file(&hit.path) else { return false };
        let numbers = || file.added_lines().map(|(number, _)| number).collect();
        self.added.entry(&hit.path).or_insert_with(numbers).contains(&hit.line)
    }

    pub async fn add_uses(&mut self, names: &Names<'_>, context: &mut FileContext) -> Result<()> {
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

    pub async fn add_definitions(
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
