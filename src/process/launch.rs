//! Our side of a child: starts its supervisor, holds the lifeline and collects the output.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{self, Read as _};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Once;
use std::time::Duration;
use std::{fmt, fs};

use serde::{Deserialize, Serialize};
use tokio::io::{AsyncReadExt as _, AsyncWriteExt as _};

use super::supervisor::{self, Order, Outcome};
use super::{Access, Confinement, Scratch, capture, confinement};

/// How long a supervisor gets to end its tree, and how long output may trail the end.
const GRACE: Duration = Duration::from_secs(5);

/// One program to run in a [`Scratch`].
pub struct Launch {
    pub program: PathBuf,
    pub args: Vec<OsString>,
    /// The whole environment, but for HOME, TMPDIR and PWD, which point into the scratch folder.
    pub env: BTreeMap<OsString, OsString>,
    /// Its stdin. This is a file, so a child that never reads it holds nobody up.
    pub input: Vec<u8>,
    /// Its HOME and TMPDIR are always writable, and its working folder readable.
    pub access: Access,
    pub capture: Capture,
}

/// What is wanted of a child's output.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Capture {
    /// All of stdout. It may print this much on either stream.
    Answer { bytes: usize },
    /// The end of both streams, as `stderr`. It is kept even if the child is ended at `timeout`.
    Log { timeout: Duration },
}

#[derive(Debug)]
pub struct Finished {
    pub end: End,
    pub stdout: Vec<u8>,
    /// Only the last few kilobytes.
    pub stderr: Vec<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum End {
    Exit(i32),
    Signal(i32),
    Timeout,
}

impl fmt::Display for End {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exit(code) => write!(f, "exited with code {code}"),
            Self::Signal(signal) => write!(f, "was killed by signal {signal}"),
            Self::Timeout => f.write_str("timed out"),
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("could not start: {0}")]
    NotStarted(String),
    #[error("printed more than {} MiB", limit >> 20)]
    TooMuchOutput { limit: usize },
    #[error("could not be supervised: {0}")]
    Supervision(#[from] io::Error),
}

/// Runs a program to its end. No process that it started outlives this future.
pub async fn run(scratch: &Scratch, launch: Launch) -> Result<Finished, Error> {
    static WARNING: Once = Once::new();
    if confinement() == Confinement::Unavailable {
        WARNING.call_once(|| tracing::warn!("{}", Confinement::Unavailable));
    }
    fs::write(scratch.input(), &launch.input)?;
    let limit = match launch.capture {
        Capture::Answer { bytes } => bytes,
        Capture::Log { .. } => usize::MAX,
    };
    let mut order = serde_json::to_vec(&order(scratch, launch)).map_err(io::Error::from)?;
    order.push(b'\n');

    let (ours, theirs) = UnixStream::pair()?;
    // In a group of its own, the supervisor outlives a signal that is sent to all of ours.
    let mut supervisor = tokio::process::Command::new(own_binary()?)
        .arg(supervisor::FLAG)
        .env_clear()
        .current_dir("/")
        .process_group(0)
        .stdin(OwnedFd::from(theirs))
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()?;
    let _lifeline = Lifeline(ours.try_clone()?);
    ours.set_nonblocking(true)?;
    let mut line = tokio::net::UnixStream::from_std(ours)?;
    line.write_all(&order).await?;

    let out = supervisor.stdout.take().ok_or_else(capture::missing_pipe)?;
    let err = supervisor.stderr.take().ok_or_else(capture::missing_pipe)?;
    let (mut stdout, mut stderr, mut outcome) = (Vec::new(), Vec::new(), Vec::new());
    {
        let mut output = std::pin::pin!(async {
            let (out, err) =
                (capture::whole(out, limit, &mut stdout), capture::tail(err, limit, &mut stderr));
            tokio::try_join!(out, err)
        });
        tokio::select! {
            read = &mut output => {
                read?;
                line.read_to_end(&mut outcome).await?;
            }
            read = line.read_to_end(&mut outcome) => {
                read?;
                // Without a subreaper, a stray process can hold the pipes open for ever.
                tokio::time::timeout(GRACE, output).await.ok().transpose()?;
            }
        }
    }
    let status = supervisor.wait().await?;
    match serde_json::from_slice(&outcome) {
        Ok(Outcome::Ended(end)) => Ok(Finished { end, stdout, stderr }),
        Ok(Outcome::NotStarted(why)) => Err(Error::NotStarted(why)),
        Err(_) => {
            let said = String::from_utf8_lossy(&stderr);
            let last = said.lines().last().unwrap_or("it gave no reason");
            Err(io::Error::other(format!("its supervisor ended ({status}): {last}")).into())
        }
    }
}

fn order(scratch: &Scratch, launch: Launch) -> Order {
    let Launch { program, args, mut env, mut access, capture, .. } = launch;
    let own = [("HOME", scratch.home()), ("TMPDIR", scratch.tmp()), ("PWD", scratch.work())];
    env.extend(own.map(|(name, path)| (name.into(), path.into())));
    access.read.extend([scratch.work(), scratch.input()]);
    access.write.extend([scratch.home(), scratch.tmp()]);
    // It holds our own clone and the other children's folders.
    access.hide.push(std::env::temp_dir());
    Order {
        program: program.into(),
        args,
        env: env.into_iter().collect(),
        folder: scratch.work().into(),
        input: scratch.input().into(),
        scratch: scratch.root().into(),
        access,
        capture,
    }
}

fn own_binary() -> io::Result<PathBuf> {
    // This name still works after the file has been replaced by an upgrade.
    if cfg!(target_os = "linux") { Ok("/proc/self/exe".into()) } else { std::env::current_exe() }
}

/// When dropped, tells the supervisor to end the tree, and waits until it has.
struct Lifeline(UnixStream);

impl Drop for Lifeline {
    fn drop(&mut self) {
        let line = &mut self.0;
        // These fail only when the supervisor has gone already, which is what we wait for.
        let _ = line.shutdown(Shutdown::Write);
        let _ = line.set_nonblocking(false).and_then(|()| line.set_read_timeout(Some(GRACE)));
        let waited = line.read_to_end(&mut Vec::new());
        if waited.is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock) {
            tracing::warn!("a child's processes are slow to end; its supervisor keeps trying");
        }
    }
}
