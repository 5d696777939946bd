//! The supervisor: a process between us and a child, which makes sure that no process or file of
//! the child is left behind.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufRead as _, BufReader, Write as _};
use std::os::fd::AsFd as _;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt as _;
use std::process::{Command, ExitCode};

use rustix::process::Pid;
use serde::{Deserialize, Serialize};
use tokio::io::AsyncReadExt as _;
use tokio::signal::unix::{SignalKind, signal};

use super::tree::{self, Tree};
use super::{Access, Capture, End, confine, scratch};

pub const FLAG: &str = "--supervise-child";

/// What to run. It is sent over the socket: it may hold keys, and any user can read a command line.
#[derive(Serialize, Deserialize)]
pub struct ChildSpec {
    pub program: OsString,
    pub args: Vec<OsString>,
    pub env: Vec<(OsString, OsString)>,
    pub folder: OsString,
    pub input: OsString,
    pub scratch: OsString,
    pub access: Access,
    pub capture: Capture,
}

/// What the supervisor sends back.
#[derive(Serialize, Deserialize)]
pub enum Report {
    Ended(End),
    NotStarted(String),
}

/// Acts as a supervisor if this process was started as one. `main` calls it first.
pub fn supervise_if_asked() -> Option<ExitCode> {
    if std::env::args_os().nth(1)? != FLAG {
        return None;
    }
    Some(match supervise() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            // The parent may be gone, so a failure to print is ignored.
            let _ = writeln!(io::stderr(), "{error}");
            ExitCode::FAILURE
        }
    })
}

/// The unit tests' binary has a `main` of its own, so there the supervisor takes over before it.
#[cfg(test)]
#[used]
#[cfg_attr(target_os = "macos", unsafe(link_section = "__DATA,__mod_init_func"))]
#[cfg_attr(not(target_os = "macos"), unsafe(link_section = ".init_array"))]
static BEFORE_MAIN: extern "C" fn() = {
    extern "C" fn take_over() {
        // SAFETY: there is one thread, and Rust's own start-up does the same.
        unsafe { libc::signal(libc::SIGPIPE, libc::SIG_IGN) };
        if let Some(code) = supervise_if_asked() {
            std::process::exit(i32::from(code != ExitCode::SUCCESS));
        }
    }
    take_over
};

fn supervise() -> io::Result<()> {
    let mut lifeline = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let mut line = String::new();
    BufReader::new(&lifeline).read_line(&mut line)?;
    let spec: ChildSpec = serde_json::from_str(&line)?;

    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(watch(&spec, lifeline.try_clone()?));
    let sent = result.and_then(|report| {
        lifeline.set_nonblocking(false)?;
        lifeline.write_all(&serde_json::to_vec(&report)?)
    });
    if sent.is_err() {
        // The folder may hold a copy of a CLI's credentials, and the parent that would remove it
        // may be dead.
        scratch::remove(spec.scratch.as_ref())?;
    }
    sent
}

/// Runs the child until it ends, times out or is cancelled. All its processes are gone when this
/// returns.
async fn watch(spec: &ChildSpec, lifeline: UnixStream) -> io::Result<Report> {
    lifeline.set_nonblocking(true)?;
    let mut lifeline = tokio::net::UnixStream::from_std(lifeline)?;
    let mut child_exits = signal(SignalKind::child())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut hangup = signal(SignalKind::hangup())?;
    tree::adopt_orphans()?;

    let tree = match start(spec) {
        Ok(child) => Tree::of(child),
        Err(error) => return Ok(Report::NotStarted(error.to_string())),
    };
    let mut timeout = std::pin::pin!(async {
        match spec.capture {
            Capture::Log { timeout } => tokio::time::sleep(timeout).await,
            Capture::Answer { .. } => std::future::pending().await,
        }
    });
    loop {
        if let Some(end) = tree.reap()? {
            return Ok(Report::Ended(end));
        }
        tokio::select! {
            _ = child_exits.recv() => continue,
            () = &mut timeout => return Ok(Report::Ended(End::Timeout)),
            _ = lifeline.read_u8() => {}
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
            _ = hangup.recv() => {}
        }
        return Err(io::Error::other("it was told to stop"));
    }
}

fn start(spec: &ChildSpec) -> io::Result<Pid> {
    let mut command = Command::new(&spec.program);
    command
        .args(&spec.args)
        .env_clear()
        .envs(spec.env.iter().cloned())
        .current_dir(&spec.folder)
        .stdin(File::open(&spec.input)?);
    if let Capture::Log { .. } = spec.capture {
        command.stdout(io::stderr());
    }
    let detach = || {
        // In a new session it has no terminal to read from or type into.
        rustix::process::setsid()?;
        close_inherited_files();
        Ok(())
    };
    // SAFETY: the closure makes only system calls.
    unsafe { command.pre_exec(detach) };
    confine::confine(&mut command, &spec.access)?;
    Ok(Pid::from_child(&command.spawn()?))
}

/// Whoever started us may have left files open, and confinement does not cover open files.
fn close_inherited_files() {
    #[cfg(target_os = "linux")]
    {
        let (first, last): (libc::c_uint, _) = (3, libc::c_uint::MAX);
        // SAFETY: this only sets flags. Every kernel that has Landlock has the call.
        unsafe { libc::syscall(libc::SYS_close_range, first, last, libc::CLOSE_RANGE_CLOEXEC) };
    }
}
