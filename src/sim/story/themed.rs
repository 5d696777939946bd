//! The events that each theme adds to a story.

use super::event::{
    Agent, AgentFault, Command, Condition, Edit, EffectKind, Event, Injection, Person, Pr, Setting,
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
            (LateCheck, 25),
        ];
        let notes = [(Triage, 100), (TriageFixes, 60), (Webhook, 30)];
        if self.theme == Theme::Decisions && self.chance(50) {
            self.events.extend([Event::Toggle(Roles), Event::Toggle(LeadRequired)]);
        }
        let limits = [
            (SkipByPath, 25),
            (SkipByAuthor, 25),
            (Restrict, 55),
            (ForeignFallback, 40),
            (ChangeBudget, 25),
            (MonthBudget, 15),
        ];
        if self.theme.has(Theme::Limits) && (self.theme == Theme::Limits || self.chance(40)) {
            for (setting, percent) in limits {
                self.maybe(percent, Event::Toggle(setting));
            }
        }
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
        if self.theme == Theme::Findings {
            self.related_defects(pr);
        }
        if self.events.contains(&Event::Toggle(Setting::Restrict)) {
            let edit = Edit::Plant(self.defect());
            self.maybe(60, Event::Push(pr, 2, edit));
        }
        if self.events.contains(&Event::Toggle(Setting::Webhook)) {
            self.events.extend([Event::Watch(pr), Event::Wait(5000)]);
        }
    }

    pub fn themed_conditions(&mut self, agent_fault: AgentFault) {
        if !self.theme.has_work() {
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
            Theme::Reviews | Theme::People | Theme::Limits | Theme::Decisions | Theme::Findings => {
                return;
            }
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
            Theme::Everything => self.pick(&[
                Theme::People,
                Theme::Fixes,
                Theme::Notes,
                Theme::People,
                Theme::Fixes,
                Theme::Notes,
                Theme::Limits,
                Theme::Decisions,
                Theme::Findings,
            ]),
            theme => theme,
        };
        match theme {
            Theme::People if self.chance(88) => self.people_action(pr),
            Theme::Fixes if self.chance(45) => self.fix_action(pr),
            Theme::Notes if self.chance(80) => self.note_action(pr),
            Theme::Limits if self.chance(50) => self.limit_action(pr),
            Theme::Decisions if self.chance(85) => self.decision_action(pr),
            Theme::Findings if self.chance(85) => self.finding_action(pr),
            _ => match self.action(pr) {
                Event::Share(..) => Event::Rebase(pr),
                action => action,
            },
        }
    }
}
