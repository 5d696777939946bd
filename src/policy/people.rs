//! The policy's words about people.

use super::Globs;
use crate::domain::ids::{Login, RoleName};
use crate::domain::people::Holder;

/// With neither `required` nor `paths`, it is required on request alone.
#[derive(Clone, Debug)]
pub struct Role {
    pub name: RoleName,
    pub holders: Vec<Holder>,
    pub required: bool,
    pub paths: Option<Globs>,
}

/// Lifts the seats when all that it gives matches.
#[derive(Clone, Debug)]
pub struct Skip {
    pub authors: Option<Vec<Login>>,
    /// Every changed path must match.
    pub paths: Option<Globs>,
}
