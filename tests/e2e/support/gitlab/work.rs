//! Issues, branches, jobs and the merge train, as people see them on the fake GitLab.

use super::GitLab;
use super::issues::Issue;
use crate::support::forge::{State, User};
use crate::support::git_http::forbid_pushes;
use crate::support::tracking::{IssueView, PullView, Tracking};

impl Tracking for GitLab {
    fn issues(&self) -> Vec<IssueView> {
        let view = |(iid, issue): (&u64, &Issue)| IssueView {
            number: *iid,
            title: issue.title.clone(),
            body: issue.body.clone(),
            author: issue.author.login().into(),
            open: issue.open,
            labels: issue.labels.iter().map(|(name, ..)| name.clone()).collect(),
        };
        self.project().issues.iter().map(view).collect()
    }

    fn label_issue(&self, issue: u64, user: User, label: &str) {
        self.project().label(issue, user, label);
    }

    fn close_issue(&self, issue: u64, _: User) {
        self.project().close_issue(issue);
    }

    fn view_pull(&self, pull: u64) -> PullView {
        let project = self.project();
        let request = project.request(pull);
        PullView {
            title: request.title.clone(),
            description: request.description.clone(),
            author: request.author.login().into(),
            head: request.sha.clone(),
            draft: request.draft,
            open: request.state == "opened",
            merged: request.state == "merged",
        }
    }

    fn pull_of(&self, branch: &str) -> Option<u64> {
        self.project()
            .requests
            .values()
            .rfind(|it| it.fork.is_none() && it.source == branch)
            .map(|it| it.iid)
    }

    fn set_check(&self, pull: u64, name: &str, state: State) {
        let status = match state {
            State::Success => "success",
            State::Pending => "running",
            State::Failure | State::Error => "failed",
        };
        let mut project = self.project();
        let pipeline = project.current_pipeline(pull).expect("the head has a pipeline").id;
        project.set_job(pipeline, name, status);
    }

    fn forbid_pushes(&self, branch: &str) {
        forbid_pushes(&self.project().dir, branch);
    }

    fn enable_queue(&self) -> bool {
        self.project().train = Some(Vec::new());
        true
    }

    fn queued(&self) -> Vec<u64> {
        self.project().train.clone().unwrap_or_default()
    }
}
