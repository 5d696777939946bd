//! The fake's one project: its members, issues and merge requests.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::issues::Issue;
use super::notes::Stored;
use super::pipelines::{Kind, Pipeline};
use crate::support::checkout::git;
use crate::support::forge::{Edit, NewPull, User};
use crate::support::git_http::GitAccess;
use crate::support::traffic::Traffic;

pub const PROJECT_ID: u64 = 4711;
/// The bot's token with the scope `api`, its token with `read_api`, and a job's token.
pub const TOKEN: &str = "glpat-api";
pub const READ_TOKEN: &str = "glpat-read";
pub const JOB_TOKEN: &str = "glcbt-job";

pub const REPORTER: u32 = 20;
pub const DEVELOPER: u32 = 30;
pub const MAINTAINER: u32 = 40;

/// A status code and a body.
#[derive(Debug)]
pub struct Refusal(pub u16, pub Value);

pub fn refuse<T>(status: u16, message: impl Into<Value>) -> Result<T, Refusal> {
    Err(Refusal(status, json!({"message": message.into()})))
}

pub struct MergeRequest {
    pub iid: u64,
    pub author: User,
    pub title: String,
    pub description: String,
    pub draft: bool,
    pub state: &'static str,
    pub source: String,
    pub fork: Option<PathBuf>,
    pub target: String,
    pub sha: String,
    /// The merge base, and the target's tip, when the diff was last computed.
    pub base_sha: String,
    pub start_sha: String,
    /// Stays on an old head's pipeline until there is a new one.
    pub head_pipeline: Option<u64>,
    pub updated_at: Timestamp,
    pub merged_at: Option<Timestamp>,
    pub merge_commit: Option<String>,
    pub approvers: Vec<User>,
    /// With the state of each one's review.
    pub reviewers: Vec<(User, &'static str)>,
    /// When each version of the diff was made, and for which head.
    pub versions: Vec<(Timestamp, String)>,
}

#[derive(Default)]
pub struct Project {
    pub path: String,
    pub url: String,
    pub dir: PathBuf,
    pub clock: Traffic,
    last_moment: Timestamp,
    last_id: u64,
    pub roles: HashMap<User, u32>,
    pub groups: HashMap<String, Vec<User>>,
    /// The merge train, if the project has one.
    pub train: Option<Vec<u64>>,
    pub issues: BTreeMap<u64, Issue>,
    pub requests: BTreeMap<u64, MergeRequest>,
    pub notes: BTreeMap<i64, Stored>,
    pub pipelines: BTreeMap<u64, Pipeline>,
    /// The pipeline that each push starts.
    pub on_push: Option<Kind>,
    pub pipelines_must_succeed: bool,
    /// Branches that only maintainers may update.
    pub protected: Vec<String>,
    /// `None` on the Free plan.
    pub push_rule: Option<Value>,
    /// The quick actions that notes have run.
    pub quick_actions: Vec<String>,
    /// How many more reads of a merge request find its diff not yet computed.
    pub reads_without_diff: u32,
    /// Files whose diff is too large to hold a position.
    pub collapsed: Vec<String>,
    /// As on older servers, a status for a missing pipeline makes a new one.
    pub makes_missing_pipelines: bool,
}

pub fn token_of(user: User) -> String {
    if user == User::Bot { TOKEN.into() } else { format!("glpat-{}", user.login()) }
}

/// The owner of a token with the scope `api`.
pub fn owner_of(token: &str) -> Option<User> {
    User::ALL.into_iter().find(|user| token_of(*user) == token)
}

pub fn user_id(user: User) -> u64 {
    user.id()
}

pub fn user_json(user: User) -> Value {
    json!({"id": user_id(user), "username": user.login(), "name": user.login(), "state": "active"})
}

impl Project {
    pub fn new(path: &str, dir: PathBuf) -> Self {
        let roles = User::WRITERS
            .map(|user| (user, DEVELOPER))
            .into_iter()
            .chain([(User::Alice, MAINTAINER)]);
        let on_push = Some(Kind::Detached);
        Self { path: path.into(), dir, roles: roles.collect(), on_push, ..Self::default() }
    }

    pub fn role(&self, user: User) -> u32 {
        self.roles.get(&user).copied().unwrap_or(0)
    }

    pub fn git_access(&self, user: &str, token: &str) -> GitAccess {
        match token {
            _ if owner_of(token).is_some_and(|owner| self.role(owner) >= DEVELOPER) => {
                GitAccess::Write
            }
            _ if owner_of(token).is_some() || token == READ_TOKEN => GitAccess::Read,
            JOB_TOKEN if user == "gitlab-ci-token" => GitAccess::Read,
            _ => GitAccess::Denied,
        }
    }

    /// The time, in milliseconds, and never the same twice.
    pub fn moment(&mut self) -> Timestamp {
        let now = Timestamp::from_millisecond(self.clock.now().as_millisecond()).unwrap();
        self.last_moment = now.max(self.last_moment + SignedDuration::from_millis(1));
        self.last_moment
    }

    pub fn next_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id + 1000
    }

    pub fn next_iid(&self) -> u64 {
        (self.issues.len() + self.requests.len() + 1) as u64
    }

    pub fn request(&self, iid: u64) -> &MergeRequest {
        &self.requests[&iid]
    }

    /// The merge request, with its update time moved on.
    pub fn touch(&mut self, iid: u64) -> &mut MergeRequest {
        let now = self.moment();
        let request = self.requests.get_mut(&iid).unwrap();
        request.updated_at = now;
        request
    }

    pub fn open(&mut self, new: &NewPull, fork: Option<PathBuf>) -> u64 {
        let iid = self.add_request(new, fork);
        self.refresh(iid);
        iid
    }

