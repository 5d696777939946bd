//! GitLab, hosted or self-managed.

mod api;
mod audit;
mod checks;
mod edits;
mod issues;
mod locate;
mod members;
mod merge_requests;
mod merges;
mod notes;
mod observe;
mod pulls;
mod quick_actions;
mod reviews;
mod statuses;
mod threads;

use std::collections::HashMap;
use std::fmt;
use std::hash::Hash;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use jiff::Timestamp;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use secrecy::{ExposeSecret as _, SecretString};
use serde::Deserialize;

use self::api::{Api, repeatable};
use crate::domain::facts::Repository;
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::ids::{Branch, CommentId, Login, Number, Oid, Subject};
use crate::forge::{Connection, Credential, Hosted};
use crate::git::Remote;

struct GitLab {
    api: Api,
    project: u64,
    has_issues: bool,
    merging: merges::Settings,
    repository: Repository,
    /// The ids of the users met so far, by lower-case login.
    user_ids: Memo<String, u64>,
    /// Each merge request's diff, as last seen.
    diffs: Memo<Number, merge_requests::DiffRefs>,
    /// The head that each pipeline on a temporary merge commit was made for.
    merged_heads: Memo<u64, Oid>,
    /// Whether each note had been edited, and its update time when we learned that.
    edits: Memo<CommentId, (Timestamp, bool)>,
    /// The heading of each note that stands in for a refused thread.
    headings: Memo<CommentId, String>,
}

#[derive(Deserialize)]
struct Project {
    id: u64,
    path_with_namespace: String,
    default_branch: Option<Branch>,
    issues_enabled: Option<bool>,
    #[serde(flatten)]
    merging: merges::Settings,
}

#[derive(Clone, Deserialize)]
struct User {
    id: u64,
    username: Login,
}

/// Finds the project, and whom the token acts as.
pub async fn connect(connection: Connection) -> Result<Hosted> {
    let token = api_token(&connection.credential)?;
    let site = locate::site(&connection).await?;
    let api = Api::new(&site, token.clone(), connection.deadline)?;
    let me: User = api.get(repeatable("find the token's user"), "user").await?;
    let handle = connection.project_id.map_or_else(|| encode(&site.path), |id| id.to_string());
    let action = format!("read the project {}", site.path);
    let project: Project = api.get(repeatable(&action), &format!("projects/{handle}")).await?;
    let name = project.path_with_namespace;
    let default_branch = project.default_branch.ok_or_else(|| {
        Fault::new(
            Code::Unauthorized,
            format!("{name} shows this token no default branch"),
            "give the token's user the Developer role, and push a first commit if there is none",
        )
    })?;
    let remote = Remote {
        url: locate::under(&site.server, &format!("{name}.git")),
        username: "oauth2".into(),
        password: Arc::new(token),
    };
    let forge = GitLab {
        api,
        project: project.id,
        has_issues: project.issues_enabled != Some(false),
        merging: project.merging,
        repository: Repository { name, default_branch, me: me.username },
        user_ids: Memo::default(),
        diffs: Memo::default(),
        merged_heads: Memo::default(),
        edits: Memo::default(),
        headings: Memo::default(),
    };
    Ok(Hosted::new(forge, remote))
}

const TOKEN_HINT: &str = "set RALLYGATE_TOKEN to a token with the `api` scope and the Developer \
    role: a project access token, or the personal access token of a service account or bot user";

fn api_token(credential: &Credential) -> Result<SecretString> {
    match credential {
        Credential::Token(token) if token.expose_secret().contains("glcbt-") => Err(Fault::new(
            Code::Unauthorized,
            "the token is CI_JOB_TOKEN, which GitLab lets write neither notes nor statuses",
            TOKEN_HINT,
        )),
        Credential::Token(token) => Ok(token.clone()),
        Credential::App { .. } => {
            Err(Fault::new(Code::InvalidInput, "a GitHub App cannot act on GitLab", TOKEN_HINT))
        }
    }
}

impl GitLab {
    /// The API path of something in the project.
    fn path(&self, tail: &str) -> String {
        format!("projects/{}/{tail}", self.project)
    }

    /// The user's login. Their id is kept, as roles are looked up by id.
    fn meet(&self, user: User) -> Login {
        self.user_ids.put(user.username.as_ref().to_ascii_lowercase(), user.id);
        user.username
    }
}

fn iid(subject: &Subject) -> Result<Number> {
    match subject {
        Subject::Pull(number) => Ok(*number),
        other => Err(Fault::new(
            Code::InvalidInput,
            format!("`{other}` is not a merge request"),
            "give the merge request's number or URL",
        )),
    }
}

/// What takes notes. Merge requests and issues are numbered apart.
#[derive(Clone, Copy)]
enum Topic {
    Request(Number),
    Issue(Number),
}

impl Topic {
    fn of(subject: &Subject) -> Result<Self> {
        match subject {
            Subject::Issue(number) => Ok(Self::Issue(*number)),
            other => iid(other).map(Self::Request),
        }
    }

    /// The path of something in it, below the project's.
    fn path(self, tail: &str) -> String {
        match self {
            Self::Request(iid) => format!("merge_requests/{iid}/{tail}"),
            Self::Issue(iid) => format!("issues/{iid}/{tail}"),
        }
    }
}

impl fmt::Display for Topic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Request(iid) => write!(f, "merge request !{iid}"),
            Self::Issue(iid) => write!(f, "issue #{iid}"),
        }
    }
}

fn encode(text: &str) -> String {
    utf8_percent_encode(text, NON_ALPHANUMERIC).to_string()
}

/// What one reply has told us and a later call needs.
struct Memo<K, V>(Mutex<HashMap<K, V>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Eq + Hash, V: Clone> Memo<K, V> {
    fn lock(&self) -> MutexGuard<'_, HashMap<K, V>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn get(&self, key: &K) -> Option<V> {
        self.lock().get(key).cloned()
    }

    fn put(&self, key: K, value: V) {
        self.lock().insert(key, value);
    }
}
