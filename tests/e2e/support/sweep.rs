//! Runs without a target, and what they say of each pull request.

use std::time::Duration;

use serde_json::Value;

use super::forge::Edit;
use super::pull::Pull;
use super::run::{Outcome, wait_until};
use super::world::World;

/// One seat on one axis, so that a review is one call.
pub const ONE_CALL: &str = "[review]\nrequired = [\"claude\"]\naxes = [\"standards\"]\n";
/// Well past the default of `archive_after`.
pub const WEEKS: Duration = Duration::from_secs(35 * 24 * 3600);

impl World {
    /// Pull requests that each add a file of their own.
    pub fn open_notes(&self, count: usize, draft: bool) -> Vec<Pull<'_>> {
        let open = |n| {
            let proposal = self.propose(&format!("Add note {n}"));
            let proposal = if draft { proposal.draft() } else { proposal };
            proposal.open(&[(&format!("note-{n}.txt"), "Remember this.\n")])
        };
        (1..=count).map(open).collect()
    }

    /// `rallygate run --json` with these options, whatever its exit code.
    pub fn sweep(&self, options: &[&str]) -> Outcome {
        self.rallygate(&[&["run", "--json"], options].concat()).finish()
    }

    /// Sweeps until a sweep writes nothing, and gives that one.
    #[track_caller]
    pub fn settle(&self) -> Outcome {
        let mut sweeps = (0..4).map(|_| self.sweep(&[]).exits(0));
        let idle = sweeps.find(|sweep| !sweep.calls.iter().any(|call| call.is_write()));
        idle.expect("sweeps come to rest")
    }

    /// Reviews and closes the pull requests, and lets the time pass after which they are archived.
    pub fn close_long_ago(&self, pulls: &[Pull<'_>]) {
        self.sweep(&[]).exits(0);
        pulls.iter().for_each(|pull| pull.edit(Edit::Close));
        assert_eq!(self.sweep(&[]).exits(0).subjects("archived"), [0; 0]);
        self.forge().traffic().advance_clock(WEEKS);
    }
}

/// Forges keep update times in whole seconds.
pub fn next_second() {
    let now = jiff::Timestamp::now().as_second();
    wait_until("the next second", || jiff::Timestamp::now().as_second() > now);
}

impl Outcome {
    /// The numbers in the list `results`, `suppressed` or `archived`.
    #[track_caller]
    pub fn subjects(&self, list: &str) -> Vec<u64> {
        let number = |item: &Value| {
            let name = item.as_str().or(item["subject"].as_str()).unwrap();
            name.rsplit(['#', '!']).next().unwrap().parse().unwrap()
        };
        self.json()[list].as_array().expect("the output has the list").iter().map(number).collect()
    }

    /// One pull request's object in `results`.
    #[track_caller]
    pub fn result_of(&self, pull: u64) -> Value {
        let at = self.subjects("results").iter().position(|number| *number == pull);
        self.json()["results"][at.expect("the run read the pull request")].take()
    }
}
