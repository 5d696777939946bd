//! The network between a run and the world, which delays and fails its requests.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::sleep;

use super::story::{Condition, EffectKind, Injection, Pr};
use super::world::{Check, Forge, RunState, STALENESS, Shared, World};
use crate::domain::facts::Repository;
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::ids::{Number, Subject};
use crate::forge::REQUEST_TIMEOUT;

/// A story that sends more requests than this is taken to be in an endless loop.
const MOST_REQUESTS: u64 = 10_000;

pub fn subject(pr: Pr) -> Subject {
    Subject::Pull(Number(pr as u64))
}

pub fn number(subject: &Subject) -> Pr {
    let Subject::Pull(number) = subject else { unreachable!("{subject:?} is on no forge") };
    number.0 as Pr
}

/// One run's connection to the world. Each of its requests goes through here.
#[derive(Clone)]
pub struct Connection {
    pub shared: Shared,
    pub run: usize,
    pub repository: Arc<Repository>,
}

pub fn no_reply() -> Fault {
    Fault::new(Code::Unavailable, "no reply came", "run again")
}

impl Connection {
    pub fn state<T>(&self, act: impl FnOnce(&mut RunState) -> T) -> T {
        act(&mut self.shared.lock().runs[self.run])
    }

    pub fn has(&self, condition: Condition) -> bool {
        self.state(|state| state.conditions.contains(&condition))
    }

    /// Announces the kind of the run's next effect, for the faults and races that are aimed at it.
    pub fn announce(&self, effect_kind: EffectKind) {
        let mut world = self.shared.lock();
        world.effect_kinds.push(effect_kind);
        let state = &mut world.runs[self.run];
        if let Some(at) = state.aimed_injections.iter().position(|it| it.0 == effect_kind) {
            state.injections.push((state.effects, state.aimed_injections.remove(at).1));
        }
    }

    /// Counts a request and returns its latency. In a killed run, this never returns.
    async fn send(&self) -> Duration {
        if self.state(|state| state.is_over) {
            std::future::pending::<()>().await;
        }
        let mut world = self.shared.lock();
        world.requests += 1;
        if world.requests > MOST_REQUESTS {
            world.violate(Check::Endless, format!("run {} goes on and on", self.run));
        }
        world.activity.notify_one();
        world.runs[self.run].latency()
    }

    /// Reads the world as it is when the request leaves, or when its reply comes.
    pub async fn read<T>(&self, get: impl FnOnce(&mut World) -> T) -> Result<T> {
        let latency = self.send().await;
        let (fails, is_early) = self.state(|state| {
            let fails = state.is_cut_off || state.good_reads == Some(0);
            state.good_reads = state.good_reads.and_then(|left| left.checked_sub(1));
            state.has_met_fault |= fails;
            (fails, state.coin_flip())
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
            let state = &mut world.runs[self.run];
            if !(state.conditions.contains(&Condition::Stale) && state.coin_flip()) {
                return get(world, world.forge.now());
            }
            let lag = state.delay(STALENESS - Duration::from_millis(1));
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

    /// Begins a write or an agent call. Returns its latency, and the fault that is injected into
    /// it.
    pub async fn effect(&self) -> (Duration, Option<Injection>) {
        let latency = self.send().await;
        let injection = self.inject();
        if injection == Some(Injection::KillBefore) {
            std::future::pending::<()>().await;
        }
        (latency, injection)
    }

    fn inject(&self) -> Option<Injection> {
        let mut world = self.shared.lock();
        world.effects += 1;
        let state = &mut world.runs[self.run];
        let due = state.injections.iter().find(|(at, _)| *at == state.effects).map(|it| it.1);
        state.effects += 1;
        if state.is_cut_off {
            return Some(Injection::Dropped);
        }
        let injection = due?;
        match injection {
            Injection::KillBefore | Injection::KillAfter => state.kill(),
            Injection::Term => state.stop.signal(),
            Injection::BadRead(good) => state.good_reads = Some(good),
            Injection::Outage => (state.is_cut_off, state.has_met_fault) = (true, true),
            _ => state.has_met_fault = true,
        }
        world.log(|| format!("run {} meets {injection:?}", self.run));
        match injection {
            Injection::KillBefore | Injection::KillAfter => world.count("kills"),
            Injection::Term => world.count("SIGTERMs"),
            _ => {}
        }
        Some(injection)
    }

    /// A write that has left lands, whatever becomes of the run. `if_lost` is what the caller
    /// learns when the reply alone is lost.
    pub async fn write<T: Send + 'static>(
        &self,
        if_lost: Result<T>,
        land: impl FnOnce(&mut World) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (mut latency, injection) = self.effect().await;
        if let Some(injection @ (Injection::Dropped | Injection::RateLimit)) = injection {
            self.shared.lock().count("failed writes");
            sleep(latency).await;
            let code =
                if injection == Injection::Dropped { Code::Unavailable } else { Code::RateLimited };
            return Err(Fault { code, ..no_reply() });
        }
        let mut there = self.state(|state| state.delay(latency));
        if injection == Some(Injection::Late) {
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
        let lost = match injection {
            Some(Injection::LostReply) => if_lost,
            Some(Injection::Outage) => Err(no_reply()),
            _ => return reply,
        };
        self.shared.lock().count("lost replies");
        lost
    }
}
