//! The policy's roles and skip rules.

use super::globs::Globs;
use crate::domain::ids::{Login, RoleName};
use crate::domain::people::Holder;

/// A group of people, one of whom must approve. With neither `required` nor `paths`, that approval
/// is needed only when someone asks for it.
#[derive(Clone, Debug)]
pub struct Role {
    pub name: RoleName,
    pub holders: Vec<Holder>,
    pub required: bool,
    /// Whether it takes no approval from someone who pushed code to the change.
    pub independent: bool,
    pub paths: Option<Globs>,
}

/// A change needs no model review if it matches every condition that is set here.
#[derive(Clone, Debug)]
pub struct Skip {
    pub authors: Option<Vec<Login>>,
    /// Every changed path must match.
    pub paths: Option<Globs>,
    pub max_lines: Option<usize>,
}
