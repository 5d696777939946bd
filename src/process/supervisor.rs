//! The process between us and a child, which sees to it that nothing of the child is left behind.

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

/// What to run. It comes down the lifeline, since arguments are public and it may hold keys.
#[derive(Serialize, Deserialize)]
pub struct Order {
    pub program: OsString,
    pub args: Vec<OsString>,
    pub env: Vec<(OsString, OsString)>,
    pub folder: OsString,
    pub input: OsString,
    pub scratch: OsString,
    pub access: Access,
    pub capture: Capture,
}

#[derive(Serialize, Deserialize)]
pub enum Outcome {
    Ended(End),
    NotStarted(String),
}

/// Takes over when this process was started to supervise a child. `main` calls it before all else.
pub fn supervise_if_asked() -> Option<ExitCode> {
    if std::env::args_os().nth(1)? != FLAG {
        return None;
    }
    Some(match supervise() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            // Nobody may be left to read this.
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
    let order: Order = serde_json::from_str(&line)?;

    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let watched = runtime.block_on(watch(&order, lifeline.try_clone()?));
    let told = watched.and_then(|outcome| {
        lifeline.set_nonblocking(false)?;
        lifeline.write_all(&serde_json::to_vec(&outcome)?)
    });
    if told.is_err() {
        // The folder may hold a copied login, and its owner may be dead.
        scratch::remove(order.scratch.as_ref())?;
    }
    told
}

/// Runs the child until it ends or is no longer wanted. Its tree is gone when this returns.
async fn watch(order: &Order, lifeline: UnixStream) -> io::Result<Outcome> {
    lifeline.set_nonblocking(true)?;
    let mut lifeline = tokio::net::UnixStream::from_std(lifeline)?;
    let mut deaths = signal(SignalKind::child())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut hangup = signal(SignalKind::hangup())?;
    tree::adopt_orphans()?;

    let tree = match start(order) {
        Ok(child) => Tree::of(child),
        Err(error) => return Ok(Outcome::NotStarted(error.to_string())),
    };
    let mut timeout = std::pin::pin!(async {
        match order.capture {
            Capture::Log { timeout } => tokio::time::sleep(timeout).await,
            Capture::Answer { .. } => std::future::pending().await,
        }
    });
    loop {
        if let Some(end) = tree.reap()? {
            return Ok(Outcome::Ended(end));
        }
        tokio::select! {
            _ = deaths.recv() => continue,
            () = &mut timeout => return Ok(Outcome::Ended(End::Timeout)),
            _ = lifeline.read_u8() => {}
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
            _ = hangup.recv() => {}
        }
        return Err(io::Error::other("it was told to stop"));
    }
}

fn start(order: &Order) -> io::Result<Pid> {
    let mut command = Command::new(&order.program);
    command
        .args(&order.args)
        .env_clear()
        .envs(order.env.iter().cloned())
        .current_dir(&order.folder)
        .stdin(File::open(&order.input)?);
    if let Capture::Log { .. } = order.capture {
        command.stdout(io::stderr());
    }
    let detach = || {
        // A session of its own leaves it no terminal to read from or type into.
        rustix::process::setsid()?;
        close_inherited_files();
        Ok(())
    };
    // SAFETY: the closure makes only system calls.
    unsafe { command.pre_exec(detach) };
    confine::confine(&mut command, &order.access)?;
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
