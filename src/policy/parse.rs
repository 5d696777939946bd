//! Turns the bytes of a policy file into a policy.

use super::checked::Policy;
use super::{check, error};
use crate::domain::digest::PolicyDigest;
use crate::domain::fault::Result;
use crate::domain::text;

pub const FILE_NAME: &str = ".rallygate.toml";

impl Policy {
    /// Reads a policy file. `name` is what errors call it. An empty file gives the defaults.
    pub fn parse(name: &str, bytes: &[u8]) -> Result<Self> {
        let text = text::from_utf16(bytes);
        let text = match &text {
            Some(text) => text.as_str(),
            None => std::str::from_utf8(bytes).map_err(|at| error::not_text(name, bytes, at))?,
        };
        let text = text.trim_start_matches('\u{feff}');
        let text = &*text.replace("\r\n", "\n").replace('\r', "\n");
        let file = toml::from_str(text).map_err(|error| error::from_toml(&error, text));
        file.and_then(|file| check::policy(file, PolicyDigest::of([text])))
            .map_err(|mistake| mistake.into_fault(name, text))
    }
}
