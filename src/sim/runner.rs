//! One run of the real engine, and the network that fails it.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use tokio::task::AbortHandle;
use tokio::time::sleep;

use super::oracle::{self, Check};
use super::seams::{Plant, Seams};
use super::story::{Agent, Ailment, Cue, Mishap, Pr, Quirk};
use super::world::{Forge, Journals, STALENESS, Shared, Time, World};
use crate::domain::facts::Repository;
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::ids::{Branch, Login, Number, Oid, Subject, TargetName};
use crate::domain::secrets::Secrets;
use crate::domain::watch::EventKind;
use crate::engine::{Engine, Observer, Progress, StopSignal, Workers};
use crate::forge::REQUEST_TIMEOUT;
use crate::rules::input::{Mode, Run};
use crate::rules::work::watch::{NewWatch, orders};

/// A story that needs more is going in circles.
const MOST_REQUESTS: u64 = 10_000;

pub struct Runner {
    pub quirks: Vec<Quirk>,
    pub mishaps: Vec<(u32, Mishap)>,
    /// Each joins `mishaps` on its cue.
    pub cued: Vec<(Cue, Mishap)>,
    pub started: Time,
    pub is_over: bool,
    /// It was killed or slowed, or a request of its own failed.
    pub is_harmed: bool,
    /// For each pull request, when it last began to read it, and how many journal lines it knows.
    pub read_at: [Time; 4],
    pub lines_known: [usize; 4],
    /// Its copy of the journal branch, as of this push.
    pub copy: (usize, Journals),
    pub fetched: BTreeSet<Oid>,
    pub stop: StopSignal,
    task: AbortHandle,
    rng: Option<Rng>,
    effects: u32,
    is_cut_off: bool,
    /// How many reads pass before one fails.
    good_reads: Option<u8>,
}

impl Runner {
    pub fn add(&mut self, quirk: Quirk) {
        self.quirks.push(quirk);
        self.is_harmed |= quirk == Quirk::Slow;
        if let Quirk::Jitter(seed) = quirk {
            self.rng = Some(Rng::with_seed(seed.into()));
        }
    }

    pub fn ailment(&self, agent: Agent) -> Option<Ailment> {
        self.quirks.iter().find_map(|quirk| match quirk {
            Quirk::Sick(sick, ailment) if *sick == agent => Some(*ailment),
            _ => None,
        })
    }

    /// Up to `most` with jitter, and otherwise half of it.
    pub fn delay(&mut self, most: Duration) -> Duration {
        let most = most.as_millis() as u64;
        Duration::from_millis(self.rng.as_mut().map_or(most / 2, |rng| rng.u64(1..=most)))
    }

    fn latency(&mut self) -> Duration {
        let is_slow = self.quirks.contains(&Quirk::Slow) && self.toss();
        self.delay(if is_slow { REQUEST_TIMEOUT } else { Duration::from_millis(400) })
    }

    fn toss(&mut self) -> bool {
        self.rng.as_mut().is_none_or(Rng::bool)
    }

    pub fn kill(&mut self) {
        (self.is_over, self.is_harmed) = (true, true);
        self.task.abort();
    }
}

/// The command that a run is.
pub enum Errand {
    Run(Vec<Pr>),
    Sweep,
    Watch(Pr),
}

pub fn start(shared: &Shared, errand: Errand, plant: Plant) {
    let mut world = shared.lock();
    let repository = Repository {
        name: "acme/app".into(),
        default_branch: Branch::new("main"),
        me: Login::new(super::world::BOT),
    };
    let (run, stop) = (world.runners.len(), StopSignal::new(None));
    let link = Link { shared: shared.clone(), run, repository: Arc::new(repository) };
    if world.runners.iter().any(|other| !other.is_over) {
        world.count("runs beside another");
    }
    world.count(match errand {
        Errand::Run(_) => "targeted runs",
        Errand::Sweep => "sweeps",
        Errand::Watch(_) => "watches started",
    });
    let task = tokio::task::spawn_local(serve(plant(Seams::of(&link)), errand, stop.clone()));
    let started = world.now();
    world.runners.push(Runner {
        quirks: Vec::new(),
        mishaps: Vec::new(),
        cued: Vec::new(),
        started,
        is_over: false,
        is_harmed: false,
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
        let mut world = link.shared.lock();
        world.runners[run].is_over = true;
        world.note(|| format!("run {run} ends: {:?}", ended.as_ref().ok()));
        match ended {
            Ok(faults) => oracle::calls::run_ended(&mut world, run, &faults),
            Err(error) if error.is_panic() => world.breach(Check::Crash, error.to_string()),
            Err(_) => {}
        }
        world.stirred.notify_one();
    });
}

