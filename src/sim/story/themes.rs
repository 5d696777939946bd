//! What a story is mostly about, and the events that this brings.

use super::teller::Teller;
use super::{
    Agent, Ailment, Command, Cue, Edit, Event, Knob, Mishap, Person, Pr, Quirk, Remark, Role, Spot,
    Target,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Theme {
    Reviews,
    People,
    Fixes,
    Notes,
    Everything,
}

impl Theme {
    pub const COUNT: u64 = 5;

    pub fn of(seed: u64) -> Self {
        let all = [Self::Reviews, Self::People, Self::Fixes, Self::Notes, Self::Everything];
        all[(seed % Self::COUNT) as usize]
    }

    /// The seeds that have this theme.
    pub fn seeds(self) -> impl Iterator<Item = u64> {
        (self as u64..).step_by(Self::COUNT as usize)
    }

    fn has(self, part: Self) -> bool {
        self == part || self == Self::Everything
    }

    /// How many pull requests start with a defect.
    pub(super) fn flawed_percent(self) -> u8 {
        match self {
            Self::Reviews | Self::Everything => 50,
            Self::People | Self::Notes => 15,
            Self::Fixes => 80,
        }
    }

    pub(super) fn more_deeds(self) -> u8 {
        u8::from(self.has(Self::People) || self.has(Self::Notes))
    }

    /// As a multiple of a run that only reviews.
    pub(super) fn run_length(self) -> u64 {
        if self.has(Self::Fixes) { 2 } else { 1 }
    }
}

impl Teller {
    pub fn themed_policy(&mut self) {
        use Knob::*;
        let people = [(Roles, 100), (LeadRequired, 60), (CoreByPath, 50)];
        let fixes = [
            (Implementer, 90),
            (FixAlways, 70),
            (Clumsy, 25),
            (MergeOnPass, 55),
            (QuickChecks, 50),
            (NoChecksForUs, 20),
            (OneCheckForUs, 15),
        ];
        let notes = [(Triage, 100), (TriageFixes, 60), (Webhook, 30)];
        for (part, knobs) in
            [(Theme::People, &people[..]), (Theme::Fixes, &fixes), (Theme::Notes, &notes)]
        {
            if self.theme.has(part) {
                knobs.iter().for_each(|(knob, percent)| self.maybe(*percent, Event::Toggle(*knob)));
            }
        }
    }

    pub fn themed_opening(&mut self, pr: Pr) {
        if self.theme.has(Theme::People) {
            self.maybe(50, Event::Push(pr, 1, Edit::Touch));
        }
        if self.events.contains(&Event::Toggle(Knob::Webhook)) {
            self.events.extend([Event::Watch(pr), Event::Wait(5000)]);
        }
    }

    pub fn themed_luck(&mut self, ailment: Ailment) {
        if matches!(self.theme, Theme::Reviews | Theme::People) {
            return;
        }
        let (lag, sloppy) = (self.pick(&[1000, 3000, 6000, 40_000]), self.pick(&[1, 9]));
        for (quirk, percent) in [
            (Quirk::Sick(Agent::Eve, ailment), 20),
            (Quirk::Sick(Agent::Fay, ailment), 20),
            (Quirk::Lag(lag), 30),
            (Quirk::Refused, 12),
            (Quirk::Bulky, 12),
            (Quirk::Sloppy(sloppy), 12),
        ] {
            self.maybe(percent, Event::With(quirk));
        }
    }

    /// Aims a fault at an effect of the theme.
    pub fn themed_mishap(&mut self, mishap: Mishap) {
        let fixes = [Cue::Push, Cue::Push, Cue::Merge];
        let notes = [Cue::Reply, Cue::Reply, Cue::Push, Cue::Delivery];
        for (part, cues) in [(Theme::Fixes, &fixes[..]), (Theme::Notes, &notes)] {
            if self.theme.has(part) {
                let event = Event::On(self.pick(cues), mishap);
                self.maybe(50, event);
            }
        }
    }

    /// Lets a person's deed race an effect of the runs that have just started.
    pub fn themed_race(&mut self, pr: Pr) {
        let cue = match self.theme {
            Theme::Reviews | Theme::People => return,
            Theme::Notes => self.pick(&[Cue::Fix, Cue::Push, Cue::Reply, Cue::Reply]),
            Theme::Fixes | Theme::Everything => {
                self.pick(&[Cue::Fix, Cue::Push, Cue::Push, Cue::Merge, Cue::Merge])
            }
        };
        if !self.chance(35) {
            return;
        }
        self.events.push(Event::Until(cue));
        let pause = Event::Wait(self.rng.u64(..1500));
        self.maybe(40, pause);
        let deed =
            if self.chance(60) { Event::Push(pr, 2, Edit::Touch) } else { self.themed_deed(pr) };
        self.events.push(deed);
        self.maybe(60, Event::Run(pr));
    }

    /// An early approval, for what follows to make stale.
    pub fn themed_approval(&mut self) {
        if self.theme.has(Theme::People) && self.chance(60) {
            let approval = self.pick(&[
                Event::Accept(1, Person::Expert),
                Event::Say(1, Person::Expert, Command::Approve),
            ]);
            self.events.extend([Event::Wait(4000), approval]);
            self.maybe(60, Event::Run(1));
            self.maybe(70, Event::Finish);
        }
    }

    pub fn themed_deed(&mut self, pr: Pr) -> Event {
        let theme = match self.theme {
            Theme::Reviews => return self.deed(pr),
            Theme::Everything => self.pick(&[Theme::People, Theme::Fixes, Theme::Notes]),
            theme => theme,
        };
        match theme {
            Theme::People if self.chance(88) => self.signing(pr),
            Theme::Fixes if self.chance(45) => self.fixing(pr),
            Theme::Notes if self.chance(80) => self.noting(pr),
            _ => match self.deed(pr) {
                Event::Share(..) => Event::Rebase(pr),
                deed => deed,
            },
        }
    }

    fn signing(&mut self, pr: Pr) -> Event {
        use {Command::*, Person::*};
        let person = self.pick(&[Author, Outsider, Admin, Writer, Writer, Expert, Expert, Expert]);
        let (role, file) = (self.pick(&Role::ALL), self.rng.usize(..2));
        match self.rng.u8(..28) {
            0..6 => {
                Event::Say(pr, person, self.pick(&[Approve, Approve, ApproveHead, ApproveAs(role)]))
            }
            6..12 => Event::Accept(pr, person),
            12 => Event::Say(pr, person, Changes),
            13 => Event::Reject(pr, person),
            14 => Event::Say(pr, person, Request(role)),
            15..17 => Event::Dismiss(pr, person),
            17 => Event::Access,
            18 => Event::Team(person),
            19..21 => Event::Push(pr, file, Edit::Touch),
            21 => Event::Amend(pr, file, Edit::Touch),
            22 => Event::Drag(pr, file, Edit::Touch),
            23..25 => self.pick(&[Event::Rebase(pr), Event::Rebase(pr), Event::GoBack(pr)]),
            25..27 => {
                Event::Retarget(pr, self.pick(&[Target::Main, Target::Release, Target::Legacy]))
            }
            _ => Event::Toggle(self.pick(&[Knob::LeadRequired, Knob::CoreByPath])),
        }
    }

    fn fixing(&mut self, pr: Pr) -> Event {
        let person = self.pick(&[Person::Author, Person::Writer, Person::Outsider]);
        match self.rng.u8(..10) {
            0..4 => Event::Checks(pr, self.chance(80)),
            4..7 => Event::Say(pr, person, Command::Fix),
            _ => Event::Push(pr, self.rng.usize(..3), Edit::Touch),
        }
    }

    fn noting(&mut self, pr: Pr) -> Event {
        use {Person::*, Remark::*};
        let person = self.pick(&[Writer, Writer, Writer, Admin, Author, Outsider]);
        let spot = self.pick(&[
            Spot::Top,
            Spot::NewThread,
            Spot::NewThread,
            Spot::OldThread,
            Spot::OldThread,
        ]);
        let plain = self.pick(&[Wish, Wish, Doubt, Thanks, Riddle]);
        match self.rng.u8(..20) {
            0..7 => Event::Note(pr, person, plain, spot),
            7..13 => {
                Event::Note(pr, person, self.pick(&[Blocking, Question, Remember, Escalate]), spot)
            }
            13..16 => Event::Note(pr, self.pick(&[ReviewBot, ReviewBot, SecurityBot]), plain, spot),
            16..18 => Event::Resolve(pr, person),
            18 => Event::Say(pr, person, Command::Resume),
            _ => Event::Accept(pr, person),
        }
    }
}
