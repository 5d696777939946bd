//! Reads the files that a policy extends, by git, from other repositories of the same forge.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use tokio::sync::Mutex;

use super::connection::{connection, credential};
use super::location::{Location, RepoUrl};
use super::selection::{ForgeChoice, given_forge, probe};
use crate::cli::context::Context;
use crate::cli::env::Env;
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::ids::Oid;
use crate::engine::{Bases, base_in};
use crate::forge::{Adapter, Connection, Credential};
use crate::git::{Depth, Refs, Remote, Repo, Worktree};
use crate::policy::Base;

/// Where a repository's neighbours are.
enum Home {
    /// On this forge. The connection's `server` has any path prefix.
    Forge(&'static dyn Adapter, Box<Connection>),
    /// On the forge of a checkout's `origin`, which is not asked anything until a base is needed.
    Origin(RepoUrl, Option<&'static dyn Adapter>, Env),
    /// In this folder.
    Folder(PathBuf),
}

pub struct Neighbours {
    home: Home,
    /// What has been downloaded of each repository.
    fetched: Mutex<BTreeMap<String, (Remote, Repo)>>,
}

impl Neighbours {
    fn at(home: Home) -> Arc<Self> {
        Arc::new(Self { home, fetched: Mutex::default() })
    }

    /// Those of the repository called `name`, whose git address is in `remote`.
    pub fn on_forge(
        adapter: &'static dyn Adapter,
        connection: Connection,
        remote: &Remote,
        name: &str,
    ) -> Arc<Self> {
        let mut server = remote.url.clone();
        server.set_path(
            remote.url.path().rsplitn(name.split('/').count() + 1, '/').last().unwrap_or_default(),
        );
        Self::at(Home::Forge(adapter, Box::new(Connection { server, ..connection })))
    }

    /// A checkout has the neighbours of its `origin`, so that it gets the policy that a job gets.
    pub fn of_checkout(context: &Context, worktree: &Worktree) -> Result<Arc<Self>> {
        let beside = |path: PathBuf| Home::Folder(path.join(".."));
        Ok(Self::at(match worktree.origin.as_deref().map(Location::parse) {
            Some(Ok(Location::Url(origin))) => {
                let given = given_forge(context)?.and_then(ForgeChoice::adapter);
                Home::Origin(origin, given, context.env.clone())
            }
            Some(Ok(Location::Path(origin))) => beside(worktree.root.join(origin)),
            Some(Err(_)) | None => beside(worktree.root.clone()),
        }))
    }

    async fn download(
        &self,
        adapter: &dyn Adapter,
        connection: Connection,
        base: &Base,
    ) -> Result<(Repo, Refs)> {
        let mut fetched = self.fetched.lock().await;
        let (remote, repo) = match fetched.get(&base.repository) {
            Some(known) => known.clone(),
            None => {
                let path = base.repository.clone();
                (adapter.remote(Connection { path, ..connection }).await?, Repo::scratch()?)
            }
        };
        fetched.insert(base.repository.clone(), (remote.clone(), repo.clone()));
        let refs = repo.fetch(&remote, references(base), Depth::Tip).await.map_err(|fault| {
            if !matches!(fault.code, Code::NotFound | Code::Unauthorized) {
                return fault;
            }
            Fault { hint: format!("check its name, and {}", adapter.access_hint()), ..fault }
        })?;
        Ok((repo, refs))
    }
}

#[async_trait]
impl Bases for Neighbours {
    async fn read(&self, base: &Base) -> Result<Vec<u8>> {
        let (repo, refs) = match &self.home {
            Home::Forge(adapter, connection) => {
                self.download(*adapter, Connection::clone(connection), base).await?
            }
            Home::Origin(origin, given, env) => {
                let adapter = match given.or(origin.adapter()) {
                    Some(adapter) => adapter,
                    None => probe(origin).await?,
                };
                // A public repository needs no token.
                let signed_in = credential(env, adapter)?;
                let credential = signed_in.clone().unwrap_or(Credential::Token("".into()));
                let connection = connection(env, origin.split(adapter), None, credential, None);
                self.download(adapter, connection, base).await.map_err(|fault| match signed_in {
                    None if !fault.is_transient() => {
                        let variable = adapter.token_variable();
                        Fault {
                            hint: format!(
                                "set RALLYGATE_TOKEN or {variable} to a token that can read it"
                            ),
                            ..fault
                        }
                    }
                    _ => fault,
                })?
            }
            Home::Folder(folder) => on_disk(folder, base).await?,
        };
        let commit = repo.resolve(commit_of(base, &refs)?.as_ref()).await?;
        base_in(&*repo.files(&commit, Arc::new(|_| false)), base).await
    }
}

/// The repository `NAME` or `NAME.git` in `folder`.
async fn on_disk(folder: &std::path::Path, base: &Base) -> Result<(Repo, Refs)> {
    let name = base.repository.rsplit('/').next().unwrap_or_default();
    let path = [format!("{name}/.git"), format!("{name}.git")].map(|it| folder.join(it));
    let path = path.into_iter().find(|path| path.exists()).ok_or_else(|| {
        let message = format!("no repository `{name}` is beside this one");
        Fault::new(
            Code::NotFound,
            message,
            "clone it there, or give this one an `origin` on a forge",
        )
    })?;
    let repo = Repo::discover(&path)?;
    let mut refs = repo.refs().await?;
    refs.insert("HEAD".into(), repo.resolve("HEAD").await?);
    Ok((repo, refs))
}

/// The references that the base's ref could mean, or its commit id.
fn references(base: &Base) -> Vec<String> {
    match &base.git_ref {
        None => vec!["HEAD".into()],
        Some(full) if full.starts_with("refs/") || Oid::try_from(full.clone()).is_ok() => {
            vec![full.clone()]
        }
        Some(name) => vec![format!("refs/heads/{name}"), format!("refs/tags/{name}")],
    }
}

/// A name that is both a branch and a tag is refused, as whoever can push one could hide the other.
fn commit_of(base: &Base, refs: &Refs) -> Result<Oid> {
    let tips = references(base)
        .into_iter()
        .filter_map(|name| Oid::try_from(name.clone()).ok().or_else(|| refs.get(&name).cloned()));
    let refuse = |code, message, hint| Err(Fault::new(code, message, hint));
    match (&Vec::from_iter(tips)[..], &base.git_ref) {
        ([only], _) => Ok(only.clone()),
        (_, None) => {
            refuse(Code::NotFound, "it has no default branch".into(), "push a commit there")
        }
        ([], Some(name)) => refuse(
            Code::NotFound,
            format!("it has no branch or tag `{name}`"),
            "after the `@`, name a branch, a tag or a whole commit id",
        ),
        (_, Some(name)) => refuse(
            Code::Conflict,
            format!("`{name}` is both a branch and a tag"),
            "start it with `refs/heads/` or `refs/tags/`",
        ),
    }
}
