//! Formats names, mentions and commands for the place where they are read: a forge or a terminal.

use super::escape;
use super::grammar::{joined, list};
use super::links::Links;
use crate::domain::facts::Abilities;
use crate::domain::fault::Fault;
use crate::domain::ids::{Login, Oid, RoleName, Subject};
use crate::domain::people::Group;
use crate::rules::input::Snapshot;

/// Keeps a large team from filling a comment.
const MAX_MENTIONS: usize = 40;

/// What a sentence must know about its reader: the forge, the subject, and whether it is Markdown.
#[derive(Clone, Debug)]
pub struct Audience {
    /// Whether this is the output of `rallygate review`. That command records nothing, so its
    /// output must not suggest commands such as `waive`.
    pub is_review_command: bool,
    /// Whether the gate only advises, so that nobody is told what they must do.
    pub(super) is_advisory: bool,
    pub(super) abilities: Abilities,
    pub(super) subject: Subject,
    pub(super) head: Oid,
    pub links: Links,
    maintainers: Option<Vec<Login>>,
    is_markdown: bool,
}

impl Audience {
    /// The reader of plain text. Nothing is escaped here, because whoever prints the text escapes
    /// all of it.
    pub fn of(snapshot: &Snapshot) -> Self {
        Self {
            is_review_command: false,
            is_advisory: snapshot.is_advisory(),
            abilities: snapshot.abilities,
            subject: snapshot.subject.clone(),
            head: snapshot.pull.head.clone(),
            links: Links::of(snapshot),
            maintainers: snapshot
                .policy
                .as_ref()
                .ok()
                .and_then(|policy| policy.maintainers.clone()),

            is_markdown: false,
        }
    }

    pub(super) fn in_markdown(self) -> Self {
        Self { is_markdown: true, ..self }
    }

    /// Makes untrusted text safe to put in a sentence.
    pub(super) fn escape(&self, text: &str) -> String {
        if self.is_markdown { escape::inline(text, 500) } else { text.to_owned() }
    }

    /// The instruction for giving a command, such as ``comment `/rally retry` `` on a hosted forge,
    /// or ``run `rallygate run ...` `` on the local one.
    pub(super) fn command(&self, words: &str) -> String {
        if self.abilities.hosted {
            return format!("comment {}", self.code(&format!("/rally {words}")));
        }
        self.shell_command("run", &format!("--repo . --command {}", shell_quoted(words)))
    }

    /// The instruction for approving the head.
    pub(super) fn how_to_approve(&self, role: Option<&RoleName>) -> String {
        if self.abilities.hosted {
            let role = role.map(|role| format!(" {role}")).unwrap_or_default();
            return self.command(&format!("approve{role}{}", self.head_argument()));
        }
        let role = role.map(|role| format!(" --role {}", shell_quoted(role.as_ref())));
        self.shell_command("verdict", &format!("approve{} --repo .", role.unwrap_or_default()))
    }

    /// The instruction for overriding the gate at the head.
    pub(super) fn how_to_override(&self) -> String {
        self.command(&format!("override{} REASON", self.head_argument()))
    }

    pub(super) fn shell_command(&self, command: &str, rest: &str) -> String {
        let subject = shell_word(&self.subject.to_string());
        format!("run {}", self.code(&format!("rallygate {command} {subject} {rest}")))
    }

    pub(super) fn maintainer(&self) -> String {
        if !self.abilities.hosted {
            return "you".into();
        }
        match &self.maintainers {
            Some(names) => {
                format!("a maintainer ({})", self.escape(&list(names)))
            }
            None => "a repository admin".into(),
        }
    }

    pub(super) fn writer(&self) -> &'static str {
        if self.abilities.hosted { "someone with write access" } else { "you" }
    }

    /// A space and the head's short id, to append to a command. Empty for a document, which has no
    /// head.
    pub(super) fn head_argument(&self) -> String {
        if self.head == Oid::null() { String::new() } else { format!(" {}", self.head.short()) }
    }

    /// A clause that says who can override the gate, and how.
    pub(super) fn who_can_override(&self) -> String {
        if self.is_review_command {
            return "a person must review it".into();
        }
        format!("{} can {}", self.maintainer(), self.how_to_override())
    }

    pub(super) fn fault(&self, fault: &Fault) -> String {
        format!("{} ({})", self.escape(&fault.message), self.escape(&fault.hint))
    }

    /// An `@` mention, which notifies the user. Pass only logins that come from the policy or the
    /// forge, never from a comment or a model.
    pub(super) fn mention(&self, user: &Login) -> String {
        let is_safe = self.abilities.hosted && user.is_plain() && !user.as_ref().ends_with(']');
        if is_safe { format!("@{user}") } else { self.escape(user.as_ref()) }
    }

    pub(super) fn mentions(&self, users: &[Login], conjunction: &str) -> String {
        let mut names: Vec<String> =
            users.iter().take(MAX_MENTIONS).map(|user| self.mention(user)).collect();
        let more = users.len() - names.len();
        names.extend((more > 0).then(|| format!("{more} more")));
        joined(&names, conjunction)
    }

    pub(super) fn code(&self, text: &str) -> String {
        if self.is_markdown { escape::code(text) } else { format!("`{text}`") }
    }

    /// A role as people know it. For CODEOWNERS, that is the files which it owns.
    pub(super) fn role(&self, name: &RoleName) -> String {
        match name.as_ref().strip_prefix("owners:") {
            Some(pattern) => format!("the files {} in CODEOWNERS", self.code(pattern)),
            None => self.code(name.as_ref()),
        }
    }

    pub(super) fn group(&self, group: &Group) -> String {
        self.code(&group.to_string())
    }
}

/// Quotes `text` for a shell if it needs that. A branch's or a role's name may contain `;`, `$` or
/// `'`.
fn shell_word(text: &str) -> String {
    let is_plain = text.chars().all(|c| c.is_alphanumeric() || "-_./".contains(c));
    if is_plain { text.into() } else { shell_quoted(text) }
}

fn shell_quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

#[cfg(test)]
mod tests {
    use super::shell_word;

    #[test]
    fn a_name_in_a_printed_command_stays_one_word() {
        assert_eq!(shell_word("fix/tax-1.2"), "fix/tax-1.2");
        assert_eq!(shell_word("a;$(b)'c"), r"'a;$(b)'\''c'");
    }
}
