//! The fake's pipelines, whose status follows from their CI jobs and their external statuses.

use serde_json::{Value, json};

use super::project::{DEVELOPER, MAINTAINER, PROJECT_ID, Project, Refusal, refuse, user_json};
use crate::support::checkout::{git, git_command};
use crate::support::forge::User;

/// The shipped job. Unless a test ends it, it runs until its pipeline has an external status.
pub const REVIEW_JOB: &str = "rallygate-review";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Branch,
    /// The same for a commit that says `[skip ci]`. It has no jobs.
    Skipped,
    /// A merge-request pipeline on the head, in the target's project even for a fork.
    Detached,
    /// The same, in the fork.
    InFork,
    MergedResults,
    Train,
}

pub struct Job {
    id: u64,
    pub name: String,
    pub status: String,
    pub description: Option<String>,
    url: Option<String>,
    /// Who posted it; `None` for a CI job.
    poster: Option<User>,
    /// Hidden by a later job of its name.
    retried: bool,
}

pub struct Pipeline {
    pub id: u64,
    pub iid: u64,
    pub project_id: u64,
    pub sha: String,
    /// The merge request's head when it started.
    pub source_sha: String,
    git_ref: String,
    jobs: Vec<Job>,
}

impl Pipeline {
    pub fn shown(&self) -> impl Iterator<Item = &Job> {
        self.jobs.iter().filter(|job| !job.retried)
    }

    pub fn status(&self) -> &'static str {
        let any = |status: &str| self.shown().any(|job| job.status == status);
        match ["running", "pending", "failed", "canceled"].into_iter().find(|status| any(status)) {
            Some("pending") => "running",
            None if self.jobs.is_empty() => "skipped",
            found => found.unwrap_or("success"),
        }
    }

    pub fn json(&self) -> Value {
        let poster = self.jobs.first().and_then(|job| job.poster);
        json!({
            "id": self.id, "project_id": self.project_id, "sha": self.sha, "ref": self.git_ref,
            "status": self.status(), "source": poster.map_or("push", |_| "external"),
            "user": user_json(poster.unwrap_or(User::Bob)), "yaml_errors": null,
        })
    }

    fn job_json(&self, job: &Job) -> Value {
        json!({
            "id": job.id, "pipeline_id": self.id, "sha": self.sha, "ref": self.git_ref,
            "name": job.name, "status": job.status, "description": job.description,
            "target_url": job.url, "author": user_json(job.poster.unwrap_or(User::Bob)),
        })
    }

    /// Adds a job, or finds the poster's live one, even a hidden one. Either hides its namesakes.
    fn job(&mut self, id: u64, name: &str, poster: Option<User>) -> &mut Job {
        let at = self.live(name, poster).unwrap_or_else(|| {
            let (name, status) = (name.into(), "created".into());
            self.jobs.push(Job {
                id,
                name,
                status,
                description: None,
                url: None,
                poster,
                retried: false,
            });
            self.jobs.len() - 1
        });
        for (index, job) in self.jobs.iter_mut().enumerate() {
            job.retried |= job.name == name && index != at;
        }
        &mut self.jobs[at]
    }

    fn live(&self, name: &str, poster: Option<User>) -> Option<usize> {
        self.jobs.iter().position(|job| {
            job.name == name
                && job.poster == poster
                && matches!(&*job.status, "pending" | "running")
        })
    }
}

impl Project {
    pub fn pipeline(&self, id: u64) -> &Pipeline {
        &self.pipelines[&id]
    }

    /// The head pipeline, if it belongs to the present head. Only this one counts for a merge.
    pub fn current_pipeline(&self, iid: u64) -> Option<&Pipeline> {
        let request = self.request(iid);
        self.pipelines.get(&request.head_pipeline?).filter(|found| found.source_sha == request.sha)
    }

    /// Starts a pipeline whose tests pass at once, and makes it the head pipeline.
    pub fn run_pipeline(&mut self, iid: u64, kind: Kind) -> u64 {
        let (id, request) = (self.next_id(), self.request(iid));
        let at = |name| format!("refs/merge-requests/{iid}/{name}");
        let (git_ref, sha) = match kind {
            Kind::Branch | Kind::Skipped => (request.source.clone(), request.sha.clone()),
            Kind::Detached | Kind::InFork => (at("head"), request.sha.clone()),
            Kind::MergedResults => (at("merge"), self.merge_commit(iid, false)),
            Kind::Train => (at("train"), self.merge_commit(iid, true)),
        };
        if sha != request.sha {
            git(&self.dir, &["update-ref", &git_ref, &sha]);
        }
        let project_id = PROJECT_ID + u64::from(kind == Kind::InFork);
        let source_sha = request.sha.clone();
        let pipeline = Pipeline { id, iid, project_id, sha, source_sha, git_ref, jobs: Vec::new() };
        self.pipelines.insert(id, pipeline);
        if kind != Kind::Skipped {
            self.set_job(id, "test", "success");
            self.set_job(id, REVIEW_JOB, "running");
        }
        self.requests.get_mut(&iid).unwrap().head_pipeline = Some(id);
        id
    }

    /// Starts, ends or retries a CI job.
    pub fn set_job(&mut self, pipeline: u64, name: &str, status: &str) {
        let id = self.next_id();
        self.pipelines.get_mut(&pipeline).unwrap().job(id, name, None).status = status.into();
    }

