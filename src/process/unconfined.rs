//! On systems other than Linux, a child runs without confinement.

use std::io;
use std::process::Command;

use super::{Access, Confinement};

pub fn confinement() -> Confinement {
    Confinement::Unavailable
}

pub fn confine(_command: &mut Command, _access: &Access) -> io::Result<()> {
    Ok(())
}
