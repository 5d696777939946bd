//! The implementer, the policy's checks, and the commits and pushes that follow.

use std::time::Duration;

use async_trait::async_trait;

use super::calls::pull_of;
use super::forge::branch_of;
use crate::agent::{Attempt, Checker, Implementer, Workspace};
use crate::domain::brief::{FixBrief, Objective};
use crate::domain::draft::{Draft, DraftProblem, FileEdit, FileMode};
use crate::domain::fault;
use crate::domain::finding::{Failure, FailureKind, Usage};
use crate::domain::ids::{Branch, Oid};
use crate::domain::path::RepoPath;
use crate::engine::Branches;
use crate::git::{Authoring, RefUpdate};
use crate::sim::code::{Code, PATHS};
use crate::sim::network::{Connection, no_reply};
use crate::sim::oracle::{pushes, text};
use crate::sim::story::{Agent, Condition, EffectKind, Setting};
use crate::sim::world::{Commit, Object};

const TIMEOUT: Duration = Duration::from_secs(240);
/// A run must wait this long for the forge to report its push.
const HEAD_WAIT: Duration = Duration::from_secs(6);

/// A note at the top level has no path, and is taken to be about the first file.
fn file_of(path: &RepoPath) -> usize {
    PATHS.iter().position(|it| Some(*it) == path.as_utf8()).unwrap_or(0)
}

pub struct SimImplementer {
    connection: Connection,
    last: Option<Draft>,
}

impl SimImplementer {
    pub fn new(connection: Connection) -> Self {
        Self { connection, last: None }
    }

    async fn submit(&self) -> Attempt<Draft> {
        let (mut usage, draft) = (Usage::default(), self.last.clone().unwrap());
        let result = match tokio::time::timeout(
            TIMEOUT,
            self.connection.wait_for_answer(Agent::Eve, &mut usage),
        )
        .await
        {
            Ok(Ok(true)) => Ok(draft),
            Ok(Ok(false)) => Ok(Draft { edits: Vec::new(), ..draft }),
            Ok(Err(failure)) => Err(failure),
            Err(_) => Err(Failure::new(FailureKind::Timeout, "it did not end")),
        };
        Attempt { result, activity: usage.into() }
    }
}

#[async_trait]
impl Implementer for SimImplementer {
    async fn implement(&mut self, brief: &FixBrief, workspace: &Workspace) -> Attempt<Draft> {
        self.connection.announce(EffectKind::Fix);
        self.connection.effect().await;
        self.connection.start_job(&brief.background);
        self.connection.show(Agent::Eve, || format!("{brief:?}"), workspace).await;
        let (files, note): (Vec<usize>, _) = match &brief.objective {
            Objective::Findings(all) => {
                (all.iter().map(|(_, it)| file_of(&it.at.path)).collect(), None)
            }
            Objective::Note { note, .. } => {
                (vec![0], Some(text::tagged_notes(&note.thread[note.index].1)[0]))
            }
            Objective::Issue => unreachable!("no story has issues"),
        };
        let fixes_miss = {
            let mut world = self.connection.shared.lock();
            let pr = pull_of(&brief.background);
            pushes::asked(
                &mut world,
                self.connection.run,
                pr,
                Object::of(brief.background.head.as_ref()).1,
                note,
            );
            world.trunk.now().has(Setting::FixesMiss)
        };
        let mut edits = Vec::new();
        for file in (0..PATHS.len()).filter(|file| files.contains(file)) {
            let path = RepoPath::parse(PATHS[file]);
            let old = workspace.head.read(&path).await.unwrap();
            let old = old.map_or_else(Code::default, |blob| Code::parse(file, &blob.bytes));
            let mends = note.is_none() && !fixes_miss && old != old.mended();
            let new = if mends { old.mended() } else { old.touched() };
            edits.push(FileEdit {
                path,
                content: Some((FileMode::Plain, new.lines(file).join("\n").into())),
            });
        }
        self.last = Some(Draft { summary: note.map_or("Mended.".into(), text::note_tag), edits });
        self.submit().await
    }

    async fn mend(&mut self, _: &DraftProblem) -> Attempt<Draft> {
        self.connection.effect().await;
        self.submit().await
    }

    fn remembers(&self) -> bool {
        self.last.is_some()
    }
}

/// The commands in `fix.checks`.
pub struct SimChecker {
    connection: Connection,
    runs: u8,
}

