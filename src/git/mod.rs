//! A cloneable handle over git2 that returns owned values from blocking threads.

use std::sync::Arc;

use async_trait::async_trait;
use secrecy::SecretString;
use url::Url;

use crate::domain::fault::Result;
use crate::domain::path::RepoPath;

/// A repository that is reached over HTTP(S).
#[derive(Clone)]
pub struct Remote {
    pub url: Url,
    pub username: String,
    /// Gives the password for each fetch or push, since some tokens expire during a run.
    pub password: Arc<dyn Password>,
}

#[async_trait]
pub trait Password: Send + Sync {
    async fn get(&self) -> Result<SecretString>;
}

#[async_trait]
impl Password for SecretString {
    async fn get(&self) -> Result<SecretString> {
        Ok(self.clone())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EntryKind {
    File,
    Executable,
    /// Its content is the link's target, which is never followed.
    Symlink,
    Submodule,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub path: RepoPath,
    pub kind: EntryKind,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Blob {
    pub kind: EntryKind,
    pub bytes: Vec<u8>,
}

/// Called for each file of a walk, on a blocking thread. Returning `false` ends the walk.
pub type Visitor = Box<dyn FnMut(&Entry, &[u8]) -> bool + Send>;
/// Picks the files of a walk, before their content is loaded.
pub type Chooser = Box<dyn Fn(&Entry) -> bool + Send>;

/// The files of one commit, less those that the holder may not see.
#[async_trait]
pub trait Files: Send + Sync {
    /// `None` for a path that is absent, hidden or a folder. A file over
    /// [`FILE_BYTES`](crate::domain::limits::FILE_BYTES) fails with `TooLarge`.
    async fn read(&self, path: &RepoPath) -> Result<Option<Blob>>;

    /// Every file, in git's order.
    async fn list(&self) -> Result<Vec<Entry>>;

    /// Hands each chosen file to `visit`, whatever its size. Submodules are left out.
    async fn walk(&self, choose: Chooser, visit: Visitor) -> Result<()>;
}
