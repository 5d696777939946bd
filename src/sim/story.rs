//! What happens in a simulation, and how a seed invents it.
//!
//! Any list of events is a story: one that does not apply does nothing. So a story shrinks by
//! leaving events out, and its printed form is Rust.

use fastrand::Rng;

use super::code::Defect;

/// A pull request's number, from 1 to 3. The third is an outsider's.
pub type Pr = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    /// Counts only before the first run.
    Forge(Flavour),
    Toggle(Knob),
    /// Opens or reopens.
    Open(Pr),
    Close(Pr),
    /// A commit that edits one file.
    Push(Pr, usize, Edit),
    /// Like a push, but the old head can no longer be fetched.
    Amend(Pr, usize, Edit),
    /// The same work on a newer default branch.
    Rebase(Pr),
    /// A commit that undoes the last one.
    Revert(Pr),
    /// A force-push of the head before this one.
    GoBack(Pr),
    /// The first takes the head of the second.
    Share(Pr, Pr),
    Retarget(Pr, Target),
    /// To a draft, or back.
    Draft(Pr),
    /// To the other of two descriptions.
    Describe(Pr),
    Say(Pr, Person, Command),
    /// In every unresolved thread.
    Reply(Pr, Person),
    Run(Pr),
    Sweep,
    /// Befalls the run that started last.
    With(Quirk),
    /// Befalls the run that started last, at this one of its effects, from 0.
    At(u32, Mishap),
    /// In milliseconds.
    Wait(u64),
    /// Until the runs have sent this many more requests, or have ended.
    Requests(u64),
    /// Until all runs have ended.
    Finish,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flavour {
    GitHub,
    /// Statuses are a pipeline's jobs.
    GitLab,
    /// Threads cannot be resolved.
    Gitea,
}

/// One way in which the default branch differs from a policy of one seat, one axis and a judge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Knob {
    SecondSeat,
    BonusSeat,
    SpecAxis,
    NoJudge,
    /// A `should` blocks.
    Strict,
    /// All three branches share one context.
    GateAll,
    Guidance,
    Broken,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edit {
    Plant(Defect),
    Mend,
    /// Changes the file, and leaves its defect.
    Touch,
    Remove,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Main,
    /// A change has the same diff here as into `main`.
    Release,
    /// A change has one more file here.
    Legacy,
}

