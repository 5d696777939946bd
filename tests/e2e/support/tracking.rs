//! The part of a forge under test that is about work: issues, branches, checks and merges.

use super::forge::{State, User};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct IssueView {
    pub number: u64,
    pub title: String,
    pub body: String,
    pub author: String,
    pub open: bool,
    pub labels: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PullView {
    /// Without the mark of a draft.
    pub title: String,
    pub description: String,
    pub author: String,
    pub head: String,
    pub draft: bool,
    pub open: bool,
    pub merged: bool,
}

pub trait Tracking {
    /// Oldest first, open or not.
    fn issues(&self) -> Vec<IssueView>;

    #[track_caller]
    fn issue(&self, number: u64) -> IssueView {
        self.issues().into_iter().find(|issue| issue.number == number).expect("the issue exists")
    }

    /// Makes the label if there is none.
    fn label_issue(&self, issue: u64, user: User, label: &str);

    fn close_issue(&self, issue: u64, user: User);

    fn view_pull(&self, pull: u64) -> PullView;

    /// The newest pull request from this branch of the repository itself.
    fn pull_of(&self, branch: &str) -> Option<u64>;

    /// Another system reports on the pull request's head: a check run on GitHub, a job of the head
    /// pipeline on GitLab, and a status on Gitea.
    fn set_check(&self, pull: u64, name: &str, state: State);

    /// Refuses every push to the branch.
    fn forbid_pushes(&self, branch: &str);

    /// Turns on a merge queue or train for `main`, before the binary starts. False on Gitea.
    fn enable_queue(&self) -> bool {
        false
    }

    /// The pull requests that wait in it.
    fn queued(&self) -> Vec<u64> {
        Vec::new()
    }
}

/// The issues that a pull request's description closes.
pub fn closed_by(description: &str) -> Vec<u64> {
    let text = description.to_lowercase();
    let number = |rest: &str| rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok();
    text.split("closes #").skip(1).filter_map(number).collect()
}