    fn find_commit(&self, sha: &str) -> Result<(), Refusal> {
        let found = git_command(&self.dir).args(["cat-file", "-e", sha]).output().unwrap();
        if found.status.success() { Ok(()) } else { refuse(404, "404 Commit Not Found") }
    }

    fn pipelines_on<'a>(&'a self, sha: &'a str) -> impl Iterator<Item = &'a Pipeline> {
        self.pipelines
            .values()
            .filter(move |found| found.sha == sha && found.project_id == PROJECT_ID)
    }

    pub fn statuses(
        &self,
        sha: &str,
        pipeline: Option<&str>,
        stage: Option<&str>,
    ) -> Result<Vec<Value>, Refusal> {
        if self.pipelines_on(sha).next().is_none() {
            self.find_commit(sha)?;
        }
        let mut rows = Vec::new();
        for found in self.pipelines_on(sha) {
            let wanted = |job: &&Job| {
                pipeline.is_none_or(|id| id == found.id.to_string())
                    && stage.is_none_or(|stage| stage == job.poster.map_or("test", |_| "external"))
            };
            rows.extend(found.shown().filter(wanted).map(|job| found.job_json(job)));
        }
        Ok(rows)
    }

    /// A pipeline's CI jobs.
    pub fn jobs(&self, pipeline: &str) -> Result<Vec<Value>, Refusal> {
        let Some(found) = pipeline.parse().ok().and_then(|id| self.pipelines.get(&id)) else {
            return refuse(404, "404 Not found");
        };
        Ok(found
            .shown()
            .filter(|job| job.poster.is_none())
            .map(|job| found.job_json(job))
            .collect())
    }

    /// The newest pipeline that matches. With none, GitLab makes one.
    fn pipeline_for(&mut self, sha: &str, params: &Value) -> Result<u64, Refusal> {
        let (git_ref, wanted) = (params["ref"].as_str(), params["pipeline_id"].as_u64());
        let matches = |found: &&Pipeline| {
            git_ref.is_none_or(|name| name == found.git_ref)
                && wanted.is_none_or(|id| id == found.id)
        };
        if let Some(found) = self.pipelines_on(sha).filter(matches).last() {
            return Ok(found.id);
        }
        self.find_commit(sha)?;
        if wanted.is_some() && !self.makes_missing_pipelines {
            return refuse(404, "404 Pipeline for pipeline_id, sha and ref Not Found");
        }
        let id = self.next_id();
        let Some(request) = self.requests.values_mut().find(|request| request.sha == sha) else {
            return refuse(404, "404 References for commit Not Found");
        };
        request.head_pipeline.get_or_insert(id);
        let (iid, git_ref) = (request.iid, git_ref.unwrap_or(&request.source).into());
        let (sha, source_sha, project_id) = (sha.into(), sha.into(), PROJECT_ID);
        let pipeline = Pipeline { id, iid, project_id, sha, source_sha, git_ref, jobs: Vec::new() };
        self.pipelines.insert(id, pipeline);
        Ok(id)
    }

    pub fn post_status(&mut self, user: User, sha: &str, params: &Value) -> Result<Value, Refusal> {
        let text = |key: &str| params[key].as_str().filter(|text| !text.is_empty());
        let states = ["pending", "running", "success", "failed", "canceled", "skipped"];
        let Some(state) = text("state").filter(|state| states.contains(state)) else {
            return Err(Refusal(400, json!({"error": "state does not have a valid value"})));
        };
        if self.role(user) < DEVELOPER {
            return refuse(403, "403 Forbidden");
        }
        let (id, job_id) = (self.pipeline_for(sha, params)?, self.next_id());
        let source = &self.request(self.pipeline(id).iid).source;
        if self.protected.contains(source) && self.role(user) < MAINTAINER {
            return refuse(403, "403 Forbidden");
        }
        for key in ["description", "target_url"] {
            if text(key).is_some_and(|text| text.chars().count() > 255) {
                return refuse(400, json!({key: ["is too long (maximum is 255 characters)"]}));
            }
        }
        let name = text("name").unwrap_or("default");
        let pipeline = self.pipelines.get_mut(&id).unwrap();
        if pipeline.jobs.iter().any(|job| job.name == name && job.poster.is_none()) {
            return refuse(400, json!({"name": ["has already been taken"]}));
        }
        let from = pipeline.live(name, Some(user)).map(|at| pipeline.jobs[at].status.as_str());
        if let (Some(from), "pending") | (Some(from @ "running"), "running" | "skipped") =
            (from, state)
        {
            return refuse(400, format!("Cannot transition status via :enqueue from :{from}"));
        }
        let job = pipeline.job(job_id, name, Some(user));
        job.status = state.into();
        job.description = text("description").map(Into::into).or(job.description.take());
        job.url = text("target_url").map(Into::into).or(job.url.take());
        let job_id = job.id;
        if let Some(at) = pipeline.live(REVIEW_JOB, None) {
            pipeline.jobs[at].status = "success".into();
        }
        Ok(pipeline.job_json(pipeline.jobs.iter().find(|job| job.id == job_id).unwrap()))
    }
}