impl Target {
    pub fn name(self) -> &'static str {
        ["main", "release", "legacy"][self as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Person {
    /// Has write access, and wrote the first two pull requests.
    Author,
    Writer,
    Admin,
    Outsider,
}

impl Person {
    pub const ALL: [Self; 4] = [Self::Author, Self::Writer, Self::Admin, Self::Outsider];

    pub fn login(self) -> &'static str {
        ["alice", "bob", "carol", "dave"][self as usize]
    }

    pub fn author_of(pr: Pr) -> Self {
        if pr == 3 { Self::Outsider } else { Self::Author }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Command {
    Review,
    Retry,
    Waive(u32),
    Override,
    /// Names the head.
    OverrideHead,
    Help,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Agent {
    Ada,
    Bea,
    Cy,
    /// The fallback of `Ada`.
    Dan,
}

impl Agent {
    pub const ALL: [Self; 4] = [Self::Ada, Self::Bea, Self::Cy, Self::Dan];

    pub fn name(self) -> &'static str {
        ["ada", "bea", "cy", "dan"][self as usize]
    }

    pub fn named(name: &str) -> Self {
        Self::ALL.into_iter().find(|agent| agent.name() == name).unwrap()
    }
}

/// What holds for the whole of one run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quirk {
    /// Seeds its delays, which are otherwise fixed.
    Jitter(u16),
    /// Its reads of the forge's API are up to 3 s old.
    Stale,
    /// Its requests take up to 30 s.
    Slow,
    /// Its idea of the forge's time is off by this many milliseconds.
    Skew(i16),
    Sick(Agent, Ailment),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ailment {
    NoKey,
    Down,
    Babbles,
    Hangs,
    /// Answers, but only after the lease has had to be renewed.
    Dawdles,
}

/// An effect is a write to the journal or the forge, or a call to an agent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mishap {
    KillBefore,
    /// The effect is on its way, and still lands.
    KillAfter,
    /// SIGTERM.
    Term,
    LostReply,
    /// It does not land, and the error does not say so.
    Dropped,
    RateLimit,
    /// It lands just before the request would time out.
    Late,
    /// It lands, but its reply and all later requests are lost.
    Outage,
    /// Of the reads that follow it, this one fails.
    BadRead(u8),
}

pub fn invent(seed: u64) -> Vec<Event> {
    let mut rng = Rng::with_seed(seed);
    let prs = pick(&mut rng, &[1, 1, 1, 1, 1, 2, 2, 3]);
    let harm = pick(&mut rng, &[0, 30, 60, 90]);
    let mut teller = Teller { rng, prs, harm, events: Vec::new() };
    teller.opening();
    for _ in 0..teller.rng.usize(1..=4) {
        teller.scene();
    }
    teller.events
}

fn pick<T: Copy>(rng: &mut Rng, all: &[T]) -> T {
    all[rng.u32(..all.len() as u32) as usize]
}

struct Teller {
    rng: Rng,
    prs: Pr,
    /// The percentage of runs that meet trouble.
    harm: u8,
    events: Vec<Event>,
}

impl Teller {
    fn pick<T: Copy>(&mut self, all: &[T]) -> T {
        pick(&mut self.rng, all)
    }

    fn chance(&mut self, percent: u8) -> bool {
        self.rng.u8(..100) < percent
    }

    fn maybe(&mut self, percent: u8, event: Event) {
        if self.chance(percent) {
            self.events.push(event);
        }
    }

    fn opening(&mut self) {
        use Knob::*;
        let flavour = self.pick(&[Flavour::GitHub, Flavour::GitLab, Flavour::Gitea]);
        self.events.push(Event::Forge(flavour));
        for knob in [SecondSeat, BonusSeat, SpecAxis, NoJudge, Strict, GateAll] {
            self.maybe(25, Event::Toggle(knob));
        }
        for pr in 1..=self.prs {
            self.events.push(Event::Open(pr));
            let push = Event::Push(pr, self.rng.usize(..2), Edit::Plant(self.defect()));
            self.maybe(50, push);
            self.maybe(if pr > 1 { 60 } else { 0 }, Event::Share(pr, 1));
            self.maybe(5, Event::Draft(pr));
        }
        self.runs(1);
    }

    /// People act, and runs follow.
    fn scene(&mut self) {
        let pr = self.rng.usize(1..=self.prs);
        for _ in 0..self.pick(&[0, 1, 1, 1, 1, 2, 2, 3]) {
            let deed = self.deed(pr);
            self.events.push(deed);
            let pause = Event::Wait(self.rng.u64(..5000));
            self.maybe(30, pause);
        }
        self.runs(pr);
    }

    fn runs(&mut self, pr: Pr) {
        for _ in 0..self.pick(&[1, 1, 1, 1, 1, 1, 2, 0]) {
            let run = if self.chance(15) { Event::Sweep } else { Event::Run(pr) };
            self.events.push(run);
            self.luck();
        }
        let pause = match self.rng.u8(..10) {
            0..4 => Event::Finish,
            4..8 => Event::Requests(self.rng.u64(1..45)),
            8 => Event::Wait(self.rng.u64(..60_000)),
            _ => Event::Wait(self.rng.u64(..700_000)),
        };
        self.events.push(pause);
    }

    fn luck(&mut self) {
        use {Ailment::*, Mishap::*};
        let (jitter, skew) = (self.rng.u16(..1000), self.rng.i16(-2000..=2000));
        self.maybe(80, Event::With(Quirk::Jitter(jitter)));
        self.maybe(30, Event::With(Quirk::Stale));
        self.maybe(20, Event::With(Quirk::Skew(skew)));
        if !self.chance(self.harm) {
            return;
        }
        self.maybe(20, Event::With(Quirk::Slow));
        let ailment = self.pick(&[NoKey, Down, Down, Babbles, Hangs, Dawdles]);
        for (agent, percent) in Agent::ALL.into_iter().zip([25, 15, 15, 15]) {
            self.maybe(percent, Event::With(Quirk::Sick(agent, ailment)));
        }
        for _ in 0..self.pick(&[0, 1, 1, 1, 2, 3]) {
            let read = BadRead(self.rng.u8(..6));
            let all = [KillBefore, KillAfter, KillAfter, Term, LostReply, LostReply, LostReply];
            let rarer = [Dropped, RateLimit, Late, Late, Outage, read, read];
            let from = if self.rng.bool() { all } else { rarer };
            let event = Event::At(self.rng.u32(..13), self.pick(&from));
            self.events.push(event);
        }
    }

    fn defect(&mut self) -> Defect {
        use Defect::*;
        self.pick(&[Glaring, Glaring, Glaring, Subtle, Minor, Decoy, Arguable, Arguable])
    }

    fn deed(&mut self, pr: Pr) -> Event {
        use {Command::*, Knob::*, Person::*};
        let (file, plant) = (self.pick(&[0, 0, 1, 1, 2]), Edit::Plant(self.defect()));
        let edit = self.pick(&[plant, plant, Edit::Mend, Edit::Mend, Edit::Touch, Edit::Remove]);
        let person = self.pick(&[Author, Writer, Admin, Admin, Outsider]);
        match self.rng.u8(..32) {
            0..6 => Event::Push(pr, file, edit),
            6..8 => Event::Amend(pr, file, edit),
            8 => Event::Rebase(pr),
            9..11 => Event::Revert(pr),
            11 => Event::GoBack(pr),
            12 => Event::Share(pr, self.rng.usize(1..=self.prs)),
            13..15 => {
                Event::Retarget(pr, self.pick(&[Target::Main, Target::Release, Target::Legacy]))
            }
            15..17 => Event::Close(pr),
            17 => Event::Open(pr),
            18 => Event::Draft(pr),
            19 => Event::Describe(pr),
            20..23 => Event::Toggle(self.pick(&[
                SecondSeat, BonusSeat, SpecAxis, NoJudge, Strict, GateAll, Guidance, Broken,
            ])),
            23..25 => Event::Reply(pr, person),
            _ => {
                let all = [Review, Review, Retry, Waive(1), Waive(1), Waive(2), Override];
                let rarer = [OverrideHead, OverrideHead, Help];
                let command = if self.chance(75) { self.pick(&all) } else { self.pick(&rarer) };
                Event::Say(pr, person, command)
            }
        }
    }
}
