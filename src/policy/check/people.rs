//! Checks roles and skip rules.

use super::values::{logins, some_paths};
use crate::domain::ids::RoleName;
use crate::domain::people::{Group, Holder};
use crate::policy::agent::AgentSpec;
use crate::policy::error::{Checked, PolicyError};
use crate::policy::file::{self, Text};
use crate::policy::people::{Role, Skip};
use crate::policy::spanned::Spanned;

pub fn roles(
    declared: Vec<(&Text, &file::Role)>,
    declared_agents: &[AgentSpec],
) -> Checked<Vec<Role>> {
    let mut taken: Vec<String> =
        declared_agents.iter().map(|agent| agent.name.as_ref().to_lowercase()).collect();
    let mut roles = Vec::new();
    for (name, role) in declared {
        let word = name.get_ref().to_lowercase();
        if taken.contains(&word) {
            let message = format!("an agent or another role is named `{word}` too");
            return Err(PolicyError::at(name, message, "rename one of them"));
        }
        taken.push(word);
        roles.push(self::role(name, role)?);
    }
    Ok(roles)
}

fn role(name: &Text, role: &file::Role) -> Checked<Role> {
    let word = name.get_ref();
    let is_word = word.starts_with(char::is_alphanumeric)
        && word.chars().all(|c| c.is_alphanumeric() || matches!(c, '-' | '_' | '.'))
        // In `/rally approve ROLE`, a final dot and the word "and" are read as punctuation.
        && !word.ends_with('.')
        && !word.eq_ignore_ascii_case("and");
    let is_commit = word.len() >= 7 && word.bytes().all(|byte| byte.is_ascii_hexdigit());
    if !is_word || is_commit || word.chars().count() > 60 {
        let hint = "use one word of letters, digits and hyphens, which does not look like a commit";
        return Err(PolicyError::at(
            name,
            format!("`{word}` cannot be typed after `/rally approve`"),
            hint,
        ));
    }
    let users = role.users.as_ref().map(logins).transpose()?.unwrap_or_default();
    let teams = role.teams.iter().flat_map(|list| list.get_ref()).map(team);
    let holders: Vec<Holder> = users
        .into_iter()
        .map(|user| Ok(Holder::User(user)))
        .chain(teams)
        .collect::<Checked<_>>()?;
    if holders.is_empty() {
        return Err(PolicyError::at(
            name,
            format!("nobody holds `{word}`"),
            "add `users` or `teams`",
        ));
    }
    let paths = role.paths.as_ref().map(|list| some_paths(list, true)).transpose()?;
    let (required, independent) = (role.required, role.independent);
    Ok(Role { name: RoleName::new(word), holders, required, independent, paths })
}

fn team(word: &Text) -> Checked<Holder> {
    let name = word.get_ref().trim().trim_start_matches('@').trim_end_matches('/');
    let is_part = |part: &str| {
        part.starts_with(|c: char| c.is_alphanumeric() || c == '_')
            && part.chars().all(|c| c.is_alphanumeric() || matches!(c, '-' | '_' | '.'))
    };
    if !name.split('/').all(is_part) {
        let hint = "write it as in its URL, such as \"acme/security\"";
        return Err(PolicyError::at(word, format!("`{name}` is not a team"), hint));
    }
    Ok(Holder::Group(Group::Team(name.into())))
}

