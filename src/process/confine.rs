//! Confines a child on Linux: Landlock, no new privileges and no capabilities.

use std::io;
use std::os::unix::process::CommandExt as _;
use std::process::Command;

use landlock::{
    ABI, Access as _, AccessFs, Ruleset, RulesetAttr as _, RulesetCreated, RulesetCreatedAttr as _,
    RulesetError, RulesetStatus, Scope, path_beneath_rules,
};
use rustix::thread::{CapabilitySet, CapabilitySets, set_capabilities, set_no_new_privs};

use super::{Access, Confinement};

/// The newest rights that we ask for. An older kernel enforces those that it knows.
const RIGHTS: ABI = ABI::V9;
const DEVICES: [&str; 5] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"];

pub fn confinement() -> Confinement {
    const ASK_VERSION: libc::c_uint = 1;
    let (no_rules, no_size) = (std::ptr::null::<libc::c_void>(), 0_usize);
    // SAFETY: with this flag the call reads no memory and creates nothing.
    let version =
        unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, no_rules, no_size, ASK_VERSION) };
    u32::try_from(version).map_or(Confinement::Unavailable, |abi| Confinement::Landlock { abi })
}

/// Makes `command` confine itself as it starts. Only for a caller that has a single thread.
pub fn confine(command: &mut Command, access: &Access) -> io::Result<()> {
    let mut rules = match confinement() {
        Confinement::Landlock { .. } => Some(rules(access).map_err(io::Error::other)?),
        Confinement::Unavailable => None,
    };
    let restrict = move || {
        // Without this, root would get its capabilities back at `exec`.
        set_no_new_privs(true)?;
        // Capabilities would let root read other processes' environments in spite of Landlock.
        let none = CapabilitySet::empty();
        set_capabilities(
            None,
            CapabilitySets { effective: none, permitted: none, inheritable: none },
        )?;
        match rules.take().map(RulesetCreated::restrict_self) {
            None => Ok(()),
            Some(Ok(status)) if status.ruleset != RulesetStatus::NotEnforced => Ok(()),
            Some(_) => Err(io::Error::from_raw_os_error(libc::ENOTSUP)),
        }
    };
    // SAFETY: the caller has one thread, so no lock is held at the fork.
    unsafe { command.pre_exec(restrict) };
    Ok(())
}

fn rules(access: &Access) -> Result<RulesetCreated, RulesetError> {
    let all = AccessFs::from_all(RIGHTS);
    Ruleset::default()
        .handle_access(all)?
        .scope(Scope::from_all(RIGHTS))?
        .create()?
        .add_rules(path_beneath_rules(access.readable(), AccessFs::from_read(RIGHTS)))?
        .add_rules(path_beneath_rules(DEVICES, all))?
        .add_rules(path_beneath_rules(&access.write, all))
}
