//! One invocation of the real binary, and what came of it.

use std::fmt;
use std::os::unix::process::ExitStatusExt as _;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, Mutex};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

use super::openssl::Keys;
use super::traffic::{Call, Kind, Traffic};

/// Waits for something that is about to happen. The limit only keeps a broken test from hanging.
#[track_caller]
pub fn wait_until(what: &str, mut happened: impl FnMut() -> bool) {
    let start = Instant::now();
    while !happened() {
        assert!(start.elapsed() < Duration::from_secs(600), "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(10).max(start.elapsed() / 20));
    }
}

/// The binary, ready to start in an empty directory with a cleared environment.
pub struct Invocation {
    pub command: Command,
    scratch: TempDir,
    traffic: Traffic,
}

impl Invocation {
    pub fn new(args: &[&str], traffic: Traffic) -> Self {
        let scratch = TempDir::new().unwrap();
        let [work, home, temp] = ["work", "home", "tmp"].map(|name| scratch.path().join(name));
        [&work, &home, &temp].into_iter().try_for_each(std::fs::create_dir).unwrap();
        let binary = std::env::var_os("RALLYGATE_TEST_BINARY");
        let mut command =
            Command::new(binary.clone().unwrap_or(env!("CARGO_BIN_EXE_rallygate").into()));
        command.args(args).current_dir(work).stdin(Stdio::null()).env_clear();
        command.env("PATH", "/usr/local/bin:/usr/bin:/bin").env("HOME", home).env("TMPDIR", temp);
        // A debug build spends a fifth of a run on parsing the machine's CA roots, and no test needs
        // them. A binary that is being measured keeps them.
        if binary.is_none() {
            static ROOT: LazyLock<String> = LazyLock::new(|| Keys::with_authority().read("ca.pem"));
            let folder = scratch.path().join("roots");
            std::fs::create_dir(&folder).unwrap();
            std::fs::write(folder.join("root.pem"), &*ROOT).unwrap();
            command.env("SSL_CERT_FILE", folder.join("root.pem")).env("SSL_CERT_DIR", folder);
        }
        Self { command, scratch, traffic }
    }

    pub fn env(mut self, name: &str, value: impl AsRef<std::ffi::OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn without(mut self, name: &str) -> Self {
        self.command.env_remove(name);
        self
    }

    pub fn spawn(mut self) -> Running {
        let file = |name| std::fs::File::create(self.scratch.path().join(name)).unwrap();
        let earlier_calls = self.traffic.calls().len();
        let child = self.command.stdout(file("stdout")).stderr(file("stderr")).spawn().unwrap();
        Running { child, scratch: self.scratch, traffic: self.traffic, earlier_calls }
    }

    pub fn finish(self) -> Outcome {
        self.spawn().finish()
    }

    /// SIGKILL, once the forge has acted on this write and before it replies. False if the run
    /// succeeded with fewer.
    pub fn kill_after_write(self, nth: usize) -> bool {
        let (traffic, writes) = (self.traffic.clone(), Arc::new(AtomicUsize::new(0)));
        let (counted, reply) = (writes.clone(), Arc::new(Mutex::new(())));
        let (waiting, held) = (reply.clone(), reply.lock().unwrap());
        traffic.after(move |call| {
            if call.is_write() && counted.fetch_add(1, Ordering::SeqCst) + 1 >= nth {
                drop(waiting.lock());
            }
        });
        let (mut running, is_due) = (self.spawn(), || writes.load(Ordering::SeqCst) >= nth);
        wait_until("the write", || is_due() || running.child.try_wait().unwrap().is_some());
        running.child.kill().unwrap();
        running.finish().exits(if is_due() { 128 + libc::SIGKILL } else { 0 });
        traffic.calm();
        drop(held);
        is_due()
    }
}

/// Killed when dropped.
pub struct Running {
    pub child: Child,
    scratch: TempDir,
    traffic: Traffic,
    earlier_calls: usize,
}

impl Running {
    /// Also prints the outcome, which the test runner shows only for a test that fails.
    pub fn finish(self) -> Outcome {
        let outcome = self.finish_quietly();
        println!("{outcome}");
        outcome
    }

    #[track_caller]
    pub fn wait_for_log(&self, words: &str) {
        let log = self.scratch.path().join("stderr");
        wait_until(words, || std::fs::read_to_string(&log).unwrap().contains(words));
    }

    pub fn finish_quietly(mut self) -> Outcome {
        wait_until("the binary exits", || self.child.try_wait().unwrap().is_some());
        let status = self.child.wait().unwrap();
        let read = |name| std::fs::read_to_string(self.scratch.path().join(name)).unwrap();
        Outcome {
            code: status.code().unwrap_or_else(|| 128 + status.signal().unwrap()),
            stdout: read("stdout"),
            stderr: read("stderr"),
            calls: self.traffic.calls().split_off(self.earlier_calls),
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if self.child.kill().is_ok() {
            self.child.wait().unwrap();
        }
    }
}

pub struct Outcome {
    /// The exit code or, as in a shell, 128 plus the signal.
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
    /// All that the forge was sent while it ran.
    pub calls: Vec<Call>,
}

impl Outcome {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{}", self.stderr);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).expect("stdout is one JSON document")
    }

    /// The one subject's object, from `run --json` or `status --json`.
    #[track_caller]
    pub fn result(&self) -> Value {
        let json = self.json();
        json.pointer("/results/0").cloned().unwrap_or(json)
    }

    /// `APPROVED`, `PENDING`, `CHANGES` or `UNKNOWN`.
    #[track_caller]
    pub fn state(&self) -> String {
        self.result()["state"].as_str().expect("the output has a state").into()
    }

    pub fn api_requests(&self) -> usize {
        self.calls.iter().filter(|call| call.is_api()).count()
    }

    pub fn pushes(&self) -> usize {
        self.calls.iter().filter(|call| call.kind == Kind::GitPush).count()
    }

    #[track_caller]
    pub fn wrote_nothing(self) -> Self {
        let writes: Vec<_> = self.calls.iter().filter(|call| call.is_write()).collect();
        assert!(writes.is_empty(), "it wrote {writes:#?}");
        self
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "--- exit {}\n{:.4000}{:.4000}", self.code, self.stderr, self.stdout)?;
        self.calls.iter().try_for_each(|call| writeln!(f, "{} {}", call.method, call.path))
    }
}
