//! Runs child processes under supervision, with limited access to files.
//!
//! Each child runs under a supervisor, which is this same binary started again. The two share a
//! socket, the lifeline. When our end closes, for whatever reason, the supervisor ends the child's
//! whole process tree and removes its scratch folder.

mod access;
mod capture;
#[cfg_attr(not(target_os = "linux"), path = "unconfined.rs")]
mod confine;
mod launch;
mod output;
mod scratch;
mod supervisor;
mod tree;

use std::fmt;

pub use access::{Access, SYSTEM_FOLDERS};
pub use confine::confinement;
pub use launch::{Launch, run};
pub use output::{Capture, End, Error, Finished};
pub use scratch::{Scratch, remove as remove_folder};
pub use supervisor::supervise_if_asked;

/// How far this kernel can restrict a child.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Confinement {
    #[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "only Linux has Landlock"))]
    Landlock {
        abi: u32,
    },
    Unavailable,
}

impl fmt::Display for Confinement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Unavailable => f.write_str(
                "commands and agent CLIs are not confined, since this system has no Landlock: \
                 they can read all that this user can, tokens included",
            ),
            Self::Landlock { abi } => {
                write!(f, "commands and agent CLIs are confined by Landlock (ABI {abi})")?;
                f.write_str(match abi {
                    ..6 => ", but can signal this user's processes and connect to Unix sockets",
                    6..9 => ", but can connect to Unix sockets, such as Docker's",
                    9.. => "",
                })
            }
        }
    }
}
