//! No call starts once a budget is spent, and only a maintainer renews one.

use super::view::PullView;
use crate::domain::facts::State;
use crate::sim::code::{CALL_TOKENS, CHANGE_TOKENS, MONTH_TOKENS};
use crate::sim::story::{Command, Person, Pr, Setting};
use crate::sim::world::{Check, Entry, Line, Time, Violation, World, ensure};

fn tokens<'a>(lines: impl IntoIterator<Item = &'a Line>) -> u64 {
    lines.into_iter().map(|line| line.tokens).sum()
}

fn is_renewal(line: &Line) -> bool {
    matches!(line.entry, Entry::Intent { renews: true, .. })
}

impl PullView<'_> {
    fn is_change_budget_spent(self) -> bool {
        let since_renewal = self.lines.iter().rev().take_while(|line| !is_renewal(line));
        self.settings.has(Setting::ChangeBudget) && tokens(since_renewal) >= CHANGE_TOKENS
    }

    /// Of other pull requests, this counts the calls that were recorded before the given time.
    fn is_month_budget_spent(self, before: Time) -> bool {
        let journals = self.world.evidence.lines.iter().enumerate();
        let others = journals.filter(|(pr, _)| *pr != self.pr).flat_map(|(_, lines)| lines);
        let spent = tokens(self.lines) + tokens(others.filter(|line| line.landed < before));
        self.settings.has(Setting::MonthBudget) && spent >= MONTH_TOKENS
    }

    /// A renewal lifts the month's budget for the code as it was then.
    fn is_month_budget_lifted(self) -> bool {
        let renewal = self.lines.iter().rfind(|line| is_renewal(line));
        renewal.is_some_and(|line| line.diff == Some(self.diff()))
    }

    fn is_out_of_budget(self, before: Time) -> bool {
        self.is_change_budget_spent()
            || (self.is_month_budget_spent(before) && !self.is_month_budget_lifted())
    }
}

/// Whether an open pull request can get no more calls until a maintainer acts.
pub fn needs_renewal(world: &World, pr: Pr) -> bool {
    let view = PullView::now(world, pr);
    view.pull.is_open && !view.settings.has(Setting::Broken) && view.is_out_of_budget(Time::MAX)
}

/// Checks the first call of a job on the commit `head`. A job that has started may finish.
pub fn job_started(world: &mut World, run: usize, pr: Pr, head: usize) {
    let (state, now) = (&world.runs[run], PullView::now(world, pr));
    let known = PullView { lines: &now.lines[..state.lines_known[pr]], ..now };
    let mut pulls = world.forge.0.iter().filter_map(|(_, forge)| forge.pulls.get(&pr));
    // A fix may build on a commit of ours that is not pushed yet.
    let is_ours = world.authored.contains_key(&head);
    let is_within = pulls.any(|pull| {
        (pull.head == head || is_ours)
            && !PullView { pull, ..known }.is_out_of_budget(state.started)
    });
    world.enforce(ensure(is_within, Check::Overspent, || {
        format!("run {run} starts a call on #{pr} past the budget")
    }));
}

/// Checks a record that is about to land: an answer has its cost, and a renewal its grounds.
pub fn recorded(world: &World, pr: Pr, line: &Line) -> Result<(), Violation> {
    match line.entry {
        Entry::Answer(_) | Entry::Triaged(_) => {
            ensure(line.tokens >= CALL_TOKENS, Check::Overspent, || {
                format!("an answer on #{pr} is recorded without its cost")
            })
        }
        Entry::Intent { comment, renews: true, .. } => {
            let (view, request) = (PullView::now(world, pr), world.evidence.request(comment));
            let is_right = (request.person, request.command) == (Person::Admin, Command::Retry)
                && (view.is_change_budget_spent() || view.is_month_budget_spent(Time::MAX));
            ensure(is_right, Check::Overspent, || {
                format!("comment {comment} renews the budget of #{pr}")
            })
        }
        _ => Ok(()),
    }
}

/// A review that waits for nothing but its budget says how to renew that.
pub fn is_announced(world: &World, pr: Pr) -> Result<(), Violation> {
    let view = PullView::now(world, pr);
    let waits = view.right_states() == [State::Approved] && view.why_unearned().is_some();
    let says_how = view.summary().is_some_and(|body| body.contains("/rally retry"));
    ensure(!waits || says_how, Check::Unsettled, || {
        format!("#{pr} waits for its budget in silence")
    })
}
