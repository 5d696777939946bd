//! A pull request in a scenario: what people do to it, and what they see on it.

use super::checkout::Files;
use super::forge::{CONTEXT, Edit, NewPull, Note, State, Status, Thread, User};
use super::world::World;

/// How the hidden mark of a summary starts. Open pull requests carry it, so it must never change.
const SUMMARY: &str = "<!-- rallygate 820fa4959362d1cb36e81fad8a12de33";

pub struct Proposal<'a> {
    world: &'a World,
    new: NewPull,
}

impl<'a> Proposal<'a> {
    pub(super) fn new(world: &'a World, title: &str) -> Self {
        let new = NewPull {
            author: User::Bob,
            title: title.into(),
            description: format!("{title}, as planned."),
            branch: title.to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "-"),
            from_fork: false,
            target: "main".into(),
            draft: false,
        };
        Self { world, new }
    }

    pub fn draft(mut self) -> Self {
        self.new.draft = true;
        self
    }

    pub fn described(mut self, description: &str) -> Self {
        self.new.description = description.into();
        self
    }

    /// Into this branch of the clone, and from its tip.
    pub fn targeting(mut self, branch: &str) -> Self {
        self.new.target = branch.into();
        self
    }

    /// By `author`, from the branch of that name in their fork.
    pub fn forked(mut self, author: User, branch: &str) -> Self {
        (self.new.author, self.new.from_fork, self.new.branch) = (author, true, branch.into());
        self
    }

    /// Commits the files on top of the target, with whatever else has changed in the clone.
    pub fn open(self, files: Files<'_>) -> Pull<'a> {
        let Self { world, new } = &self;
        let local = if new.from_fork { format!("fork/{}", new.branch) } else { new.branch.clone() };
        world.checkout.git(&["switch", "--quiet", "--create", &local, &new.target]);
        world.checkout.commit(&new.title, files);
        self.publish(local)
    }

    fn publish(self, local: String) -> Pull<'a> {
        let Self { world, new } = self;
        let refspec = format!("+refs/heads/{local}:refs/heads/{}", new.branch);
        let mut pull = Pull { world, number: 0, branch: local, remote: String::new(), refspec };
        if let Some(forge) = world.hosted() {
            pull.remote =
                if new.from_fork { forge.fork(new.author) } else { forge.remote(new.author) };
            world.checkout.git(&["push", "--quiet", &pull.remote, &pull.refspec]);
            pull.number = forge.open_pull(&new);
        }
        pull
    }
}

/// On the local forge it is only a branch.
pub struct Pull<'a> {
    pub(super) world: &'a World,
    pub number: u64,
    /// Its branch in the clone.
    pub branch: String,
    remote: String,
    refspec: String,
}

impl<'a> Pull<'a> {
    /// One that someone else opened. Bob makes any further push.
    pub(super) fn adopt(world: &'a World, number: u64, branch: &str) -> Self {
        world.sync(branch);
        let (remote, refspec) =
            (world.forge().remote(User::Bob), format!("+refs/heads/{branch}:refs/heads/{branch}"));
        Self { world, number, branch: branch.into(), remote, refspec }
    }

    /// How the command line names it.
    pub fn target(&self) -> String {
        self.world.hosted().map_or(self.branch.clone(), |_| self.number.to_string())
    }

    pub fn head(&self) -> String {
        self.world.checkout.git(&["rev-parse", &self.branch])
    }

    pub fn push(&self, message: &str, files: Files<'_>) {
        self.world.checkout.git(&["switch", "--quiet", &self.branch]);
        self.world.checkout.commit(message, files);
        self.force_push();
    }

    /// Another pull request with the same head.
    pub fn twin(&self, target: &str, draft: bool) -> Self {
        let mut twin = Proposal::new(self.world, &format!("Twin of {}", self.branch));
        twin.new.draft = draft;
        let local = twin.new.branch.clone();
        self.world.checkout.git(&["branch", &local, &self.branch]);
        twin.targeting(target).publish(local)
    }

    pub fn rebase(&self) {
        self.world.checkout.git(&["rebase", "--quiet", "main", &self.branch]);
        self.force_push();
    }

    /// Publishes the branch as it is in the clone.
    pub fn force_push(&self) {
        if let Some(forge) = self.world.hosted() {
            self.world.checkout.git(&["push", "--quiet", &self.remote, &self.refspec]);
            forge.pushed(self.number, &self.head());
        }
    }

    /// Like [`Self::force_push`], by this user. Not for a fork.
    pub fn force_push_as(&self, user: User) {
        let forge = self.world.forge();
        self.world.checkout.git(&["push", "--quiet", &forge.remote(user), &self.refspec]);
        forge.pushed_by(user, self.number, &self.head());
    }

    pub fn edit(&self, edit: Edit<'_>) {
        self.world.forge().edit_pull(self.number, edit);
    }

    pub fn comment(&self, author: User, body: &str) -> i64 {
        self.world.forge().comment(self.number, author, body)
    }

    pub fn merge(&self) -> Result<(), String> {
        self.world.forge().merge(self.number)
    }

    pub fn threads(&self) -> Vec<Thread> {
        self.world.forge().threads(self.number)
    }

    pub fn status(&self) -> Option<Status> {
        self.world.forge().status(self.number, CONTEXT)
    }

    pub fn state(&self) -> Option<State> {
        self.status().map(|status| status.state)
    }

    pub fn bot_comments(&self) -> Vec<Note> {
        let mut comments = self.world.forge().comments(self.number);
        comments.retain(|comment| comment.author == User::Bot.login());
        comments
    }

    /// The seats' comments for one rally.
    pub fn receipts(&self, rally: u32) -> Vec<Note> {
        let mut comments = self.bot_comments();
        comments.retain(|comment| first_line(comment).contains(&format!(" / rally {rally} / ")));
        comments
    }

    /// Their first lines, sorted.
    pub fn markers(&self, rally: u32) -> Vec<String> {
        let mut lines: Vec<_> = self.receipts(rally).iter().map(first_line).collect();
        lines.sort();
        lines
    }

    /// There must be exactly one.
    #[track_caller]
    pub fn summary(&self) -> Note {
        let mut comments = self.bot_comments();
        comments.retain(|comment| comment.body.contains(SUMMARY));
        assert_eq!(comments.len(), 1, "one summary, in {:#?}", self.bot_comments());
        comments.remove(0)
    }
}

fn first_line(note: &Note) -> String {
    note.body.lines().next().unwrap_or_default().into()
}