struct Unseen;

impl Progress for Unseen {
    fn begin(&self, _: &str) -> Box<dyn Send> {
        Box::new(())
    }
}

/// What the command does, and the errors that it would print.
async fn serve(seams: Seams, errand: Errand, stop: StopSignal) -> Vec<String> {
    let Seams { run, forge, journals, store, source, agents, writer, branches, merges, notifier } =
        seams;
    let mode = if matches!(errand, Errand::Sweep) { Mode::Sweep } else { Mode::Act };
    let run = Run { id: run, mode, command: None };
    let observer = Observer::new(forge, journals, source, agents, run, None);
    let workers = Arc::new(Workers::new(&observer, branches, Arc::new(Unseen), Secrets::default()));
    let engine = Engine { observer, store, writer: Some(writer), merges, notifier, workers, stop };
    let subjects = match errand {
        Errand::Run(prs) => prs.into_iter().map(subject).collect(),
        Errand::Watch(pr) => {
            let (target, events) = (TargetName::new("hook"), EventKind::ALL.into());
            let start =
                NewWatch { target, events, note: None, labels: Vec::new(), notify: Vec::new() };
            // It is refused without the target, and for a closed pull request.
            drop(engine.amend(&subject(pr), |snapshot| orders::start(snapshot, &start)).await);
            return Vec::new();
        }
        Errand::Sweep => match engine.observer.survey(None).await {
            Ok(survey) => survey.subjects,
            Err(fault) => return vec![fault.message],
        },
    };
    let outcomes = engine.serve_all(&subjects).await;
    outcomes.into_iter().filter_map(|outcome| Some(outcome.fault?.message)).collect()
}

pub fn subject(pr: Pr) -> Subject {
    Subject::Pull(Number(pr as u64))
}

pub fn number(subject: &Subject) -> Pr {
    let Subject::Pull(number) = subject else { unreachable!("{subject:?} is on no forge") };
    number.0 as Pr
}

/// One run's way to the world.
#[derive(Clone)]
pub struct Link {
    pub shared: Shared,
    pub run: usize,
    pub repository: Arc<Repository>,
}

pub fn no_reply() -> Fault {
    Fault::new(Code::Unavailable, "no reply came", "run again")
}

impl Link {
    pub fn runner<T>(&self, act: impl FnOnce(&mut Runner) -> T) -> T {
        act(&mut self.shared.lock().runners[self.run])
    }

    pub fn has(&self, quirk: Quirk) -> bool {
        self.runner(|runner| runner.quirks.contains(&quirk))
    }

    /// Tells the story what the next effect is.
    pub fn cue(&self, cue: Cue) {
        let mut world = self.shared.lock();
        world.cues.push(cue);
        let runner = &mut world.runners[self.run];
        if let Some(at) = runner.cued.iter().position(|it| it.0 == cue) {
            runner.mishaps.push((runner.effects, runner.cued.remove(at).1));
        }
    }

    /// Counts a request, and gives the time that it takes. A killed run sends none.
    async fn send(&self) -> Duration {
        if self.runner(|runner| runner.is_over) {
            std::future::pending::<()>().await;
        }
        let mut world = self.shared.lock();
        world.requests += 1;
        if world.requests > MOST_REQUESTS {
            world.breach(Check::Endless, format!("run {} goes on and on", self.run));
        }
        world.stirred.notify_one();
        world.runners[self.run].latency()
    }

