//! Which syntax a CODEOWNERS file is in, and the words that all of them share.

use crate::domain::facts::ForgeKind;
use crate::domain::ids::Login;
use crate::domain::people::{Group, Holder};
use crate::domain::text;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    GitHub,
    GitLab,
    Gitea,
}

impl Syntax {
    pub fn of(forge: ForgeKind, at: &str, lines: &[(usize, &str)]) -> Self {
        match (forge, at.split('/').next()) {
            (ForgeKind::GitHub, _) | (ForgeKind::Local, Some(".github")) => Self::GitHub,
            (ForgeKind::GitLab, _) | (ForgeKind::Local, Some(".gitlab")) => Self::GitLab,
            (ForgeKind::Gitea, _) | (ForgeKind::Local, Some(".gitea")) => Self::Gitea,
            (ForgeKind::Local, _) => Self::guess(lines),
        }
    }

    fn guess(lines: &[(usize, &str)]) -> Self {
        let any = |test: fn(&str, &str) -> bool| {
            lines.iter().map(|(_, line)| split(line)).any(|(first, rest)| test(first, rest))
        };
        if any(|first, _| first.contains(r"\\.") || first.contains('(') && first.contains('|')) {
            Self::Gitea
        } else if any(|first, rest| {
            first.starts_with("^[")
                || first.starts_with('[') && (first.ends_with(']') || rest.contains(']'))
                || first.starts_with('!') && (rest.is_empty() || rest.starts_with('#'))
                || rest.starts_with("@@")
                || rest.contains(" @@")
        }) {
            Self::GitLab
        } else if any(|first, _| first.starts_with(".*") || first.contains("/.*"))
            && !any(|first, _| first.starts_with(['*', '/']) || first.ends_with('/'))
        {
            Self::Gitea
        } else {
            Self::GitHub
        }
    }
}

/// A line's pattern, which ends at the first space without a backslash, and what follows it.
pub fn split(line: &str) -> (&str, &str) {
    let mut escaped = false;
    for (at, c) in line.char_indices() {
        if c.is_ascii_whitespace() && !escaped {
            return (&line[..at], line[at..].trim_ascii_start());
        }
        escaped = c == '\\' && !escaped;
    }
    (line, "")
}

/// Refuses a pattern with invisible or undecodable characters, which would match nothing.
pub fn check_characters(pattern: &str) -> Result<(), String> {
    let hides_owner = pattern
        .split('@')
        .rev()
        .skip(1)
        .any(|before| before.ends_with(|c: char| c.is_whitespace() && !c.is_ascii()));
    if pattern.contains([char::REPLACEMENT_CHARACTER, '\0']) {
        Err("the pattern is not UTF-8; save the file as UTF-8".into())
    } else if pattern.contains(text::is_hidden) {
        Err(format!("{} holds an invisible character; remove it", quoted(pattern)))
    } else if hides_owner {
        Err("a special space stands before the owner; use a plain space".into())
    } else {
        Ok(())
    }
}

/// A word of the file, fit for a message.
pub fn quoted(word: &str) -> String {
    format!("`{}`", text::clip(&text::escape(word.as_bytes()), 80).replace('`', "'"))
}

/// The name of a user, a team or a group.
pub fn is_name(word: &str) -> bool {
    !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}

/// Reads `user` or `org/team`, as GitHub and Gitea spell an owner after the `@`.
pub fn user_or_team(name: &str) -> Option<Holder> {
    match name.split_once('/') {
        None => is_name(name).then(|| Holder::User(Login::new(name))),
        Some((org, team)) => {
            (is_name(org) && is_name(team)).then(|| Holder::Group(Group::Team(name.into())))
        }
    }
}

pub fn is_email(word: &str) -> bool {
    word.split_once('@').is_some_and(|(user, host)| {
        !user.is_empty()
            && user.chars().all(|c| c.is_alphanumeric() || "._%+-'=".contains(c))
            && host.contains('.')
            && host.chars().all(|c| c.is_alphanumeric() || "-.".contains(c))
    })
}
