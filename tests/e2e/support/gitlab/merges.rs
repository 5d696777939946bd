//! How the fake's merge requests open, change and merge.

use serde_json::json;

use super::pipelines::{Kind, Pipeline};
use super::project::{DEVELOPER, MAINTAINER, Project, refuse, user_id};
use super::routes::{Answer, Request};
use crate::support::checkout::{git, git_command};
use crate::support::forge::{NewPull, User};
use crate::support::tracking::closed_by;

impl Project {
    pub fn may_merge(&self, iid: u64, user: User) -> bool {
        self.role(user)
            >= if self.protected.contains(&self.request(iid).target) {
                MAINTAINER
            } else {
                DEVELOPER
            }
    }

    pub fn merge_status(&self, iid: u64) -> &'static str {
        let request = self.request(iid);
        let conflicts = || {
            let merge = [
                "merge-tree",
                "--write-tree",
                &format!("refs/heads/{}", request.target),
                &request.sha,
            ];
            !git_command(&self.dir).args(merge).output().unwrap().status.success()
        };
        let pipeline = self.current_pipeline(iid).map(Pipeline::status);
        match request.state {
            "opened" if request.draft => "draft_status",
            "opened" if conflicts() => "conflict",
            "opened" if self.pipelines_must_succeed && pipeline != Some("success") => {
                "ci_must_pass"
            }
            "opened" => "mergeable",
            _ => "not_open",
        }
    }

    pub fn merge(&mut self, iid: u64, squash: bool) -> Result<(), String> {
        match self.merge_status(iid) {
            "mergeable" => {}
            status => return Err(format!("405 Method Not Allowed: {status}")),
        }
        let target = format!("refs/heads/{}", self.request(iid).target);
        let commit = self.merge_commit(iid, squash);
        git(&self.dir, &["update-ref", &target, &commit]);
        let request = self.touch(iid);
        request.merge_commit = Some(commit);
        (request.state, request.merged_at) = ("merged", Some(request.updated_at));
        let mut closed =
            if request.target == "main" { closed_by(&request.description) } else { Vec::new() };
        closed.retain(|issue| self.issues.contains_key(issue));
        closed.into_iter().for_each(|issue| self.close_issue(issue));
        Ok(())
    }
}

impl Request<'_> {
    /// The title without the mark of a draft, and whether it had one.
    fn title(&self) -> Option<(String, bool)> {
        let title = self.body["title"].as_str()?;
        Some((title.trim_start_matches("Draft: ").into(), title.starts_with("Draft: ")))
    }

    pub fn propose(&self, project: &mut Project) -> Answer {
        let [branch, target] = ["source_branch", "target_branch"]
            .map(|name| self.body[name].as_str().unwrap().to_owned());
        if project.role(self.user) < DEVELOPER {
            return refuse(403, "403 Forbidden");
        }
        let mut open =
            project.requests.values().filter(|it| it.state == "opened" && it.fork.is_none());
        if open.any(|it| it.source == branch && it.target == target) {
            return refuse(
                409,
                json!(["Another open merge request already exists for this source branch"]),
            );
        }
        let ((title, draft), description) =
            (self.title().unwrap(), project.description(self.user, &self.body));
        let new = NewPull {
            author: self.user,
            title,
            description,
            branch,
            from_fork: false,
            target,
            draft,
        };
        let iid = project.open(&new, None);
        self.one(project.request_json(iid, self.user))
    }

    pub fn update(&self, project: &mut Project, iid: u64) -> Answer {
        if project.role(self.user) < DEVELOPER {
            return refuse(403, "403 Forbidden");
        }
        let request = project.touch(iid);
        if let Some(title) = self.title() {
            (request.title, request.draft) = title;
        }
        if let Some(ids) = self.body["reviewer_ids"].as_array() {
            let state = |user| {
                request.reviewers.iter().find(|it| it.0 == user).map_or("unreviewed", |it| it.1)
            };
            let named = User::ALL.into_iter().filter(|user| ids.contains(&user_id(*user).into()));
            request.reviewers = named.map(|user| (user, state(user))).collect();
        }
        self.one(project.request_json(iid, self.user))
    }

    /// A plain merge skips the train.
    pub fn merge(&self, project: &mut Project, iid: u64, by_train: bool) -> Answer {
        if !project.may_merge(iid, self.user) {
            return refuse(401, "401 Unauthorized");
        }
        if project.merge_status(iid) != "mergeable" {
            return refuse(if by_train { 400 } else { 405 }, "Method Not Allowed");
        }
        if self.body["sha"].as_str().is_some_and(|sha| sha != project.request(iid).sha) {
            return refuse(409, "SHA does not match HEAD of source branch");
        }
        if !by_train {
            project.merge(iid, self.body["squash"] == true).unwrap();
            return self.one(project.request_json(iid, self.user));
        }
        match &mut project.train {
            Some(train) if !train.contains(&iid) => train.push(iid),
            _ => return refuse(400, "Failed to merge"),
        }
        project.run_pipeline(iid, Kind::Train);
        self.one(json!([{"merge_request": {"iid": iid}}]))
    }
}
