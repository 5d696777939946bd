//! The events that each theme adds to a story.

use super::event::{
    Agent, AgentFault, Command, Condition, Edit, EffectKind, Event, Injection, NoteKind, NotePlace,
    Person, Pr, Role, Setting, Target,
};
use super::generator::Generator;
use super::theme::Theme;

impl Generator {
    pub fn themed_policy(&mut self) {
        use Setting::*;
        let people = [(Roles, 100), (LeadRequired, 60), (CoreByPath, 50)];
        let fixes = [
            (Implementer, 90),
            (FixAlways, 70),
            (FixesMiss, 25),
            (MergeOnPass, 55),
            (QuickChecks, 50),
            (NoChecksForUs, 20),
            (OneCheckForUs, 15),
        ];
        let notes = [(Triage, 100), (TriageFixes, 60), (Webhook, 30)];
        for (part, settings) in
            [(Theme::People, &people[..]), (Theme::Fixes, &fixes), (Theme::Notes, &notes)]
        {
            if self.theme.has(part) {
                settings
                    .iter()
                    .for_each(|(setting, percent)| self.maybe(*percent, Event::Toggle(*setting)));
            }
        }
    }

    pub fn themed_opening(&mut self, pr: Pr) {
        if self.theme.has(Theme::People) {
            self.maybe(50, Event::Push(pr, 1, Edit::Touch));
        }
        if self.events.contains(&Event::Toggle(Setting::Webhook)) {
            self.events.extend([Event::Watch(pr), Event::Wait(5000)]);
        }
    }

    pub fn themed_conditions(&mut self, agent_fault: AgentFault) {
        if matches!(self.theme, Theme::Reviews | Theme::People) {
            return;
        }
        let (lag, failing_checks) = (self.pick(&[1000, 3000, 6000, 40_000]), self.pick(&[1, 9]));
        for (condition, percent) in [
            (Condition::Failing(Agent::Eve, agent_fault), 20),
            (Condition::Failing(Agent::Fay, agent_fault), 20),
            (Condition::Lag(lag), 30),
            (Condition::Refused, 12),
            (Condition::LargePatches, 12),
            (Condition::FailingChecks(failing_checks), 12),
        ] {
            self.maybe(percent, Event::With(condition));
        }
    }

    /// Aims a fault at an effect of the theme.
    pub fn themed_injection(&mut self, injection: Injection) {
        let fixes = [EffectKind::Push, EffectKind::Push, EffectKind::Merge];
        let notes = [EffectKind::Reply, EffectKind::Reply, EffectKind::Push, EffectKind::Delivery];
        for (part, effect_kinds) in [(Theme::Fixes, &fixes[..]), (Theme::Notes, &notes)] {
            if self.theme.has(part) {
                let event = Event::On(self.pick(effect_kinds), injection);
                self.maybe(50, event);
            }
        }
    }

    /// Lets a person's action race an effect of the runs that have just started.
    pub fn themed_race(&mut self, pr: Pr) {
        let effect_kind = match self.theme {
            Theme::Reviews | Theme::People => return,
            Theme::Notes => self.pick(&[
                EffectKind::Fix,
                EffectKind::Push,
                EffectKind::Reply,
                EffectKind::Reply,
            ]),
            Theme::Fixes | Theme::Everything => self.pick(&[
                EffectKind::Fix,
                EffectKind::Push,
                EffectKind::Push,
                EffectKind::Merge,
                EffectKind::Merge,
            ]),
        };
        if !self.chance(35) {
            return;
        }
        self.events.push(Event::Until(effect_kind));
        let pause = Event::Wait(self.rng.u64(..1500));
        self.maybe(40, pause);
        let action =
            if self.chance(60) { Event::Push(pr, 2, Edit::Touch) } else { self.themed_action(pr) };
        self.events.push(action);
        self.maybe(60, Event::Run(pr));
    }

