//! The names and numbers that identify things.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::digest::hex;

macro_rules! reads_as_text {
    ($name:ident) => {
        impl AsRef<str> for $name {
            fn as_ref(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }
    };
}

macro_rules! name {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(String);

        impl $name {
            pub fn new(text: impl Into<String>) -> Self {
                Self(text.into())
            }
        }

        reads_as_text!($name);
    };
}

name!(
    /// An agent's name in the policy.
    AgentName
);
name!(
    /// A model, as its provider spells it.
    Model
);
name!(
    /// The company or server that an agent sends code to.
    Provider
);
name!(
    /// A branch, without `refs/heads/`.
    Branch
);
name!(
    /// The name of a commit status.
    Context
);
name!(
    /// A role of the policy, the owners of a CODEOWNERS rule, or `@user`.
    RoleName
);
name!(
    /// The name of a document's review: lower-case words, joined by hyphens.
    Slug
);
name!(
    /// Where a watch sends its events.
    TargetName
);
name!(
    /// Unique within one repository.
    WatchId
);
name!(
    /// An event's type and the forge's id for it, as in `issue_comment:17`.
    EventKey
);
name!(
    /// A journal record's id, derived from its cause.
    RecordId
);
name!(
    /// One invocation of the binary.
    RunId
);
name!(
    /// The forge's handle for an inline thread.
    ThreadId
);

impl Slug {
    const MOST_CHARS: usize = 80;

    /// `None` for a title that would read as a number, or as nothing.
    pub fn of(title: &str) -> Option<Self> {
        let title = title.to_lowercase();
        let words = title.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        let mut slug = words.collect::<Vec<_>>().join("-");
        // As a file's name, each byte may take three.
        slug.truncate(slug.floor_char_boundary(Self::MOST_CHARS));
        let slug = slug.trim_end_matches('-');
        slug.contains(char::is_alphabetic).then(|| Self::new(slug))
    }

    /// Reads one that is typed as a slug, in any letter case.
    pub fn parse(text: &str) -> Option<Self> {
        Self::of(text).filter(|slug| slug.0 == text.to_lowercase())
    }
}

impl RoleName {
    /// The role that one user holds alone.
    pub fn of_user(login: &Login) -> Self {
        Self(format!("@{login}"))
    }

    pub fn user(&self) -> Option<Login> {
        self.0.strip_prefix('@').map(Login::new)
    }

    pub fn is(&self, other: &Self) -> bool {
        self.0.to_lowercase() == other.0.to_lowercase()
    }
}

impl Context {
    const ENFORCING: &str = "rallygate";
    const ADVISORY: &str = "rallygate-advisory";

    /// The name of our status. `laxer_target` is set for a target that is not gated.
    pub fn of_gate(is_advisory: bool, laxer_target: Option<&Branch>) -> Self {
        let name = if is_advisory { Self::ADVISORY } else { Self::ENFORCING };
        Self(laxer_target.map_or(name.into(), |target| format!("{name}/{target}")))
    }

    /// Whether a status of this name only advises. No enforcing gate ever uses such a name.
    pub fn is_advisory(&self) -> bool {
        self.0.starts_with(Self::ADVISORY)
    }

    pub fn is_for_a_gated_branch(&self) -> bool {
        !self.0.contains('/')
    }
}

impl TargetName {
    /// The target that feeds triage.
    pub const INBOX: &str = "inbox";
}

/// The forge's number for a user or bot. It survives a rename, and is never given to anyone else.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct AccountId(pub u64);

impl fmt::Display for AccountId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A user or bot on the forge: their name and, if it came from the forge, their account's id.
///
/// Two logins that both have an id are the same person if the ids are equal. Otherwise the names
/// decide, in any letter case. Only the name is shown or serialized.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Login(String, #[serde(skip)] Option<AccountId>);

impl Login {
    pub fn new(text: impl Into<String>) -> Self {
        Self(text.into(), None)
    }

    pub fn with_account(self, account: Option<AccountId>) -> Self {
        Self(self.0, account)
    }

    pub fn account(&self) -> Option<AccountId> {
        self.1
    }

