//! Checks the rules by path and size.

use super::values::{find, severity, some_paths};
use crate::domain::ids::RoleName;
use crate::domain::list::distinct;
use crate::policy::agent::AgentSpec;
use crate::policy::error::{Checked, PolicyError, nearest};
use crate::policy::file::{self, List, Text};
use crate::policy::people::Role;
use crate::policy::rule::Rule;
use crate::policy::spanned::Spanned;

/// Sorted by name, so that the file's order has no effect.
pub fn all(
    rules: &[Spanned<file::Rule>],
    agents: &[AgentSpec],
    roles: &[Role],
) -> Checked<Vec<Rule>> {
    let mut all: Vec<Rule> =
        rules.iter().map(|it| rule(it, agents, roles)).collect::<Checked<_>>()?;
    all.sort_by(|a, b| (&a.name, &a.instructions).cmp(&(&b.name, &b.instructions)));
    Ok(all)
}

fn entries(list: Option<&List>) -> impl Iterator<Item = &Text> {
    list.into_iter().flat_map(|list| list.get_ref())
}

fn rule(written: &Spanned<file::Rule>, agents: &[AgentSpec], roles: &[Role]) -> Checked<Rule> {
    let it = written.get_ref();
    let text = |text: Option<&Text>| {
        text.map(|it| it.get_ref().trim().to_owned()).filter(|it| !it.is_empty())
    };
    let paths = it.paths.as_ref().map(|list| some_paths(list, true)).transpose()?;
    let by_paths = paths.as_ref().map(|paths| paths.patterns.join(" "));
    let by_size = it.min_lines.map(|lines| format!("{lines} lines or more"));
    let conditions = Vec::from_iter(by_paths.into_iter().chain(by_size));
    if conditions.is_empty() {
        let hint = "add `paths` or `min_lines`; for every change, write `paths = [\"**\"]`";
        return Err(PolicyError::at(written, "this rule does not say when it applies", hint));
    }
    let seats = entries(it.required.as_ref()).map(|word| find(word.get_ref(), word, agents));
    let rule = Rule {
        name: text(it.name.as_ref()).unwrap_or_else(|| conditions.join(", ")),
        paths,
        min_lines: it.min_lines.unwrap_or(0),
        required: distinct(seats.map(|it| Ok(it?.name.clone())).collect::<Checked<Vec<_>>>()?),
        roles: entries(it.roles.as_ref()).map(|word| role(word, roles)).collect::<Checked<_>>()?,
        block_on: severity(it.block_on),
        instructions: text(it.instructions.as_ref()),
    };
    let adds_someone = !rule.required.is_empty() || !rule.roles.is_empty();
    if !adds_someone && it.block_on.is_none() && rule.instructions.is_none() {
        let hint = "add `required`, `roles`, `block_on` or `instructions`";
        return Err(PolicyError::at(written, "this rule asks for nothing", hint));
    }
    Ok(rule)
}

fn role(word: &Text, roles: &[Role]) -> Checked<RoleName> {
    let named = RoleName::new(word.get_ref().trim());
    roles.iter().map(|role| role.name.clone()).find(|name| name.is(&named)).ok_or_else(|| {
        let known: Vec<&str> = roles.iter().map(|role| role.name.as_ref()).collect();
        PolicyError::at(
            word,
            format!("no role is named `{named}`"),
            nearest(named.as_ref(), &known),
        )
    })
}
