//! How many requests it takes to tell what one person owes, and how one pull request stands.

use crate::measure::{self, Figures, PUSHES, REQUESTS, WRITES};
use crate::support::forge::User;
use crate::support::github::GitHub;
use crate::support::reviewing::Verdict;
use crate::support::world::World;

pub fn report(rounds: usize) -> Vec<String> {
    measure::heading("with a team's role and a user's, on the fake GitHub", rounds);
    let mut missed = Vec::new();
    for count in [50, 500] {
        let github = GitHub::start();
        let world = World::on(github.clone());
        let team = world.forge().make_team("security", &[User::Carol, User::Dave]);
        let policy = format!(
            "[roles.security]\nteams = [\"{team}\"]\nrequired = true\n\
             [roles.lead]\nusers = [\"alice\"]\nrequired = true\n"
        );
        world.commit_to_main("Set the roles", &[(".rallygate.toml", &policy)]);
        let pulls = github.seed_pulls(count, false);
        let approve =
            |pull: &u64, user| world.forge().review(*pull, user, Verdict::Approve, "", &[]);
        for pull in pulls.iter().step_by(5) {
            approve(pull, User::Carol);
        }
        let mut row = |name: &str, args: &[&str], most: f64| {
            let samples: Vec<Figures> = (0..rounds).map(|_| measure::run(&world, args)).collect();
            let name = format!("{name}, {count} open");
            measure::row(&name, &samples);
            missed.extend(measure::misses(
                &name,
                &samples,
                &[(REQUESTS, most), (PUSHES, 0.0), (WRITES, 0.0)],
            ));
        };

        let needs_me = ["needs-me", "--as", "dave", "--json"];
        let listed = world.rallygate(&needs_me).spawn().finish_quietly().exits(0).json();
        assert_eq!(listed["owed"].as_array().unwrap().len(), pulls.len() * 4 / 5);
        row("`needs-me`, a fifth approved and none recorded", &needs_me, 30.0);

        approve(&pulls[0], User::Alice);
        let first = pulls[0].to_string();
        row("`status`, two approvals not yet recorded", &["status", &first, "--check"], 8.0);
        measure::run(&world, &["run", &first]);
        row("`status`, two approvals recorded", &["status", &first, "--check"], 8.0);
    }
    missed
}
