//! Finds the report in a linter's output, which may have other text around it.

use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::agent::answer::object_start;

#[derive(Deserialize)]
struct AnyObject {
    runs: Option<IgnoredAny>,
}

/// The one JSON object that has `runs`. Plain text and other objects, such as log lines, are
/// skipped. Broken JSON is not, since it may be a report. The error completes a sentence about
/// the linter.
pub fn report(output: &str) -> Result<&str, String> {
    let (mut rest, mut found) = (output, None);
    while let Some(start) = object_start(rest) {
        let mut objects = serde_json::Deserializer::from_str(&rest[start..]).into_iter();
        let object: Option<AnyObject> = objects.next().transpose().map_err(unreadable)?;
        let (json, after) = rest[start..].split_at(objects.byte_offset());
        if object.is_some_and(|it| it.runs.is_some()) && found.replace(json).is_some() {
            return Err("printed more than one SARIF report; make each a command of its own".into());
        }
        rest = after;
    }
    found.ok_or_else(|| "printed no SARIF report on stdout".into())
}

pub fn unreadable(error: serde_json::Error) -> String {
    format!("printed no SARIF report on stdout ({error})")
}
