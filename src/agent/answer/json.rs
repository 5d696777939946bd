//! Finds the one JSON object in an agent's final text.
//!
//! Reasoning or an introduction may come before the object, and nothing may come after it. So
//! there is never a choice between two candidates.

use std::sync::LazyLock;

use regex::Regex;
use serde::de::DeserializeOwned;

use crate::domain::finding::{Failure, FailureKind};
use crate::domain::limits::{ANSWER_BYTES, MIB};
use crate::domain::text::clip;

/// The tags around a model's reasoning, which some servers leave in the text.
const REASONING_TAGS: [(&str, &str); 5] = [
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("<thought>", "</thought>"),
    ("<reasoning>", "</reasoning>"),
    ("[THINK]", "[/THINK]"),
];

/// Where something starts that is meant as a JSON object, valid or not.
pub fn object_start(text: &str) -> Option<usize> {
    static START: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"\{\s*["']"#).expect("the pattern is valid"));
    START.find(text).map(|found| found.start())
}

pub fn parse<T: DeserializeOwned>(text: &str) -> Result<T, Failure> {
    if text.len() > ANSWER_BYTES {
        return Err(too_large());
    }
    let text = after_reasoning(text.trim_start_matches('\u{feff}').trim())?.trim_start();
    if text.is_empty() {
        return Err(malformed("it is empty"));
    }
    let json = final_object(text).ok_or_else(|| {
        malformed(format!("it is not one JSON object, but starts {:?}", clip(text, 80)))
    })?;
    serde_json::from_str(json).map_err(|error| {
        if error.is_eof() {
            Failure::new(FailureKind::CutOff, "the answer ends in the middle of its JSON object")
        } else {
            malformed(clip(&error.to_string(), 300))
        }
    })
}

/// The text after the model's reasoning. A draft inside the reasoning is no answer.
fn after_reasoning(text: &str) -> Result<&str, Failure> {
    for (open, close) in REASONING_TAGS {
        if text.starts_with(open) {
            let cut_off = || Failure::new(FailureKind::CutOff, "the answer ends in its reasoning");
            return text.split_once(close).map(|(_, answer)| answer).ok_or_else(cut_off);
        }
        // Some chat templates put the opening tag in the prompt. A closing tag at the end of a
        // line cannot be inside a JSON string, so it is not one that the answer quotes.
        if !text.starts_with(['{', '`'])
            && let Some((_, answer)) = text.split_once(&format!("{close}\n"))
        {
            return Ok(answer);
        }
    }
    Ok(text)
}

/// All from the first object on, less a closing code fence. The object must start a line or a fence.
fn final_object(text: &str) -> Option<&str> {
    if text.starts_with('{') {
        return Some(text);
    }
    let (before, rest) = text.split_at(object_start(text)?);
    let last_line = before.lines().rfind(|line| !line.trim().is_empty())?.trim();
    let fence = last_line.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || c == ' ');
    if fence.len() >= 3 && ['`', '~'].iter().any(|mark| fence.chars().all(|c| c == *mark)) {
        return rest.strip_suffix(fence);
    }
    (before.trim_end_matches(' ').ends_with('\n') && !last_line.ends_with('[')).then_some(rest)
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
