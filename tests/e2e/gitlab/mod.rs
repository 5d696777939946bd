//! What only GitLab has, through the binary and against the fake.

mod access;
mod guard;
mod job;
mod notes;
mod pipelines;

use std::sync::Arc;

use serde_json::Value;

use crate::support::gitlab::GitLab;
use crate::support::models::finding;
use crate::support::pull::Pull;
use crate::support::run::Invocation;
use crate::support::world::World;

/// A project whose pipelines must succeed.
fn stage() -> (Arc<GitLab>, World) {
    stage_on(GitLab::start())
}

fn stage_on(gitlab: Arc<GitLab>) -> (Arc<GitLab>, World) {
    let world = World::on(gitlab.clone());
    world.forge().protect("main");
    (gitlab, world)
}

fn open_fee(world: &World) -> Pull<'_> {
    world.open_pr("Add a fee", &[("fee.py", "fee = total / 0\n")])
}

fn blocker() -> Value {
    finding("blocker", "fee.py", 1, "fee = total / 0", "Divides by zero")
}

fn head_pipeline(gitlab: &GitLab, pull: &Pull<'_>) -> u64 {
    gitlab.project().request(pull.number).head_pipeline.unwrap()
}

/// The binary in a job of that pipeline, which learns the project from GitLab's variables alone.
fn in_job(gitlab: &GitLab, world: &World, pipeline: u64, args: &[&str]) -> Invocation {
    let mut invocation = world.rallygate(args).without("RALLYGATE_REPO").without("RALLYGATE_FORGE");
    invocation.command.envs(gitlab.ci_variables(Some(pipeline)));
    invocation
}
