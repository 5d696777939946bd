//! Which defects stand, by what is really in the code and by what the judge and people decided.

use std::collections::BTreeSet;

use super::text;
use super::view::{Outcome, PullView};
use crate::sim::code::{Defect, Diff, TRUNK_FILE};
use crate::sim::story::{Agent, Command, DefectKind, Person, Pr, Setting};
use crate::sim::world::{BOT, Case, Check, Entry, Line, Post, Violation, World, ensure};

/// Checks the ids that a call's reports are about to get: an id stands for one defect, for good.
pub fn pooled(world: &World, pr: Pr, call: usize, ids: &[u32]) -> Result<(), Violation> {
    for (id, defect) in ids.iter().zip(world.evidence.calls[call].reported()) {
        let other =
            PullView::now(world, pr).findings().find(|(known, it)| known == id && it != defect);
        ensure(other.is_none(), Check::Conflated, || {
            format!("{defect:?} is pooled into {other:?}")
        })?;
    }
    Ok(())
}

fn closed_if(is_closed: bool) -> Outcome {
    if is_closed { Outcome::Closed } else { Outcome::Stands }
}

impl<'a> PullView<'a> {
    fn ids(self, defect: Defect) -> impl Iterator<Item = u32> {
        self.findings().filter(move |(_, it)| *it == defect).map(|(id, _)| id)
    }

    /// The judge's recorded rulings on any finding about this defect.
    fn rulings(self, defect: Defect) -> impl Iterator<Item = &'a Case> {
        let cases = self.answers().flat_map(|(_, call)| call.cases());
        cases.filter(move |case| self.ids(defect).any(|id| id == case.finding))
    }

    fn is_ruled(self, defect: Defect, decision: &str) -> bool {
        self.rulings(defect).any(|case| case.decision == decision)
    }

    pub fn was_duplicate_elsewhere(self, defect: Defect) -> bool {
        self.rulings(defect).any(|case| case.is_duplicate_elsewhere)
    }

    /// Whether someone who may argue has replied in its thread.
    pub fn is_argued(self, defect: Defect) -> bool {
        let may_argue = |login: &str| {
            login != BOT
                && (login != Person::Outsider.login()
                    || login == Person::author_of(self.pr).login())
        };
        self.world.pull(self.pr).threads.iter().any(|thread| {
            self.ids(defect).any(|id| text::purpose(&thread.notes[0].body) == Post::Thread(id))
                && thread.notes.iter().any(|note| may_argue(note.author.as_ref()))
        })
    }

    fn has_two_providers(self, defect: Defect) -> bool {
        let reports = self.answers().filter(|(_, call)| call.reported().contains(&defect));
        reports.map(|(_, call)| self.settings.provider(call.agent)).collect::<BTreeSet<_>>().len()
            > 1
    }

    /// What waivers make of a defect, or `None` if none touches it.
    fn outcome_by_waiver(self, defect: Defect) -> Option<Outcome> {
        let is_about_it = |command| self.ids(defect).any(|id| command == Command::Waive(id));
        let Some((at, _)) = self.waivers().find(|(_, it)| is_about_it(it.command)) else {
            return self.was_waived_with_its_copy(defect).then_some(Outcome::Either);
        };
        let is_all_waived = |view: Self| view.ids(defect).all(|id| self.is_waived(id));
        let before = Self { lines: &self.lines[..at], ..self };
        let line_in = |diff: Diff| diff.0[defect.file].map(|code| (code.defect, code.has_eval));
        let mut reports = self.answers().filter(|(_, call)| call.reported().contains(&defect));
        let is_line_unchanged = reports.all(|(_, call)| line_in(call.diff) == line_in(self.diff()));
        // While the line is as it was, the waiver also covers later reports in other words. A
        // judge is needed to see that they are the same.
        let covers_later_reports =
            is_all_waived(before) && is_line_unchanged && !self.settings.has(Setting::NoJudge);
        Some(if is_all_waived(self) || covers_later_reports {
            Outcome::Closed
        } else {
            Outcome::Either
        })
    }

    /// Whether someone waived this defect in another file, after the judge had called the two one.
    fn was_waived_with_its_copy(self, defect: Defect) -> bool {
        self.waivers().any(|(_, waiver)| {
            let is_a_copy = |(id, it): (u32, Defect)| {
                it.kind == defect.kind && waiver.command == Command::Waive(id)
            };
            let is_ruling = |line: &Line| {
                matches!(line.entry, Entry::Answer(_)) && line.second <= waiver.second
            };
            let known = self.lines.iter().rposition(is_ruling).map_or(0, |at| at + 1);
            self.findings().any(is_a_copy)
                && Self { lines: &self.lines[..known], ..self }.was_duplicate_elsewhere(defect)
        })
    }

    pub fn outcome(self, defect: Defect) -> Outcome {
        use DefectKind::*;
        // If a person deleted the file, the judge or the seats must still confirm that.
        let has_left = defect.file == TRUNK_FILE && self.diff().0[defect.file].is_none();
        if has_left || self.is_skipped() {
            return Outcome::Closed;
        }
        if let Some(outcome) = self.outcome_by_waiver(defect) {
            return outcome;
        }
        let has_judge = !self.settings.has(Setting::NoJudge);
        let is_reported_here =
            self.answers().any(|(_, it)| it.diff == self.diff() && it.reported().contains(&defect));
        let is_rejected = has_judge && self.is_ruled(defect, "rejected");
        match defect.kind {
            Subtle if !is_reported_here && self.ids(defect).next().is_none() => Outcome::Closed,
            // Only the bonus seat sees this defect, and that seat may have failed or been removed.
            Subtle if !is_reported_here && !has_judge => Outcome::Either,
            // With no judge, each required seat that raised it must look again. A barred one cannot.
            _ if !self.diff().has(defect)
                && !has_judge
                && self.bars(Agent::Bea)
                && self.settings.has(Setting::SecondSeat) =>
            {
                Outcome::Either
            }
            _ if !self.diff().has(defect) => {
                closed_if(!has_judge || is_rejected || self.is_ruled(defect, "fixed"))
            }
            Obvious | Subtle | Minor | Copied | Eval => Outcome::Stands,
            // A rejection holds only while the code that it cites is there.
            Unguarded if !self.diff().has_guard() => Outcome::Stands,
            Disputed if !self.is_argued(defect) => Outcome::Stands,
            // The judge alone cannot reject a finding that two providers raised. Their reports may
            // also be two findings, and it can reject each of those.
            _ if is_rejected && self.has_two_providers(defect) => Outcome::Either,
            FalseAlarm | Disputed | Unguarded => closed_if(is_rejected),
        }
    }

    /// A defect with this outcome that is severe enough to hold the gate.
    pub fn blocking_defect(self, outcome: Outcome) -> Option<Defect> {
        let all = self.diff().defects().chain(self.findings().map(|(_, defect)| defect));
        let mut severe =
            all.filter(|it| it.kind != DefectKind::Minor || self.settings.has(Setting::Strict));
        severe.find(|defect| self.outcome(*defect) == outcome)
    }
}
