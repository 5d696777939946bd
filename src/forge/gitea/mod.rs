//! Gitea, over its REST API.

mod access;
mod audit;
mod client;
mod issues;
mod members;
mod merges;
mod observe;
mod pulls;
mod reviews;
mod threads;
mod timeline;
mod wire;
mod write;

use std::sync::Arc;

use tokio::sync::OnceCell;

use self::client::{Client, READ_REPOSITORY, read};
use super::{Connection, Credential, Hosted};
use crate::domain::facts::{Access, Repository};
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::ids::{Login, Number, Subject};
use crate::git::Remote;

struct Gitea {
    client: Client,
    repository: Repository,
    owner: Login,
    own_access: Access,
    assignees: OnceCell<Vec<Login>>,
    teams: OnceCell<Vec<wire::Team>>,
    recent: reviews::Recent,
}

pub async fn connect(connection: Connection) -> Result<Hosted> {
    let Credential::Token(token) = &connection.credential else {
        return Err(invalid("a GitHub App cannot sign in to Gitea", "set RALLYGATE_TOKEN instead"));
    };
    let (owner, name) = match connection.path.split('/').collect::<Vec<_>>()[..] {
        [owner, name] if !owner.is_empty() && !name.is_empty() => (owner, name),
        _ => {
            let message = format!("`{}` is not a repository on Gitea", connection.path);
            return Err(invalid(message, "give --repo as https://HOST/OWNER/NAME"));
        }
    };
    let client = Client::new(&connection, token, owner, name)?;

    let action = format!("read the repository {}", connection.path);
    let repository =
        client.get::<wire::Repository>(read(&action, READ_REPOSITORY), client.repo(""));
    let me = async {
        if let Some(login) = &connection.login {
            return Ok(login.clone());
        }
        let purpose = read("ask whom the token belongs to", "read:user");
        Ok(client.get::<wire::User>(purpose, client.root(["user"])).await?.login)
    };
    // Both finish first, so that the same fault always gives the same error.
    let (repository, me) = tokio::join!(repository, me);
    let (repository, me) = (repository?, me?);

    let remote = Remote {
        url: client::join(&connection.server, [owner, &format!("{name}.git")]),
        username: me.to_string(),
        password: Arc::new(token.clone()),
    };
    let wire::Repository { full_name: name, default_branch, owner, permissions } = repository;
    let gitea = Gitea {
        client,
        repository: Repository { name, default_branch, me },
        owner: owner.login,
        own_access: permissions.map_or(Access::Outsider, Access::from),
        assignees: OnceCell::new(),
        teams: OnceCell::new(),
        recent: reviews::Recent::default(),
    };
    Ok(Hosted::new(gitea, remote))
}

fn number(subject: &Subject) -> Result<Number> {
    match subject {
        Subject::Pull(number) => Ok(*number),
        other => Err(invalid(format!("`{other}` is not a pull request"), "give its number or URL")),
    }
}

/// The number of a pull request or an issue, and its name in a message.
fn topic(subject: &Subject) -> Result<(Number, String)> {
    match subject {
        Subject::Issue(number) => Ok((*number, format!("issue {number}"))),
        other => number(other).map(|number| (number, format!("pull request {number}"))),
    }
}

fn invalid(message: impl Into<String>, hint: &str) -> Fault {
    Fault::new(Code::InvalidInput, message, hint)
}
