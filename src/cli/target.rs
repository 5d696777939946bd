//! Reads a target: a pull request's number, handle or URL.

use super::location::Web;
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::ids::Number;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    pub number: Number,
    pub repository: Option<Named>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Named {
    /// `acme/app`, on the server that is otherwise in use.
    Handle(Vec<String>),
    Web(Web),
}

impl Target {
    pub fn parse(text: &str) -> Result<Self> {
        let text = text.trim();
        let bad = || {
            Fault::new(
                Code::InvalidInput,
                format!("`{}` is not a pull request", crate::domain::text::clip(text, 200)),
                "give 12, '#12', owner/repo#12 or its URL; for a local branch, add `--repo .`",
            )
        };
        if text.contains("://") {
            let web = Web::parse(text)?;
            let (number, _) = web.pull.ok_or_else(bad)?;
            return Ok(Self { number, repository: Some(Named::Web(web)) });
        }
        let (handle, digits) = text.rsplit_once(['#', '!']).unwrap_or(("", text));
        let number = digits
            .parse()
            .ok()
            .filter(|number| *number > 0 && !digits.starts_with('+'))
            .ok_or_else(bad)?;
        let segments: Vec<String> = handle.split('/').map(String::from).collect();
        let is_name = |it: &String| {
            !it.trim_matches('.').is_empty()
                && it.chars().all(|c| c.is_alphanumeric() || "-_.+".contains(c))
        };
        if !handle.is_empty() && (segments.len() < 2 || !segments.iter().all(is_name)) {
            return Err(bad());
        }
        Ok(Self {
            number: Number(number),
            repository: (!handle.is_empty()).then_some(Named::Handle(segments)),
        })
    }
}
