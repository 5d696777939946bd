//! Turns a subject into the number that Gitea knows it by.

use super::client::invalid;
use crate::domain::fault::Result;
use crate::domain::ids::{Number, Subject};

pub fn number(subject: &Subject) -> Result<Number> {
    match subject {
        Subject::Pull(number) => Ok(*number),
        other => Err(invalid(format!("`{other}` is not a pull request"), "give its number or URL")),
    }
}

/// The number of a pull request or an issue, and its name in a message.
pub fn number_and_name(subject: &Subject) -> Result<(Number, String)> {
    match subject {
        Subject::Issue(number) => Ok((*number, format!("issue {number}"))),
        other => number(other).map(|number| (number, format!("pull request {number}"))),
    }
}
