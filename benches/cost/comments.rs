//! What many comments on one pull request cost a run in which nothing is new.

use std::sync::Arc;

use crate::measure::{self, CPU, Figures, PUSHES, REQUESTS, WRITES};
use crate::support::forge::{Forge, User};
use crate::support::gitea::Gitea;
use crate::support::github::GitHub;
use crate::support::gitlab::GitLab;
use crate::support::reviewing::Verdict;
use crate::support::world::{PANEL, World};

const PATH: &str = "src/caps.rs";
const PER_REVIEW: usize = 50;

type Start = fn() -> Arc<dyn Forge>;

pub fn report(rounds: usize) -> Vec<String> {
    measure::heading("an idle run with triage", rounds);
    let forges: [(&str, Start); 3] = [
        ("the fake GitHub", || GitHub::start()),
        ("the fake GitLab", || GitLab::start()),
        ("Gitea", || Gitea::start()),
    ];
    let compare = |(name, forge): (&str, fn() -> Arc<dyn Forge>)| {
        let [few, many] = [100, 1000].map(|count| {
            let runs = idle_runs(&World::on(forge()), count, rounds);
            measure::row(&format!("{count} comments on {name}"), &runs)
        });
        let targets = [
            (REQUESTS, few[REQUESTS] + 18.0),
            (CPU, few[CPU] * 10.0),
            (PUSHES, 0.0),
            (WRITES, 0.0),
        ];
        measure::misses(&format!("1000 comments on {name}"), &[many], &targets)
    };
    forges.into_iter().flat_map(compare).collect()
}

/// Half of the comments are at the top level. The others each open a thread.
fn idle_runs(world: &World, count: usize, rounds: usize) -> Vec<Figures> {
    world.set_policy(&format!("{PANEL}[triage]\nagent = \"gemini\"\n"));
    let code: String = (0..count).map(|n| format!("const V{n}: u32 = {n};\n")).collect();
    let pr = world.open_pr("Add the caps", &[(PATH, &code)]);
    pr.seed_comments(User::Carol, count / 2);
    let notes: Vec<_> = (1..).take(count / 2).map(|line| (PATH, line, "Why this value?")).collect();
    // Nobody asked for this review, so each run has to sort its notes and none may close them.
    for batch in notes.chunks(PER_REVIEW) {
        pr.review(User::Outsider, Verdict::Comment, "", batch);
    }
    let run = || measure::run(world, &["run", &pr.target()]);
    run();
    let listed =
        world.rallygate(&["events", "list", "--json", &pr.target()]).spawn().finish_quietly();
    let events = listed.json()["events"].take();
    assert_eq!(
        events.as_array().unwrap().iter().filter(|it| it["author"].is_string()).count(),
        count
    );
    (0..rounds).map(|_| run()).collect()
}
