//! Stands in for confinement on systems other than Linux.

use std::io;
use std::process::Command;

use super::{Access, Confinement};

pub fn confinement() -> Confinement {
    Confinement::Unavailable
}

pub fn confine(_command: &mut Command, _access: &Access) -> io::Result<()> {
    Ok(())
}
