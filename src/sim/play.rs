//! Plays one story to its end, and then lets the world settle.

use std::time::Duration;

use tokio::time::sleep;

use super::oracle;
use super::people;
use super::runner::{self, RunKind};
use super::seams::Plant;
use super::story::{Command, Condition, Event, Person, Pr, Setting};
use super::world::{Check, Counts, Forge, STALENESS, Shared, Violation, World};

/// Longer than a lease, and than the longest pause between an agent's attempts.
const SETTLING_TIME: Duration = Duration::from_secs(11 * 60);
/// Longer than the longest pause between the attempts of a delivery.
const LONGEST_BACKOFF: Duration = Duration::from_secs(7 * 3600);
const LONGEST_RUN: Duration = Duration::from_secs(24 * 3600);
const MOST_RENEWALS: usize = 30;

#[derive(Debug, PartialEq, Eq)]
pub struct Ending {
    pub violation: Option<Violation>,
    pub counts: Counts,
    /// Empty unless it was asked for.
    pub trace: String,
}

pub fn play(story: &[Event], plant: Plant, is_traced: bool) -> Ending {
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    let runtime = runtime.enable_time().start_paused(true).build().unwrap();
    tokio::task::LocalSet::new().block_on(&runtime, async {
        let player = Player { shared: Shared::new(is_traced), plant };
        for event in story {
            player.perform(*event).await;
        }
        player.settle().await;
        let mut world = player.shared.lock();
        let (violation, counts) =
            (world.evidence.violation.take(), std::mem::take(&mut world.counts));
        Ending { violation, counts, trace: world.trace.take().unwrap_or_default() }
    })
}

struct Player {
    shared: Shared,
    plant: Plant,
}

impl Player {
    fn world<T>(&self, act: impl FnOnce(&mut World) -> T) -> T {
        act(&mut self.shared.lock())
    }

    fn is_violated(&self) -> bool {
        self.world(|world| world.evidence.violation.is_some())
    }

    fn start(&self, kind: RunKind) {
        if !self.is_violated() {
            runner::start(&self.shared, kind, self.plant);
        }
    }

    async fn perform(&self, event: Event) {
        if self.is_violated() {
            return;
        }
        self.world(|world| world.log(|| format!("-- {event:?}")));
        match event {
            Event::Forge(platform) => self.world(|world| {
                if world.runs.is_empty() {
                    world.platform = platform;
                }
            }),
            Event::Run(pr) if self.prs().contains(&pr) => self.start(RunKind::Run(vec![pr])),
            Event::Watch(pr) if self.prs().contains(&pr) => self.start(RunKind::Watch(pr)),
            Event::Run(_) | Event::Watch(_) => {}
            Event::Sweep => self.start(RunKind::Sweep),
            Event::With(condition) => self.world(|world| {
                world.runs.last_mut().into_iter().for_each(|state| state.add(condition));
            }),
            Event::At(effect, injection) => self.world(|world| {
                world
                    .runs
                    .last_mut()
                    .into_iter()
                    .for_each(|it| it.injections.push((effect, injection)));
            }),
            Event::On(effect_kind, injection) => self.world(|world| {
                world
                    .runs
                    .last_mut()
                    .into_iter()
                    .for_each(|it| it.aimed_injections.push((effect_kind, injection)));
            }),
            Event::Until(effect_kind) => {
                let given = self.world(|world| world.effect_kinds.len());
                self.until(|world| world.effect_kinds[given..].contains(&effect_kind)).await;
            }
            Event::Wait(millis) => sleep(Duration::from_millis(millis)).await,
            Event::Requests(count) => {
                let sent = self.world(|world| world.requests);
                self.until(|world| world.requests >= sent + count).await;
            }
            Event::Finish => self.until(|_| false).await,
            Event::Rename => {
                self.until(|_| false).await;
                self.world(|world| people::act(world, event));
                sleep(STALENESS).await;
            }
            action => self.world(|world| people::act(world, action)),
        }
    }

    /// Waits until the condition holds, or all runs have ended.
    async fn until(&self, is_so: impl Fn(&World) -> bool) {
        let is_due = |it: &mut World| is_so(it) || it.runs.iter().all(|it| it.is_over);
        let activity = self.world(|world| world.activity.clone());
        let waiting = async {
            while !self.world(is_due) {
                activity.notified().await;
            }
        };
        if tokio::time::timeout(LONGEST_RUN, waiting).await.is_err() {
            self.world(|world| world.violate(Check::Endless, "a run has lasted a day".into()));
        }
    }

