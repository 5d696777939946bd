//! Supervised, confined children.

use std::process::ExitCode;

/// Takes over when this process was started to supervise a child. `main` calls it before all else.
pub fn supervise_if_asked() -> Option<ExitCode> {
    None
}
