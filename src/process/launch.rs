//! Runs a child: starts its supervisor, keeps the socket to it open, and collects the output.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::io::{self, Read as _};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Once;
use std::time::Duration;

use tokio::io::{AsyncReadExt as _, AsyncWriteExt as _};

use super::output::{Capture, Error, Finished};
use super::supervisor::{self, ChildSpec, Report};
use super::{Access, Confinement, Scratch, capture, confinement};

/// How long a supervisor gets to kill the child's processes, and how long we still read output
/// after the child has ended.
const GRACE: Duration = Duration::from_secs(5);

/// One program to run in a [`Scratch`].
pub struct Launch {
    pub program: PathBuf,
    pub args: Vec<OsString>,
    /// The whole environment, except HOME, TMPDIR and PWD, which point into the scratch folder.
    pub env: BTreeMap<OsString, OsString>,
    /// Its stdin. This is passed as a file, so a child that never reads it cannot block us.
    pub input: Vec<u8>,
    /// Its HOME and TMPDIR are always writable, and its working folder readable.
    pub access: Access,
    pub capture: Capture,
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
    let mut spec = serde_json::to_vec(&child_spec(scratch, launch)).map_err(io::Error::from)?;
    spec.push(b'\n');

    let (ours, theirs) = UnixStream::pair()?;
    // In its own process group, the supervisor survives a signal that is sent to our whole group.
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
    let mut socket = tokio::net::UnixStream::from_std(ours)?;
    socket.write_all(&spec).await?;

    let out = supervisor.stdout.take().ok_or_else(capture::missing_pipe)?;
    let err = supervisor.stderr.take().ok_or_else(capture::missing_pipe)?;
    let (mut stdout, mut stderr, mut report) = (Vec::new(), Vec::new(), Vec::new());
    {
        let mut output = std::pin::pin!(async {
            let (out, err) = (
                capture::read_all(out, limit, &mut stdout),
                capture::read_tail(err, limit, &mut stderr),
            );
            tokio::try_join!(out, err)
        });
        tokio::select! {
            read = &mut output => {
                read?;
                socket.read_to_end(&mut report).await?;
            }
            read = socket.read_to_end(&mut report) => {
                read?;
                // Without a subreaper, a stray process can hold the pipes open for ever.
                tokio::time::timeout(GRACE, output).await.ok().transpose()?;
            }
        }
    }
    let status = supervisor.wait().await?;
    match serde_json::from_slice(&report) {
        Ok(Report::Ended(end)) => Ok(Finished { end, stdout, stderr }),
        Ok(Report::NotStarted(why)) => Err(Error::NotStarted(why)),
        Err(_) => {
            let text = String::from_utf8_lossy(&stderr);
            let last = text.lines().last().unwrap_or("it gave no reason");
            Err(io::Error::other(format!("its supervisor ended ({status}): {last}")).into())
        }
    }
}

fn child_spec(scratch: &Scratch, launch: Launch) -> ChildSpec {
    let Launch { program, args, mut env, mut access, capture, .. } = launch;
    let own = [("HOME", scratch.home()), ("TMPDIR", scratch.tmp()), ("PWD", scratch.work())];
    env.extend(own.map(|(name, path)| (name.into(), path.into())));
    access.read.extend([scratch.work(), scratch.input()]);
    access.write.extend([scratch.home(), scratch.tmp()]);
    // The temporary folder holds our own clone and the other children's folders.
    access.hide.push(std::env::temp_dir());
    ChildSpec {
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

/// Our end of the socket to the supervisor. Dropping it tells the supervisor to kill the child's
/// processes, and waits until it has.
struct Lifeline(UnixStream);

impl Drop for Lifeline {
    fn drop(&mut self) {
        let socket = &mut self.0;
        // These fail only when the supervisor has gone already, which is what we wait for.
        let _ = socket.shutdown(Shutdown::Write);
        let _ = socket.set_nonblocking(false).and_then(|()| socket.set_read_timeout(Some(GRACE)));
        let waited = socket.read_to_end(&mut Vec::new());
        if waited.is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock) {
            tracing::warn!("a child's processes are slow to end; its supervisor keeps trying");
        }
    }
}