    fn prs(&self) -> Vec<Pr> {
        self.world(|world| world.forge.now().pulls.keys().copied().collect())
    }

    /// Sweeps until all notes are handled. That can take several runs, since each takes one note
    /// from a thread, and a person must resume after an escalation.
    async fn drain_inboxes(&self) {
        for _ in 0..self.world(|world| oracle::notes::most_runs(world)) {
            for pr in self.prs() {
                if self.world(|world| oracle::notes::is_paused(&world.evidence.lines[pr])) {
                    self.perform(Event::Say(pr, Person::Writer, Command::Resume)).await;
                }
            }
            let before = self.world(|world| world.effects);
            self.perform(Event::Sweep).await;
            self.perform(Event::Finish).await;
            if self.world(|world| world.effects) == before {
                return;
            }
        }
    }

    fn out_of_budget(&self) -> Vec<Pr> {
        let mut prs = self.prs();
        prs.retain(|pr| self.world(|world| oracle::budget::needs_renewal(world, *pr)));
        prs
    }

    /// Has the admin renew each spent budget, until the work that is owed fits into one.
    async fn renew_budgets(&self) {
        for _ in 0..MOST_RENEWALS {
            let prs = self.out_of_budget();
            if prs.is_empty() {
                return;
            }
            sleep(STALENESS).await;
            for pr in prs {
                self.world(|world| {
                    world.count("budgets renewed");
                    world.enforce(oracle::budget::is_announced(world, pr));
                });
                self.perform(Event::SayOfHead(pr, Person::Admin, Command::Retry)).await;
            }
            self.perform(Event::Sweep).await;
            self.perform(Event::Finish).await;
            self.drain_inboxes().await;
        }
        self.world(|world| {
            world.violate(Check::Unsettled, "no renewal of the budget is enough".into())
        });
    }

    async fn settle(&self) {
        let is_shared = self.world(|world| oracle::status::heads_were_shared(world));
        if !is_shared && self.world(|world| is_fault_free(world)) {
            // The last event's run is enough, even if it meets another's lease and leaves.
            sleep(STALENESS).await;
            self.start(RunKind::Run(self.prs()));
            self.perform(Event::Finish).await;
            if self.out_of_budget().is_empty() {
                self.world(|world| world.count("stories that settled without a sweep"));
                self.world(oracle::settled);
            }
        }
        self.perform(Event::Finish).await;
        let has_backed_off = self.world(|world| oracle::deliveries::has_backed_off(world));
        sleep(if has_backed_off { LONGEST_BACKOFF } else { SETTLING_TIME }).await;
        for pr in self.prs() {
            if self.world(|world| oracle::journal::may_be_exhausted(world, pr)) {
                self.perform(Event::SayOfHead(pr, Person::Writer, Command::Retry)).await;
            }
        }
        // If two pull requests share a head, the one that finishes first needs a second sweep to
        // learn the other's result.
        for _ in 0..=usize::from(is_shared) {
            self.perform(Event::Sweep).await;
            self.perform(Event::Finish).await;
        }
        self.drain_inboxes().await;
        self.renew_budgets().await;
        self.world(oracle::settled);
        self.world(oracle::finished);

        let settings = self.world(|world| *world.trunk.now());
        if settings.has(Setting::Webhook) && settings.has(Setting::Broken) {
            // A delivery is owed for as long as no policy names its target.
            return;
        }
        let before = self.world(|world| world.effects);
        sleep(SETTLING_TIME).await;
        self.start(RunKind::Run(self.prs()));
        self.perform(Event::Sweep).await;
        self.perform(Event::Finish).await;
        if self.world(|world| world.effects) != before {
            self.world(|world| world.violate(Check::NeedlessWork, "nothing was owed".into()));
        }
    }
}

/// Whether no run has met a fault, and none is planned.
fn is_fault_free(world: &World) -> bool {
    let is_fault = |condition: &Condition| {
        matches!(
            condition,
            Condition::Slow | Condition::Failing(..) | Condition::Lag(_) | Condition::Refused
        )
    };
    // A run reads each person's rights once.
    let rights = |forge: &Forge| (forge.has_expert_lost_access, forge.has_changed_team);
    let are_rights_unchanged =
        world.forge.0.iter().all(|(_, it)| rights(it) == rights(world.forge.now()));
    (are_rights_unchanged || world.runs.iter().all(|it| it.is_over))
        && world.runs.iter().all(|it| {
            it.injections.is_empty()
                && it.aimed_injections.is_empty()
                && !it.conditions.iter().any(is_fault)
        })
}
