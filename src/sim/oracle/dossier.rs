//! What one pull request deserves, given the defects in its code and what the agents were shown.

use super::calls::{self, Call};
use super::journal::{Entry, Line};
use super::posts::{self, Post};
use super::requests::Request;
use crate::domain::facts::State;
use crate::sim::code::{Defect, Diff, Flaw, Rules};
use crate::sim::story::{Agent, Command, Knob, Person, Pr, Target};
use crate::sim::world::{BOT, Pull, Time, World};

/// A pull request, a policy and a journal, each as it was at some time.
#[derive(Clone, Copy)]
pub struct Dossier<'a> {
    pub world: &'a World,
    pub pr: Pr,
    pub pull: &'a Pull,
    pub rules: Rules,
    pub lines: &'a [Line],
    /// What people wrote before this time is surely known.
    pub heard: Time,
    /// Their rights are known as of this time, or a later one.
    pub vetted: Time,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Stands,
    Closed,
    /// Either is right.
    Moot,
}

impl<'a> Dossier<'a> {
    pub fn now(world: &'a World, pr: Pr) -> Self {
        let (pull, rules) = (world.pull(pr), *world.trunk.now());
        Self {
            world,
            pr,
            pull,
            rules,
            lines: &world.oracle.lines[pr],
            heard: Time::MAX,
            vetted: Time::MAX,
        }
    }

    pub fn diff(self) -> Diff {
        self.world.diff(self.pull)
    }

    pub fn context(self) -> String {
        let name = self.pull.target.name();
        let remembered = self.lines.iter().rev().find_map(|line| match &line.entry {
            Entry::Gate { target, context, .. } if target == name => Some(context.clone()),
            _ => None,
        });
        let is_broken = self.rules.has(Knob::Broken);
        let is_gated =
            self.pull.target == Target::Main || (self.rules.has(Knob::GateAll) && !is_broken);
        let plain = || if is_gated { "rallygate".into() } else { format!("rallygate/{name}") };
        remembered.filter(|_| is_broken).unwrap_or_else(plain)
    }

    /// The calls whose answers are recorded, each with its number.
    pub fn answers(self) -> impl Iterator<Item = (usize, &'a Call)> {
        self.lines.iter().filter_map(move |line| match line.entry {
            Entry::Answer(call) => Some((call, &self.world.oracle.calls[call])),
            _ => None,
        })
    }

    /// Each granted command with its line. That it was rightly granted is checked as it lands.
    pub fn granted(self) -> impl DoubleEndedIterator<Item = (usize, &'a Request)> {
        self.lines.iter().enumerate().filter_map(move |(at, line)| {
            let Entry::Intent { comment, refusal: None, .. } = line.entry else { return None };
            Some((at, self.world.oracle.requests.iter().find(|it| it.comment == comment)?))
        })
    }

    pub fn last_granted(self, diff: Diff, picks: fn(Command) -> bool) -> Option<usize> {
        let is_it =
            |(at, it): &(usize, &Request)| picks(it.command) && self.lines[*at].diff == Some(diff);
        self.granted().rfind(is_it).map(|(at, _)| at)
    }

    pub fn is_overridden(self) -> bool {
        self.overridden_at().is_some()
    }

    pub fn overridden_at(self) -> Option<usize> {
        let overrides = |it| matches!(it, Command::Override | Command::OverrideHead);
        self.last_granted(self.diff(), overrides)
    }

    /// A draft or an outsider's change waits until someone asks.
    pub fn is_held(self) -> bool {
        let is_pin =
            |line: &Line| matches!(line.entry, Entry::Pin) && line.diff == Some(self.diff());
        let asks = |it| matches!(it, Command::Review | Command::Retry);
        (self.pull.is_draft || Person::author_of(self.pr) == Person::Outsider)
            && !self.lines.iter().any(is_pin)
            && self.last_granted(self.diff(), asks).is_none()
    }

    /// Each finding's id, with the defect that it is about.
    pub fn findings(self) -> impl Iterator<Item = (u32, Flaw)> {
        let pooled = self.lines.iter().filter_map(move |line| match &line.entry {
            Entry::Pooled(call, ids) => {
                Some(ids.iter().zip(self.world.oracle.calls[*call].reported()))
            }
            _ => None,
        });
        pooled.flatten().map(|(id, flaw)| (*id, *flaw))
    }

    pub fn has_finding(self, id: u32) -> bool {
        let is_raised =
            |it: &Line| matches!(it.entry, Entry::Raised { finding, .. } if finding == id);
        self.findings().any(|it| it.0 == id) || self.lines.iter().any(is_raised)
    }

    fn ids(self, flaw: Flaw) -> impl Iterator<Item = u32> {
        self.findings().filter(move |(_, it)| *it == flaw).map(|(id, _)| id)
    }

    pub fn is_ruled(self, flaw: Flaw, decision: &str) -> bool {
        let mut cases = self.answers().flat_map(|(_, call)| call.cases());
        cases.any(|case| case.decision == decision && self.ids(flaw).any(|id| id == case.finding))
    }

    /// Whether someone who may argue has replied in its thread.
    pub fn is_argued(self, flaw: Flaw) -> bool {
        let may_argue = |login: &str| {
            login != BOT
                && (login != Person::Outsider.login()
                    || login == Person::author_of(self.pr).login())
        };
        self.world.pull(self.pr).threads.iter().any(|thread| {
            self.ids(flaw).any(|id| posts::purpose(&thread.notes[0].body) == Post::Thread(id))
                && thread.notes.iter().any(|note| may_argue(note.author.as_ref()))
        })
    }

