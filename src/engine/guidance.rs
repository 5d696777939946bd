//! Reads a change's guidance from the default branch, following links and imports within it.

use std::collections::{BTreeSet, VecDeque};

use crate::domain::brief::Guidance;
use crate::domain::change::Change;
use crate::domain::digest::Digest;
use crate::domain::fault::{Code, Result};
use crate::domain::list::{distinct, distinct_by};
use crate::domain::path::RepoPath;
use crate::domain::text;
use crate::git::{EntryKind, Files};
use crate::policy::Policy;
use crate::rules::input::guidance::{self, Candidate, MissingGuidance};

/// The most links in a chain, and the most imports.
const MOST_HOPS: usize = 5;
const MOST_IMPORTS: usize = 100;

#[derive(Default)]
pub struct GuidanceFiles {
    pub files: Vec<Guidance>,
    pub missing: Vec<MissingGuidance>,
    /// The digest of the files that release 0.1 would have read.
    pub former: Option<Digest>,
}

/// Where a path leads.
enum Reached {
    File(RepoPath, String),
    /// To this path, at which there is a folder or nothing.
    Nothing(RepoPath),
    /// Outside the repository, in a circle, or to a file that is too large.
    Unreadable(String),
}

async fn follow(files: &dyn Files, start: &RepoPath) -> Result<Reached> {
    let mut path = start.clone();
    for _ in 0..=MOST_HOPS {
        let blob = match files.read(&path).await {
            Err(fault) if fault.code == Code::TooLarge => break,
            other => other?,
        };
        let Some(blob) = blob else { return Ok(Reached::Nothing(path)) };
        if blob.kind != EntryKind::Symlink {
            return Ok(Reached::File(path, text::decode(&blob.bytes).replace("\r\n", "\n")));
        }
        match guidance::resolve(&path, &blob.bytes) {
            Some(target) => path = target,
            None => return Ok(Reached::Unreadable(text::escape(&blob.bytes).into())),
        }
    }
    Ok(Reached::Unreadable(path.into()))
}

pub async fn read(trusted: &dyn Files, policy: &Policy, change: &Change) -> Result<GuidanceFiles> {
    let mut reader = Reader { trusted, policy, change, found: GuidanceFiles::default() };
    let (mut former, mut answered) = (Vec::new(), BTreeSet::new());
    for candidate in guidance::candidates(policy, change) {
        let is_there = match follow(trusted, &candidate.path).await? {
            Reached::Nothing(folder) if candidate.is_rule_folder() => {
                reader.add_rules(&candidate, &folder).await?
            }
            Reached::File(path, text) => {
                if path == candidate.path && candidate.was_always_read(policy) {
                    former.push(text.clone());
                }
                reader.found.files.push(Guidance { path, scope: candidate.scope(), text });
                true
            }
            other => reader.note_dead_end(&candidate.path, other),
        };
        answered.extend(is_there.then_some(candidate.entry));
    }
    // A bare name may be meant for other folders than this change's.
    let is_expected = |entry: &&String| answered.is_empty() || entry.contains('/');
    let unanswered =
        policy.guidance.iter().filter(|it| policy.names_guidance && !answered.contains(*it));
    let unanswered = unanswered.filter(is_expected).cloned();
    reader.found.missing.extend(unanswered.map(|name| MissingGuidance { name, wanted_by: None }));
    reader.add_imports().await?;

    let GuidanceFiles { mut files, missing, .. } = reader.found;
    files.retain(|it| !it.text.trim().is_empty());
    former.retain(|text| !text.trim().is_empty());
    let (files, former) = (distinct_by(files, |it| &it.text), Some(Digest::of(distinct(former))));
    Ok(GuidanceFiles { files, missing: distinct(missing), former })
}

struct Reader<'a> {
    trusted: &'a dyn Files,
    policy: &'a Policy,
    change: &'a Change,
    found: GuidanceFiles,
}

impl Reader<'_> {
    /// Names what `start` fails to lead to. Returns whether anything is at `start` itself.
    fn note_dead_end(&mut self, start: &RepoPath, reached: Reached) -> bool {
        let name = match reached {
            Reached::Nothing(path) if path == *start => return false,
            Reached::Nothing(path) | Reached::File(path, _) => path.into(),
            Reached::Unreadable(name) => name,
        };
        self.found.missing.push(MissingGuidance { name, wanted_by: Some(start.clone()) });
        true
    }

    /// Returns whether the folder has any file.
    async fn add_rules(&mut self, candidate: &Candidate, folder: &RepoPath) -> Result<bool> {
        let entries = self.trusted.list_below(folder).await?;
        for entry in entries.iter().filter(|it| guidance::is_document(&it.path.to_string())) {
            match follow(self.trusted, &entry.path).await? {
                Reached::File(path, text) => {
                    let scope = guidance::scope_of_rule(
                        self.policy,
                        self.change,
                        candidate,
                        &entry.path,
                        &text,
                    );
                    self.found.files.extend(scope.map(|scope| Guidance { path, scope, text }));
                }
                other => drop(self.note_dead_end(&entry.path, other)),
            }
        }
        Ok(!entries.is_empty())
    }

    /// An imported file holds for the same paths as the file that imports it.
    async fn add_imports(&mut self) -> Result<()> {
        let mut waiting: VecDeque<_> = self.found.files.iter().map(|it| (it.clone(), 0)).collect();
        let most_files = waiting.len() + MOST_IMPORTS;
        while let Some((importer, hops)) = waiting.pop_front() {
            for name in guidance::imports(&importer.text) {
                let reached = match guidance::resolve(&importer.path, name.as_bytes()) {
                    Some(path) => follow(self.trusted, &path).await?,
                    None => Reached::Unreadable(name.into()),
                };
                let files = &mut self.found.files;
                match reached {
                    Reached::File(path, _) if files.iter().any(|it| it.path == path) => {}
                    Reached::File(path, text) if hops < MOST_HOPS && files.len() < most_files => {
                        let imported = Guidance { path, scope: importer.scope.clone(), text };
                        files.push(imported.clone());
                        waiting.push_back((imported, hops + 1));
                    }
                    Reached::Nothing(_) | Reached::Unreadable(_)
                        if !guidance::is_document(name) => {}
                    _ => {
                        let wanted_by = Some(importer.path.clone());
                        self.found.missing.push(MissingGuidance { name: name.into(), wanted_by });
                    }
                }
            }
        }
        Ok(())
    }
}
