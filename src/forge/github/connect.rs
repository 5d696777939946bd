//! Connects to one repository on GitHub. The other modules add methods to the connection.

use std::sync::Arc;

use secrecy::SecretString;
use serde::Deserialize;
use serde_json::json;

use super::address::Address;
use super::api::{Api, Identity};
use super::app::App;
use super::graphql::operation;
use super::transport::Transport;
use crate::domain::commits::Author;
use crate::domain::facts::Repository;
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::ids::{Branch, Login};
use crate::forge::rest::Purpose;
use crate::forge::{Connection, Credential, Hosted};
use crate::git::{Password, Remote};

pub struct GitHub {
    pub api: Api,
    pub repository: Repository,
}

impl GitHub {
    /// Whether we act with `GITHUB_TOKEN`, whose pushes and merges start no workflow.
    pub(super) fn is_workflow_token(&self) -> bool {
        self.repository.me == Login::new("github-actions[bot]")
    }
}

/// Checks the credential, and learns the repository's present name and whom we act as.
pub async fn connect(connection: Connection) -> Result<Hosted> {
    let address = Address::of(&connection)?;
    let transport = Arc::new(Transport::new(&address.rest, connection.deadline)?);
    let (identity, password, login): (_, Arc<dyn Password>, _) = match connection.credential {
        Credential::Token(token) => {
            (Identity::Token(token.clone()), Arc::new(token), connection.login)
        }
        Credential::App { id, key } => {
            let app = Arc::new(App::find(transport.clone(), &address, &id, &key).await?);
            (Identity::App(app.clone()), app.clone(), Some(app.login()))
        }
    };
    let mut api = Api::new(transport, address, identity);
    let repository = read_repository(&api, login).await?;
    // A renamed repository redirects, and a redirect would turn a write into a read.
    api.address.rename(&repository.name)?;
    let remote = Remote::new(api.address.git(), "x-access-token", password, connection.deadline);
    Ok(Hosted::new(GitHub { api, repository }, remote))
}

/// An App gets a token for this repository. Where it is not installed, a public one can still be read.
pub async fn remote(connection: Connection) -> Result<Remote> {
    let Credential::App { id, key } = &connection.credential else {
        return connection.remote_with_token();
    };
    let address = Address::of(&connection)?;
    let transport = Arc::new(Transport::new(&address.rest, connection.deadline)?);
    let password: Arc<dyn Password> = match App::find(transport, &address, id, key).await {
        Err(fault) if fault.code == Code::Unauthorized => Arc::new(SecretString::default()),
        app => Arc::new(app?),
    };
    Ok(Remote::new(address.git(), "x-access-token", password, connection.deadline))
}

/// Reads the repository, and our own login from GraphQL's `viewer`: installation tokens may read
/// that, unlike `GET /user`. `fallback` is the login if even that is refused.
async fn read_repository(api: &Api, fallback: Option<Login>) -> Result<Repository> {
    #[derive(Deserialize)]
    struct Data {
        viewer: Option<Viewer>,
        repository: Found,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Viewer {
        login: Login,
        database_id: Option<u64>,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Found {
        name_with_owner: String,
        default_branch_ref: Option<Ref>,
    }
    #[derive(Deserialize)]
    struct Ref {
        name: Branch,
    }

    let action = format!("read the repository {}", api.address.path());
    let purpose = Purpose { action: &action, permission: "contents: read", repeatable: true };
    let ask = |viewer: bool| {
        api.query::<Data>(purpose, operation!("Repository"), json!({ "viewer": viewer }), "")
    };
    let data = match ask(true).await {
        Err(fault) if fault.code == Code::Unauthorized => ask(false).await?,
        other => other?,
    };
    let name = data.repository.name_with_owner;
    let id = data.viewer.as_ref().and_then(|viewer| viewer.database_id);
    let me = data.viewer.map(|viewer| viewer.login).or(fallback).ok_or_else(|| {
        let hint = "set RALLYGATE_LOGIN to the token's user, such as `github-actions[bot]`";
        Fault::new(Code::InvalidInput, "GitHub does not say whom this token acts as", hint)
    })?;
    let default_branch = data.repository.default_branch_ref.ok_or_else(|| {
        Fault::new(Code::NotFound, format!("{name} has no default branch"), "push a commit first")
    })?;
    let author = author(&me, id, api.address.git().host_str().unwrap_or_default());
    Ok(Repository { name, default_branch: default_branch.name, me, author })
}

/// The account with its private address, by which GitHub knows its commits.
fn author(login: &Login, id: Option<u64>, host: &str) -> Author {
    let user = id.map_or_else(|| login.to_string(), |id| format!("{id}+{login}"));
    Author::new(login.as_ref(), &format!("{user}@users.noreply.{host}"))
}