    /// The same account once it has left the repository, under a name that nobody can take. Its old
    /// name may be someone else's by now.
    pub fn departed(&self) -> Self {
        Self(format!("{self} (departed)"), self.1)
    }

    /// Whether it is a GitHub App's. An App acts only where an admin has installed it, yet GitHub
    /// reports no access for it.
    pub fn is_app(&self) -> bool {
        self.0.ends_with("[bot]")
    }

    /// Whether a forge could have handed it out, so that it is safe in a mention or a request.
    pub fn is_plain(&self) -> bool {
        let name = self.0.strip_suffix("[bot]").unwrap_or(&self.0);
        name.len() <= 255
            && name.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    }
}

impl PartialEq for Login {
    fn eq(&self, other: &Self) -> bool {
        match (self.1, other.1) {
            (Some(own), Some(others)) => own == others,
            _ => self.0.eq_ignore_ascii_case(&other.0),
        }
    }
}

impl Eq for Login {}

reads_as_text!(Login);

#[derive(Debug, thiserror::Error)]
#[error("`{text}` is not {expected}")]
pub struct BadId {
    text: String,
    expected: &'static str,
}

impl BadId {
    fn new(text: &str, expected: &'static str) -> Self {
        Self { text: text.chars().take(80).collect(), expected }
    }
}

/// A git object id, in lower-case hex.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Oid(String);

impl Oid {
    pub fn from_bytes(bytes: &[u8]) -> Self {
        Self(hex(bytes))
    }

    /// Stands where a subject has no commit.
    pub fn null() -> Self {
        Self::from_bytes(&[0; 20])
    }

    pub fn short(&self) -> &str {
        self.0.get(..7).unwrap_or(&self.0)
    }
}

impl TryFrom<String> for Oid {
    type Error = BadId;

    fn try_from(text: String) -> Result<Self, BadId> {
        if text.len() == 40 && text.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            Ok(Self(text.to_ascii_lowercase()))
        } else {
            Err(BadId::new(&text, "a full SHA-1 object id"))
        }
    }
}

reads_as_text!(Oid);

/// A comment's number. Every forge hands these out in rising order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct CommentId(pub i64);

impl fmt::Display for CommentId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// The number of a pull request or an issue, as its URL shows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Number(pub u64);

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// What one journal file and one gate are about.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Subject {
    Pull(Number),
    /// A branch on the local forge.
    Branch(Branch),
    /// An issue that asks for a pull request, or that a document's review lives on.
    Issue(Number),
    Document(Slug),
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Pull(number) | Self::Issue(number) => number.fmt(f),
            Self::Branch(branch) => branch.fmt(f),
            Self::Document(slug) => slug.fmt(f),
        }
    }
}

/// A finding's name within one subject: `F1`, `F2` and so on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct FindingId(pub u32);

impl FromStr for FindingId {
    type Err = BadId;

    fn from_str(text: &str) -> Result<Self, BadId> {
        text.strip_prefix(['F', 'f'])
            .filter(|digits| digits.bytes().all(|byte| byte.is_ascii_digit()))
            .and_then(|digits| digits.parse().ok())
            .map(Self)
            .ok_or_else(|| BadId::new(text, "a finding id such as F1"))
    }
}

impl TryFrom<String> for FindingId {
    type Error = BadId;

    fn try_from(text: String) -> Result<Self, BadId> {
        text.parse()
    }
}

impl From<FindingId> for String {
    fn from(id: FindingId) -> Self {
        id.to_string()
    }
}

impl fmt::Display for FindingId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "F{}", self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn logins_ignore_letter_case() {
        assert_eq!(Login::new("Alice"), Login::new("alice"));
    }

    #[test]
    fn an_accounts_id_outranks_its_name() {
        let login = |name: &str, id| Login::new(name).with_account(Some(AccountId(id)));
        assert_eq!(login("carol", 1), login("caro", 1));
        assert_ne!(login("carol", 1), login("carol", 2));
        assert_eq!(login("carol", 1), Login::new("carol"));
        assert_ne!(login("carol", 1).departed(), Login::new("carol"));
        assert_eq!(serde_json::json!(login("carol", 1)), "carol");
    }
}
