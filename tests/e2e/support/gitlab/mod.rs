//! A stateful fake of GitLab, which refuses what the real one refuses.
//!
//! `routes` holds its API. This file, `people` and `work` hold its users, and the rest its rules.

mod issues;
mod merges;
mod notes;
mod people;
mod pipelines;
mod project;
mod routes;
mod work;

use std::sync::{Arc, Mutex, MutexGuard};

use axum::Router;
use serde_json::{Value, json};

pub use self::notes::Place;
pub use self::pipelines::{Kind, REVIEW_JOB};
pub use self::project::{JOB_TOKEN, PROJECT_ID, READ_TOKEN, TOKEN, token_of};
use self::project::{Project, REPORTER};
use super::checkout::git;
use super::forge::{Edit, Forge, NewPull, Note, State, Status, Thread, User};
use super::git_http::{GitHost, require_prefix};
use super::server::Server;
use super::traffic::Traffic;

pub struct GitLab {
    project: Arc<Mutex<Project>>,
    host: GitHost,
    server: Server,
}

impl GitLab {
    pub fn start() -> Arc<Self> {
        Self::at("", "acme/app")
    }

    /// With the project at `path`, on a server under `prefix`.
    pub fn at(prefix: &str, path: &str) -> Arc<Self> {
        let host = GitHost::new();
        let project = Arc::new(Mutex::new(Project::new(path, host.create(path))));
        let server = Server::start(prefix, |url| {
            project.lock().unwrap().url = format!("{url}/{path}");
            let api = Router::new().fallback(routes::answer).with_state(project.clone());
            let (for_git, for_push) = (project.clone(), project.clone());
            let access = move |_: &str, user: &str, token: &str| {
                for_git.lock().unwrap().git_access(user, token)
            };
            host.serve(api, access, move |branch| for_push.lock().unwrap().follow(branch))
        });
        project.lock().unwrap().clock = server.traffic.clone();
        Arc::new(Self { project, host, server })
    }

    /// Its whole state, for what only GitLab has. Requests wait while this is held.
    pub fn project(&self) -> MutexGuard<'_, Project> {
        self.project.lock().unwrap()
    }

    /// The predefined variables of a job in this pipeline or, with none, in a scheduled one.
    pub fn ci_variables(&self, pipeline: Option<u64>) -> Vec<(&'static str, String)> {
        let (project, url) = (self.project(), &self.server.url);
        let mut variables = vec![
            ("CI", "true".into()),
            ("GITLAB_CI", "true".into()),
            ("CI_SERVER_URL", url.clone()),
            ("CI_API_V4_URL", format!("{url}/api/v4")),
            ("CI_API_GRAPHQL_URL", format!("{url}/api/graphql")),
            ("CI_PROJECT_ID", PROJECT_ID.to_string()),
            ("CI_PROJECT_PATH", project.path.clone()),
            ("CI_PROJECT_URL", project.url.clone()),
            ("CI_DEFAULT_BRANCH", "main".into()),
            ("CI_JOB_TOKEN", JOB_TOKEN.into()),
        ];
        let Some(pipeline) = pipeline.map(|id| project.pipeline(id)) else {
            variables.push(("CI_PIPELINE_SOURCE", "schedule".into()));
            variables.push(("CI_COMMIT_BRANCH", "main".into()));
            return variables;
        };
        let merged = if pipeline.sha == pipeline.source_sha { "" } else { &pipeline.source_sha };
        variables.extend([
            ("CI_PIPELINE_SOURCE", "merge_request_event".into()),
            ("CI_PIPELINE_ID", pipeline.id.to_string()),
            ("CI_COMMIT_SHA", pipeline.sha.clone()),
            ("CI_MERGE_REQUEST_IID", pipeline.iid.to_string()),
            ("CI_MERGE_REQUEST_PROJECT_ID", PROJECT_ID.to_string()),
            ("CI_MERGE_REQUEST_PROJECT_PATH", project.path.clone()),
            ("CI_MERGE_REQUEST_PROJECT_URL", project.url.clone()),
            ("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA", merged.into()),
            ("CI_MERGE_REQUEST_TARGET_BRANCH_NAME", project.request(pipeline.iid).target.clone()),
        ]);
        variables.retain(|(name, _)| *name != "CI_PROJECT_ID");
        variables.push(("CI_PROJECT_ID", pipeline.project_id.to_string()));
        variables
    }

    /// Adds a push rule for the start of each commit's message.
    pub fn require_prefix(&self, prefix: &str) {
        let mut project = self.project();
        require_prefix(&project.dir, prefix);
        project.push_rule = Some(json!({
            "commit_message_regex": format!("^{prefix}"), "commit_message_negative_regex": null,
            "branch_name_regex": "", "commit_committer_check": true, "reject_unsigned_commits": null,
        }));
    }

    /// What the last push under that rule sent with `--push-option`.
    pub fn push_options(&self) -> String {
        std::fs::read_to_string(self.project().dir.join("push-option")).unwrap()
    }

    fn fork_path(user: User) -> String {
        format!("{}/app", user.login())
    }
}

