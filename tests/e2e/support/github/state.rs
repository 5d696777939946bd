//! What the fake GitHub remembers, and the rules that hold however it is reached.

use std::collections::HashMap;
use std::path::PathBuf;

use jiff::Timestamp;

use super::auth::{App, Token};
use super::checks::Suite;
use super::issues::Issue;
use super::limits::Throttle;
use super::settings::Settings;
use crate::support::checkout::{git, git_command};
use crate::support::forge::{CONTEXT, NewPull, User};
use crate::support::git_http::GitHost;
use crate::support::tracking::closed_by;
use crate::support::traffic::Traffic;

pub const OWNER: &str = "alice";
/// The name of a second repository, which only git reaches.
pub const NEIGHBOUR: &str = "policies";
pub const NAME: &str = "app";
pub const BODY_LIMIT: usize = 65_536;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PullState {
    Open,
    Closed,
    Merged(Timestamp),
}

pub struct Pull {
    pub number: u64,
    pub new: NewPull,
    pub state: PullState,
    pub head: String,
    /// The target's tip at the last push, so it lags the branch.
    pub base: String,
    /// The last commit that its merge put on the target.
    pub landed: Option<String>,
    pub updated_at: Timestamp,
    pub comments: Vec<Comment>,
    pub reviews: Vec<Review>,
    pub threads: Vec<Thread>,
    /// Logins, and teams as `org/team`.
    pub requested: Vec<String>,
    /// Each head that the branch has had, and who pushed it.
    pub pushes: Vec<(String, User)>,
    /// The type and time of each retarget and force-push.
    pub moves: Vec<(&'static str, Timestamp)>,
}

#[derive(Clone)]
pub struct Comment {
    pub id: i64,
    /// As REST spells it. `None` for a deleted account.
    pub author: Option<String>,
    pub body: String,
    pub created_at: Timestamp,
    pub edited_at: Option<Timestamp>,
}

pub struct Review {
    pub text: Comment,
    pub comments: usize,
    pub hidden: bool,
    pub state: &'static str,
    pub commit: String,
}

pub struct Thread {
    pub path: String,
    /// 0 for a thread on the whole file.
    pub line: u32,
    pub resolver: Option<String>,
    pub on_old_side: bool,
    pub notes: Vec<Comment>,
}

impl Thread {
    pub fn node_id(&self) -> String {
        format!("PRRT_{}", self.notes[0].id)
    }
}

impl Review {
    pub fn node_id(&self) -> String {
        format!("PRR_{}", self.text.id)
    }
}

pub struct Status {
    pub id: i64,
    pub commit: String,
    pub context: String,
    pub state: String,
    pub description: Option<String>,
    pub target_url: Option<String>,
    pub creator: String,
}

pub struct Queued {
    pub pull: u64,
    pub commit: String,
}

/// How GitHub's own diff falls short of git's for one file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Omitted {
    /// Too large to show: only the file as a whole takes comments.
    Lines,
    /// Past the limit on files.
    File,
}

pub struct State {
    pub git: GitHost,
    /// The clock.
    pub traffic: Traffic,
    pub url: String,
    pub tokens: HashMap<String, Token>,
    pub app: Option<App>,
    pub throttle: Option<Throttle>,
    pub pulls: Vec<Pull>,
    pub issues: Vec<Issue>,
    pub labels: Vec<String>,
    /// A comment's id, a login and a reaction.
    pub reactions: Vec<(i64, String, String)>,
    pub teams: HashMap<String, Vec<User>>,
    /// Writers who now only read.
    pub demoted: Vec<User>,
    /// The logins of those who have renamed their account.
    pub renamed: HashMap<User, String>,
    pub suites: Vec<Suite>,
    /// Oldest first.
    pub statuses: Vec<Status>,
    pub protected: Vec<String>,
    pub settings: Settings,
    pub queue: Vec<Queued>,
    pub omitted: HashMap<String, Omitted>,
    /// GraphQL fields, as `Type.field`, that fail with this error type.
    pub failing_fields: HashMap<String, &'static str>,
    last_id: i64,
}

impl State {
    pub fn new(git: GitHost) -> Self {
        Self {
            git,
            traffic: Traffic::default(),
            url: String::new(),
            tokens: HashMap::new(),
            app: None,
            throttle: None,
            pulls: Vec::new(),
            issues: Vec::new(),
            labels: Vec::new(),
            reactions: Vec::new(),
            teams: HashMap::new(),
            demoted: Vec::new(),
            renamed: HashMap::new(),
            suites: Vec::new(),
            statuses: Vec::new(),
            protected: Vec::new(),
            settings: Settings::default(),
            queue: Vec::new(),
            omitted: HashMap::new(),
            failing_fields: HashMap::new(),
            // Real ids no longer fit 32 bits.
            last_id: 3_000_000_000,
        }
    }

    /// In whole seconds, as all of GitHub's times are.
    pub fn now(&self) -> Timestamp {
        Timestamp::from_second(self.traffic.now().as_second()).unwrap()
    }

    pub fn next_id(&mut self) -> i64 {
        self.last_id += 1;
        self.last_id
    }

    pub fn next_number(&self) -> u64 {
        (self.pulls.len() + self.issues.len() + 1) as u64
    }

    pub fn dir(&self) -> PathBuf {
        self.git.dir(&format!("{OWNER}/{NAME}"))
    }

