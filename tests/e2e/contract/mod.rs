//! Scenarios that hold on every hosted forge. Each is written once, as `fn name(world: &World)`.

/// Makes one test per forge of each scenario, such as `scenario::gitea`. A scenario that asks nothing
/// of a forge's API which others do not ask too runs on one: `contract!(on github: scenario)`.
macro_rules! contract {
    (on $forge:ident: $($scenario:ident),+ $(,)?) => {$(
        mod $scenario {
            contract!(@test $scenario, $forge);
        }
    )+};
    ($($scenario:ident),+ $(,)?) => {$(
        mod $scenario {
            contract!(@test $scenario, gitea);
            contract!(@test $scenario, github);
            contract!(@test $scenario, gitlab);
        }
    )+};
    (@test $scenario:ident, $forge:ident) => {
        #[test]
        fn $forge() {
            super::$scenario(&crate::support::world::World::on(contract!(@start $forge)));
        }
    };
    (@start gitea) => { crate::support::gitea::Gitea::start() };
    (@start github) => { crate::support::github::GitHub::start() };
    (@start gitlab) => { crate::support::gitlab::GitLab::start() };
}

mod advisory;
pub mod audit;
pub mod change;
mod commands;
mod comments;
mod commits;
mod cost;
mod decisions;
mod doctor;
mod errors;
mod findings;
pub mod fix;
mod fix_issues;
mod gate;
mod hard;
mod journal;
mod landing;
mod merge;
mod people;
pub mod rechecks;
mod rules;
mod shared_policy;
mod sweep;
pub mod talking_back;
mod transport;
mod triage;
