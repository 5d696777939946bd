//! The names, forms and phrases that two or more forges have in common.

use serde_json::{Value, json};

use crate::domain::facts::{State, Status};
use crate::domain::fault::{Code, Fault};
use crate::domain::ids::{Branch, Login};
use crate::domain::merge::Method;
use crate::domain::people::Group;

// Why a forge would not merge.
pub const NOT_OPEN: &str = "it is not open";
pub const DRAFT: &str = "it is a draft";
pub const BEHIND: &str = "its branch is behind the target";
pub const UNAPPROVED: &str = "it lacks a required approval";

pub fn may_not_merge(me: &Login, target: &Branch) -> String {
    format!("{me} may not merge into {target}")
}

/// Whether a status, a job or a workflow of this name is one of ours.
pub fn is_ours(name: &str) -> bool {
    name.strip_prefix("rallygate").is_some_and(|rest| !rest.starts_with(char::is_alphanumeric))
}

/// The two parts of a repository's path on GitHub or Gitea.
pub fn owner_and_name(path: &str) -> Option<(&str, &str)> {
    let is_name = |part: &str| !matches!(part, "" | "." | "..") && !part.contains('/');
    path.split_once('/').filter(|(owner, name)| is_name(owner) && is_name(name))
}

/// The title without any of the prefixes that mark a draft, in any letter case.
pub fn without_prefixes<'a>(mut title: &'a str, prefixes: &[&str]) -> &'a str {
    let after = |title: &'a str, prefix: &str| {
        let (start, rest) = title.split_at_checked(prefix.len())?;
        start.eq_ignore_ascii_case(prefix).then(|| rest.trim_start())
    };
    while let Some(rest) = prefixes.iter().find_map(|prefix| after(title, prefix)) {
        title = rest;
    }
    title
}

/// The error for a group that the forge does not know.
pub fn unknown_group(group: &Group) -> Fault {
    let hint = match group {
        Group::Email(_) => "name the user by login, or have them make that address public",
        Group::Rank(_) => "only GitLab has roles as owners: @@developer, @@maintainer or @@owner",
        Group::Team(_) | Group::UserOrTeam(_) => {
            "check its spelling, and that the token may see it"
        }
    };
    Fault::new(Code::NotFound, format!("cannot find {group} on the forge"), hint)
}

/// A commit status's state, as GitHub and Gitea spell it.
pub fn state_name(state: State) -> &'static str {
    match state {
        State::Approved => "success",
        State::Pending => "pending",
        State::Changes => "failure",
        State::Unknown => "error",
    }
}

/// A new commit status, as GitHub and Gitea take it.
pub fn status_body(status: &Status) -> Value {
    json!({
        "context": status.context,
        "state": state_name(status.state),
        "description": status.description,
        "target_url": status.url,
    })
}

/// A way to merge, as GitHub and Gitea spell it.
pub fn method_name(method: Method) -> &'static str {
    match method {
        Method::Merge => "merge",
        Method::Squash => "squash",
        Method::Rebase => "rebase",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_check_whose_name_only_starts_like_ours_is_not_ours() {
        for name in ["rallygate", "rallygate/dev", "rallygate-relay", "rallygate / review (push)"] {
            assert!(is_ours(name), "{name}");
        }
        assert!(!is_ours("rallygateway / test"));
    }

    #[test]
    fn a_repository_has_exactly_an_owner_and_a_name() {
        assert_eq!(owner_and_name("acme/app.js"), Some(("acme", "app.js")));
        for path in ["acme", "acme/", "/app", "org/team/app", "acme/.."] {
            assert_eq!(owner_and_name(path), None, "{path}");
        }
    }
}
