//! How a seed invents a story.

use fastrand::Rng;

use super::{
    Agent, Ailment, Command, Edit, Event, Flavour, Knob, Mishap, Person, Pr, Quirk, Target, Theme,
};
use crate::sim::code::Defect;

pub fn invent(seed: u64) -> Vec<Event> {
    let (theme, mut rng) = (Theme::of(seed), Rng::with_seed(seed / Theme::COUNT));
    let prs = pick(&mut rng, &[1, 1, 1, 1, 1, 2, 2, 3]);
    let prs = if theme == Theme::Reviews || rng.u8(..3) == 0 { prs } else { 1 };
    let harm = pick(&mut rng, &[0, 30, 60, 90]);
    let mut teller = Teller { theme, rng, prs, harm, events: Vec::new() };
    teller.opening();
    for _ in 0..teller.rng.usize(1..=4) {
        teller.scene();
    }
    teller.events
}

fn pick<T: Copy>(rng: &mut Rng, all: &[T]) -> T {
    all[rng.u32(..all.len() as u32) as usize]
}

pub(super) struct Teller {
    pub theme: Theme,
    pub rng: Rng,
    prs: Pr,
    /// The percentage of runs that meet trouble.
    harm: u8,
    pub events: Vec<Event>,
}

impl Teller {
    pub fn pick<T: Copy>(&mut self, all: &[T]) -> T {
        pick(&mut self.rng, all)
    }

    pub fn chance(&mut self, percent: u8) -> bool {
        self.rng.u8(..100) < percent
    }

    pub fn maybe(&mut self, percent: u8, event: Event) {
        if self.chance(percent) {
            self.events.push(event);
        }
    }

    fn opening(&mut self) {
        use Knob::*;
        let flavour = self.pick(&[Flavour::GitHub, Flavour::GitLab, Flavour::Gitea]);
        self.events.push(Event::Forge(flavour));
        let is_plain = self.theme == Theme::Reviews;
        for knob in [SecondSeat, BonusSeat, SpecAxis, NoJudge, Strict, GateAll] {
            self.maybe(if is_plain { 25 } else { 10 }, Event::Toggle(knob));
        }
        self.themed_policy();
        for pr in 1..=self.prs {
            self.events.push(Event::Open(pr));
            let push = Event::Push(pr, self.rng.usize(..2), Edit::Plant(self.defect()));
            self.maybe(self.theme.flawed_percent(), push);
            self.maybe(if pr > 1 && is_plain { 60 } else { 0 }, Event::Share(pr, 1));
            self.maybe(5, Event::Draft(pr));
            self.themed_opening(pr);
        }
        self.runs(1);
        self.themed_approval();
    }

    /// People act, and runs follow.
    fn scene(&mut self) {
        let pr = self.rng.usize(1..=self.prs);
        for _ in 0..self.pick(&[0, 1, 1, 1, 1, 2, 2, 3]) + self.theme.more_deeds() {
            let deed = self.themed_deed(pr);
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
        self.themed_race(pr);
        let pause = match self.rng.u8(..10) {
            0..4 => Event::Finish,
            4..8 => Event::Requests(self.rng.u64(1..45 * self.theme.run_length())),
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
        self.themed_luck(ailment);
        for _ in 0..self.pick(&[0, 1, 1, 1, 2, 3]) {
            let read = BadRead(self.rng.u8(..6));
            let all = [KillBefore, KillAfter, KillAfter, Term, LostReply, LostReply, LostReply];
            let rarer = [Dropped, RateLimit, Late, Late, Outage, read, read];
            let from = if self.rng.bool() { all } else { rarer };
            let event =
                Event::At(self.rng.u32(..13 * self.theme.run_length() as u32), self.pick(&from));
            self.events.push(event);
            if let Event::At(_, mishap) = event {
                self.themed_mishap(mishap);
            }
        }
    }

    fn defect(&mut self) -> Defect {
        use Defect::*;
        self.pick(&[Glaring, Glaring, Glaring, Subtle, Minor, Decoy, Arguable, Arguable])
    }

    pub fn deed(&mut self, pr: Pr) -> Event {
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
