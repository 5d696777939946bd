//! Prints the result of a drill, for people or as JSON.

use serde_json::{Value, json};

use crate::cli::output::{Output, json};
use crate::domain::fault::Result;
use crate::domain::list::distinct;
use crate::domain::regression::Regression;
use crate::engine::Outcome;
use crate::render::drill as render;
use crate::rules::input::Spending;
use crate::rules::publish::drill::{Score, Total, Totals};

pub struct Case {
    pub regression: Regression,
    pub outcome: Outcome,
    /// `None` in a dry run.
    pub score: Option<Score>,
}

pub struct Drill {
    pub cases: Vec<Case>,
    pub passed_over: usize,
    pub is_dry_run: bool,
}

impl Drill {
    pub fn print(&self, output: &Output) -> Result<()> {
        for fault in self.cases.iter().filter_map(|case| case.outcome.fault.as_ref()) {
            output.error(fault);
        }
        if output.json { output.document(&self.document()) } else { output.text(&self.text()) }
    }

    fn totals(&self) -> Totals {
        Totals::of(self.cases.iter().filter_map(|case| case.score.as_ref()))
    }

    fn estimate(&self) -> Spending {
        self.cases.iter().filter_map(|case| case.outcome.estimate).sum()
    }

    /// Why some reviews did not finish, each reason once.
    fn failures(&self) -> String {
        let reports = self.cases.iter().filter_map(|case| case.outcome.report.as_ref());
        let reasons = reports.flat_map(|it| {
            let failures = it.gate.blockers.iter().filter(|blocker| blocker.is_failure());
            failures.map(|blocker| it.audience.explain(blocker) + "\n")
        });
        distinct(reasons).concat()
    }

    fn text(&self) -> String {
        let passed_over = render::passed_over(self.passed_over);
        if self.cases.is_empty() {
            return if self.passed_over == 0 { render::NONE_FOUND.into() } else { passed_over };
        }
        let cases: String =
            self.cases.iter().map(|it| render::case(&it.regression, it.score.as_ref())).collect();
        let end = match self.is_dry_run {
            true => render::estimate(self.cases.len(), self.estimate()),
            false if self.totals().panel.reviewed == 0 => String::new(),
            false => render::totals(&self.totals()),
        };
        format!("{cases}\n{passed_over}{}{end}", self.failures())
    }

    fn document(&self) -> Value {
        let case = |Case { regression, outcome, score }: &Case| {
            json!({
                "cause": regression.cause,
                "title": regression.title,
                "fixes": regression.fixes,
                "mended": regression.mended,
                "flaggedBy": score.as_ref().map(|it| &it.flagged_by),
                "blocked": score.as_ref().map(|it| it.is_blocked),
                "review": score.as_ref().map(|_| json::Status::new(regression.cause.to_string(), outcome)),
            })
        };
        let total = |it: &Total| json!({"reviewed": it.reviewed, "flagged": it.flagged, "cost": json::Cost::from(it.spent)});
        let Totals { agents, panel, blocked } = self.totals();
        json!({
            "v": json::VERSION,
            "cases": Vec::from_iter(self.cases.iter().map(case)),
            "leftOut": self.passed_over,
            "agents": Value::from_iter(agents.iter().map(|(name, it)| (name.to_string(), total(it)))),
            "panel": total(&panel),
            "blocked": blocked,
            "estimate": self.is_dry_run.then(|| json::Cost::from(self.estimate())),
        })
    }
}
