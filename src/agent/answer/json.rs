//! Finds the one JSON object in an agent's final text.

use serde::de::DeserializeOwned;

use crate::domain::finding::{Failure, FailureKind};
use crate::domain::limits::{ANSWER_BYTES, MIB};
use crate::domain::text::clip;

/// Whether the text is one JSON object, whatever its fields.
pub fn is_object(text: &str) -> bool {
    parse::<serde::de::IgnoredAny>(text).is_ok()
}

pub fn parse<T: DeserializeOwned>(text: &str) -> Result<T, Failure> {
    if text.len() > ANSWER_BYTES {
        return Err(too_large());
    }
    let text = text.trim_start_matches('\u{feff}').trim();
    let json = unfenced(text).unwrap_or(text);
    if json.is_empty() {
        return Err(malformed("it is empty"));
    }
    if !json.starts_with('{') {
        return Err(malformed(format!("it is not a JSON object, but starts {:?}", clip(json, 80))));
    }
    serde_json::from_str(json).map_err(|error| {
        if error.is_eof() {
            Failure::new(FailureKind::CutOff, "the answer ends in the middle of its JSON object")
        } else {
            malformed(clip(&error.to_string(), 300))
        }
    })
}

/// What is inside, if the whole text is one code fence.
fn unfenced(text: &str) -> Option<&str> {
    let mark = ['`', '~'].into_iter().find(|mark| text.starts_with(*mark))?;
    let rest = text.trim_start_matches(mark);
    let fence = text.strip_suffix(rest).filter(|fence| fence.len() >= 3)?;
    let inside = rest.strip_suffix(fence)?.trim_start_matches(' ');
    Some(inside.trim_start_matches(|c: char| c.is_ascii_alphanumeric()).trim())
}

pub fn is_blank(text: &str) -> bool {
    text.trim().is_empty()
}

pub fn malformed(why: impl std::fmt::Display) -> Failure {
    Failure::new(FailureKind::Malformed, format!("the answer is not valid: {why}"))
}

pub fn too_large() -> Failure {
    let message = format!("the answer is larger than the limit of {} MiB", ANSWER_BYTES / MIB);
    Failure::new(FailureKind::AnswerTooLarge, message)
}
