//! What people do in the stories of each theme.

use super::event::{
    Command, DefectKind, Edit, Event, NoteKind, NotePlace, Person, Pr, Role, Setting, Target,
};
use super::generator::Generator;

impl Generator {
    pub fn people_action(&mut self, pr: Pr) -> Event {
        use {Command::*, Person::*};
        let person = self.pick(&[Author, Outsider, Admin, Writer, Writer, Expert, Expert, Expert]);
        let (role, file) = (self.pick(&Role::ALL), self.rng.usize(..2));
        match self.rng.u8(..28) {
            0..6 => {
                let command = self.pick(&[Approve, Approve, Approve, ApproveAs(role)]);
                self.say(pr, person, command)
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

    /// Moves the change into or out of a skip rule or a restriction, or asks for more calls.
    pub fn limit_action(&mut self, pr: Pr) -> Event {
        let (file, plant) = (self.pick(&[1, 2, 2]), Edit::Plant(self.defect()));
        if self.events.contains(&Event::Toggle(Setting::SkipByAuthor)) && self.chance(60) {
            return Event::PushByOther(
                pr,
                file,
                self.pick(&[plant, plant, Edit::Touch, Edit::Remove]),
            );
        }
        match self.rng.u8(..12) {
            0..4 => Event::Push(pr, file, Edit::Remove),
            4..7 => Event::Push(pr, file, self.pick(&[plant, Edit::Touch])),
            7 => Event::Retarget(pr, self.pick(&[Target::Main, Target::Legacy])),
            8..10 => Event::Toggle(self.pick(&[Setting::SkipByPath, Setting::Restrict])),
            _ => Event::Say(
                pr,
                self.pick(&[Person::Admin, Person::Writer]),
                self.pick(&[Command::Retry, Command::Review]),
            ),
        }
    }

    pub fn fix_action(&mut self, pr: Pr) -> Event {
        let person = self.pick(&[Person::Author, Person::Writer, Person::Outsider]);
        match self.rng.u8(..10) {
            0..4 => Event::Checks(pr, self.chance(80)),
            4..7 => Event::Say(pr, person, Command::Fix),
            _ => Event::Push(pr, self.rng.usize(..3), Edit::Touch),
        }
    }

    pub fn note_action(&mut self, pr: Pr) -> Event {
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

    fn maybe_pause(&mut self) {
        let pause = Event::Wait(self.pick(&[500, 1500, 4000, 4000, 8000]));
        self.maybe(75, pause);
    }

    fn a_move(&mut self, pr: Pr) -> Event {
        let file = self.rng.usize(..2);
        let target = self.pick(&[Target::Main, Target::Release, Target::Release, Target::Legacy]);
        self.pick(&[
            Event::Push(pr, file, Edit::Touch),
            Event::Push(pr, file, Edit::Plant(DefectKind::Eval)),
            Event::AmendMovingReviews(pr, file, Edit::Touch),
            Event::Rebase(pr),
            Event::Retarget(pr, target),
            Event::Retarget(pr, target),
        ])
    }

    fn decision(&mut self, pr: Pr) -> Event {
        use {Command::*, Person::*};
        match self.rng.u8(..10) {
            0..3 => self.say(pr, Admin, Override),
            3..5 => self.say(pr, Writer, Waive(1)),
            5..7 => self.say(pr, Writer, Approve),
            7 => Event::ApproveOnForge(pr, Writer),
            _ => {
                let command = self.pick(&[Review, Retry]);
                self.say(pr, Writer, command)
            }
        }
    }

    /// Adds several actions with no run between them, and returns the last.
    pub fn decision_action(&mut self, pr: Pr) -> Event {
        let (away, decision) = (self.a_move(pr), self.decision(pr));
        let back = match away {
            Event::Retarget(..) => Event::Retarget(pr, Target::Main),
            _ => self.pick(&[Event::GoBack(pr), Event::Revert(pr)]),
        };
        let (objection, edit) = (
            Event::Say(pr, Person::Writer, Command::Changes),
            Event::EditCommand(pr, Person::Writer),
        );
        let mut actions = match self.rng.u8(..22) {
            0..5 => vec![away, decision, back],
            5..8 => vec![decision, away],
            8 => vec![decision, away, back],
            9..11 => vec![away, decision, self.a_move(pr)],
            11..14 => vec![decision, Event::Run(pr), Event::Finish, away],
            14..16 => vec![objection, edit],
            16 => vec![decision, edit],
            17 => vec![Event::ObjectInReviewText(pr, Person::Writer)],
            18 => vec![
                Event::Toggle(Setting::Broken),
                Event::SayOfHead(pr, Person::Admin, Command::Override),
                objection,
            ],
            19 => vec![objection, Event::Run(pr), Event::Rename],
            20 => vec![decision, Event::Rename],
            _ => vec![Event::Flood(pr), decision],
        };
        let last = actions.pop().unwrap();
        for action in actions {
            self.maybe_pause();
            self.events.push(action);
        }
        self.maybe_pause();
        last
    }

    /// Plants one defect in two files, a defect whose guard is in another file, or a defect in a
    /// file that leaves the diff with a retarget.
    pub fn related_defects(&mut self, pr: Pr) {
        let plant = |file, kind| Event::Push(pr, file, Edit::Plant(kind));
        match self.rng.u8(..5) {
            2 => self
                .events
                .extend([Event::Retarget(pr, Target::Legacy), plant(3, DefectKind::Obvious)]),
            0 | 3 => {
                self.events.extend([plant(0, DefectKind::Copied), plant(1, DefectKind::Copied)])
            }
            1 => self
                .events
                .extend([plant(0, DefectKind::Unguarded), Event::Push(pr, 1, Edit::Mend)]),
            _ => {}
        }
    }

    pub fn finding_action(&mut self, pr: Pr) -> Event {
        use DefectKind::*;
        let file = self.pick(&[0, 0, 1]);
        match self.rng.u8(..18) {
            16.. => Event::Retarget(pr, self.pick(&[Target::Main, Target::Main, Target::Legacy])),
            0..4 => Event::Say(pr, Person::Writer, Command::Waive(self.pick(&[1, 1, 2]))),
            4..6 => Event::Push(pr, file, Edit::Plant(Eval)),
            6..9 => Event::Push(pr, file, Edit::Mend),
            9 => Event::Push(pr, file, Edit::Touch),
            10 => Event::Push(pr, 1, Edit::Remove),
            11..13 => Event::Push(pr, 1, Edit::Plant(Minor)),
            13 => Event::Push(pr, self.rng.usize(1..3), Edit::Plant(Copied)),
            _ => {
                self.pick(&[Event::Revert(pr), Event::GoBack(pr), Event::Reply(pr, Person::Author)])
            }
        }
    }
}
