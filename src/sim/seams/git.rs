//! The repository as git shows it: the journal branch, references, diffs and files.

use std::sync::Arc;

use async_trait::async_trait;

use super::forge::branch_of;
use crate::domain::change::{Change, ChangeKind, Content, FileChange, Hunk};
use crate::domain::digest::FileDigest;
use crate::domain::fault::Result;
use crate::domain::ids::{Oid, Subject};
use crate::domain::path::RepoPath;
use crate::engine::Source;
use crate::git::{
    Blob, Chooser, Entry, EntryKind, Files, Hidden, LeavesUnread, Refs, Stored, Visitor,
};
use crate::journal::{JournalReader, JournalWriter, Version, Write, Written};
use crate::sim::code::{Diff, PATHS, Settings};
use crate::sim::network::{Connection, number, subject};
use crate::sim::oracle;
use crate::sim::story::{Pr, Target};
use crate::sim::world::{Object, World};

fn version(world: &World, pr: Pr) -> Version {
    world.journals.get(&pr).map(|(push, _)| Object::Journal.oid(*push))
}

fn catch_up(world: &mut World, run: usize) {
    world.runs[run].copy = (world.pushes, world.journals.clone());
}

#[async_trait]
impl JournalReader for Connection {
    async fn sync(&self) -> Result<Refs> {
        self.read(|world| {
            catch_up(world, self.run);
            let branches = [
                (Target::Main, Object::Trunk.oid(world.trunk.0.len() - 1)),
                (Target::Release, Object::Trunk.oid(0)),
                (Target::Legacy, Object::Legacy.oid(0)),
            ];
            let branches = branches.map(|(it, tip)| (format!("refs/heads/{}", it.name()), tip));
            let pulls = world.forge.now().pulls.iter();
            let pulls = pulls
                .map(|(pr, pull)| (format!("refs/pull/{pr}/head"), Object::Head.oid(pull.head)));
            let tips = world.forge.now().pulls.keys().filter_map(|pr| {
                Some((
                    format!("refs/heads/{}", branch_of(*pr)?),
                    Object::Head.oid(world.tips[*pr].commit),
                ))
            });
            pulls.chain(branches).chain(tips).collect()
        })
        .await
    }

    async fn load(&self, subject: &Subject) -> Result<Option<Stored>> {
        let (pr, mut world) = (number(subject), self.shared.lock());
        let Some((push, bytes)) = world.runs[self.run].copy.1.get(&pr).cloned() else {
            return Ok(None);
        };
        world.runs[self.run].lines_known[pr] = world.evidence.lines_after(pr, push);
        Ok(Some(Stored { blob: Object::Journal.oid(push), bytes: Some(bytes.to_vec()) }))
    }

    async fn subjects(&self) -> Result<Vec<Subject>> {
        Ok(self.state(|state| state.copy.1.keys().copied().map(subject).collect()))
    }
}

#[async_trait]
impl JournalWriter for Connection {
    async fn store(&self, write: Write) -> Result<Written> {
        let (run, pr) = (self.run, number(&write.subject));
        // After a lost reply the real branch fetches, and finds the file changed.
        self.write(Ok(Written::Conflict), move |world| {
            if version(world, pr) != write.expected {
                world.count("lost races for the journal");
                catch_up(world, run);
                return Ok(Written::Conflict);
            }
            assert!(!write.set_aside, "nobody asked for a reset");
            world.pushes += 1;
            let file = world.journals.entry(pr).or_default();
            file.0 = world.pushes;
            Arc::make_mut(&mut file.1).extend(&write.lines);
            oracle::journal::appended(world, run, pr, &write.lines);
            catch_up(world, run);
            world.runs[run].lines_known[pr] = world.evidence.lines_after(pr, world.pushes);
            Ok(Written::Done(version(world, pr)))
        })
        .await
    }
}

