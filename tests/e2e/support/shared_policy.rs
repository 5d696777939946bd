//! A second repository on the forge, which holds a policy that others extend.

use super::checkout::Checkout;
use super::world::World;

pub struct SharedPolicy {
    /// Such as `alice/policies`.
    pub repository: String,
    pub checkout: Checkout,
    remote: String,
}

impl SharedPolicy {
    /// Its `base.toml` has these rules, and the tables of the world's models.
    pub fn beside(world: &World, rules: &str) -> Self {
        let (repository, remote) = world.forge().neighbour();
        let shared = Self { repository, checkout: Checkout::new(), remote };
        shared.write("base.toml", &world.policy(rules));
        shared
    }

    pub fn write(&self, path: &str, text: &str) {
        self.checkout.commit("Set the base", &[(path, text)]);
        self.push("main");
    }

    pub fn push(&self, refspec: &str) {
        self.checkout.git(&["push", "--quiet", &self.remote, refspec]);
    }

    /// The line that extends one of its files.
    pub fn extends(&self, file: &str) -> String {
        format!("extends = \"{}:{file}\"\n", self.repository)
    }
}

impl World {
    /// Makes this text the whole policy file.
    pub fn set_policy_file(&self, text: &str) {
        self.commit_to_main("Set the policy", &[(".rallygate.toml", text)]);
    }
}
