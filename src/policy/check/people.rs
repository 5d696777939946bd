//! Checks roles and skip rules.

use toml::Spanned;

use super::{globs, logins};
use crate::domain::ids::RoleName;
use crate::domain::people::{Group, Holder};
use crate::policy::error::{Checked, Mistake};
use crate::policy::file::{self, File, List, Text};
use crate::policy::{AgentSpec, Globs, Role, Skip};

pub fn roles(file: &File, agents: &[AgentSpec], built_in: bool) -> Checked<Vec<Role>> {
    let mut declared: Vec<_> = file.roles.iter().collect();
    declared.sort_by_key(|(name, _)| name.span().start);
    let agents = agents.iter().filter(|_| !built_in);
    let mut taken: Vec<String> = agents.map(|agent| agent.name.as_ref().to_lowercase()).collect();
    let mut roles = Vec::new();
    for (name, role) in declared {
        let word = name.get_ref().to_lowercase();
        if taken.contains(&word) {
            let message = format!("an agent or another role is named `{word}` too");
            return Err(Mistake::at(name, message, "rename one of them"));
        }
        taken.push(word);
        roles.push(self::role(name, role)?);
    }
    Ok(roles)
}

fn role(name: &Text, role: &file::Role) -> Checked<Role> {
    let word = name.get_ref();
    let is_word = word.starts_with(char::is_alphanumeric)
        && word.chars().all(|c| c.is_alphanumeric() || matches!(c, '-' | '_' | '.'));
    let is_commit = word.len() >= 7 && word.bytes().all(|byte| byte.is_ascii_hexdigit());
    if !is_word || is_commit || word.chars().count() > 60 {
        let hint = "use one word of letters, digits and hyphens, which does not look like a commit";
        return Err(Mistake::at(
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
        return Err(Mistake::at(name, format!("nobody holds `{word}`"), "add `users` or `teams`"));
    }
    let paths = role.paths.as_ref().map(|list| some_paths(list, true)).transpose()?;
    Ok(Role { name: RoleName::new(word), holders, required: role.required, paths })
}

fn team(word: &Text) -> Checked<Holder> {
    let name = word.get_ref().trim().trim_start_matches('@').trim_end_matches('/');
    let is_part = |part: &str| {
        part.starts_with(|c: char| c.is_alphanumeric() || c == '_')
            && part.chars().all(|c| c.is_alphanumeric() || matches!(c, '-' | '_' | '.'))
    };
    if !name.split('/').all(is_part) {
        let hint = "write it as in its URL, such as \"acme/security\"";
        return Err(Mistake::at(word, format!("`{name}` is not a team"), hint));
    }
    Ok(Holder::Group(Group::Team(name.into())))
}

fn some_paths(list: &List, any_case: bool) -> Checked<Globs> {
    if list.get_ref().is_empty() {
        return Err(Mistake::at(list, "`paths` is empty", "add a pattern, or remove the key"));
    }
    globs(list, any_case)
}

pub fn skip(rule: &Spanned<file::Skip>) -> Checked<Skip> {
    let file::Skip { authors, paths } = rule.get_ref();
    if authors.is_none() && paths.is_none() {
        let hint = "add `authors`, `paths` or both";
        return Err(Mistake::at(rule, "this rule would skip every review", hint));
    }
    Ok(Skip {
        authors: authors.as_ref().map(logins).transpose()?,
        paths: paths.as_ref().map(|list| some_paths(list, false)).transpose()?,
    })
}
