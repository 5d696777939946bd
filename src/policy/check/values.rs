//! Checks the kinds of value that several tables use: logins, agent names, patterns and the like.

use crate::domain::finding::Severity;
use crate::domain::ids::Login;
use crate::domain::money::Money;
use crate::domain::text;
use crate::policy::agent::{AgentSpec, FORGE_SECRETS};
use crate::policy::error::{Checked, PolicyError, nearest};
use crate::policy::file::{self, List, Text};
use crate::policy::globs::Globs;
use crate::policy::spanned::Spanned;

pub fn words(list: &List) -> impl Iterator<Item = &str> {
    list.get_ref().iter().map(|word| word.get_ref().trim())
}

pub fn logins(list: &List) -> Checked<Vec<Login>> {
    list.get_ref().iter().map(login).collect()
}

pub fn login(word: &Text) -> Checked<Login> {
    match word.get_ref().trim().trim_start_matches('@') {
        name if name.is_empty() || name.contains(['/', '\n', '`']) => Err(PolicyError::at(
            word,
            format!("`{name}` is not a user's name"),
            "write the login alone; a role takes teams in `teams`",
        )),
        name => Ok(Login::new(name)),
    }
}

pub fn find<'a, T>(word: &str, at: &Spanned<T>, agents: &'a [AgentSpec]) -> Checked<&'a AgentSpec> {
    agents.iter().find(|agent| agent.name.as_ref() == word).ok_or_else(|| {
        let known: Vec<&str> = agents.iter().map(|agent| agent.name.as_ref()).collect();
        PolicyError::at(at, format!("no agent is named `{word}`"), nearest(word, &known))
    })
}

pub fn globs(list: &List, any_case: bool) -> Checked<Globs> {
    for pattern in list.get_ref() {
        let text = pattern.get_ref().trim();
        let hint = "write patterns such as \"*.lock\" or \"vendor/**\", with forward slashes";
        if text.starts_with('!') || text.contains('\\') || matches_no_path(text) {
            return Err(PolicyError::at(
                pattern,
                format!("`{text}` is not a supported pattern"),
                hint,
            ));
        }
        Globs::new([text], any_case).map_err(|error| {
            PolicyError::at(pattern, format!("`{text}` is not a pattern: {}", error.kind()), hint)
        })?;
    }
    Globs::new(words(list), any_case)
        .map_err(|error| PolicyError::at(list, error.to_string(), "use fewer or simpler patterns"))
}

/// A pattern that no path can match would silently switch off a role or a restriction.
fn matches_no_path(pattern: &str) -> bool {
    let name = pattern.strip_prefix("./").or(pattern.strip_prefix('/')).unwrap_or(pattern);
    name.trim_end_matches('/').split('/').any(|step| matches!(step, "" | "." | ".."))
        || pattern.contains(text::is_hidden)
}

pub fn variables(list: Option<&List>) -> Checked<Vec<String>> {
    list.iter().flat_map(|list| list.get_ref()).map(variable).collect()
}

pub fn folders(list: Option<&List>) -> Vec<String> {
    list.into_iter().flat_map(words).map(String::from).collect()
}

pub fn variable(text: &Text) -> Checked<String> {
    variable_named(text.get_ref(), text)
}

/// `text` is the place that an error points at.
pub fn variable_named<T>(name: &str, text: &Spanned<T>) -> Checked<String> {
    let name = name.trim();
    if FORGE_SECRETS.contains(&name) {
        let hint = "agents never hold the forge token; give this one a variable of its own";
        return Err(PolicyError::at(text, format!("`{name}` cannot be passed to an agent"), hint));
    }
    if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
        // The value is not repeated: it may be a key that was pasted in place of its name.
        let hint = "give the variable's name, such as \"OPENAI_API_KEY\", not its value";
        return Err(PolicyError::at(text, "this is not the name of an environment variable", hint));
    }
    Ok(name.into())
}

pub fn money(dollars: &Spanned<f64>) -> Checked<Money> {
    Money::from_dollars(*dollars.get_ref()).ok_or_else(|| {
        let message = format!("{} is not an amount of dollars", dollars.get_ref());
        PolicyError::at(dollars, message, "write a number such as 2.5")
    })
}

/// Like [`globs`], for a list that may not be empty.
pub fn some_paths(list: &List, any_case: bool) -> Checked<Globs> {
    if list.get_ref().is_empty() {
        return Err(PolicyError::at(list, "`paths` is empty", "add a pattern, or remove the key"));
    }
    globs(list, any_case)
}

/// The severity of a `block_on` key.
pub fn severity(written: Option<file::Severity>) -> Severity {
    match written {
        None | Some(file::Severity::Blocker) => Severity::Blocker,
        Some(file::Severity::Should) => Severity::Should,
        Some(file::Severity::Nit) => Severity::Nit,
    }
}
