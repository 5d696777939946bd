//! Compares two policies, and names the edits after which less may be needed for a pass.

use toml::Value;

use super::checked::Policy;
use super::setting::ADDED_UP;
use crate::domain::guard::{Loosening, PolicyEdit};
use crate::domain::list::distinct;

/// Which edits of a key loosen the gate.
#[derive(Clone, Copy)]
enum Looser {
    /// Taking an entry out of its list.
    Shorter,
    /// The same, and setting it at all, as that replaces a default.
    ShorterThanDefault,
    /// Putting an entry into its list.
    Longer,
    /// Moving to a later one of these values. The second field is the default.
    Later(&'static [&'static str], &'static str),
    /// Any edit may.
    Different,
    /// The same, but its value is not shown.
    DifferentInPrivate,
    Never,
}

const WHEN_OFF: &[&str] = &["true", "false"];

/// The first row that is the key, or a table above it, decides. `*` is any name. An edit of a key
/// that has no row may loosen the gate.
const KEYS: [(&str, Looser); 34] = [
    ("maintainers", Looser::Different),
    ("language", Looser::Never),
    ("agents.*.price", Looser::Never),
    ("agents.*.timeout", Looser::Never),
    ("agents", Looser::DifferentInPrivate),
    ("review.required", Looser::ShorterThanDefault),
    ("review.bonus", Looser::ShorterThanDefault),
    ("review.axes", Looser::ShorterThanDefault),
    ("review.guidance", Looser::ShorterThanDefault),
    ("review.rules", Looser::Shorter),
    ("review.ignore", Looser::Longer),
    ("review.fallback", Looser::Longer),
    ("review.block_on", Looser::Later(&["nit", "should", "blocker"], "blocker")),
    ("review.recheck", Looser::Later(WHEN_OFF, "true")),
    ("review.outsiders", Looser::Later(&["on-request", "always"], "on-request")),
    ("review.drafts", Looser::Never),
    ("review.receipts", Looser::Never),
    ("restrict", Looser::Shorter),
    ("skip", Looser::Longer),
    ("gate.mode", Looser::Later(&["enforce", "advisory"], "enforce")),
    ("gate.guard_rules", Looser::Later(WHEN_OFF, "true")),
    ("gate.codeowners", Looser::Later(WHEN_OFF, "false")),
    ("gate.remind_after", Looser::Never),
    ("roles.*.paths", Looser::Shorter),
    ("roles.*.required", Looser::Later(WHEN_OFF, "false")),
    ("roles.*.independent", Looser::Later(WHEN_OFF, "false")),
    ("roles", Looser::Longer),
    ("fix.checks", Looser::Shorter),
    ("fix.protect", Looser::Shorter),
    ("merge.on_pass", Looser::Later(&["false", "true"], "false")),
    ("merge.method", Looser::Never),
    ("budget", Looser::Never),
    ("commits", Looser::Never),
    ("journal", Looser::Never),
];

fn looser(key: &str) -> Looser {
    let fits = |row: &str| {
        let mut names = key.split('.');
        row.split('.').all(|step| names.next().is_some_and(|name| step == "*" || step == name))
    };
    KEYS.iter().find(|(row, _)| fits(row)).map_or(Looser::Different, |(_, looser)| *looser)
}

impl Policy {
    /// The edits from `before` to this policy that may loosen the gate.
    pub fn loosenings_since(&self, before: &Self) -> Vec<Loosening> {
        let keys = distinct(before.settings.iter().chain(&self.settings).map(|it| it.key.as_str()));
        let loosening = |key: &str| {
            let edit = edit(looser(key), before.value_of(key), self.value_of(key))?;
            Some(Loosening { key: key.into(), edit })
        };
        keys.into_iter().filter(|key| !before.lacks_table_of(key)).filter_map(loosening).collect()
    }

    /// Whether the key is that of an agent, a role or a target that this policy does not have.
    fn lacks_table_of(&self, key: &str) -> bool {
        let table = |key: &'_ str| Vec::from_iter(key.split('.').take(2).map(String::from));
        let has_any_in = |group: &str| self.settings.iter().any(|it| table(&it.key)[0] == group);
        let is_named = match table(key)[0].as_str() {
            // The first agent takes the place of the built-in ones, and so does the first role.
            "agents" => has_any_in("agents"),
            "roles" => has_any_in("agents") || has_any_in("roles"),
            group => group == "targets",
        };
        is_named && self.settings.iter().all(|it| table(&it.key) != table(key))
    }

