//! Connects to one repository on Gitea. The other modules add methods to the connection.

use std::sync::Arc;

use secrecy::SecretString;
use serde::de::IgnoredAny;
use tokio::sync::OnceCell;

use super::cache::ReviewCache;
use super::client::{Client, READ_REPOSITORY, invalid, read};
use super::wire;
use crate::domain::commits::Author;
use crate::domain::facts::{Access, Repository};
use crate::domain::fault::Result;
use crate::domain::ids::Login;
use crate::forge::rest::append_segments;
use crate::forge::spelling::owner_and_name;
use crate::forge::{Connection, Credential, Hosted};
use crate::git::Remote;

pub struct Gitea {
    pub client: Client,
    pub repository: Repository,
    pub owner: Login,
    pub own_access: Access,
    /// Whether the repository has no commit yet. Gitea then answers 404 for its lists of pull
    /// requests.
    pub is_empty: bool,
    pub has_actions: bool,
    is_forgejo: OnceCell<bool>,
    pub assignees: OnceCell<Vec<Login>>,
    pub teams: OnceCell<Vec<wire::Team>>,
    pub cache: ReviewCache,
}

/// Checks the token, and learns the repository's present name and whom we act as.
pub async fn connect(connection: Connection) -> Result<Hosted> {
    let token = token(&connection)?;
    let (owner, name) = split(&connection.path)?;
    let mut client = Client::new(&connection, token, owner, name)?;

    let action = format!("read the repository {}", connection.path);
    let repository =
        client.get::<wire::Repository>(read(&action, READ_REPOSITORY), client.repo(""));
    let me = async {
        if let Some(login) = &connection.login {
            // Gitea knows this address for each user who hides their own.
            let host = connection.server.host_str().unwrap_or_default();
            return Ok((login.clone(), format!("{login}@noreply.{host}")));
        }
        let purpose = read("ask whom the token belongs to", "read:user");
        let wire::OwnUser { user, email } = client.get(purpose, client.root(["user"])).await?;
        Ok((user.login, email))
    };
    // Both are awaited before either is checked, so that the error does not depend on which ends
    // first.
    let (repository, me) = tokio::join!(repository, me);
    let (repository, (me, email)) = (repository?, me?);

    // A renamed repository redirects, and a redirect would turn a write into a read.
    let (owner, name) = split(&repository.full_name)?;
    client.rename(owner, name);
    let url = append_segments(&connection.server, [owner, &format!("{name}.git")]);
    let remote = Remote::new(url, me.as_ref(), Arc::new(token.clone()), connection.deadline);
    let wire::Repository {
        full_name: name,
        default_branch,
        owner,
        permissions,
        empty,
        has_actions,
    } = repository;
    let gitea = Gitea {
        client,
        repository: Repository {
            name,
            default_branch,
            author: Author::new(me.as_ref(), &email),
            me,
        },
        has_actions: has_actions != Some(false),
        is_forgejo: OnceCell::new(),
        owner: owner.login,
        own_access: permissions.map_or(Access::Outsider, Access::from),
        is_empty: empty,
        assignees: OnceCell::new(),
        teams: OnceCell::new(),
        cache: ReviewCache::default(),
    };
    Ok(Hosted::new(gitea, remote))
}

impl Gitea {
    /// Whether the server is Forgejo, a fork of Gitea that has an API root of its own too.
    pub(super) async fn is_forgejo(&self) -> Result<bool> {
        let ask = || async {
            let mut url = self.client.root([]);
            if let Ok(mut path) = url.path_segments_mut() {
                path.pop().extend(["forgejo", "v1", "version"]);
            }
            let purpose = read("ask for the server's version", READ_REPOSITORY);
            Ok(self.client.get_if_allowed::<IgnoredAny>(purpose, url).await?.is_some())
        };
        self.is_forgejo.get_or_try_init(ask).await.copied()
    }
}

pub fn token(connection: &Connection) -> Result<&SecretString> {
    let Credential::Token(token) = &connection.credential else {
        return Err(invalid("a GitHub App cannot sign in to Gitea", "set RALLYGATE_TOKEN instead"));
    };
    Ok(token)
}

fn split(path: &str) -> Result<(&str, &str)> {
    owner_and_name(path).ok_or_else(|| {
        let message = format!("`{path}` is not a repository on Gitea");
        invalid(message, "give --repo as https://HOST/OWNER/NAME")
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::domain::ids::{CommentId, Number, Subject};

    #[tokio::test]
    async fn a_renamed_repository_is_written_under_its_new_name() {
        let mut server = mockito::Server::new_async().await;
        let (old, new) = ("/api/v1/repos/acme/old", "/api/v1/repos/acme/new");
        let found = json!({"full_name": "acme/new", "default_branch": "main", "owner": {"id": 1, "login": "acme"}});
        server.mock("GET", old).with_status(301).with_header("location", new).create_async().await;
        server.mock("GET", new).with_body(found.to_string()).create_async().await;
        let reactions = format!("{new}/issues/comments/7/reactions");
        let reaction = server.mock("POST", reactions.as_str()).create_async().await;

        let gitea = connect(Connection::to_stub(&server, "acme/old"));
        let gitea = gitea.await.unwrap();
        gitea.writer.comments.react(&Subject::Pull(Number(1)), CommentId(7)).await.unwrap();

        reaction.assert_async().await;
        assert_eq!(gitea.remote.url.path(), "/acme/new.git");
    }
}
