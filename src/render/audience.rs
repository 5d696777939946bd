//! Spells names and commands for whoever reads them: on a forge or in a terminal.

use super::{escape, joined, list};
use crate::domain::facts::Abilities;
use crate::domain::fault::Fault;
use crate::domain::ids::{Login, Oid, RoleName, Subject};
use crate::domain::people::Group;
use crate::rules::input::Snapshot;

/// Keeps a large team from filling a comment.
const MOST_MENTIONS: usize = 40;

/// Who reads a text.
#[derive(Clone, Debug)]
pub struct Audience {
    /// The output of `review`, where nothing is recorded and so no command can be given.
    pub of_review: bool,
    pub(super) abilities: Abilities,
    pub(super) subject: Subject,
    pub(super) head: Oid,
    maintainers: Option<Vec<Login>>,
    /// Foreign text goes through this.
    pub(super) quote: fn(&str) -> String,
    pub(super) is_markdown: bool,
}

impl Audience {
    /// For plain text, which is escaped as a whole when it is printed.
    pub fn of(snapshot: &Snapshot) -> Self {
        Self {
            of_review: false,
            abilities: snapshot.abilities,
            subject: snapshot.subject.clone(),
            head: snapshot.pull.head.clone(),
            maintainers: snapshot
                .policy
                .as_ref()
                .ok()
                .and_then(|policy| policy.maintainers.clone()),
            quote: str::to_owned,
            is_markdown: false,
        }
    }

    pub(super) fn in_markdown(self) -> Self {
        Self { quote: |text| escape::inline(text, 500), is_markdown: true, ..self }
    }

    /// How to give a command: `comment ...` or `run ...`.
    pub(super) fn command(&self, words: &str) -> String {
        if self.abilities.hosted {
            return format!("comment {}", self.code(&format!("/rally {words}")));
        }
        self.shell("run", &format!("--repo . --command {}", quoted(words)))
    }

    /// How to approve the head.
    pub(super) fn approving(&self, role: Option<&RoleName>) -> String {
        if self.abilities.hosted {
            let role = role.map(|role| format!(" {role}")).unwrap_or_default();
            return self.command(&format!("approve{role}{}", self.commit()));
        }
        let role = role.map(|role| format!(" --role {}", quoted(role.as_ref())));
        self.shell("verdict", &format!("approve{} --repo .", role.unwrap_or_default()))
    }

    /// How to override the gate for the head.
    pub(super) fn overriding(&self) -> String {
        self.command(&format!("override{} REASON", self.commit()))
    }

    fn shell(&self, command: &str, rest: &str) -> String {
        let subject = shell_word(&self.subject.to_string());
        format!("run {}", self.code(&format!("rallygate {command} {subject} {rest}")))
    }

    pub(super) fn maintainer(&self) -> String {
        match &self.maintainers {
            _ if !self.abilities.hosted => "you".into(),
            Some(names) => {
                format!("a maintainer ({})", (self.quote)(&list(names)))
            }
            None => "a repository admin".into(),
        }
    }

    pub(super) fn writer(&self) -> &'static str {
        if self.abilities.hosted { "someone with write access" } else { "you" }
    }

    /// The head, as a further word of a command. A document has none.
    pub(super) fn commit(&self) -> String {
        if self.head == Oid::null() { String::new() } else { format!(" {}", self.head.short()) }
    }

    pub(super) fn way_through(&self) -> String {
        if self.of_review {
            return "a person must review it".into();
        }
        format!("{} can {}", self.maintainer(), self.overriding())
    }

    pub(super) fn fault(&self, fault: &Fault) -> String {
        format!("{} ({})", (self.quote)(&fault.message), (self.quote)(&fault.hint))
    }

    /// Only a name that the policy or the forge gave us ever goes through this.
    pub(super) fn mention(&self, user: &Login) -> String {
        let is_safe = self.abilities.hosted && user.is_plain() && !user.as_ref().ends_with(']');
        if is_safe { format!("@{user}") } else { (self.quote)(user.as_ref()) }
    }

    pub(super) fn mentions(&self, users: &[Login], joint: &str) -> String {
        let mut names: Vec<String> =
            users.iter().take(MOST_MENTIONS).map(|user| self.mention(user)).collect();
        let more = users.len() - names.len();
        names.extend((more > 0).then(|| format!("{more} more")));
        joined(&names, joint)
    }

    pub(super) fn code(&self, text: &str) -> String {
        if self.is_markdown { escape::code(text) } else { format!("`{text}`") }
    }

    pub(super) fn role(&self, name: &RoleName) -> String {
        self.code(name.as_ref())
    }

    pub(super) fn group(&self, group: &Group) -> String {
        self.code(&group.to_string())
    }
}

/// One word of a shell command. A branch's or a role's name may hold `;`, `$` or `'`.
fn shell_word(text: &str) -> String {
    let is_plain = text.chars().all(|c| c.is_alphanumeric() || "-_./".contains(c));
    if is_plain { text.into() } else { quoted(text) }
}

fn quoted(text: &str) -> String {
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