    /// Adds an early approval, which later events can make stale.
    pub fn themed_approval(&mut self) {
        if self.theme.has(Theme::People) && self.chance(60) {
            let approval = self.pick(&[
                Event::ApproveOnForge(1, Person::Expert),
                Event::Say(1, Person::Expert, Command::Approve),
            ]);
            self.events.extend([Event::Wait(4000), approval]);
            self.maybe(60, Event::Run(1));
            self.maybe(70, Event::Finish);
        }
    }

    pub fn themed_action(&mut self, pr: Pr) -> Event {
        let theme = match self.theme {
            Theme::Reviews => return self.action(pr),
            Theme::Everything => self.pick(&[Theme::People, Theme::Fixes, Theme::Notes]),
            theme => theme,
        };
        match theme {
            Theme::People if self.chance(88) => self.people_action(pr),
            Theme::Fixes if self.chance(45) => self.fix_action(pr),
            Theme::Notes if self.chance(80) => self.note_action(pr),
            _ => match self.action(pr) {
                Event::Share(..) => Event::Rebase(pr),
                action => action,
            },
        }
    }

    fn people_action(&mut self, pr: Pr) -> Event {
        use {Command::*, Person::*};
        let person = self.pick(&[Author, Outsider, Admin, Writer, Writer, Expert, Expert, Expert]);
        let (role, file) = (self.pick(&Role::ALL), self.rng.usize(..2));
        match self.rng.u8(..28) {
            0..6 => {
                Event::Say(pr, person, self.pick(&[Approve, Approve, ApproveHead, ApproveAs(role)]))
            }
            6..12 => Event::ApproveOnForge(pr, person),
            12 => Event::Say(pr, person, Changes),
            13 => Event::ObjectOnForge(pr, person),
            14 => Event::Say(pr, person, Request(role)),
            15..17 => Event::Dismiss(pr, person),
            17 => Event::Access,
            18 => Event::Team(person),
            19..21 => Event::Push(pr, file, Edit::Touch),
            21 => Event::Amend(pr, file, Edit::Touch),
            22 => Event::AmendMovingReviews(pr, file, Edit::Touch),
            23..25 => self.pick(&[Event::Rebase(pr), Event::Rebase(pr), Event::GoBack(pr)]),
            25..27 => {
                Event::Retarget(pr, self.pick(&[Target::Main, Target::Release, Target::Legacy]))
            }
            _ => Event::Toggle(self.pick(&[Setting::LeadRequired, Setting::CoreByPath])),
        }
    }

    fn fix_action(&mut self, pr: Pr) -> Event {
        let person = self.pick(&[Person::Author, Person::Writer, Person::Outsider]);
        match self.rng.u8(..10) {
            0..4 => Event::Checks(pr, self.chance(80)),
            4..7 => Event::Say(pr, person, Command::Fix),
            _ => Event::Push(pr, self.rng.usize(..3), Edit::Touch),
        }
    }

    fn note_action(&mut self, pr: Pr) -> Event {
        use {NoteKind::*, Person::*};
        let person = self.pick(&[Writer, Writer, Writer, Admin, Author, Outsider]);
        let place = self.pick(&[
            NotePlace::Top,
            NotePlace::NewThread,
            NotePlace::NewThread,
            NotePlace::OldThread,
            NotePlace::OldThread,
        ]);
        let plain = self.pick(&[Suggestion, Suggestion, Disagreement, Thanks, Unclear]);
        match self.rng.u8(..20) {
            0..7 => Event::Note(pr, person, plain, place),
            7..13 => {
                Event::Note(pr, person, self.pick(&[Blocking, Question, Remember, Escalate]), place)
            }
            13..16 => {
                Event::Note(pr, self.pick(&[ReviewBot, ReviewBot, SecurityBot]), plain, place)
            }
            16..18 => Event::Resolve(pr, person),
            18 => Event::Say(pr, person, Command::Resume),
            _ => Event::ApproveOnForge(pr, person),
        }
    }
}