    /// Still without a head.
    pub fn add_request(&mut self, new: &NewPull, fork: Option<PathBuf>) -> u64 {
        let iid = self.next_iid();
        let request = MergeRequest {
            iid,
            author: new.author,
            title: new.title.clone(),
            description: new.description.clone(),
            draft: new.draft,
            state: "opened",
            source: new.branch.clone(),
            fork,
            target: new.target.clone(),
            sha: String::new(),
            base_sha: String::new(),
            start_sha: String::new(),
            head_pipeline: None,
            updated_at: Timestamp::UNIX_EPOCH,
            merged_at: None,
            merge_commit: None,
            approvers: Vec::new(),
            reviewers: Vec::new(),
            versions: Vec::new(),
        };
        self.requests.insert(iid, request);
        iid
    }

    /// Follows a push to a branch of the project itself.
    pub fn follow(&mut self, branch: &str) {
        let tip = || git(&self.dir, &["rev-parse", &format!("refs/heads/{branch}")]);
        let from_it = self
            .requests
            .values()
            .filter(|it| it.state == "opened" && it.fork.is_none() && it.source == branch);
        for iid in from_it.filter(|it| it.sha != tip()).map(|it| it.iid).collect::<Vec<_>>() {
            self.refresh(iid);
        }
    }

    /// Follows a push to the source branch.
    pub fn refresh(&mut self, iid: u64) {
        self.refresh_by(iid, self.request(iid).author);
    }

    pub fn refresh_by(&mut self, iid: u64, pusher: User) {
        let request = self.request(iid);
        let old_head = request.sha.clone();
        let from = request.fork.as_ref().unwrap_or(&self.dir).to_str().unwrap();
        let head = format!("refs/merge-requests/{iid}/head");
        git(&self.dir, &["fetch", "-q", from, &format!("+refs/heads/{}:{head}", request.source)]);
        self.touch(iid).sha = git(&self.dir, &["rev-parse", &head]);
        self.compute_diff(iid);
        if !old_head.is_empty() && old_head != self.request(iid).sha {
            self.record(iid, pusher, "added 1 commit");
        }
        if let Some(kind) = self.on_push {
            self.run_pipeline(iid, kind);
        }
    }

    fn compute_diff(&mut self, iid: u64) {
        let request = self.request(iid);
        let start = git(&self.dir, &["rev-parse", &format!("refs/heads/{}", request.target)]);
        let base = git(&self.dir, &["merge-base", &start, &request.sha]);
        let request = self.touch(iid);
        (request.base_sha, request.start_sha) = (base, start);
        request.versions.push((request.updated_at, request.sha.clone()));
    }

    pub fn edit(&mut self, iid: u64, edit: Edit<'_>) {
        let request = self.touch(iid);
        match edit {
            Edit::Draft(draft) => request.draft = draft,
            Edit::Description(text) => request.description = text.into(),
            Edit::Reopen => request.state = "opened",
            Edit::Close => request.state = "closed",
            Edit::Target(branch) => {
                let old = std::mem::replace(&mut request.target, branch.into());
                self.system_note(iid, &format!("changed target branch from `{old}` to `{branch}`"));
                self.compute_diff(iid);
            }
        }
    }

    /// A commit that merges the head into the target's tip, which a train squashes.
    pub fn merge_commit(&self, iid: u64, squash: bool) -> String {
        let request = self.request(iid);
        let target = format!("refs/heads/{}", request.target);
        let tree = git(&self.dir, &["merge-tree", "--write-tree", &target, &request.sha]);
        let mut args = vec!["commit-tree", "-m", "Merge", &tree, "-p", &target];
        args.extend(if squash { vec![] } else { vec!["-p", &request.sha] });
        git(&self.dir, &args)
    }

    /// As a list shows it, without the pipeline and the diff.
    pub fn row_json(&self, request: &MergeRequest) -> Value {
        json!({
            "id": request.iid + 9000, "iid": request.iid, "project_id": PROJECT_ID,
            "title": format!("{}{}", if request.draft { "Draft: " } else { "" }, request.title),
            "description": Some(&request.description).filter(|text| !text.is_empty()),
            "state": request.state, "draft": request.draft, "author": user_json(request.author),
            "source_branch": request.source, "target_branch": request.target, "sha": request.sha,
            "updated_at": request.updated_at, "merged_at": request.merged_at,
            "merge_commit_sha": request.merge_commit, "squash_commit_sha": null,
            "merge_user": request.merged_at.map(|_| user_json(User::Bob)),
            "source_project_id": PROJECT_ID + u64::from(request.fork.is_some()),
            "reviewers": request.reviewers.iter().map(|(user, _)| user_json(*user)).collect::<Value>(),
            "merge_when_pipeline_succeeds": self.train.iter().flatten().any(|iid| *iid == request.iid),
            "web_url": format!("{}/-/merge_requests/{}", self.url, request.iid),
        })
    }

    pub fn request_json(&mut self, iid: u64, reader: User) -> Value {
        let computed = self.reads_without_diff == 0;
        self.reads_without_diff = self.reads_without_diff.saturating_sub(1);
        let request = self.request(iid);
        let mut json = self.row_json(request);
        json["head_pipeline"] = request.head_pipeline.map(|id| self.pipeline(id).json()).into();
        let refs = json!({
            "base_sha": request.base_sha, "start_sha": request.start_sha, "head_sha": request.sha,
        });
        json["detailed_merge_status"] = self.merge_status(iid).into();
        json["user"] = json!({"can_merge": self.may_merge(iid, reader)});
        json["diff_refs"] = computed.then_some(refs).into();
        json
    }
}
