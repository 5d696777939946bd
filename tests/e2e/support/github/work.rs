//! Issues, branches, checks and the merge queue, as people see them on the fake GitHub.

use super::GitHub;
use super::issues::Issue;
use super::state::PullState;
use crate::support::forge::{State, User};
use crate::support::git_http::forbid_pushes;
use crate::support::tracking::{IssueView, PullView, Tracking};

impl Tracking for GitHub {
    fn issues(&self) -> Vec<IssueView> {
        let view = |issue: &Issue| IssueView {
            number: issue.number,
            title: issue.title.clone(),
            body: issue.body.clone(),
            author: issue.author.clone(),
            open: issue.open,
            labels: issue.labels.iter().map(|(name, ..)| name.clone()).collect(),
        };
        self.state().issues.iter().map(view).collect()
    }

    fn label_issue(&self, issue: u64, user: User, label: &str) {
        self.state().label(issue, user.login(), label);
    }

    fn close_issue(&self, issue: u64, _: User) {
        self.state().touch_issue(issue).open = false;
    }

    fn view_pull(&self, pull: u64) -> PullView {
        let state = self.state();
        let pull = state.pull(pull);
        PullView {
            title: pull.new.title.clone(),
            description: pull.new.description.clone(),
            author: pull.new.author.login().into(),
            head: pull.head.clone(),
            draft: pull.new.draft,
            open: pull.state == PullState::Open,
            merged: matches!(pull.state, PullState::Merged(_)),
        }
    }

    fn pull_of(&self, branch: &str) -> Option<u64> {
        self.state()
            .pulls
            .iter()
            .rfind(|it| !it.new.from_fork && it.new.branch == branch)
            .map(|it| it.number)
    }

    fn set_check(&self, pull: u64, name: &str, state: State) {
        self.run_workflow(&self.view_pull(pull).head, "CI", Some((name, state)));
    }

    fn forbid_pushes(&self, branch: &str) {
        forbid_pushes(&self.state().dir(), branch);
    }

    fn enable_queue(&self) -> bool {
        self.configure(|settings| settings.has_queue = true);
        true
    }

    fn queued(&self) -> Vec<u64> {
        self.state().queue.iter().map(|entry| entry.pull).collect()
    }
}
