//! The users and groups that can hold a role, and who pushed to a branch.

use std::fmt;

use super::ids::{Login, Oid};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Holder {
    User(Login),
    Group(Group),
}

/// A name that the forge must resolve to users.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Group {
    /// `org/team`, or a GitLab group's path.
    Team(String),
    /// `@name` in GitLab's CODEOWNERS: a user, or else a group.
    UserOrTeam(String),
    Email(String),
    /// The project's direct members who have exactly this GitLab role. CODEOWNERS writes it as
    /// `@@developer`, `@@maintainer` or `@@owner`; it is kept in the singular, without the `@@`.
    Rank(String),
}

impl fmt::Display for Group {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Team(name) | Self::UserOrTeam(name) => write!(f, "@{name}"),
            Self::Email(address) => f.write_str(address),
            Self::Rank(rank) => write!(f, "@@{rank}"),
        }
    }
}

impl fmt::Display for Holder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::User(login) => write!(f, "@{login}"),
            Self::Group(group) => group.fmt(f),
        }
    }
}

/// A line of CODEOWNERS that cannot be read in full.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Flaw {
    /// The line number, from 1.
    pub line: usize,
    pub why: String,
}

/// One update of a pull request's branch.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Push {
    /// `None` if the forge does not tell. Such an entry may stand for several pushes.
    pub by: Option<Login>,
    /// The branch's tip afterwards, if the forge tells.
    pub head: Option<Oid>,
}
