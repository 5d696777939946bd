//! The random choices that stories of every theme share.

use std::ops::RangeInclusive;

use fastrand::Rng;

use super::event::{Command, DefectKind, Edit, Event, Person, Pr, Setting, Target};
use super::theme::Theme;

pub fn pick<T: Copy>(rng: &mut Rng, all: &[T]) -> T {
    all[rng.u32(..all.len() as u32) as usize]
}

pub(super) struct Generator {
    pub theme: Theme,
    pub rng: Rng,
    /// The story's pull requests.
    pub prs: RangeInclusive<Pr>,
    /// The percentage of runs that meet faults.
    pub fault_percent: u8,
    pub events: Vec<Event>,
}

impl Generator {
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

    pub fn defect(&mut self) -> DefectKind {
        use DefectKind::*;
        self.pick(&[Obvious, Obvious, Obvious, Subtle, Minor, FalseAlarm, Disputed, Disputed])
    }

    pub fn action(&mut self, pr: Pr) -> Event {
        use {Command::*, Person::*, Setting::*};
        let (file, plant) = (self.pick(&[0, 0, 1, 1, 2]), Edit::Plant(self.defect()));
        let edit = self.pick(&[plant, plant, Edit::Mend, Edit::Mend, Edit::Touch, Edit::Remove]);
        let person = self.pick(&[Author, Writer, Admin, Admin, Outsider]);
        match self.rng.u8(..32) {
            0..6 => Event::Push(pr, file, edit),
            6..8 => Event::Amend(pr, file, edit),
            8 => Event::Rebase(pr),
            9..11 => Event::Revert(pr),
            11 => Event::GoBack(pr),
            12 => Event::Share(pr, self.rng.usize(self.prs.clone())),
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
                let command = self.pick(&[
                    Review,
                    Review,
                    Retry,
                    Waive(1),
                    Waive(1),
                    Waive(2),
                    Override,
                    Override,
                    Help,
                ]);
                self.say(pr, person, command)
            }
        }
    }

    /// A command, which at times names the head if it can.
    pub fn say(&mut self, pr: Pr, person: Person, command: Command) -> Event {
        use Command::*;
        if matches!(command, Review | Retry | Fix | Override | Approve | ApproveAs(_))
            && self.chance(40)
        {
            Event::SayOfHead(pr, person, command)
        } else {
            Event::Say(pr, person, command)
        }
    }
}