    pub fn fork_dir(&self, user: User) -> PathBuf {
        self.git.dir(&format!("forks/{}", user.login()))
    }

    /// Git's output, unless it fails.
    pub fn try_git(&self, args: &[&str]) -> Option<String> {
        let output = git_command(&self.dir()).args(args).output().unwrap();
        output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().into())
    }

    pub fn tip(&self, branch: &str) -> String {
        git(&self.dir(), &["rev-parse", &format!("refs/heads/{branch}")])
    }

    pub fn find(&self, number: u64) -> Option<&Pull> {
        self.pulls.iter().find(|pull| pull.number == number)
    }

    #[track_caller]
    pub fn pull(&self, number: u64) -> &Pull {
        self.find(number).expect("the pull request exists")
    }

    /// The pull request, with its update time moved on.
    #[track_caller]
    pub fn touch(&mut self, number: u64) -> &mut Pull {
        let now = self.now();
        let pull = self.pulls.iter_mut().find(|pull| pull.number == number);
        let pull = pull.expect("the pull request exists");
        pull.updated_at = now;
        pull
    }

    pub fn add_pull(&mut self, new: NewPull, head: String, base: String) -> u64 {
        let number = self.next_number();
        self.pulls.push(Pull {
            number,
            new,
            state: PullState::Open,
            head,
            base,
            landed: None,
            updated_at: self.now(),
            comments: Vec::new(),
            reviews: Vec::new(),
            threads: Vec::new(),
            requested: Vec::new(),
            pushes: Vec::new(),
            moves: Vec::new(),
        });
        number
    }

    /// Moves `refs/pull/N/head` to the tip of the pull request's branch, wherever that lives.
    pub fn synchronize(&mut self, number: u64) {
        let new = &self.pull(number).new;
        let source = if new.from_fork { self.fork_dir(new.author) } else { self.dir() };
        let (branch, name) =
            (format!("refs/heads/{}", new.branch), format!("refs/pull/{number}/head"));
        let (head, base) = (git(&source, &["rev-parse", &branch]), self.tip(&new.target));
        if new.from_fork {
            git(&self.dir(), &["fetch", "--quiet", source.to_str().unwrap(), &branch]);
        }
        git(&self.dir(), &["update-ref", &name, &head]);
        let old = &self.pull(number).head;
        let is_forced =
            !old.is_empty() && self.try_git(&["merge-base", "--is-ancestor", old, &head]).is_none();
        let pull = self.touch(number);
        pull.moves.extend(is_forced.then_some(("HeadRefForcePushedEvent", pull.updated_at)));
        if pull.head != head {
            pull.pushes.push((head.clone(), pull.new.author));
        }
        (pull.head, pull.base) = (head, base);
    }

    /// Follows a push to a branch of the repository itself.
    pub fn follow(&mut self, branch: &str) {
        let from_it = |pull: &&Pull| {
            pull.state == PullState::Open && !pull.new.from_fork && pull.new.branch == branch
        };
        let moved = self.pulls.iter().filter(from_it).filter(|pull| pull.head != self.tip(branch));
        for number in moved.map(|pull| pull.number).collect::<Vec<_>>() {
            self.synchronize(number);
        }
    }

    pub fn write(&mut self, author: &str, body: &str) -> Comment {
        let (id, created_at) = (self.next_id(), self.now());
        Comment { id, author: Some(author.into()), body: body.into(), created_at, edited_at: None }
    }

    /// The newest status of a context, whose letter case does not matter.
    pub fn status(&self, commit: &str, context: &str) -> Option<&Status> {
        let mut newest_first = self.statuses.iter().rev();
        newest_first.find(|it| it.commit == commit && it.context.eq_ignore_ascii_case(context))
    }

    /// Whether branch protection lets this commit into `branch`.
    pub fn admits(&self, branch: &str, commit: &str) -> Result<(), String> {
        let passes = self.status(commit, CONTEXT).is_some_and(|status| status.state == "success");
        if passes || !self.protected.iter().any(|protected| protected == branch) {
            return Ok(());
        }
        Err(format!("405 Required status check \"{CONTEXT}\" has not succeeded."))
    }

    /// A commit that merges the pull request's head into `onto`.
    pub fn merge_commit(&self, number: u64, onto: &str) -> Result<String, String> {
        let head = &self.pull(number).head;
        let tree = self.try_git(&["merge-tree", "--write-tree", onto, head]);
        let tree = tree.ok_or("405 Pull Request is not mergeable")?;
        let message = format!("Merge pull request #{number}");
        Ok(git(&self.dir(), &["commit-tree", &tree, "-p", onto, "-p", head, "-m", &message]))
    }

    /// Moves the target branch to `commit`, which holds the pull request.
    pub fn land(&mut self, number: u64, commit: &str) {
        let target = format!("refs/heads/{}", self.pull(number).new.target);
        git(&self.dir(), &["update-ref", &target, commit]);
        self.touch(number).state = PullState::Merged(self.now());
        self.touch(number).landed = Some(commit.into());
        let new = &self.pull(number).new;
        let closed = if new.target == "main" { closed_by(&new.description) } else { Vec::new() };
        self.issues
            .iter_mut()
            .filter(|it| closed.contains(&it.number))
            .for_each(|it| it.open = false);
    }
}

impl Comment {
    pub fn edit(&mut self, body: &str, now: Timestamp) {
        (self.body, self.edited_at) = (body.into(), Some(now));
    }
}