impl SimChecker {
    pub fn new(connection: Connection) -> Self {
        Self { connection, runs: 0 }
    }
}

#[async_trait]
impl Checker for SimChecker {
    async fn check(&mut self, _: &Workspace) -> Result<Option<DraftProblem>, Failure> {
        tokio::time::sleep(self.connection.state(|it| it.delay(Duration::from_secs(4)))).await;
        self.runs = self.runs.saturating_add(1);
        let fails = |condition: &Condition| matches!(condition, Condition::FailingChecks(most) if self.runs <= *most);
        Ok(self.connection.state(|it| it.conditions.iter().any(fails)).then(|| {
            DraftProblem::Check {
                command: vec!["make".into()],
                ending: "exited with 1".into(),
                output: "FAILED".into(),
            }
        }))
    }
}

impl Connection {
    /// As in git, the same edits with the same parent, message and date make the same commit.
    fn commit(&self, how: Authoring, patch: &str) -> Oid {
        let mut world = self.shared.lock();
        let parent = Object::of(how.parent.as_ref()).1;
        let Commit { mut work, base, .. } = world.commits[parent];
        for (file, text) in serde_json::from_str::<Vec<(usize, String)>>(patch).unwrap() {
            let is_guidance = file == PATHS.len() - 1;
            let rule_added = || work.0[file].unwrap_or_default().touched();
            work.0[file] =
                Some(if is_guidance { rule_added() } else { Code::parse(file, text.as_bytes()) });
        }
        let stamp = (how.at, how.message);
        let is_same =
            |at: usize| (world.commits[at].parent, world.commits[at].work) == (Some(parent), work);
        let known = world.authored.iter().find(|(at, it)| **it == stamp && is_same(**at));
        let commit = known.map_or(world.commits.len(), |(at, _)| *at);
        if world.authored.insert(commit, stamp).is_none() {
            world.commits.push(Commit { work, base, is_gone: false, parent: Some(parent) });
        }
        world.runs[self.run].fetched.insert(Object::Head.oid(commit));
        Object::Head.oid(commit)
    }
}

#[async_trait]
impl Branches for Connection {
    async fn author(
        &self,
        how: Authoring,
        edits: Vec<FileEdit>,
    ) -> fault::Result<(Oid, Option<String>)> {
        let text = |edit: FileEdit| String::from_utf8(edit.content.unwrap().1).unwrap();
        let edits: Vec<_> =
            edits.into_iter().map(|edit| (file_of(&edit.path), text(edit))).collect();
        let patch = serde_json::to_string(&edits).unwrap();
        Ok((self.commit(how, &patch), (!self.has(Condition::LargePatches)).then_some(patch)))
    }

    async fn replay(&self, how: Authoring, patch: String) -> fault::Result<Oid> {
        Ok(self.commit(how, &patch))
    }

    async fn push(
        &self,
        branch: &Branch,
        expected: Option<&Oid>,
        commit: &Oid,
    ) -> fault::Result<RefUpdate> {
        assert!(self.state(|it| it.fetched.contains(commit)), "it pushes a commit that it lacks");
        let pr = (1..=3).find(|pr| branch_of(*pr).as_ref() == Some(branch)).unwrap();
        let [expected, commit] = [expected.unwrap(), commit].map(|it| Object::of(it.as_ref()).1);
        let lag = self.state(|state| {
            state.conditions.iter().find_map(|condition| match condition {
                Condition::Lag(millis) => Some(Duration::from_millis((*millis).into())),
                _ => None,
            })
        });
        self.announce(EffectKind::Push);
        let (connection, is_refused) = (self.clone(), self.has(Condition::Refused));
        self.write(Err(no_reply()), move |world| {
            if world.tips[pr].commit != expected {
                world.count("pushes that lost a race");
                return Ok(RefUpdate::Moved);
            }
            if is_refused {
                world.count("refused pushes");
                return Ok(RefUpdate::Rejected("the branch is protected".into()));
            }
            pushes::pushed(world, connection.run, pr, commit);
            world.tips[pr].commit = commit;
            world.tips[pr].pushed_by = None;
            let Some(lag) = lag else {
                world.report_head(pr);
                return Ok(RefUpdate::Done);
            };
            world.tips[pr].is_overdue = lag > HEAD_WAIT;
            world.count("heads reported late");
            tokio::spawn(async move {
                tokio::time::sleep(lag).await;
                connection.shared.lock().report_head(pr);
            });
            Ok(RefUpdate::Done)
        })
        .await
    }
}
