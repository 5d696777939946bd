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
use super::rest::below;
use super::spelling::owner_and_name;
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
    /// Until its first commit, Gitea answers 404 for a repository's lists of pull requests.
    is_empty: bool,
    assignees: OnceCell<Vec<Login>>,
    teams: OnceCell<Vec<wire::Team>>,
    recent: reviews::Recent,
}

/// Checks the token, and learns the repository's present name and whom we act as.
pub async fn connect(connection: Connection) -> Result<Hosted> {
    let Credential::Token(token) = &connection.credential else {
        return Err(invalid("a GitHub App cannot sign in to Gitea", "set RALLYGATE_TOKEN instead"));
    };
    let (owner, name) = split(&connection.path)?;
    let mut client = Client::new(&connection, token, owner, name)?;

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

    // A renamed repository redirects, and a redirect would turn a write into a read.
    let (owner, name) = split(&repository.full_name)?;
    client.rename(owner, name);
    let remote = Remote {
        url: below(&connection.server, [owner, &format!("{name}.git")]),
        username: me.to_string(),
        password: Arc::new(token.clone()),
    };
    let wire::Repository { full_name: name, default_branch, owner, permissions, empty } =
        repository;
    let gitea = Gitea {
        client,
        repository: Repository { name, default_branch, me },
        owner: owner.login,
        own_access: permissions.map_or(Access::Outsider, Access::from),
        is_empty: empty,
        assignees: OnceCell::new(),
        teams: OnceCell::new(),
        recent: reviews::Recent::default(),
    };
    Ok(Hosted::new(gitea, remote))
}

fn split(path: &str) -> Result<(&str, &str)> {
    owner_and_name(path).ok_or_else(|| {
        let message = format!("`{path}` is not a repository on Gitea");
        invalid(message, "give --repo as https://HOST/OWNER/NAME")
    })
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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::domain::ids::CommentId;

    #[tokio::test]
    async fn a_renamed_repository_is_written_under_its_new_name() {
        let mut server = mockito::Server::new_async().await;
        let (old, new) = ("/api/v1/repos/acme/old", "/api/v1/repos/acme/new");
        let found =
            json!({"full_name": "acme/new", "default_branch": "main", "owner": {"login": "acme"}});
        server.mock("GET", old).with_status(301).with_header("location", new).create_async().await;
        server.mock("GET", new).with_body(found.to_string()).create_async().await;
        let reactions = format!("{new}/issues/comments/7/reactions");
        let reaction = server.mock("POST", reactions.as_str()).create_async().await;

        let gitea = connect(Connection {
            server: server.url().parse().unwrap(),
            path: "acme/old".into(),
            api: None,
            graphql: None,
            project_id: None,
            credential: Credential::Token("token".into()),
            login: Some(Login::new("bot")),
            deadline: tokio::time::Instant::now(),
        });
        let gitea = gitea.await.unwrap();
        gitea.writer.comments.react(&Subject::Pull(Number(1)), CommentId(7)).await.unwrap();

        reaction.assert_async().await;
        assert_eq!(gitea.remote.url.path(), "/acme/new.git");
    }
}
