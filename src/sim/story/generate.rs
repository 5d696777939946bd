//! Turns a seed into a story: an opening, and then a few scenes.

use fastrand::Rng;

use super::event::{
    Agent, AgentFault, Condition, Edit, Event, Injection, OUTSIDERS_PULL, Platform, Pr, Setting,
};
use super::generator::{Generator, pick};
use super::theme::Theme;

pub fn invent(seed: u64) -> Vec<Event> {
    let (theme, mut rng) = (Theme::of(seed), Rng::with_seed(seed / Theme::COUNT));
    let prs = pick(&mut rng, &[1, 1, 1, 1, 1, 2, 2, 3]);
    let prs = match (theme, rng.u8(..3)) {
        (Theme::Decisions, 0) => OUTSIDERS_PULL..=OUTSIDERS_PULL,
        (Theme::Decisions | Theme::Findings, _) => 1..=1,
        (Theme::Reviews, _) | (_, 0) => 1..=prs,
        _ => 1..=1,
    };
    let fault_percent = pick(&mut rng, &[0, 30, 60, 90]);
    let mut generator = Generator { theme, rng, prs, fault_percent, events: Vec::new() };
    generator.opening();
    for _ in 0..generator.rng.usize(1..=4) {
        generator.scene();
    }
    generator.events
}

impl Generator {
    fn opening(&mut self) {
        use Setting::*;
        let platform = self.pick(&[Platform::GitHub, Platform::GitLab, Platform::Gitea]);
        self.events.push(Event::Forge(platform));
        let is_plain = self.theme == Theme::Reviews;
        for setting in [SecondSeat, BonusSeat, SpecAxis, NoJudge, Strict, GateAll] {
            self.maybe(if is_plain { 25 } else { 10 }, Event::Toggle(setting));
        }
        self.themed_policy();
        for pr in self.prs.clone() {
            self.events.push(Event::Open(pr));
            let push = Event::Push(pr, self.rng.usize(..2), Edit::Plant(self.defect()));
            self.maybe(self.theme.flawed_percent(), push);
            self.maybe(if pr > 1 && is_plain { 60 } else { 0 }, Event::Share(pr, 1));
            self.maybe(5, Event::Draft(pr));
            self.themed_opening(pr);
        }
        self.runs(*self.prs.start());
        self.themed_approval();
    }

    /// People act, and runs follow.
    fn scene(&mut self) {
        let pr = self.rng.usize(self.prs.clone());
        for _ in 0..self.pick(&[0, 1, 1, 1, 1, 2, 2, 3]) + self.theme.extra_actions() {
            let action = self.themed_action(pr);
            self.events.push(action);
            let pause = Event::Wait(self.rng.u64(..5000));
            self.maybe(30, pause);
        }
        self.runs(pr);
    }

    fn runs(&mut self, pr: Pr) {
        for _ in 0..self.pick(&[1, 1, 1, 1, 1, 1, 2, 0]) {
            let run = if self.chance(15) { Event::Sweep } else { Event::Run(pr) };
            self.events.push(run);
            self.run_conditions();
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

    fn run_conditions(&mut self) {
        use {AgentFault::*, Injection::*};
        let (jitter, skew) = (self.rng.u16(..1000), self.rng.i16(-2000..=2000));
        self.maybe(80, Event::With(Condition::Jitter(jitter)));
        self.maybe(30, Event::With(Condition::Stale));
        self.maybe(20, Event::With(Condition::Skew(skew)));
        if !self.chance(self.fault_percent) {
            return;
        }
        self.maybe(20, Event::With(Condition::Slow));
        let agent_fault = self.pick(&[NoKey, Down, Down, Malformed, Hangs, Sluggish]);
        for (agent, percent) in Agent::ALL.into_iter().zip([25, 15, 15, 15]) {
            self.maybe(percent, Event::With(Condition::Failing(agent, agent_fault)));
        }
        self.themed_conditions(agent_fault);
        for _ in 0..self.pick(&[0, 1, 1, 1, 2, 3]) {
            let read = BadRead(self.rng.u8(..6));
            let all = [KillBefore, KillAfter, KillAfter, Term, LostReply, LostReply, LostReply];
            let rarer = [Dropped, RateLimit, Late, Late, Outage, read, read];
            let from = if self.rng.bool() { all } else { rarer };
            let event =
                Event::At(self.rng.u32(..13 * self.theme.run_length() as u32), self.pick(&from));
            self.events.push(event);
            if let Event::At(_, injection) = event {
                self.themed_injection(injection);
            }
        }
    }
}
