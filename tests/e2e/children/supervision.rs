//! No process and no file of a child outlives its call.
#![cfg(target_os = "linux")]

use std::io::Read as _;
use std::net::{TcpListener, TcpStream};
use std::os::unix::process::CommandExt as _;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};
use tempfile::TempDir;

use super::*;
use crate::support::run::wait_until;

/// A grandchild that leaves its session and its parent. It holds a connection until it dies.
struct Daemon(TcpListener);

impl Daemon {
    fn new() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        Self(listener)
    }

    fn start(&self) -> String {
        let port = self.0.local_addr().unwrap().port();
        format!(
            "mkfifo ~/up\n\
             (setsid bash -c 'trap \"\" TERM HUP; exec 3<>/dev/tcp/127.0.0.1/{port}; echo >~/up; sleep 300' &)\n\
             read -r <~/up"
        )
    }

    fn started(&self) -> TcpStream {
        let mut connection = None;
        wait_until("the grandchild starts", || {
            connection = self.0.accept().ok();
            connection.is_some()
        });
        connection.unwrap().0
    }
}

#[track_caller]
fn assert_dies(mut daemon: TcpStream) {
    daemon.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    assert_eq!(daemon.read(&mut [0]).expect("the grandchild is still alive"), 0);
}

fn scratch_folders(temp: &TempDir) -> usize {
    let names = std::fs::read_dir(temp).unwrap().map(|entry| entry.unwrap().file_name());
    names.filter(|name| name.to_string_lossy().starts_with("rallygate-child-")).count()
}

#[test]
fn a_timeout_ends_a_grandchild_that_left_the_session() {
    let (daemon, temp) = (Daemon::new(), TempDir::new().unwrap());
    // A busy machine needs a longer timeout to get as far as starting the grandchild.
    let grandchild = [1, 4, 16, 64].into_iter().find_map(|seconds| {
        let timeout = format!("timeout = \"{seconds}s\"");
        let world = scripted(&format!("{}\nsleep 300", daemon.start()), &timeout);
        let pull = world.open_pr("Change", CHANGE);
        let outcome = run(&world, &pull).env("TMPDIR", temp.path()).finish().exits(1);
        assert_failed(&outcome, "timeout");
        daemon.0.accept().ok()
    });

    assert_dies(grandchild.expect("the grandchild starts").0);
    assert_eq!(scratch_folders(&temp), 0);
}

#[test]
fn a_daemon_that_holds_stdout_neither_delays_the_answer_nor_survives_it() {
    let daemon = Daemon::new();
    let world = scripted(&format!("{}\n{}", daemon.start(), telling("echo done")), "");
    let pull = world.open_pr("Change", CHANGE);

    assert_eq!(told(run(&world, &pull).finish()), "done");
    assert_dies(daemon.started());
}

#[test]
fn killing_our_whole_process_group_ends_the_tree_and_removes_its_files() {
    let (daemon, temp) = (Daemon::new(), TempDir::new().unwrap());
    let world = scripted(&format!("{}\nsleep 300", daemon.start()), "");
    let pull = world.open_pr("Change", CHANGE);
    let mut run = run(&world, &pull).env("TMPDIR", temp.path());
    run.command.process_group(0);
    let running = run.spawn();
    let grandchild = daemon.started();
    assert_eq!(scratch_folders(&temp), 1);

    kill_process_group(Pid::from_child(&running.child), Signal::KILL).unwrap();

    assert_dies(grandchild);
    wait_until("the scratch folder is removed", || scratch_folders(&temp) == 0);
}
