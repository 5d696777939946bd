//! Who rallygate's own commits are by, and what a repository's rules may ask of them.

use regex::Regex;

/// A name and an email address, as a commit holds them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Author {
    pub name: String,
    pub email: String,
}

impl Author {
    /// Leaves out the characters that git forbids. An empty part gets the default.
    pub fn new(name: &str, email: &str) -> Self {
        let clean = |text: &str, default: String| {
            let text = text.replace(|c: char| c.is_control() || matches!(c, '<' | '>'), "");
            if text.contains(char::is_alphanumeric) { text.trim().into() } else { default }
        };
        let default = Self::default();
        Self { name: clean(name, default.name), email: clean(email, default.email) }
    }
}

/// The author where no forge account is known.
impl Default for Author {
    fn default() -> Self {
        Self { name: "rallygate".into(), email: "rallygate@localhost".into() }
    }
}

/// The policy's `[commits]`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CommitStyle {
    pub prefix: Option<String>,
    pub sign_off: bool,
    /// Replaces the account's address.
    pub email: Option<String>,
}

/// An account that commits in a style.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Committer {
    pub account: Author,
    pub style: CommitStyle,
}

impl Committer {
    pub fn author(&self) -> Author {
        let email = self.style.email.as_ref().unwrap_or(&self.account.email);
        Author { name: self.account.name.clone(), email: email.clone() }
    }

    /// The message with its prefix and sign-off.
    pub fn message(&self, plain: &str) -> String {
        let mut message = match &self.style.prefix {
            Some(prefix) => format!("{prefix} {}\n", plain.trim_end()),
            None => format!("{}\n", plain.trim_end()),
        };
        if self.style.sign_off {
            let Author { name, email } = self.author();
            message += &format!("\nSigned-off-by: {name} <{email}>\n");
        }
        message
    }
}

/// A forge's rules for what may be pushed to one branch.
#[derive(Clone, Debug)]
pub enum PushRules {
    Known(Vec<PushRule>),
    Hidden { why: String },
}

#[derive(Clone, Debug)]
pub struct PushRule {
    /// A phrase by which an admin finds it, such as "the ruleset `main`".
    pub name: String,
    pub demand: Demand,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Demand {
    Matches(PushPart, String),
    DoesNotMatch(PushPart, String),
    /// The address must be one of the pusher's own.
    OwnEmail,
    SignOff,
    Signature,
    /// No file may hold what looks like a credential.
    NoSecrets,
}

/// What a rule's regular expression is matched against.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PushPart {
    Message,
    Email,
    Branch,
    Path,
}

/// A typical push of ours.
pub struct SamplePush<'a> {
    pub committer: &'a Committer,
    /// Without the committer's prefix and sign-off.
    pub message: &'a str,
    pub branch: &'a str,
    pub path: &'a str,
}

impl SamplePush<'_> {
    pub fn part(&self, part: PushPart) -> String {
        match part {
            PushPart::Message => self.committer.message(self.message),
            PushPart::Email => self.committer.author().email,
            PushPart::Branch => self.branch.into(),
            PushPart::Path => self.path.into(),
        }
    }

    /// `None` where only a push would tell.
    pub fn meets(&self, demand: &Demand) -> Option<bool> {
        let matches =
            |part, pattern| Some(Regex::new(pattern).ok()?.is_match(self.part(part).trim_end()));
        let Committer { account, style } = self.committer;
        match demand {
            Demand::Matches(part, pattern) => matches(*part, pattern),
            Demand::DoesNotMatch(part, pattern) => matches(*part, pattern).map(|found| !found),
            Demand::OwnEmail => (self.committer.author() == *account).then_some(true),
            Demand::SignOff => Some(style.sign_off),
            Demand::Signature => Some(false),
            Demand::NoSecrets => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Demand::*;
    use super::PushPart::*;
    use super::*;

    fn committer(prefix: Option<&str>, sign_off: bool, email: Option<&str>) -> Committer {
        let (prefix, email) = (prefix.map(String::from), email.map(String::from));
        let style = CommitStyle { prefix, sign_off, email };
        Committer { account: Author::new("Gate", "gate@acme.test"), style }
    }

    #[test]
    fn a_style_adds_its_prefix_and_signs_off_with_its_address() {
        assert_eq!(committer(None, false, None).message("Fix it\n"), "Fix it\n");
        assert_eq!(
            committer(Some("chore:"), true, Some("ci@acme.test")).message("Fix it\n\n- F1\n"),
            "chore: Fix it\n\n- F1\n\nSigned-off-by: Gate <ci@acme.test>\n"
        );
    }

    #[test]
    fn an_accounts_name_cannot_break_a_commit() {
        let author = Author::new(" <b>Gate\nSigned", "<>");
        assert_eq!((&*author.name, &*author.email), ("bGateSigned", "rallygate@localhost"));
    }

    #[test]
    fn each_demand_is_met_by_the_right_style_or_by_none() {
        let committers =
            [committer(None, false, None), committer(Some("chore:"), true, Some("ci@corp.test"))];
        let (yes, no) = (Some(true), Some(false));
        for (demand, expected) in [
            (Matches(Message, "^(feat|chore): ".into()), [no, yes]),
            (Matches(Message, "progress$".into()), [yes, no]),
            (DoesNotMatch(Message, "^Record".into()), [no, yes]),
            (Matches(Email, r"@corp\.test$".into()), [no, yes]),
            (Matches(Branch, "^feature/".into()), [no, no]),
            (DoesNotMatch(Path, r"\.exe$".into()), [yes, yes]),
            (Matches(Message, "(?=unsupported)".into()), [None, None]),
            (OwnEmail, [yes, None]),
            (SignOff, [no, yes]),
            (Signature, [no, no]),
        ] {
            let (message, branch, path) = ("Record progress", "rallygate/journal", "a.jsonl");
            let meets = |committer| SamplePush { committer, message, branch, path }.meets(&demand);
            assert_eq!(committers.each_ref().map(meets), expected, "{demand:?}");
        }
    }
}
