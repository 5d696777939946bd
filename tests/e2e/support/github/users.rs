//! What people do on the fake GitHub and see there, as on every forge under test.

use super::auth::{READ_ONLY, Token};
use super::state::{BODY_LIMIT, Comment, PullState};
use super::state::{NEIGHBOUR, OWNER};
use super::{GitHub, PERSONAL_TOKEN};
use crate::support::checkout::git;
use crate::support::forge::{Edit, Forge, NewPull, Note, Status, Thread, User};
use crate::support::traffic::Traffic;

impl Forge for GitHub {
    fn variables(&self) -> Vec<(&'static str, String)> {
        vec![
            ("RALLYGATE_REPO", format!("{}/{}", self.url(), Self::REPOSITORY)),
            ("RALLYGATE_FORGE", "github".into()),
            ("RALLYGATE_TOKEN", PERSONAL_TOKEN.into()),
        ]
    }

    fn traffic(&self) -> &Traffic {
        &self.server.traffic
    }

    fn make_public(&self) {
        self.state().git.make_public();
    }

    fn commit_email(&self) -> String {
        format!("{}+{}@users.noreply.127.0.0.1", User::Bot.id(), User::Bot.login())
    }

    fn body_limit(&self) -> usize {
        BODY_LIMIT
    }

    fn remote(&self, _: User) -> String {
        self.state().dir().display().to_string()
    }

    fn fork(&self, user: User) -> String {
        let state = self.state();
        let fork = state.fork_dir(user).display().to_string();
        if !state.fork_dir(user).exists() {
            git(&state.dir(), &["clone", "--quiet", "--bare", "--template=", ".", &fork]);
        }
        fork
    }

    fn neighbour(&self) -> (String, String) {
        let name = format!("{OWNER}/{NEIGHBOUR}");
        (name.clone(), self.host.create_with_commits_by_id(&name).display().to_string())
    }

    fn delete_fork(&self, user: User) {
        std::fs::remove_dir_all(self.state().fork_dir(user)).unwrap();
    }

    fn pushed(&self, pull: u64, head: &str) {
        let mut state = self.state();
        state.synchronize(pull);
        assert_eq!(state.pull(pull).head, head);
    }

    fn pushed_by(&self, user: User, pull: u64, head: &str) {
        self.pushed(pull, head);
        self.state().touch(pull).pushes.last_mut().unwrap().1 = user;
    }

    fn open_pull(&self, pull: &NewPull) -> u64 {
        let mut state = self.state();
        let number = state.add_pull(pull.clone(), String::new(), String::new());
        state.synchronize(number);
        number
    }

    fn edit_pull(&self, pull: u64, edit: Edit<'_>) {
        let mut state = self.state();
        let pull = state.touch(pull);
        match edit {
            Edit::Draft(draft) => pull.new.draft = draft,
            Edit::Description(description) => pull.new.description = description.into(),
            Edit::Target(branch) => {
                pull.new.target = branch.into();
                pull.moves.push(("BaseRefChangedEvent", pull.updated_at));
            }
            Edit::Reopen => pull.state = PullState::Open,
            Edit::Close => pull.state = PullState::Closed,
        }
    }

    fn open_issue(&self, author: User, title: &str, body: &str) -> u64 {
        self.state().add_issue(author.login(), title, body)
    }

    fn comment(&self, pull: u64, author: User, body: &str) -> i64 {
        self.comment_as(pull, Some(author.login()), body)
    }

    fn edit_comment(&self, pull: u64, id: i64, _: User, body: &str) {
        let mut state = self.state();
        let now = state.now();
        state.comments_mut(pull).iter_mut().find(|it| it.id == id).unwrap().edit(body, now);
    }

    fn delete_comment(&self, pull: u64, id: i64, _: User) {
        self.state().comments_mut(pull).retain(|comment| comment.id != id);
    }

    fn comments(&self, pull: u64) -> Vec<Note> {
        self.state().comments_of(pull).iter().map(note).collect()
    }

    fn threads(&self, pull: u64) -> Vec<Thread> {
        let state = self.state();
        let threads = state.pull(pull).threads.iter().map(|thread| Thread {
            path: thread.path.clone(),
            line: thread.line,
            notes: thread.notes.iter().map(note).collect(),
            resolved: Some(thread.resolver.is_some()),
        });
        threads.collect()
    }

    fn reply(&self, pull: u64, thread: &Thread, author: User, body: &str) {
        self.state().reply(pull, thread.notes[0].id, author.login(), body).unwrap();
    }

    fn status(&self, pull: u64, context: &str) -> Option<Status> {
        let head = self.state().pull(pull).head.clone();
        self.commit_status(&head, context)
    }

    fn protect(&self, branch: &str) {
        self.state().protected.push(branch.into());
    }

    fn make_bot_read_only(&self) {
        self.state().tokens.insert(PERSONAL_TOKEN.into(), Token::new(User::Bot.login(), READ_ONLY));
    }

    fn merge(&self, number: u64) -> Result<(), String> {
        let mut state = self.state();
        let pull = state.pull(number);
        if pull.state != PullState::Open || pull.new.draft {
            return Err("405 Pull Request is not mergeable".into());
        }
        state.admits(&pull.new.target, &pull.head)?;
        let commit = state.merge_commit(number, &state.tip(&pull.new.target))?;
        state.land(number, &commit);
        Ok(())
    }
}

fn note(comment: &Comment) -> Note {
    let author = comment.author.clone().unwrap_or("ghost".into());
    Note { id: comment.id, author, body: comment.body.clone() }
}
