//! Policy errors, which name the line and the nearest valid word.

use std::str::Utf8Error;

use super::spanned::Spanned;
use crate::domain::fault::{Code, Fault};
use crate::domain::spelling;
use crate::domain::text;

/// What is wrong, and at which byte of the file.
pub struct PolicyError {
    pub offset: usize,
    pub message: String,
    pub hint: String,
}

pub type Checked<T> = Result<T, PolicyError>;

impl PolicyError {
    pub fn at<T>(value: &Spanned<T>, message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self::at_offset(value.span().start, message, hint)
    }

    pub fn at_offset(offset: usize, message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { offset, message: message.into(), hint: hint.into() }
    }

    /// For a mistake of the file as a whole.
    pub fn nowhere(message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self::at_offset(0, message, hint)
    }

    /// `place` names the file and the line of its offset.
    pub fn into_fault(self, place: &str) -> Fault {
        let message = format!("{place}: {}", text::clip(&self.message, 300));
        Fault::new(Code::InvalidPolicy, message, self.hint)
    }
}

pub fn line_of(bytes: &[u8], offset: usize) -> usize {
    1 + bytes.iter().take(offset).filter(|byte| **byte == b'\n').count()
}

/// The hint for a word that is none of `known`. It suggests one only if that is a near miss.
pub fn nearest(word: &str, known: &[&str]) -> String {
    match (spelling::nearest(word, known.iter().copied()), known) {
        (_, []) => "none is defined; add one, or remove this".into(),
        (Some(best), [_]) => format!("did you mean `{best}`?"),
        (Some(best), _) => format!("did you mean `{best}`? Known here: {}", known.join(", ")),
        (None, _) => format!("correct or remove it. Known here: {}", known.join(", ")),
    }
}

pub fn from_toml(error: &toml::de::Error, text: &str) -> PolicyError {
    let offset = error.span().map_or(0, |span| span.start);
    let said = error.message().trim();
    let unknown = [("unknown field `", "key"), ("unknown variant `", "value")];
    for (opening, noun) in unknown {
        let Some(rest) = said.strip_prefix(opening) else { continue };
        let Some((word, expected)) = rest.rsplit_once("`, expected ") else { continue };
        let known: Vec<&str> = expected.split('`').skip(1).step_by(2).collect();
        let message = format!("unknown {noun} `{word}`");
        return PolicyError { offset, message, hint: nearest(word, &known) };
    }
    let line = text.lines().nth(line_of(text.as_bytes(), offset) - 1).unwrap_or_default();
    let hint = if line.trim_start().starts_with("```") {
        "remove the Markdown fence that was pasted with it"
    } else if line.contains(|c: char| text::is_hidden(c) || (c.is_whitespace() && !c.is_ascii())) {
        "that line has a no-break or invisible space; type it anew"
    } else if said.starts_with("invalid type: string") && !said.ends_with("sequence") {
        "write a number, true or false without quotes"
    } else {
        "correct that line; text goes in straight quotes, and lists in [brackets]"
    };
    PolicyError { offset, message: said.replace('\n', "; "), hint: hint.into() }
}

pub fn not_text(name: &str, bytes: &[u8], error: Utf8Error) -> Fault {
    let line = line_of(bytes, error.valid_up_to());
    let message = format!("{name}, line {line}: the text is not UTF-8");
    Fault::new(Code::InvalidPolicy, message, "save the file as UTF-8")
}
