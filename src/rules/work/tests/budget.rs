//! When a budget stops calls, and what lets them go on. Each call here uses 1,000 tokens.

use crate::domain::facts::State;
use crate::domain::finding::{Failure, FailureKind, Usage};
use crate::rules::input::Spending;
use crate::rules::testing::{FIXED, PANEL, PATH, Scene};
use crate::rules::work::costs;

#[test]
fn a_call_starts_only_while_the_budget_would_outlast_those_under_way() {
    for (tokens, first_calls) in [(500, 1), (2000, 1), (3000, 2)] {
        let mut scene = Scene::new(&format!("{PANEL}[budget]\ntokens_per_change = {tokens}"));
        assert_eq!(scene.start_run().plan().jobs().len(), first_calls, "{tokens} tokens");
    }
}

#[test]
fn only_a_maintainers_retry_renews_a_changes_budget() {
    let mut scene = Scene::new(&format!("{PANEL}[budget]\ntokens_per_change = 2000"));
    assert_eq!(scene.run().state(), State::Approved);
    assert_eq!(scene.push(&[(PATH, FIXED)]).run().blockers(), "BudgetSpent Reviewing");
    assert_eq!(scene.comment("bob", "/rally retry").run().calls(), "");
    assert_eq!(scene.comment("alice", "/rally retry").run().state(), State::Approved);
}

#[test]
fn the_months_budget_counts_other_changes_and_an_unknown_sum_is_over_it() {
    let spent = |input| Some(Spending::one(Usage { input, ..Usage::default() }, None));
    for (others, calls) in
        [(spent(0), "claude gpt"), (spent(9000), "claude"), (spent(10_000), ""), (None, "")]
    {
        let mut scene = Scene::new(&format!("{PANEL}[budget]\ntokens_per_month = 10000"));
        scene.snapshot.lookups.month = others;
        assert_eq!(scene.run().calls(), calls, "{others:?}");
    }
}

#[test]
fn a_model_that_worked_and_reports_nothing_is_charged_its_estimate() {
    let job = Scene::new(PANEL).start_run().plan().jobs()[0].clone();
    let charged = |kind| costs::charge(&job, Usage::default(), Some(&Failure::new(kind, "")));
    assert_eq!(charged(FailureKind::Timeout), costs::estimate(&job).usage);
    assert_eq!(charged(FailureKind::Unauthorized), Usage::default());
}
