//! A forge under test, as its users see it. Nothing done through this trait is logged as traffic.

use std::time::Duration;

use super::reviewing::Reviewing;
use super::tracking::Tracking;
use super::traffic::Traffic;

/// The status that branch protection requires.
pub const CONTEXT: &str = "rallygate";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum User {
    /// Administers the repository.
    Alice,
    /// May write to it.
    Bob,
    /// May read it, fork it and comment.
    Outsider,
    /// Owns the binary's token, and may write.
    Bot,
    /// Two more who may write.
    Carol,
    Dave,
}

impl User {
    pub const ALL: [Self; 6] =
        [Self::Alice, Self::Bob, Self::Outsider, Self::Bot, Self::Carol, Self::Dave];
    pub const WRITERS: [Self; 4] = [Self::Bob, Self::Bot, Self::Carol, Self::Dave];

    pub fn named(login: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|user| user.login().eq_ignore_ascii_case(login))
    }

    /// The account's id on a fake.
    pub fn id(self) -> u64 {
        self as u64 + 11
    }

    /// Public on every forge.
    pub fn email(self) -> String {
        format!("{}@example.com", self.login())
    }

    pub fn login(self) -> &'static str {
        match self {
            Self::Alice => "alice",
            Self::Bob => "bob",
            Self::Outsider => "outsider",
            Self::Bot => "rally-bot",
            Self::Carol => "carol",
            Self::Dave => "dave",
        }
    }
}

#[derive(Clone, Debug)]
pub struct NewPull {
    pub author: User,
    pub title: String,
    pub description: String,
    /// Already pushed: to the author's fork if `from_fork`, else to the repository.
    pub branch: String,
    pub from_fork: bool,
    pub target: String,
    pub draft: bool,
}

impl NewPull {
    /// Bob's, from the branch that `git_http::seed_branches` made for this number.
    pub fn seeded(number: u64, draft: bool) -> Self {
        Self {
            author: User::Bob,
            title: format!("Add note {number}"),
            description: String::new(),
            branch: format!("seed-{number}"),
            from_fork: false,
            target: "main".into(),
            draft,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Edit<'a> {
    Draft(bool),
    Description(&'a str),
    Target(&'a str),
    Close,
    Reopen,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Note {
    pub id: i64,
    pub author: String,
    pub body: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Thread {
    pub path: String,
    /// On the new side; for a removed line, on the old.
    pub line: u32,
    /// Oldest first.
    pub notes: Vec<Note>,
    /// `None` where the forge gives bots no way to resolve a thread.
    pub resolved: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Success,
    Pending,
    Failure,
    /// GitLab has no such state, and shows `Failure`.
    Error,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Status {
    pub state: State,
    pub description: String,
}

/// One fresh, empty repository whose default branch is `main`. Each call panics if it is refused.
pub trait Forge: Reviewing + Tracking + Send + Sync {
    /// `RALLYGATE_REPO`, `RALLYGATE_FORGE` and the bot's `RALLYGATE_TOKEN`.
    fn variables(&self) -> Vec<(&'static str, String)>;

    /// What the binary has sent.
    fn traffic(&self) -> &Traffic;

    /// Lets time pass for all that the forge dates, comments and reviews included.
    fn let_pass(&self, time: Duration) {
        self.traffic().advance_clock(time);
    }

    /// Lets anyone see the repository. Gitea's always are public.
    fn make_public(&self) {}

    /// The address by which the forge knows the bot's commits.
    fn commit_email(&self) -> String {
        User::Bot.email()
    }

    /// The most characters in a comment.
    fn body_limit(&self) -> usize;

    /// Whether statuses are jobs of a pipeline, whose text cannot change while they are pending.
    fn has_pipelines(&self) -> bool {
        false
    }

    /// A URL or path at which git acts as `user` on the repository.
    fn remote(&self, user: User) -> String;

    /// Forks the repository for `user`, and gives the fork's remote.
    fn fork(&self, user: User) -> String;

    /// Makes an empty repository beside this one, which the bot may read. Gives its name, such as
    /// `alice/policies`, and a remote at which Alice may push to it.
    fn neighbour(&self) -> (String, String);
    fn delete_fork(&self, user: User);

    /// Called after the first push. Returns once the forge knows of it.
    fn started(&self) {}

    /// Called after a push to a pull request's branch. Returns once the forge reports that head.
    fn pushed(&self, pull: u64, head: &str);

    /// The same, but returns once the forge also reports who pushed. A fake learns it from this call.
    fn pushed_by(&self, user: User, pull: u64, head: &str);

    fn open_pull(&self, pull: &NewPull) -> u64;

    fn edit_pull(&self, pull: u64, edit: Edit<'_>);

    fn open_issue(&self, author: User, title: &str, body: &str) -> u64;

    /// This and the next three also take an issue's number.
    fn comment(&self, pull: u64, author: User, body: &str) -> i64;

    fn edit_comment(&self, pull: u64, id: i64, editor: User, body: &str);

    fn delete_comment(&self, pull: u64, id: i64, user: User);

    /// The top-level comments, oldest first.
    fn comments(&self, pull: u64) -> Vec<Note>;

    /// The inline threads, oldest first.
    fn threads(&self, pull: u64) -> Vec<Thread>;

    fn reply(&self, pull: u64, thread: &Thread, author: User, body: &str);

    /// The status that counts for the pull request's present head.
    fn status(&self, pull: u64, context: &str) -> Option<Status>;

    /// Makes [`CONTEXT`] a condition of merging into `branch`. Alice may still push to it.
    fn protect(&self, branch: &str);

    /// Leaves the bot able to read, and no more.
    fn make_bot_read_only(&self);

    /// Bob asks for the merge. `Err` holds the forge's refusal.
    fn merge(&self, pull: u64) -> Result<(), String>;
}
