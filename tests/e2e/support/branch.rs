//! The journal branch and the archive, as someone with a clone reads them and tampers with them.

use serde_json::Value;

use super::checkout::Checkout;
use super::forge::User;
use super::world::World;

pub const JOURNAL: &str = "rallygate/journal";
pub const ARCHIVE: &str = "rallygate/archive";

/// The folder of a pull request's files.
pub fn folder(pull: u64) -> String {
    format!("pulls/{:02}/{pull}", pull % 100)
}

pub fn journal_path(pull: u64) -> String {
    format!("{}/journal.jsonl", folder(pull))
}

/// A branch on a hosted forge, as it was when it was fetched. One that does not exist is empty.
pub struct Branch {
    pub checkout: Checkout,
    remote: String,
    reference: String,
}

impl Branch {
    pub fn fetch(world: &World, name: &str) -> Self {
        let (checkout, remote) = (Checkout::new(), world.forge().remote(User::Alice));
        // A pattern may match nothing.
        checkout.git(&["fetch", "--quiet", &remote, &format!("refs/heads/{name}*:refs/seen*")]);
        if !checkout.git(&["for-each-ref"]).is_empty() {
            checkout.git(&["reset", "--quiet", "--hard", "refs/seen"]);
        }
        Self { checkout, remote, reference: format!("refs/heads/{name}") }
    }

    /// The names and contents of a pull request's files.
    pub fn files(&self, pull: u64) -> Vec<(String, String)> {
        let paths = self.checkout.git(&["ls-files", &folder(pull)]);
        let name = |path: &str| path.rsplit('/').next().unwrap().to_owned();
        paths.lines().map(|path| (name(path), self.read(path))).collect()
    }

    /// Empty for a file that is absent.
    pub fn read(&self, path: &str) -> String {
        std::fs::read_to_string(self.checkout.path().join(path)).unwrap_or_default()
    }

    pub fn journal(&self, pull: u64) -> String {
        self.read(&journal_path(pull))
    }

    /// How many of a pull request's records are of this kind.
    pub fn count(&self, pull: u64, kind: &str) -> usize {
        let is_one = |line: &&str| serde_json::from_str::<Value>(line).unwrap()["kind"] == kind;
        self.journal(pull).lines().filter(is_one).count()
    }

    pub fn rewrite(&self, pull: u64, journal: &str) {
        self.checkout.commit("Edit a journal", &[(&journal_path(pull), journal)]);
        self.force_push();
    }

    /// Puts the branch where this clone has it.
    pub fn force_push(&self) {
        self.checkout.git(&["push", "--quiet", &self.remote, &format!("+HEAD:{}", self.reference)]);
    }

    pub fn delete(&self) {
        self.checkout.git(&["push", "--quiet", &self.remote, &format!(":{}", self.reference)]);
    }
}