impl Forge for GitLab {
    fn variables(&self) -> Vec<(&'static str, String)> {
        vec![
            ("RALLYGATE_REPO", self.project().url.clone()),
            ("RALLYGATE_FORGE", "gitlab".into()),
            ("RALLYGATE_TOKEN", TOKEN.into()),
        ]
    }

    fn traffic(&self) -> &Traffic {
        &self.server.traffic
    }

    fn make_public(&self) {
        self.host.make_public();
    }

    fn body_limit(&self) -> usize {
        notes::BODY_CHARS
    }

    fn has_pipelines(&self) -> bool {
        true
    }

    fn remote(&self, _: User) -> String {
        self.project().dir.display().to_string()
    }

    fn fork(&self, user: User) -> String {
        let dir = self.host.dir(&Self::fork_path(user));
        if !dir.exists() {
            self.host.create(&Self::fork_path(user));
            git(&dir, &["fetch", "--quiet", &self.remote(user), "main:main"]);
        }
        dir.display().to_string()
    }

    fn neighbour(&self) -> (String, String) {
        (
            "acme/tools/policies".into(),
            self.host.create_with_commits_by_id("acme/tools/policies").display().to_string(),
        )
    }

    fn delete_fork(&self, user: User) {
        std::fs::remove_dir_all(self.host.dir(&Self::fork_path(user))).unwrap();
    }

    fn pushed(&self, pull: u64, head: &str) {
        let mut project = self.project();
        project.refresh(pull);
        assert_eq!(project.request(pull).sha, head);
    }

    fn pushed_by(&self, user: User, pull: u64, _: &str) {
        self.project().refresh_by(pull, user);
    }

    fn open_pull(&self, pull: &NewPull) -> u64 {
        let fork = pull.from_fork.then(|| self.host.dir(&Self::fork_path(pull.author)));
        self.project().open(pull, fork)
    }

    fn edit_pull(&self, pull: u64, edit: Edit<'_>) {
        self.project().edit(pull, edit);
    }

    fn open_issue(&self, author: User, title: &str, body: &str) -> u64 {
        self.project().add_issue(author, title, body)
    }

    fn comment(&self, pull: u64, author: User, body: &str) -> i64 {
        self.project().write_note(pull, author, body, Place::Alone).unwrap()
    }

    fn edit_comment(&self, pull: u64, id: i64, editor: User, body: &str) {
        self.project().edit_note(pull, id, editor, body).unwrap();
    }

    fn delete_comment(&self, _: u64, id: i64, _: User) {
        self.project().notes.remove(&id).unwrap();
    }

    fn comments(&self, pull: u64) -> Vec<Note> {
        let project = self.project();
        let notes = project.notes_of(pull).filter(|note| !note.system && note.position.is_none());
        notes.map(notes::Stored::seen).collect()
    }

    fn threads(&self, pull: u64) -> Vec<Thread> {
        let project = self.project();
        let thread = |notes: Vec<&notes::Stored>| {
            let position: &Value = notes[0].position.as_ref()?;
            let line = position["new_line"].as_u64().or(position["old_line"].as_u64())?;
            Some(Thread {
                path: position["new_path"].as_str()?.into(),
                line: line.try_into().unwrap(),
                resolved: Some(notes.iter().all(|note| note.resolved)),
                notes: notes.into_iter().map(notes::Stored::seen).collect(),
            })
        };
        project.discussions(pull).into_iter().filter_map(thread).collect()
    }

    fn reply(&self, pull: u64, thread: &Thread, author: User, body: &str) {
        self.project().write_note(pull, author, body, Place::Under(thread.notes[0].id)).unwrap();
    }

    fn status(&self, pull: u64, context: &str) -> Option<Status> {
        let project = self.project();
        let job = project.current_pipeline(pull)?.shown().find(|job| job.name == context)?;
        let state = match job.status.as_str() {
            "success" => State::Success,
            "pending" | "running" => State::Pending,
            _ => State::Failure,
        };
        Some(Status { state, description: job.description.clone().unwrap_or_default() })
    }

    /// GitLab cannot require a status by name: this is "Pipelines must succeed" and the shipped job.
    fn protect(&self, _: &str) {
        self.project().pipelines_must_succeed = true;
    }

    fn make_bot_read_only(&self) {
        self.project().roles.insert(User::Bot, REPORTER);
    }

    fn merge(&self, pull: u64) -> Result<(), String> {
        self.project().merge(pull, false)
    }
}
