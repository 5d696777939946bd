//! Reads and moves the references of a repository on this disk. libgit2 cannot read those that are
//! in the reftable format, so there git is asked.

use git2::ErrorCode;

use super::error::absent_is_none;
use super::oid::{from_git2, to_git2};
use super::refs::{RefUpdate, Refs};
use super::repo::Repo;
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::ids::{Branch, Oid};

impl Repo {
    /// All references. The branch of [`Self::follow_origin`] may be ahead of where it really is.
    pub async fn refs(&self) -> Result<Refs> {
        let mut refs = self.stored_refs().await?;
        if let Some(branch) = self.followed().get()
            && let Some(fetched) = refs.get(&format!("refs/remotes/origin/{branch}")).cloned()
            && let Some(local) = refs.get_mut(&format!("refs/heads/{branch}"))
            && self.descends(&fetched, local).await?
        {
            *local = fetched;
        }
        Ok(refs)
    }

    /// From now on, while this branch is merely behind `origin`'s, that one counts in its place.
    /// Otherwise what colleagues have merged would look like a part of each newer branch.
    pub fn follow_origin(&self, branch: &Branch) {
        self.followed().get_or_init(|| branch.clone());
    }

    /// Whether `commit` is newer than `ancestor`, and has it in its history.
    pub(super) async fn descends(&self, commit: &Oid, ancestor: &Oid) -> Result<bool> {
        let (commit, ancestor) = (to_git2(commit)?, to_git2(ancestor)?);
        self.with(move |repo| Ok(repo.graph_descendant_of(commit, ancestor)?)).await
    }

    pub(super) async fn stored_refs(&self) -> Result<Refs> {
        if self.has_reftable() {
            let list = ["for-each-ref", "--format=%(refname) %(objectname)%(symref)"];
            let lines = self.git(list).output().await?;
            let reference = |line: &str| {
                let (name, tip) = line.split_once(' ')?;
                Some((name.to_owned(), Oid::try_from(tip.to_owned()).ok()?))
            };
            return Ok(String::from_utf8_lossy(&lines).lines().filter_map(reference).collect());
        }
        self.with(|repo| {
            let mut refs = Refs::new();
            for reference in repo.references()? {
                let reference = reference?;
                if let (Ok(name), Some(tip)) = (reference.name(), reference.target()) {
                    refs.insert(name.to_owned(), from_git2(tip));
                }
            }
            Ok(refs)
        })
        .await
    }

    /// The branch that a reference such as `HEAD` points at, if its full name has this prefix.
    pub(super) async fn pointee(&self, name: &'static str, prefix: &str) -> Result<Option<Branch>> {
        let target = if self.has_reftable() {
            self.git(["symbolic-ref", "--quiet", name]).line().await?
        } else {
            self.with(move |repo| {
                let reference = absent_is_none(repo.find_reference(name))?;
                let target = reference.as_ref().and_then(git2::Reference::symbolic_target_bytes);
                Ok(target.map(|it| String::from_utf8_lossy(it).into_owned()))
            })
            .await?
        };
        Ok(target.and_then(|target| target.strip_prefix(prefix).map(Branch::new)))
    }

    /// The commit that a name such as `main` or `HEAD~2` stands for.
    pub async fn resolve(&self, name: &str) -> Result<Oid> {
        let peeled = format!("{name}^{{commit}}");
        let found = if self.has_reftable() {
            let id =
                self.git(["rev-parse", "--verify", "--end-of-options", &peeled]).line().await?;
            id.and_then(|id| Oid::try_from(id).ok())
                .ok_or_else(|| "git does not know it".to_owned())
        } else {
            let name = name.to_owned();
            self.with(move |repo| {
                let commit = repo.revparse_single(&name).and_then(|object| object.peel_to_commit());
                Ok(commit.map(|it| from_git2(it.id())).map_err(|error| error.message().to_owned()))
            })
            .await?
        };
        found.map_err(|why| {
            let message = format!("`{name}` is no commit here: {why}");
            Fault::new(Code::InvalidInput, message, "give a branch, a tag or a commit id")
        })
    }

    /// Moves `reference` to `commit`, but only if it is at `expected`.
    pub async fn move_ref(
        &self,
        reference: &str,
        expected: Option<&Oid>,
        commit: &Oid,
    ) -> Result<RefUpdate> {
        // The zero id matches only a reference that does not exist, checked under its lock.
        let old = expected.cloned().unwrap_or_else(Oid::null);
        let moved = if self.has_reftable() {
            let update =
                ["update-ref", "-m", "rallygate", reference, commit.as_ref(), old.as_ref()];
            match self.git(update).ask().await? {
                Ok(_) => Ok(RefUpdate::Done),
                Err(_) if self.stored_refs().await?.get(reference) != expected => {
                    Ok(RefUpdate::Moved)
                }
                Err(why) => Err(why),
            }
        } else {
            let (name, old, commit) = (reference.to_owned(), to_git2(&old)?, to_git2(commit)?);
            let raced =
                [ErrorCode::Modified, ErrorCode::Locked, ErrorCode::Exists, ErrorCode::NotFound];
            self.with(move |repo| {
                Ok(match repo.reference_matching(&name, commit, true, old, "rallygate") {
                    Ok(_) => Ok(RefUpdate::Done),
                    Err(error) if raced.contains(&error.code()) => Ok(RefUpdate::Moved),
                    Err(error) => Err(error.message().to_owned()),
                })
            })
            .await?
        };
        moved.map_err(|why| {
            let hint = "make the repository writable, and rename any branch called `rallygate`";
            Fault::new(Code::Unauthorized, format!("cannot write `{reference}`: {why}"), hint)
        })
    }
}