    /// Reads the world as it is when the request leaves, or when its reply comes.
    pub async fn read<T>(&self, get: impl FnOnce(&mut World) -> T) -> Result<T> {
        let latency = self.send().await;
        let (fails, is_early) = self.runner(|runner| {
            let fails = runner.is_cut_off || runner.good_reads == Some(0);
            runner.good_reads = runner.good_reads.and_then(|left| left.checked_sub(1));
            runner.is_harmed |= fails;
            (fails, runner.toss())
        });
        if fails {
            self.shared.lock().count("failed reads");
            sleep(latency).await;
            return Err(no_reply());
        }
        if !is_early {
            sleep(latency).await;
        }
        let value = get(&mut self.shared.lock());
        if is_early {
            sleep(latency).await;
        }
        Ok(value)
    }

    /// Reads the forge's API, which may lag. Git never does.
    pub async fn query<T>(&self, get: impl FnOnce(&World, &Forge) -> T) -> Result<T> {
        self.read(|world| {
            let runner = &mut world.runners[self.run];
            if !(runner.quirks.contains(&Quirk::Stale) && runner.toss()) {
                return get(world, world.forge.now());
            }
            let lag = runner.delay(STALENESS - Duration::from_millis(1));
            let since = world.forge.since(world.now().saturating_sub(lag));
            // A pull request that was just made is a 404 at worst, which no run acts on.
            let known = world.forge.now().pulls.len();
            let then = since.iter().position(|(_, it)| it.pulls.len() == known).unwrap();
            let (value, is_stale) = (get(world, &since[then].1), then + 1 < since.len());
            if is_stale {
                world.count("stale reads");
            }
            value
        })
        .await
    }

    /// Begins an effect, and gives the time that it takes and what befalls it.
    pub async fn effect(&self) -> (Duration, Option<Mishap>) {
        let latency = self.send().await;
        let mishap = self.befall();
        if mishap == Some(Mishap::KillBefore) {
            std::future::pending::<()>().await;
        }
        (latency, mishap)
    }

    fn befall(&self) -> Option<Mishap> {
        let mut world = self.shared.lock();
        world.effects += 1;
        let runner = &mut world.runners[self.run];
        let due = runner.mishaps.iter().find(|(at, _)| *at == runner.effects).map(|it| it.1);
        runner.effects += 1;
        let mishap = due.filter(|_| !runner.is_cut_off);
        match mishap {
            None => return runner.is_cut_off.then_some(Mishap::Dropped),
            Some(Mishap::KillBefore | Mishap::KillAfter) => runner.kill(),
            Some(Mishap::Term) => runner.stop.signal(),
            Some(Mishap::BadRead(good)) => runner.good_reads = Some(good),
            Some(Mishap::Outage) => (runner.is_cut_off, runner.is_harmed) = (true, true),
            Some(_) => runner.is_harmed = true,
        }
        world.note(|| format!("run {} meets {mishap:?}", self.run));
        match mishap? {
            Mishap::KillBefore | Mishap::KillAfter => world.count("kills"),
            Mishap::Term => world.count("SIGTERMs"),
            _ => {}
        }
        mishap
    }

    /// A write that has left lands, whatever becomes of the run. `if_lost` is what the caller
    /// learns when the reply alone is lost.
    pub async fn write<T: Send + 'static>(
        &self,
        if_lost: Result<T>,
        land: impl FnOnce(&mut World) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (mut latency, mishap) = self.effect().await;
        if let Some(mishap @ (Mishap::Dropped | Mishap::RateLimit)) = mishap {
            self.shared.lock().count("failed writes");
            sleep(latency).await;
            let code =
                if mishap == Mishap::Dropped { Code::Unavailable } else { Code::RateLimited };
            return Err(Fault { code, ..no_reply() });
        }
        let mut there = self.runner(|runner| runner.delay(latency));
        if mishap == Some(Mishap::Late) {
            (there, latency) = (REQUEST_TIMEOUT - Duration::from_millis(10), REQUEST_TIMEOUT);
            self.shared.lock().count("late writes");
        }
        let shared = self.shared.clone();
        let landing = tokio::spawn(async move {
            sleep(there).await;
            land(&mut shared.lock())
        });
        let reply = landing.await.unwrap();
        sleep(latency - there).await;
        let lost = match mishap {
            Some(Mishap::LostReply) => if_lost,
            Some(Mishap::Outage) => Err(no_reply()),
            _ => return reply,
        };
        self.shared.lock().count("lost replies");
        lost
    }
}
