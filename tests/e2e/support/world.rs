//! One scenario's stage: a repository on a forge, a clone of it, the models and the binary.

use std::sync::Arc;

use super::checkout::{Checkout, Files};
use super::forge::{Forge, User};
use super::models::{Api, KEY_ENV, Model};
use super::pull::{Proposal, Pull};
use super::run::{Invocation, Outcome};

/// Two required seats, and a judge of their own so that its calls count apart.
pub const PANEL: &str = "[review]\nrequired = [\"claude\", \"gpt\"]\njudge = \"judge\"\n";

pub struct World {
    /// `None` is the local forge.
    forge: Option<Arc<dyn Forge>>,
    pub checkout: Checkout,
    pub claude: Model,
    pub gpt: Model,
    pub gemini: Model,
    pub judge: Model,
}

impl World {
    /// `main` holds a README, and a policy with the four models and [`PANEL`].
    pub fn on(forge: Arc<dyn Forge>) -> Self {
        Self::start(Some(forge))
    }

    /// The same on the local forge, where the clone is the repository.
    pub fn local() -> Self {
        Self::start(None)
    }

    fn start(forge: Option<Arc<dyn Forge>>) -> Self {
        let world = Self {
            forge,
            checkout: Checkout::new(),
            claude: Model::start("claude", Api::Anthropic),
            gpt: Model::start("gpt", Api::OpenAi),
            gemini: Model::start("gemini", Api::Gemini),
            judge: Model::start("judge", Api::Anthropic),
        };
        let policy = world.policy(PANEL);
        world.checkout.commit("Start", &[("README.md", "# app\n"), (".rallygate.toml", &policy)]);
        world.push_main();
        world.hosted().inspect(|forge| forge.started());
        world
    }

    pub fn hosted(&self) -> Option<&dyn Forge> {
        self.forge.as_deref()
    }

    #[track_caller]
    pub fn forge(&self) -> &dyn Forge {
        self.hosted().expect("the local forge has no server")
    }

    pub fn models(&self) -> [&Model; 4] {
        [&self.claude, &self.gpt, &self.gemini, &self.judge]
    }

    pub fn model_calls(&self) -> usize {
        self.models().map(Model::calls).iter().sum()
    }

    /// A policy: `rules`, then the tables of the four models.
    pub fn policy(&self, rules: &str) -> String {
        format!("{rules}\n{}", self.models().map(Model::policy).join("\n"))
    }

    pub fn set_policy(&self, rules: &str) {
        self.commit_to_main("Set the policy", &[(".rallygate.toml", &self.policy(rules))]);
    }

    pub fn commit_to_main(&self, message: &str, files: Files<'_>) {
        self.checkout.git(&["switch", "--quiet", "main"]);
        self.checkout.commit(message, files);
        self.push_main();
    }

    fn push_main(&self) {
        if let Some(forge) = self.hosted() {
            self.checkout.git(&["push", "--quiet", &forge.remote(User::Alice), "main"]);
        }
    }

    /// A pull request to adjust before it is opened: by Bob, from a new branch into `main`.
    pub fn propose(&self, title: &str) -> Proposal<'_> {
        Proposal::new(self, title)
    }

    pub fn open_pr(&self, title: &str, files: Files<'_>) -> Pull<'_> {
        self.propose(title).open(files)
    }

    /// The binary, pointed at this repository and holding the models' key.
    pub fn rallygate(&self, args: &[&str]) -> Invocation {
        let traffic = self.hosted().map(|forge| forge.traffic().clone()).unwrap_or_default();
        let mut invocation = Invocation::new(args, traffic).env(KEY_ENV, "stub-model-key");
        match self.hosted() {
            Some(forge) => invocation.command.envs(forge.variables()),
            None => invocation.command.env("RALLYGATE_REPO", self.checkout.path()),
        };
        invocation
    }

    /// `rallygate run --json` on the pull request, whatever its exit code.
    pub fn try_run(&self, pull: &Pull<'_>) -> Outcome {
        self.rallygate(&["run", "--json", &pull.target()]).finish()
    }

    /// The same, which must exit 0.
    #[track_caller]
    pub fn run(&self, pull: &Pull<'_>) -> Outcome {
        self.try_run(pull).exits(0)
    }
}
