//! Moves a branch of ours by compare-and-swap, and says how long to keep trying.

use std::time::Duration;

use backon::{BackoffBuilder as _, ExponentialBackoff, ExponentialBuilder};
use tokio::time::Instant;

use crate::domain::fault::{Code, Fault, Result};
use crate::domain::ids::Oid;
use crate::domain::path::RepoPath;
use crate::git::{Depth, Edit, Pushed, Refs, Remote, Repo};

/// How long a write keeps trying while others win the race.
const PATIENCE: Duration = Duration::from_secs(180);
/// How often it tries while it fails and nobody else gets through either.
const STALLS: usize = 6;

/// Where the branches live.
#[derive(Clone)]
pub enum Home {
    Remote(Remote),
    /// In the repository itself, where the reference is updated in place.
    InPlace,
}

/// One branch without a working tree.
pub(super) struct Lane {
    pub repo: Repo,
    pub home: Home,
    pub name: &'static str,
    /// Of each commit.
    pub message: &'static str,
}

impl Lane {
    fn reference(&self) -> String {
        format!("refs/heads/{}", self.name)
    }

    /// Sets `tip` to the branch's newest commit, and gives all references as of that moment.
    pub async fn catch_up(&self, tip: &mut Option<Oid>) -> Result<Refs> {
        let refs = match &self.home {
            Home::Remote(remote) => {
                self.repo.fetch(remote, vec![self.reference()], Depth::Tip).await?
            }
            Home::InPlace => self.repo.refs().await?,
        };
        *tip = refs.get(&self.reference()).cloned();
        Ok(refs)
    }

    /// One commit and one push. Fails with `Conflict` if the branch is no longer at `tip`.
    pub async fn advance(&self, tip: &mut Option<Oid>, edits: Vec<(RepoPath, Edit)>) -> Result<()> {
        let message = format!("{} [skip ci]", self.message);
        let (commit, reference) =
            (self.repo.commit(tip.as_ref(), edits, message).await?, self.reference());
        let pushed = match &self.home {
            Home::Remote(remote) => {
                self.repo.push(remote, &reference, tip.as_ref(), &commit).await?
            }
            Home::InPlace => self.repo.move_ref(&reference, tip.as_ref(), &commit).await?,
        };
        let why = match pushed {
            Pushed::Done => {
                *tip = Some(commit);
                return Ok(());
            }
            Pushed::Moved => "other runs keep writing first".into(),
            Pushed::Rejected(why) => why,
        };
        let message = format!("cannot write to `{}`: {why}", self.name);
        Err(Fault::new(Code::Conflict, message, "run again, with fewer runs at once"))
    }
}

/// The pauses between the attempts at one write.
pub(super) struct Patience {
    pauses: ExponentialBackoff,
    started: Instant,
    stalls: usize,
    last_tip: Option<Oid>,
}

impl Patience {
    pub fn new() -> Self {
        let pause = ExponentialBuilder::new().with_min_delay(Duration::from_millis(100));
        let pauses =
            pause.with_max_delay(Duration::from_secs(3)).with_jitter().without_max_times().build();
        Self { pauses, started: Instant::now(), stalls: 0, last_tip: None }
    }

    /// Waits after an attempt on `tip` that failed, or gives its fault back if it was the last.
    pub async fn bear(&mut self, fault: Fault, tip: Option<&Oid>) -> Result<()> {
        self.stalls = if self.last_tip.as_ref() == tip { self.stalls + 1 } else { 1 };
        self.last_tip = tip.cloned();
        let may_pass = fault.code == Code::Conflict || fault.is_transient();
        if !may_pass || self.stalls > STALLS || self.started.elapsed() > PATIENCE {
            return Err(fault);
        }
        tracing::debug!("{fault}; trying again");
        tokio::time::sleep(self.pauses.next().unwrap_or_default()).await;
        Ok(())
    }
}
