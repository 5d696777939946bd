//! Scenarios that hold on every hosted forge. Each is written once, as `fn name(world: &World)`.

/// Makes one test per forge of each scenario, such as `scenario::gitea`.
macro_rules! contract {
    ($($scenario:ident),+ $(,)?) => {$(
        mod $scenario {
            contract!(@on $scenario, gitea, crate::support::gitea::Gitea::start());
            contract!(@on $scenario, github, crate::support::github::GitHub::start());
            contract!(@on $scenario, gitlab, crate::support::gitlab::GitLab::start());
        }
    )+};
    (@on $scenario:ident, $name:ident, $forge:expr) => {
        #[test]
        fn $name() {
            super::$scenario(&crate::support::world::World::on($forge));
        }
    };
}

pub mod change;
mod commands;
mod comments;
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
mod sweep;
mod triage;
