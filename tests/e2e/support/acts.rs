//! What people do in a scenario beyond pushing and commenting, and how they see what others pushed.

use super::checkout::git_command;
use super::forge::{State, Thread, User};
use super::pull::Pull;
use super::reviewing::{Inline, Verdict};
use super::run::Invocation;
use super::tracking::PullView;
use super::world::World;

impl World {
    /// The binary, with this user's token.
    pub fn rallygate_as(&self, user: User, args: &[&str]) -> Invocation {
        self.rallygate(args).env("RALLYGATE_TOKEN", self.forge().token_of(user))
    }

    /// The newest pull request from a branch of the repository, whoever opened it.
    pub fn pull_of(&self, branch: &str) -> Option<Pull<'_>> {
        Some(Pull::adopt(self, self.forge().pull_of(branch)?, branch))
    }

    /// Makes the clone's branch what it is on the forge, and checks it out.
    pub fn sync(&self, branch: &str) {
        self.fetch(branch);
        self.checkout.git(&["switch", "--quiet", "--force-create", branch, "FETCH_HEAD"]);
    }

    /// A file as the forge has it on that branch.
    pub fn file_on(&self, branch: &str, path: &str) -> Option<String> {
        self.fetch(branch);
        let mut show = git_command(self.checkout.path());
        let output = show.args(["show", &format!("FETCH_HEAD:{path}")]).output().unwrap();
        output.status.success().then(|| String::from_utf8(output.stdout).unwrap())
    }

    fn fetch(&self, branch: &str) {
        let (remote, branch) = (self.forge().remote(User::Alice), format!("refs/heads/{branch}"));
        self.checkout.git(&["fetch", "--quiet", &remote, &branch]);
    }
}

impl Pull<'_> {
    pub fn view(&self) -> PullView {
        self.world.forge().view_pull(self.number)
    }

    /// Takes in what others pushed, so that `head` names it and `push` builds on it. Not for a fork.
    pub fn sync(&self) {
        self.world.sync(&self.branch);
    }

    pub fn file(&self, path: &str) -> Option<String> {
        self.world.file_on(&self.branch, path)
    }

    pub fn review(&self, author: User, verdict: Verdict, body: &str, notes: &[Inline<'_>]) -> i64 {
        self.world.forge().review(self.number, author, verdict, body, notes)
    }

    pub fn approve(&self, author: User) -> i64 {
        self.review(author, Verdict::Approve, "", &[])
    }

    pub fn request_changes(&self, author: User, body: &str) -> i64 {
        self.review(author, Verdict::Changes, body, &[])
    }

    pub fn dismiss(&self, review: i64) {
        self.world.forge().dismiss(self.number, review);
    }

    /// Opens one thread. On Gitea, a second note on the same line joins the first.
    pub fn note(&self, author: User, path: &str, line: u32, body: &str) -> Thread {
        self.review(author, Verdict::Comment, "", &[(path, line, body)]);
        self.threads().into_iter().rfind(|it| it.path == path && it.line == line).unwrap()
    }

    pub fn reply(&self, thread: &Thread, author: User, body: &str) {
        self.world.forge().reply(self.number, thread, author, body);
    }

    pub fn resolve(&self, thread: &Thread, user: User, resolved: bool) {
        self.world.forge().resolve(self.number, thread, user, resolved);
    }

    pub fn requested_reviewers(&self) -> Vec<String> {
        self.world.forge().requested_reviewers(self.number)
    }

    pub fn set_check(&self, name: &str, state: State) {
        self.world.forge().set_check(self.number, name, state);
    }

    pub fn seed_comments(&self, author: User, count: usize) {
        for n in 1..=count {
            self.comment(author, &format!("Thought {n}."));
        }
    }
}
