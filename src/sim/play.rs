//! Plays one story to its end, and then lets the world settle.

use std::time::Duration;

use tokio::time::sleep;

use super::oracle::{self, Breach, Check};
use super::people;
use super::runner::{self, Errand};
use super::seams::Plant;
use super::story::{Command, Event, Knob, Person, Pr, Quirk};
use super::world::{Counts, Forge, STALENESS, Shared, World};

/// Longer than a lease, and than the longest pause between an agent's attempts.
const RESPITE: Duration = Duration::from_secs(11 * 60);
/// Longer than the longest pause between the attempts of a delivery.
const LONGEST_BACKOFF: Duration = Duration::from_secs(7 * 3600);
const LONGEST_RUN: Duration = Duration::from_secs(24 * 3600);

#[derive(Debug, PartialEq, Eq)]
pub struct Ending {
    pub breach: Option<Breach>,
    pub counts: Counts,
    /// Empty unless it was asked for.
    pub trace: String,
}

pub fn play(story: &[Event], plant: Plant, is_traced: bool) -> Ending {
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    let runtime = runtime.enable_time().start_paused(true).build().unwrap();
    tokio::task::LocalSet::new().block_on(&runtime, async {
        let stage = Stage { shared: Shared::new(is_traced), plant };
        for event in story {
            stage.show(*event).await;
        }
        stage.settle().await;
        let mut world = stage.shared.lock();
        let (breach, counts) = (world.oracle.breach.take(), std::mem::take(&mut world.counts));
        Ending { breach, counts, trace: world.trace.take().unwrap_or_default() }
    })
}

struct Stage {
    shared: Shared,
    plant: Plant,
}

impl Stage {
    fn world<T>(&self, act: impl FnOnce(&mut World) -> T) -> T {
        act(&mut self.shared.lock())
    }

    fn is_breached(&self) -> bool {
        self.world(|world| world.oracle.breach.is_some())
    }

    fn start(&self, errand: Errand) {
        if !self.is_breached() {
            runner::start(&self.shared, errand, self.plant);
        }
    }

    async fn show(&self, event: Event) {
        if self.is_breached() {
            return;
        }
        self.world(|world| world.note(|| format!("-- {event:?}")));
        match event {
            Event::Forge(flavour) => self.world(|world| {
                if world.runners.is_empty() {
                    world.flavour = flavour;
                }
            }),
            Event::Run(pr) if self.prs().contains(&pr) => self.start(Errand::Run(vec![pr])),
            Event::Watch(pr) if self.prs().contains(&pr) => self.start(Errand::Watch(pr)),
            Event::Run(_) | Event::Watch(_) => {}
            Event::Sweep => self.start(Errand::Sweep),
            Event::With(quirk) => self.world(|world| {
                world.runners.last_mut().into_iter().for_each(|runner| runner.add(quirk));
            }),
            Event::At(effect, mishap) => self.world(|world| {
                world
                    .runners
                    .last_mut()
                    .into_iter()
                    .for_each(|it| it.mishaps.push((effect, mishap)));
            }),
            Event::On(cue, mishap) => self.world(|world| {
                world.runners.last_mut().into_iter().for_each(|it| it.cued.push((cue, mishap)));
            }),
            Event::Until(cue) => {
                let given = self.world(|world| world.cues.len());
                self.until(|world| world.cues[given..].contains(&cue)).await;
            }
            Event::Wait(millis) => sleep(Duration::from_millis(millis)).await,
            Event::Requests(count) => {
                let sent = self.world(|world| world.requests);
                self.until(|world| world.requests >= sent + count).await;
            }
            Event::Finish => self.until(|_| false).await,
            deed => self.world(|world| people::act(world, deed)),
        }
    }

    /// Until a request has made this so, or no run is left.
    async fn until(&self, is_so: impl Fn(&World) -> bool) {
        let is_due = |it: &mut World| is_so(it) || it.runners.iter().all(|it| it.is_over);
        let stirred = self.world(|world| world.stirred.clone());
        let waiting = async {
            while !self.world(is_due) {
                stirred.notified().await;
            }
        };
        if tokio::time::timeout(LONGEST_RUN, waiting).await.is_err() {
            self.world(|world| world.breach(Check::Endless, "a run has lasted a day".into()));
        }
    }

    fn prs(&self) -> Vec<Pr> {
        self.world(|world| world.forge.now().pulls.keys().copied().collect())
    }

    /// A run takes one note from each thread, and an escalation waits for a person.
    async fn drain_inboxes(&self) {
        for _ in 0..self.world(|world| oracle::notes::most_runs(world)) {
            for pr in self.prs() {
                if self.world(|world| oracle::notes::is_paused(&world.oracle.lines[pr])) {
                    self.show(Event::Say(pr, Person::Writer, Command::Resume)).await;
                }
            }
            let before = self.world(|world| world.effects);
            self.show(Event::Sweep).await;
            self.show(Event::Finish).await;
            if self.world(|world| world.effects) == before {
                return;
            }
        }
    }

    async fn settle(&self) {
        let is_shared = self.world(|world| oracle::status::heads_were_shared(world));
        if !is_shared && self.world(|world| is_calm(world)) {
            // The last event's run is enough, even if it meets another's lease and leaves.
            sleep(STALENESS).await;
            self.start(Errand::Run(self.prs()));
            self.show(Event::Finish).await;
            self.world(|world| world.count("stories that settled without a sweep"));
            self.world(oracle::settled);
        }
        self.show(Event::Finish).await;
        let has_backed_off = self.world(|world| oracle::deliveries::has_backed_off(world));
        sleep(if has_backed_off { LONGEST_BACKOFF } else { RESPITE }).await;
        for pr in self.prs() {
            if self.world(|world| oracle::journal::may_be_exhausted(world, pr)) {
                self.show(Event::Say(pr, Person::Writer, Command::Retry)).await;
            }
        }
        // Of two that share a head, the one that ends first learns of the other's end a sweep later.
        for _ in 0..=usize::from(is_shared) {
            self.show(Event::Sweep).await;
            self.show(Event::Finish).await;
        }
        self.drain_inboxes().await;
        self.world(oracle::settled);
        self.world(oracle::finished);

        let rules = self.world(|world| *world.trunk.now());
        if rules.has(Knob::Webhook) && rules.has(Knob::Broken) {
            // A delivery is owed for as long as no policy names its target.
            return;
        }
        let before = self.world(|world| world.effects);
        sleep(RESPITE).await;
        self.start(Errand::Run(self.prs()));
        self.show(Event::Sweep).await;
        self.show(Event::Finish).await;
        if self.world(|world| world.effects) != before {
            self.world(|world| world.breach(Check::Restless, "nothing was owed".into()));
        }
    }
}

/// Whether nothing has befallen any run, or will.
fn is_calm(world: &World) -> bool {
    let harms = |quirk: &Quirk| {
        matches!(quirk, Quirk::Slow | Quirk::Sick(..) | Quirk::Lag(_) | Quirk::Refused)
    };
    // A run reads each person's rights once.
    let staff = |forge: &Forge| (forge.is_expert_barred, forge.movers);
    let is_staffed_alike =
        world.forge.0.iter().all(|(_, it)| staff(it) == staff(world.forge.now()));
    (is_staffed_alike || world.runners.iter().all(|it| it.is_over))
        && world
            .runners
            .iter()
            .all(|it| it.mishaps.is_empty() && it.cued.is_empty() && !it.quirks.iter().any(harms))
}