    fn value_of(&self, key: &str) -> Option<Value> {
        let mut values = self.settings.iter().filter(|it| it.key == key).map(|it| it.value.clone());
        if ADDED_UP.contains(&key) { Some(Value::Array(values.collect())) } else { values.next() }
    }
}

fn edit(looser: Looser, before: Option<Value>, after: Option<Value>) -> Option<PolicyEdit> {
    let replaced =
        || after.as_ref().map_or(PolicyEdit::Unsets, |it| PolicyEdit::Sets(it.to_string()));
    match looser {
        _ if before == after => None,
        Looser::Never => None,
        Looser::Different => Some(replaced()),
        Looser::DifferentInPrivate => Some(PolicyEdit::Changes),
        Looser::ShorterThanDefault if before.is_none() || after.is_none() => Some(replaced()),
        Looser::Shorter | Looser::ShorterThanDefault => {
            only_in(&before, &after).map(PolicyEdit::Drops)
        }
        Looser::Longer => only_in(&after, &before).map(PolicyEdit::Adds),
        Looser::Later(order, default) => {
            let rank = |value: &Option<Value>| {
                let word = value.as_ref().map_or(default.into(), Value::to_string);
                order.iter().position(|it| *it == word.trim_matches('"'))
            };
            (rank(&after) > rank(&before)).then(replaced)
        }
    }
}

/// The entries of one list that the other lacks, if there are any.
fn only_in(one: &Option<Value>, other: &Option<Value>) -> Option<Vec<String>> {
    let other = other.as_ref().and_then(Value::as_array);
    let entries = one.as_ref()?.as_array()?.iter();
    let missing = entries.filter(|entry| other.is_none_or(|other| !other.contains(entry)));
    Some(Vec::from_iter(missing.map(Value::to_string))).filter(|it| !it.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_edits_that_can_loosen_are_named() {
        const AGENT: &str = "[agents.a]\napi = \"openai\"\nmodel = \"m\"\n";
        const ROLE: &str = "[roles.r]\nusers = [\"carol\"]\n";
        let rule = "[[review.rules]]\nmin_lines = 9\nblock_on = \"nit\"";
        for (before, after, expected) in [
            ("", "review.ignore = [\"src/**\"]", r#"review.ignore Adds(["\"src/**\""])"#),
            ("review.ignore = [\"a\", \"b\"]", "review.ignore = [\"b\"]", ""),
            ("review.block_on = \"should\"", "", "review.block_on Unsets"),
            ("", "review.block_on = \"nit\"", ""),
            ("", "review.block_on = \"blocker\"\ngate.guard_rules = true", ""),
            ("", "gate.guard_rules = false", r#"gate.guard_rules Sets("false")"#),
            ("", "gate.mode = \"advisory\"", "gate.mode Sets"),
            ("gate.mode = \"advisory\"", "", ""),
            ("", "review.judge = false", "review.judge Sets"),
            ("", "review.axes = [\"spec\"]", "review.axes Sets"),
            ("", "[[skip]]\nmax_lines = 9", r#"skip Adds(["{ max_lines = 9 }"])"#),
            (rule, "", "review.rules Drops"),
            ("", rule, ""),
            ("", "budget.tokens_per_month = 9", ""),
            (AGENT, &AGENT.replace("\"m\"", "\"small\""), "agents.a.model Changes"),
            (AGENT, &format!("{AGENT}timeout = \"1h\"\n{ROLE}"), ""),
            ("", ROLE, "roles.r.users Adds"),
            (ROLE, &ROLE.replace("\"]", "\", \"bob\"]"), r#"roles.r.users Adds(["\"bob\""])"#),
            (&format!("{ROLE}required = true"), ROLE, "roles.r.required Unsets"),
        ] {
            let [old, new] = [before, after].map(|it| Policy::parse("p", it.as_bytes()).unwrap());
            let found = new.loosenings_since(&old);
            let found = Vec::from_iter(found.iter().map(|it| format!("{} {:?}", it.key, it.edit)));
            assert_eq!(found.len(), usize::from(!expected.is_empty()), "{after}: {found:?}");
            assert!(found.concat().starts_with(expected), "{after}: {found:?}");
        }
    }
}
