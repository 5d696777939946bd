//! The facts about one pull request: its defects, what the agents were shown, and what people
//! decided.

use super::text;
use crate::sim::code::{Defect, Diff, RESTRICTED, Settings};
use crate::sim::story::{Agent, Command, Person, Pr, Setting, Target};
use crate::sim::world::{Call, Entry, Line, Pull, Request, Time, World};

/// A pull request, a policy and a journal, each as it was at some time.
#[derive(Clone, Copy)]
pub struct PullView<'a> {
    pub world: &'a World,
    pub pr: Pr,
    pub pull: &'a Pull,
    pub settings: Settings,
    pub lines: &'a [Line],
    /// The run must know all that people wrote before this time.
    pub read_at: Time,
    /// The run read people's rights at this time or later.
    pub rights_read_at: Time,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Stands,
    Closed,
    /// The oracle accepts both.
    Either,
}

impl<'a> PullView<'a> {
    pub fn now(world: &'a World, pr: Pr) -> Self {
        let (pull, settings) = (world.pull(pr), *world.trunk.now());
        Self {
            world,
            pr,
            pull,
            settings,
            lines: &world.evidence.lines[pr],
            read_at: Time::MAX,
            rights_read_at: Time::MAX,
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
        let is_broken = self.settings.has(Setting::Broken);
        let is_gated =
            self.pull.target == Target::Main || (self.settings.has(Setting::GateAll) && !is_broken);
        let plain = || if is_gated { "rallygate".into() } else { format!("rallygate/{name}") };
        if is_broken { remembered.unwrap_or_else(plain) } else { plain() }
    }

    /// The calls whose answers are recorded, each with its number.
    pub fn answers(self) -> impl Iterator<Item = (usize, &'a Call)> {
        self.lines.iter().filter_map(move |line| match line.entry {
            Entry::Answer(call) => Some((call, &self.world.evidence.calls[call])),
            _ => None,
        })
    }

    /// Each granted command with its line. That it was rightly granted is checked as it lands.
    pub fn granted(self) -> impl DoubleEndedIterator<Item = (usize, &'a Request)> {
        self.lines.iter().enumerate().filter_map(move |(at, line)| {
            let Entry::Intent { comment, refusal: None, .. } = line.entry else { return None };
            Some((at, self.world.evidence.requests.iter().find(|it| it.comment == comment)?))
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
        let is_it = |(at, it): &(usize, &Request)| {
            it.command == Command::Override
                && self.lines[*at].diff == Some(self.diff())
                && self.is_for_this_target(*at)
        };
        self.granted().rfind(is_it).map(|(at, _)| at)
    }

    /// Whether the command on this line of the journal was given for the present target.
    pub fn is_for_this_target(self, at: usize) -> bool {
        matches!(&self.lines[at].entry, Entry::Intent { target, .. } if target == self.pull.target.name())
    }

    /// Each waiver that is in force, with its line. A waiver is for one target.
    pub fn waivers(self) -> impl Iterator<Item = (usize, &'a Request)> {
        self.granted().filter(move |(at, it)| {
            matches!(it.command, Command::Waive(_)) && self.is_for_this_target(*at)
        })
    }

    pub fn is_waived(self, id: u32) -> bool {
        self.waivers().any(|(_, it)| it.command == Command::Waive(id))
    }

    pub fn summary(self) -> Option<&'a str> {
        let mut bodies = self.pull.comments.iter().map(|comment| comment.body.as_str());
        bodies.find(|body| body.starts_with("### "))
    }

    /// Whether the change has a file that this agent must not see.
    pub fn bars(self, agent: Agent) -> bool {
        self.settings.bars(agent) && self.diff().files().any(|(file, _)| RESTRICTED.contains(&file))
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
    pub fn findings(self) -> impl Iterator<Item = (u32, Defect)> {
        let pooled = self.lines.iter().filter_map(move |line| match &line.entry {
            Entry::Pooled(call, ids) => {
                Some(ids.iter().zip(self.world.evidence.calls[*call].reported()))
            }
            _ => None,
        });
        pooled.flatten().map(|(id, defect)| (*id, *defect))
    }

    pub fn has_finding(self, id: u32) -> bool {
        let is_raised =
            |it: &Line| matches!(it.entry, Entry::BlockingNote { finding, .. } if finding == id);
        self.findings().any(|it| it.0 == id) || self.lines.iter().any(is_raised)
    }

    /// Whether this agent has read every file as it is now, and has said so in a comment.
    pub fn is_reviewed_by(self, agent: Agent) -> bool {
        let diff = self.diff();
        // A request for a fresh review voids all that had been finished by then.
        let asked = self.last_granted(diff, |it| it == Command::Review).unwrap_or(0);
        let is_receipt = |it: &Line| matches!(it.entry, Entry::Receipt) && it.diff == Some(diff);
        let void = self.lines[..asked].iter().rposition(is_receipt).unwrap_or(0);
        let fresh = Self { lines: &self.lines[void..], ..self };
        let is_published = |call: usize| {
            self.world.pull(self.pr).comments.iter().any(|comment| {
                comment.body.starts_with(agent.name())
                    && text::tagged_calls(&comment.body).contains(&call)
            })
        };
        let spec = self.settings.has(Setting::SpecAxis).then_some(Some(self.pull.description));
        [None].into_iter().chain(spec).all(|description| {
            let reviews = || {
                let its = fresh.answers().filter(|(_, call)| call.agent == agent);
                its.filter_map(|(id, call)| {
                    Some((id, call.diff, call.shown(self.settings.guidance(), description)?))
                })
            };
            reviews().any(|(id, of, _)| of == diff && is_published(id))
                && diff.files().all(|(file, code)| reviews().any(|it| it.2.0[file] == Some(code)))
        })
    }
}
