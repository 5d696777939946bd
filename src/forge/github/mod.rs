//! GitHub, hosted or Enterprise Server.
//!
//! Reads use GraphQL, which alone knows whether a comment was edited and which threads are
//! resolved. Writes use REST, which names the permission that a token lacks.

mod address;
mod api;
mod app;
mod audit;
mod checks;
mod conversation;
mod graphql;
mod issues;
mod members;
mod merges;
mod observe;
mod pulls;
mod queue;
mod refusal;
mod threads;
mod transport;
mod wire;
mod write;

use std::sync::Arc;

use serde::Deserialize;
use serde_json::json;

use self::address::Address;
use self::api::{Api, Identity};
use self::app::App;
use self::graphql::operation;
use self::transport::Transport;
use super::rest::Purpose;
use super::{Connection, Credential, Hosted};
use crate::domain::facts::Repository;
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::ids::{Branch, Login};
use crate::git::{Password, Remote};

struct GitHub {
    api: Api,
    repository: Repository,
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
    let repository = introduce(&api, login).await?;
    // A renamed repository redirects, and a redirect would turn a write into a read.
    api.address.rename(&repository.name)?;
    let remote = Remote { url: api.address.git(), username: "x-access-token".into(), password };
    Ok(Hosted::new(GitHub { api, repository }, remote))
}

/// Asks who we are through GraphQL's `viewer`, which installation tokens may read, unlike
/// `GET /user`. `fallback` serves where even that is refused.
async fn introduce(api: &Api, fallback: Option<Login>) -> Result<Repository> {
    #[derive(Deserialize)]
    struct Data {
        viewer: Option<Viewer>,
        repository: Found,
    }
    #[derive(Deserialize)]
    struct Viewer {
        login: Login,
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
    let me = data.viewer.map(|viewer| viewer.login).or(fallback).ok_or_else(|| {
        let hint = "set RALLYGATE_LOGIN to the token's user, such as `github-actions[bot]`";
        Fault::new(Code::InvalidInput, "GitHub does not say whom this token acts as", hint)
    })?;
    let default_branch = data.repository.default_branch_ref.ok_or_else(|| {
        Fault::new(Code::NotFound, format!("{name} has no default branch"), "push a commit first")
    })?;
    Ok(Repository { name, default_branch: default_branch.name, me })
}
