//! Connects to one repository on GitLab. The other modules add methods to the connection.

use std::sync::Arc;

use jiff::Timestamp;
use secrecy::{ExposeSecret as _, SecretString};
use serde::Deserialize;

use super::address::join_path;
use super::api::{Api, TOKEN_HINT, encode, repeatable};
use super::locate;
use super::memo::Memo;
use super::wire::{DiffRefs, MergeSettings, User};
use crate::domain::commits::Author;
use crate::domain::facts::Repository;
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::ids::{AccountId, Branch, CommentId, Login, Number, Oid};
use crate::forge::{Connection, Credential, Hosted};
use crate::git::Remote;

pub struct GitLab {
    pub api: Api,
    pub project: u64,
    pub has_issues: bool,
    pub merging: MergeSettings,
    pub repository: Repository,
    /// The ids of the users seen so far, by lower-case login.
    pub user_ids: Memo<String, u64>,
    /// Each merge request's diff, as last seen.
    pub diffs: Memo<Number, DiffRefs>,
    /// The head that each pipeline on a temporary merge commit was made for.
    pub tested_heads: Memo<u64, Oid>,
    /// What is known of whether each note was edited.
    pub edits: Memo<CommentId, EditState>,
    /// The heading of each fallback note, to put back when the note is edited.
    pub headings: Memo<CommentId, String>,
}

#[derive(Clone, Copy)]
pub struct EditState {
    pub edited: bool,
    /// The note's update time when that was learned.
    pub as_of: Timestamp,
}

/// The token's own user.
#[derive(Deserialize)]
struct Account {
    username: Login,
    name: Option<String>,
    email: Option<String>,
    commit_email: Option<String>,
}

#[derive(Deserialize)]
struct Project {
    id: u64,
    path_with_namespace: String,
    default_branch: Option<Branch>,
    issues_enabled: Option<bool>,
    #[serde(flatten)]
    merging: MergeSettings,
}

/// Finds the project, and whom the token acts as.
pub async fn connect(connection: Connection) -> Result<Hosted> {
    let token = api_token(&connection.credential)?;
    let address = locate::find_address(&connection).await?;
    let api = Api::new(&address, token.clone(), connection.deadline)?;
    let me: Account = api.get(repeatable("find the token's user"), "user").await?;
    let handle = connection.project_id.map_or_else(|| encode(&address.path), |id| id.to_string());
    let action = format!("read the project {}", address.path);
    let project: Project = api.get(repeatable(&action), &format!("projects/{handle}")).await?;
    let name = project.path_with_namespace;
    let default_branch = project.default_branch.ok_or_else(|| {
        Fault::new(
            Code::Unauthorized,
            format!("{name} shows this token no default branch"),
            "give the token's user the Developer role, and push a first commit if there is none",
        )
    })?;
    let url = join_path(&address.server, &format!("{name}.git"));
    let remote = Remote::new(url, "oauth2", Arc::new(token), connection.deadline)
        // `[skip ci]` alone leaves a skipped pipeline for each push. Older servers ignore this.
        .with_options_for_no_ci(&["ci.no_pipeline"]);
    let author = Author::new(
        me.name.as_deref().unwrap_or(me.username.as_ref()),
        &me.commit_email.or(me.email).unwrap_or_default(),
    );
    let forge = GitLab {
        api,
        project: project.id,
        has_issues: project.issues_enabled != Some(false),
        merging: project.merging,
        repository: Repository { name, default_branch, me: me.username, author },
        user_ids: Memo::default(),
        diffs: Memo::default(),
        tested_heads: Memo::default(),
        edits: Memo::default(),
        headings: Memo::default(),
    };
    Ok(Hosted::new(forge, remote))
}

pub fn api_token(credential: &Credential) -> Result<SecretString> {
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
    pub fn path(&self, tail: &str) -> String {
        format!("projects/{}/{tail}", self.project)
    }

    /// The user's login. Their id is kept, as roles are looked up by id.
    pub fn remember_user(&self, user: User) -> Login {
        self.user_ids.put(user.username.as_ref().to_ascii_lowercase(), user.id);
        user.username.with_account(Some(AccountId(user.id)))
    }
}
