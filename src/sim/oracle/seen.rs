//! A decision covers only the version and the target that the forge showed its giver.

use std::time::Duration;

use crate::sim::code::Diff;
use crate::sim::story::{Command, Person, Platform, Setting};
use crate::sim::world::{Entry, Line, Medium, Pull, Request, STALENESS, Time, World};

/// Comments are dated to the second, and a run's clock may be two more off.
const CLOCK_ERROR: Duration = Duration::from_secs(3);

/// A change, with the name of the branch that it goes into.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Version<'a> {
    pub diff: Option<Diff>,
    pub target: &'a str,
}

impl Request {
    /// Whether it names a commit, opens the gate, or spends money on code that its author could
    /// not spend it on.
    fn is_about_the_code(&self) -> bool {
        match self.command {
            _ if self.medium == Medium::CommentWithHead => true,
            Command::Approve | Command::ApproveAs(_) | Command::Override => true,
            Command::Review | Command::Retry | Command::Fix => {
                Person::author_of(self.pr) == Person::Outsider
            }
            _ => false,
        }
    }

    fn is_about_the_target(&self) -> bool {
        self.approves() || matches!(self.command, Command::Override | Command::Waive(_))
    }

    /// Each state of its pull request between two times.
    fn states<'a>(
        &self,
        world: &'a World,
        from: Time,
        until: Time,
    ) -> impl Iterator<Item = &'a Pull> + use<'a> {
        let (pr, states) = (self.pr, world.forge.since(from).iter());
        let states = states.take_while(move |(at, _)| *at <= until);
        states.filter_map(move |(_, forge)| forge.pulls.get(&pr).map(|pull| &**pull))
    }

    /// The version in the last `gate` record that is dated no later than the request.
    fn last_announced<'a>(&self, world: &'a World) -> Option<Version<'a>> {
        world.evidence.lines[self.pr].iter().rev().find_map(|line| match &line.entry {
            Entry::Gate { target, .. } if line.second <= self.second && line.diff.is_some() => {
                Some(Version { diff: line.diff, target })
            }
            _ => None,
        })
    }

    /// Whether the request may be recorded for this version. It must be the one that its giver saw,
    /// but for three cases in which no run can tell.
    pub fn may_be_about(
        &self,
        world: &World,
        run: usize,
        recorded: Version<'_>,
        renews: bool,
    ) -> bool {
        let fits = |version: Version<'_>| {
            (version.diff == recorded.diff || !(self.is_about_the_code() || renews))
                && (version.target == recorded.target || !self.is_about_the_target())
        };
        let was_shown = |from: Time, until: Time| {
            self.states(world, from, until).any(|pull| {
                fits(Version { diff: Some(world.diff(pull)), target: pull.target.name() })
            })
        };
        if fits(Version { diff: Some(self.diff), target: self.target.name() }) {
            return true;
        }
        let is_announced = self.last_announced(world).is_some_and(fits);
        // The pull request moved so close to the request that the dates do not tell their order.
        let second_before = self.written.saturating_sub(Duration::from_secs(1));
        let is_misdated = is_announced && was_shown(second_before, self.written + CLOCK_ERROR);
        // The run read the pull request just before a move, and the request just after it.
        let read_at = world.runs[run].read_at[self.pr].saturating_sub(STALENESS);
        let is_misread = read_at <= self.written && was_shown(read_at, self.written);
        // GitHub reports no plain push, and a force-push can move a review's commit along.
        let may_have_moved = is_announced
            && self.medium == Medium::ReviewButton
            && world.platform == Platform::GitHub;
        is_misdated || is_misread || may_have_moved
    }

    /// The journal's lines that had surely landed, and are surely dated, before the request.
    pub fn lines_before<'a>(&self, world: &'a World) -> &'a [Line] {
        let all = &world.evidence.lines[self.pr];
        &all[..all.partition_point(|line| line.landed + CLOCK_ERROR < self.written)]
    }

    /// Whether a run can have no doubt about which version the request means.
    pub fn is_unambiguous(&self, world: &World, run: usize) -> bool {
        let has_budget = [Setting::ChangeBudget, Setting::MonthBudget]
            .iter()
            .any(|it| world.trunk.now().has(*it));
        let may_renew =
            has_budget && (self.person, self.command) == (Person::Admin, Command::Retry);
        if !(self.is_about_the_code() || self.is_about_the_target() || may_renew) {
            return true;
        }
        let is_steady_since = |time: Time| {
            self.states(world, time.min(self.written).saturating_sub(CLOCK_ERROR), Time::MAX)
                .all(|it| it.is_open && (it.head, it.target) == (self.head, self.target))
        };
        let is_gate = |line: &Line| matches!(line.entry, Entry::Gate { .. });
        let is_for_this_version = |line: &Line| {
            matches!(&line.entry, Entry::Gate { head, target, .. } if *head == self.head && target == self.target.name())
                && line.diff == Some(self.diff)
        };
        match self.lines_before(world).iter().rposition(is_gate) {
            Some(last) => {
                let mut gates =
                    world.evidence.lines[self.pr][last..].iter().filter(|it| is_gate(it));
                let names_new_head = self.medium == Medium::CommentWithHead
                    && self.states(world, Time::ZERO, Time::MAX).all(|it| it.target == self.target);
                (names_new_head || gates.all(is_for_this_version))
                    && is_steady_since(world.runs[run].started)
            }
            None => self.medium != Medium::Comment && is_steady_since(world.runs[0].started),
        }
    }
}
