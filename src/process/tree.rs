//! Reaps and kills a child's process tree, from inside its supervisor.

use std::io;
use std::time::Duration;

use rustix::io::Errno;
use rustix::process::{self, Pid, Signal, WaitOptions};

use super::End;

/// Makes this process the parent of orphaned descendants, so that `setsid` or a double fork cannot
/// hide them.
pub fn adopt_orphans() -> io::Result<()> {
    #[cfg(target_os = "linux")]
    process::set_child_subreaper(Some(process::getpid()))?;
    Ok(())
}

/// A child and every process that it starts. Dropping it kills them.
pub struct Tree {
    child: Pid,
}

impl Tree {
    /// `child` must lead its process group, and be the only child of this process.
    pub fn of(child: Pid) -> Self {
        Self { child }
    }

    /// Reaps the processes that have ended. Returns how the child ended, once it is among them.
    pub fn reap(&self) -> io::Result<Option<End>> {
        while let Some((pid, status)) = process::wait(WaitOptions::NOHANG)? {
            if pid == self.child {
                let signal = || End::Signal(status.terminating_signal().unwrap_or_default());
                return Ok(Some(status.exit_status().map_or_else(signal, End::Exit)));
            }
        }
        Ok(None)
    }
}

impl Drop for Tree {
    fn drop(&mut self) {
        // A kill fails only for a process that has just ended or is not ours to end.
        let kill = |pid: Pid| {
            let _ = process::kill_process_group(pid, Signal::KILL);
            let _ = process::kill_process(pid, Signal::KILL);
        };
        if cfg!(not(target_os = "linux")) {
            // Without a subreaper, descendants cannot be found once the child is dead, so they are
            // killed first.
            killable().into_iter().for_each(kill);
        }
        let _ = process::kill_process_group(self.child, Signal::KILL);
        loop {
            match process::wait(WaitOptions::NOHANG) {
                Ok(Some(_)) | Err(Errno::INTR) => {}
                Ok(None) => {
                    killable().into_iter().for_each(kill);
                    std::thread::sleep(Duration::from_millis(2));
                }
                Err(_) => return,
            }
        }
    }
}

/// Our direct children. Their ids cannot be reused until we reap them, and when one dies its
/// children become ours.
#[cfg(target_os = "linux")]
fn killable() -> Vec<Pid> {
    let own_id = process::getpid().as_raw_nonzero().to_string();
    let child = |entry: std::fs::DirEntry| {
        let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        let stat = std::fs::read(entry.path().join("stat")).ok()?;
        // The process's name comes before these fields, in parentheses, and may hold any byte.
        let fields = stat.rsplit(|byte| *byte == b')').next()?;
        (fields.split(|byte| *byte == b' ').nth(2)? == own_id.as_bytes()).then_some(pid)
    };
    std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(child).collect()
}

/// Our descendants, except those whose parent has died.
#[cfg(not(target_os = "linux"))]
fn killable() -> Vec<Pid> {
    let ps =
        std::process::Command::new("/bin/ps").args(["-A", "-o", "pid=", "-o", "ppid="]).output();
    let table = ps.map(|ps| String::from_utf8_lossy(&ps.stdout).into_owned()).unwrap_or_default();
    let row = |line: &str| {
        let mut ids = line.split_whitespace().map(|id| id.parse().ok().and_then(Pid::from_raw));
        Some((ids.next()??, ids.next()??))
    };
    let rows: Vec<(Pid, Pid)> = table.lines().filter_map(row).collect();
    let (mut found, mut parents) = (Vec::new(), vec![process::getpid()]);
    while let Some(parent) = parents.pop() {
        for (pid, _) in rows.iter().filter(|(_, of)| *of == parent) {
            found.push(*pid);
            parents.push(*pid);
        }
    }
    found
}