#[async_trait]
impl Source for Connection {
    async fn obtain(&self, wanted: &[(String, Oid)]) -> Result<bool> {
        let has_all = || self.state(|it| wanted.iter().all(|(_, oid)| it.fetched.contains(oid)));
        if has_all() {
            return Ok(true);
        }
        self.read(|world| {
            for (_, oid) in wanted {
                let (kind, at) = Object::of(oid.as_ref());
                let is_a_head = world.forge.now().pulls.values().any(|pull| pull.head == at);
                if kind != Object::Head || is_a_head || !world.commits[at].is_gone {
                    world.runs[self.run].fetched.insert(oid.clone());
                }
            }
        })
        .await?;
        Ok(has_all())
    }

    async fn change(&self, target: &Oid, head: &Oid, _: LeavesUnread) -> Result<Change> {
        let mut world = self.shared.lock();
        let base = match Object::of(target.as_ref()).0 {
            Object::Legacy => target.clone(),
            _ => Object::Trunk.oid(world.commits[Object::of(head.as_ref()).1].base),
        };
        let diff = between(&world, &base, head);
        let files = diff.files().map(|(file, code)| {
            let text = code.lines(file).map(|line| format!("+{line}\n")).concat();
            FileChange {
                path: RepoPath::parse(PATHS[file]),
                kind: ChangeKind::Added,
                modes: (0, 0o100_644),
                condensed: None,
                digest: FileDigest::of([&text]),
                content: Content::Text(vec![Hunk { new_start: 1, text, ..Hunk::default() }]),
            }
        });
        let change = Change::new(base, head.clone(), files.collect());
        world.identities.insert(change.identity.to_string(), diff);
        Ok(change)
    }

    async fn trial_merge(&self, _: &Oid, _: &Change) -> Result<Option<Oid>> {
        unreachable!("these files define nothing, so no review has grounds")
    }

    async fn holds(&self, head: &Oid, commit: &Oid) -> Result<bool> {
        let [head, commit] = [head, commit].map(|it| Object::of(it.as_ref()).1);
        Ok(self.shared.lock().history(head).any(|it| it == commit))
    }

    fn files(&self, commit: &Oid, hidden: Hidden) -> Arc<dyn Files> {
        let world = self.shared.lock();
        let (work, base) = match Object::of(commit.as_ref()) {
            (Object::Head, at) => (world.commits[at].work, world.commits[at].base),
            (_, at) => (Diff::default(), at),
        };
        Arc::new(Tree {
            work: work.against(Target::Legacy),
            settings: world.trunk.0[base].1,
            hidden,
        })
    }
}

/// The diff from a merge base to a head.
pub fn between(world: &World, base: &Oid, head: &Oid) -> Diff {
    let is_legacy = Object::of(base.as_ref()).0 == Object::Legacy;
    let work = world.commits[Object::of(head.as_ref()).1].work;
    work.against(if is_legacy { Target::Legacy } else { Target::Main })
}

struct Tree {
    work: Diff,
    settings: Settings,
    hidden: Hidden,
}

#[async_trait]
impl Files for Tree {
    async fn read(&self, path: &RepoPath) -> Result<Option<Blob>> {
        if (self.hidden)(path) {
            return Ok(None);
        }
        let text = match path.as_utf8() {
            Some(".rallygate.toml") => Some(self.settings.policy()),
            Some("AGENTS.md") => Some(self.settings.guidance().into()),
            name => (self.work.files().find(|(file, _)| Some(PATHS[*file]) == name))
                .map(|(file, code)| code.lines(file).join("\n")),
        };
        Ok(text.map(|text| Blob { kind: EntryKind::File, bytes: text.into() }))
    }

    async fn list(&self) -> Result<Vec<Entry>> {
        // Only folders of rule files are listed, and there are none.
        Ok(Vec::new())
    }

    async fn walk(&self, _: Chooser, _: Visitor) -> Result<()> {
        // Only definitions are searched for, and these files have none.
        Ok(())
    }
}
