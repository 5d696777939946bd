//! Starts one run of the real engine.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::network::{Connection, subject};
use super::oracle;
use super::seams::{Plant, Seams};
use super::story::Pr;
use super::world::{Check, RunState, Shared};
use crate::domain::facts::Repository;
use crate::domain::ids::{Branch, Login, TargetName};
use crate::domain::secrets::Secrets;
use crate::domain::watch::EventKind;
use crate::engine::{Engine, Observer, Progress, StopSignal, Workers};
use crate::rules::input::{Mode, Run};
use crate::rules::work::watch::{NewWatch, orders};

/// The command that a run executes.
pub enum RunKind {
    Run(Vec<Pr>),
    Sweep,
    Watch(Pr),
}

pub fn start(shared: &Shared, kind: RunKind, plant: Plant) {
    let mut world = shared.lock();
    let repository = Repository {
        name: "acme/app".into(),
        default_branch: Branch::new("main"),
        me: Login::new(super::world::BOT),
        author: Default::default(),
    };
    let (run, stop) = (world.runs.len(), StopSignal::new(None));
    let connection = Connection { shared: shared.clone(), run, repository: Arc::new(repository) };
    if world.runs.iter().any(|other| !other.is_over) {
        world.count("runs beside another");
    }
    world.count(match kind {
        RunKind::Run(_) => "targeted runs",
        RunKind::Sweep => "sweeps",
        RunKind::Watch(_) => "watches started",
    });
    let task = tokio::task::spawn_local(serve(plant(Seams::of(&connection)), kind, stop.clone()));
    let started = world.now();
    world.runs.push(RunState {
        conditions: Vec::new(),
        injections: Vec::new(),
        aimed_injections: Vec::new(),
        started,
        is_over: false,
        has_met_fault: false,
        read_at: [started; 4],
        lines_known: [0; 4],
        copy: Default::default(),
        fetched: BTreeSet::new(),
        stop,
        task: task.abort_handle(),
        rng: None,
        effects: 0,
        is_cut_off: false,
        good_reads: None,
    });
    tokio::spawn(async move {
        let ended = task.await;
        let mut world = connection.shared.lock();
        world.runs[run].is_over = true;
        world.log(|| format!("run {run} ends: {:?}", ended.as_ref().ok()));
        match ended {
            Ok(faults) => oracle::calls::run_ended(&mut world, run, &faults),
            Err(error) if error.is_panic() => world.violate(Check::Crash, error.to_string()),
            Err(_) => {}
        }
        world.activity.notify_one();
    });
}

struct NoProgress;

impl Progress for NoProgress {
    fn begin(&self, _: &str) -> Box<dyn Send> {
        Box::new(())
    }
}

/// Executes the command, and returns the errors that it would print.
async fn serve(seams: Seams, kind: RunKind, stop: StopSignal) -> Vec<String> {
    let Seams { run, forge, journals, store, source, agents, writer, branches, merges, notifier } =
        seams;
    let mode = if matches!(kind, RunKind::Sweep) { Mode::Sweep } else { Mode::Act };
    let run = Run { id: run, mode, command: None, earlier_records: 0 };
    let observer = Observer::new(forge, journals, source, agents, run, None, Arc::new(NoBases));
    let workers =
        Arc::new(Workers::new(&observer, branches, Arc::new(NoProgress), Secrets::default()));
    let engine = Engine { observer, store, writer: Some(writer), merges, notifier, workers, stop };
    let subjects = match kind {
        RunKind::Run(prs) => prs.into_iter().map(subject).collect(),
        RunKind::Watch(pr) => {
            let (target, events) = (TargetName::new("hook"), EventKind::OF_FORGE.into());
            let start = NewWatch::plain(target, events);
            // It is refused without the target, and for a closed pull request.
            drop(
                engine
                    .append_records(&subject(pr), |snapshot| orders::start(snapshot, &start))
                    .await,
            );
            return Vec::new();
        }
        RunKind::Sweep => match engine.observer.survey(None).await {
            Ok(survey) => survey.subjects,
            Err(fault) => return vec![fault.message],
        },
    };
    let outcomes = engine.serve_all(&subjects).await;
    outcomes.into_iter().filter_map(|outcome| Some(outcome.fault?.message)).collect()
}

/// No story's policy extends another.
struct NoBases;

#[async_trait::async_trait]
impl crate::engine::Bases for NoBases {
    async fn read(&self, base: &crate::policy::Base) -> crate::domain::fault::Result<Vec<u8>> {
        panic!("a story has no base, and {base} is asked for")
    }
}
