//! What people hold against a pull request: roles without an approval, objections, blocking notes.

use super::rights::holds_role;
use super::view::{Outcome, PullView};
use crate::domain::facts::State;
use crate::sim::story::{Command, NoteKind, Person, Role, Setting};
use crate::sim::world::{Entry, Forge, Note, Request, STALENESS, Time};

/// The file that `Core` answers for.
const CORE_FILE: usize = 1;

pub struct Hold {
    pub state: State,
    pub outcome: Outcome,
    pub what: String,
}

fn outcome(is_lifted: bool, may_be_lifted: bool) -> Outcome {
    match (is_lifted, may_be_lifted) {
        (true, _) => Outcome::Closed,
        (_, true) => Outcome::Either,
        _ => Outcome::Stands,
    }
}

impl PullView<'_> {
    pub fn holds(self) -> Vec<Hold> {
        let requests = self.world.evidence.requests.iter().filter(|it| it.pr == self.pr);
        let objections = requests.filter(|it| it.command == Command::Changes).map(|it| Hold {
            state: State::Changes,
            outcome: self.outcome_of_objection(it),
            what: format!("{:?} has asked for changes", it.person),
        });
        if self.settings.has(Setting::Broken) {
            return objections.collect();
        }
        let notes = self
            .world
            .evidence
            .notes
            .iter()
            .filter(|it| it.pr == self.pr && self.settings.has(Setting::Triage));
        let notes = notes.filter(|it| it.kind == NoteKind::Blocking).map(|it| Hold {
            state: State::Changes,
            outcome: self.outcome_of_note(it),
            what: format!("note {} blocks", it.id),
        });
        let roles = Role::ALL.into_iter().filter(|it| self.needs(*it) && !self.is_overridden());
        let roles = roles.map(|role| Hold {
            state: State::Pending,
            outcome: self.outcome_of_role(role),
            what: format!("{role:?} has not approved"),
        });
        objections.chain(notes).chain(roles).collect()
    }

    /// Whether a pass needs a role's approval.
    pub fn is_signed_off(self) -> bool {
        !self.is_overridden() && Role::ALL.into_iter().any(|role| self.needs(role))
    }

    fn was_ever(self, is_so: impl Fn(&Forge) -> bool) -> bool {
        self.world.forge.since(self.rights_read_at).iter().any(|(_, forge)| is_so(forge))
    }

    fn is_requested(self, role: Role) -> bool {
        self.granted().any(|(_, it)| it.command == Command::Request(role))
    }

    fn needs(self, role: Role) -> bool {
        let by_policy = match role {
            Role::Lead => self.settings.has(Setting::LeadRequired),
            Role::Core => {
                self.settings.has(Setting::CoreByPath) && self.diff().0[CORE_FILE].is_some()
            }
            Role::Inspect => false,
        };
        self.settings.has(Setting::Roles) && (by_policy || self.is_requested(role))
    }

    fn outcome_of_role(self, role: Role) -> Outcome {
        let (mut is_met, mut may_be_met) = (false, false);
        for (at, it) in self.granted() {
            let line = &self.lines[at];
            let counts = it.approves()
                && !matches!(it.command, Command::ApproveAs(named) if named != role)
                && it.person != Person::author_of(self.pr)
                && it.dismissed.is_none_or(|time| time >= self.read_at)
                && self.is_for_this_target(at)
                && self.was_ever(|forge| forge.may_write(it.person))
                && self.was_ever(|forge| holds_role(forge, it.person, role));
            if !counts {
                continue;
            }
            let is_retraction = |(later, next): (usize, &Request)| {
                later > at && (next.person, next.command) == (it.person, Command::Changes)
            };
            let is_own_part = role == Role::Core
                && !self.is_requested(role)
                && line.diff.is_some_and(|diff| diff.0[CORE_FILE] == self.diff().0[CORE_FILE]);
            // The engine knows the role's part of an older change only if it announced that change
            // under a policy with the role's path.
            let is_part_known = || {
                let mut policies = self.world.trunk.since(Time::from_nanos(1)).iter();
                policies.all(|(_, it)| it.has(Setting::CoreByPath) && !it.has(Setting::Broken))
                    && self
                        .lines
                        .iter()
                        .any(|it| matches!(it.entry, Entry::Gate { .. }) && it.diff == line.diff)
            };
            let is_whole = line.diff == Some(self.diff());
            let mut retractions = self.granted().filter(|it| is_retraction(*it)).peekable();
            is_met |=
                retractions.peek().is_none() && (is_whole || (is_own_part && is_part_known()));
            // If the approver's later objection was dismissed, the approval may count again.
            may_be_met |=
                (is_whole || is_own_part) && retractions.all(|(_, it)| it.dismissed.is_some());
        }
        outcome(is_met, may_be_met)
    }

    fn outcome_of_objection(self, objection: &Request) -> Outcome {
        let record = self.lines.iter().enumerate().find_map(|(at, line)| match &line.entry {
            Entry::Intent { comment, refusal, .. } if *comment == objection.comment => {
                Some((at, refusal.is_some()))
            }
            _ => None,
        });
        if objection.dismissed.is_some() || self.was_ever(|forge| !objection.has_right(forge)) {
            return Outcome::Closed;
        }
        let at = match record {
            None => return outcome(objection.written >= self.read_at, false),
            Some((_, true)) => return Outcome::Closed,
            Some((at, false)) => at,
        };
        // An edit may have come at any time before the record, so also after these answers.
        let may_precede_edit = |answer: &Request| {
            objection.edited.is_some() && answer.written < self.lines[at].landed + STALENESS
        };
        let (mut is_lifted, mut may_be_lifted) = (false, false);
        for (later, it) in self.granted().filter(|(later, _)| *later > at) {
            if Some(later) == self.overridden_at() {
                is_lifted |= !may_precede_edit(it);
                may_be_lifted = true;
            }
            if !it.approves() {
                continue;
            }
            let is_own = it.person == objection.person;
            match it.command {
                Command::ApproveAs(role) => {
                    may_be_lifted |=
                        is_own || self.was_ever(|forge| holds_role(forge, objection.person, role))
                }
                _ if it.dismissed.is_some() || may_precede_edit(it) => may_be_lifted |= is_own,
                _ => is_lifted |= is_own,
            }
        }
        outcome(is_lifted, may_be_lifted)
    }

    fn outcome_of_note(self, note: &Note) -> Outcome {
        let finding = self.lines.iter().find_map(|line| match line.entry {
            Entry::BlockingNote { note: id, finding } if id == note.id => Some(finding),
            _ => None,
        });
        let thread = note.thread.map(|at| &self.world.pull(self.pr).threads[at]);
        let resolver = thread.and_then(|it| it.resolver.as_ref());
        let is_resolved = !note.came_after_resolve
            && resolver.is_some_and(|it| Person::named(it.as_ref()) == Some(note.person));
        // No forge tells whether a thread was resolved after its later notes.
        let is_first = thread.is_some_and(|it| it.notes[0].id.0 == note.id);
        let approvals =
            || self.granted().filter(|(_, it)| it.approves() && it.person == note.person);
        let is_lifted = !self.world.forge.now().may_write(note.person)
            || (finding.is_none() && note.written >= self.read_at)
            || (is_resolved && is_first)
            || finding.is_some_and(|id| self.is_waived(id))
            || approvals().any(|(_, it)| it.second > note.second);
        let is_outranked = self.overridden_at().is_some_and(|line| {
            self.granted().any(|(at, it)| at == line && it.second >= note.second)
        });
        outcome(
            is_lifted || is_outranked,
            is_resolved || approvals().any(|(_, it)| it.second == note.second),
        )
    }
}