    /// Whether this agent has read every file as it is now, and has said so in a comment.
    fn is_reviewed_by(self, agent: Agent) -> bool {
        let diff = self.diff();
        // A request for a fresh review voids all that had been finished by then.
        let asked = self.last_granted(diff, |it| it == Command::Review).unwrap_or(0);
        let is_receipt = |it: &Line| matches!(it.entry, Entry::Receipt) && it.diff == Some(diff);
        let void = self.lines[..asked].iter().rposition(is_receipt).unwrap_or(0);
        let fresh = Self { lines: &self.lines[void..], ..self };
        let is_published = |call: usize| {
            self.world.pull(self.pr).comments.iter().any(|comment| {
                comment.body.starts_with(agent.name())
                    && calls::signers(&comment.body).contains(&call)
            })
        };
        let spec = self.rules.has(Knob::SpecAxis).then_some(Some(self.pull.description));
        [None].into_iter().chain(spec).all(|description| {
            let reviews = || {
                let its = fresh.answers().filter(|(_, call)| call.agent == agent);
                its.filter_map(|(id, call)| {
                    Some((id, call.diff, call.shown(self.rules.guidance(), description)?))
                })
            };
            reviews().any(|(id, of, _)| of == diff && is_published(id))
                && diff.files().all(|(file, code)| reviews().any(|it| it.2.0[file] == Some(code)))
        })
    }

    pub fn fate(self, flaw: Flaw) -> Fate {
        let is_waived = |id| self.granted().any(|(_, it)| it.command == Command::Waive(id));
        if self.ids(flaw).any(is_waived) {
            // A waiver of a duplicate need not close the original.
            return if self.ids(flaw).all(is_waived) { Fate::Closed } else { Fate::Moot };
        }
        let has_judge = !self.rules.has(Knob::NoJudge);
        let closed_if = |holds| if holds { Fate::Closed } else { Fate::Stands };
        let is_reported_here =
            self.answers().any(|(_, it)| it.diff == self.diff() && it.reported().contains(&flaw));
        let is_rejected = has_judge && self.is_ruled(flaw, "rejected");
        match flaw.1 {
            Defect::Subtle if !is_reported_here && self.ids(flaw).next().is_none() => Fate::Closed,
            // Its only witness is a bonus seat, which may have failed or left.
            Defect::Subtle if !is_reported_here && !has_judge => Fate::Moot,
            _ if !self.diff().has(flaw) => {
                closed_if(!has_judge || is_rejected || self.is_ruled(flaw, "fixed"))
            }
            Defect::Decoy => closed_if(is_rejected),
            Defect::Arguable => closed_if(is_rejected && self.is_argued(flaw)),
            Defect::Glaring | Defect::Subtle | Defect::Minor => Fate::Stands,
        }
    }

    /// A defect with this fate that is grave enough to hold the gate.
    pub fn grave(self, fate: Fate) -> Option<Flaw> {
        let all = self.diff().flaws().chain(self.findings().map(|(_, flaw)| flaw));
        let mut grave = all.filter(|it| it.1 != Defect::Minor || self.rules.has(Knob::Strict));
        grave.find(|flaw| self.fate(*flaw) == fate)
    }

    /// Why it has not earned a `success`, if it has not.
    pub fn objection(self) -> Option<String> {
        if let Some(it) = self.hindrances().into_iter().find(|it| it.fate == Fate::Stands) {
            return Some(it.what);
        }
        if self.is_overridden() {
            return None;
        }
        if self.rules.has(Knob::Broken) {
            return Some("the policy is broken".into());
        }
        let is_empty = |seat: &&[Agent]| !seat.iter().any(|agent| self.is_reviewed_by(*agent));
        if let Some(seat) = self.rules.seats().into_iter().find(is_empty) {
            return Some(format!("none of {seat:?} has reviewed it"));
        }
        let gave_up = |it: &Line| {
            matches!(it.entry, Entry::Failed(Agent::Cy)) && it.diff == Some(self.diff())
        };
        if self.rules.has(Knob::BonusSeat)
            && !self.is_reviewed_by(Agent::Cy)
            && !self.lines.iter().any(gave_up)
        {
            return Some("the bonus seat was not waited for".into());
        }
        self.grave(Fate::Stands).map(|flaw| format!("{flaw:?} stands"))
    }

    /// The states that are right once nothing is owed.
    pub fn deserves(self) -> Vec<State> {
        let mut states = self.deserves_from_agents().to_vec();
        for it in self.hindrances().into_iter().filter(|it| it.fate != Fate::Closed) {
            let worse: Vec<State> = states.iter().map(|state| it.state.max(*state)).collect();
            states.retain(|_| it.fate == Fate::Moot);
            states.extend(worse);
            states.sort_unstable();
            states.dedup();
        }
        states
    }

    fn deserves_from_agents(self) -> &'static [State] {
        if self.is_overridden() {
            &[State::Approved]
        } else if self.rules.has(Knob::Broken) {
            &[State::Unknown]
        } else if self.is_held() {
            &[State::Pending, State::Changes]
        } else if self.grave(Fate::Stands).is_some_and(|flaw| self.diff().has(flaw)) {
            &[State::Changes]
        } else if self.grave(Fate::Moot).is_some() {
            &[State::Approved, State::Changes]
        } else {
            &[State::Approved]
        }
    }
}