pub fn skip(rule: &Spanned<file::Skip>) -> Checked<Skip> {
    let file::Skip { authors, paths, max_lines } = rule.get_ref();
    if authors.is_none() && paths.is_none() && max_lines.is_none() {
        let hint = "add `authors`, `paths` or `max_lines`";
        return Err(PolicyError::at(rule, "this rule would skip every review", hint));
    }
    Ok(Skip {
        authors: authors.as_ref().map(logins).transpose()?,
        paths: paths.as_ref().map(|list| some_paths(list, false)).transpose()?,
        max_lines: *max_lines,
    })
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use crate::domain::ids::{Branch, Login};
    use crate::domain::path::RepoPath;
    use crate::policy::{Panel, Policy};

    const ROLE: &str = "[roles.ops]\nusers = [\"carol\"]\n";

    fn parse(text: &str) -> Policy {
        Policy::parse("p", text.as_bytes()).unwrap()
    }

    #[test]
    fn roles_keep_their_order_and_take_holders_as_people_write_them() {
        let policy = parse(
            "[roles.security]\nusers = [\"@Carol\"]\nteams = [\"@acme/sec/\"]\npaths = [\"auth/**\"]\n\
             [roles.lead]\nusers = [\"dave\"]\nrequired = true",
        );
        let [security, lead] = &policy.roles[..] else { panic!("{:?}", policy.roles) };
        let holders: Vec<String> = security.holders.iter().map(ToString::to_string).collect();
        assert_eq!(holders, ["@Carol", "@acme/sec"]);
        assert!(security.paths.as_ref().unwrap().matches(&RepoPath::parse("AUTH/login.rs")));
        assert!(!security.required && lead.required && lead.paths.is_none());
    }

    #[test]
    fn people_without_agents_seat_no_reviewer() {
        for text in [ROLE, "[gate]\ncodeowners = true", &format!("[review]\nrequired = []\n{ROLE}")]
        {
            assert_eq!(parse(text).panel, Panel::Nobody, "{text}");
        }
        assert_eq!(parse("[[skip]]\nauthors = [\"bob\"]").panel, Panel::BuiltIn);
    }

    #[test]
    fn a_skip_rule_matches_no_more_than_it_spells() {
        let policy = parse("[[skip]]\nauthors = [\"renovate[bot]\"]\npaths = [\"Cargo.lock\"]");
        let (authors, paths) = (&policy.skips[0].authors, policy.skips[0].paths.as_ref().unwrap());
        assert_eq!(*authors, Some(vec![Login::new("renovate[bot]")]));
        assert!(paths.matches(&RepoPath::parse("Cargo.lock")));
        assert!(!paths.matches(&RepoPath::parse("cargo.lock")));
    }

    #[test]
    fn the_gate_reminds_daily_unless_told_otherwise() {
        let hours = |count: u64| Some(Duration::from_secs(count * 3600));
        let default = parse("");
        assert_eq!((default.remind_after, default.codeowners), (hours(24), false));
        assert_eq!(parse("[gate]\nremind_after = false").remind_after, None);
        let set = parse("[gate]\nremind_after = \"2 days\"\nbranches = [\"next\"]");
        assert_eq!(set.remind_after, hours(48));
        assert_eq!(set.gated_branches, Some(vec![Branch::new("next")]));
    }

    #[test]
    fn each_mistake_names_its_line_and_the_way_out() {
        let named = |name: &str| format!("[roles.\"{name}\"]\nusers = [\"carol\"]");
        for (text, expected) in [
            ("[roles.ops]\nrequired = true".into(), "line 1: nobody holds `ops` | add `users`"),
            ("[roles.ops]\nusers = []".into(), "line 1: nobody holds `ops`"),
            ("[roles.ops]\nuser = []".into(), "line 2: unknown key `user` | did you mean `users`?"),
            (format!("{ROLE}teams = [\"a b\"]"), "line 3: `a b` is not a team"),
            (format!("{ROLE}teams = [\"a/../b\"]"), "line 3: `a/../b` is not a team"),
            (format!("{ROLE}paths = []"), "line 3: `paths` is empty"),
            (format!("{ROLE}{}", named("OPS")), "line 3: an agent or another role is named `ops`"),
            (
                format!("[agents.ops]\ncommand = [\"x\"]\n{ROLE}"),
                "line 3: an agent or another role",
            ),
            (named("site ops"), "line 1: `site ops` cannot be typed"),
            (named("deadbeef"), "line 1: `deadbeef` cannot be typed"),
            (named("ops."), "line 1: `ops.` cannot be typed"),
            (named("and"), "line 1: `and` cannot be typed"),
            ("[[skip]]".into(), "line 1: this rule would skip every review"),
            ("[[skip]]\npaths = []".into(), "line 2: `paths` is empty"),
            (
                "[[skip]]\nauthor = []".into(),
                "line 2: unknown key `author` | did you mean `authors`?",
            ),
            ("[gate]\nremind_after = \"soon\"".into(), "line 2: `soon` is not a length of time"),
            ("[gate]\nremind_after = true".into(), "line 2: "),
            ("[gate]\ncodeowner = true".into(), "line 2: unknown key `codeowner` | did you mean"),
            ("[gate]\nbranches = []".into(), "line 2: "),
        ] {
            let fault = Policy::parse("p", text.as_bytes()).expect_err(&text);
            let said = format!("{} | {}", fault.message, fault.hint);
            assert!(said.contains(expected), "{text}\ngave: {said}");
        }
    }
}
