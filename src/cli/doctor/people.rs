//! Checks that someone can approve for each role, and that CODEOWNERS can be read.

use crate::domain::audit::Check;
use crate::domain::facts::Access;
use crate::domain::fault::Result;
use crate::domain::ids::Login;
use crate::domain::list::distinct;
use crate::domain::people::Holder;
use crate::engine;
use crate::forge::Observe;
use crate::git::Files;
use crate::policy::{Policy, codeowners};
use crate::render::doctor as say;

pub async fn examine(
    forge: &dyn Observe,
    policy: &Policy,
    files: &dyn Files,
) -> Result<Vec<Check>> {
    let mut checks = Vec::new();
    for role in &policy.roles {
        let name = format!("role {}", role.name);
        let people = look_up(forge, &name, &role.holders, &mut checks).await?;
        checks.extend(people.map(|people| say::holders(&name, &people)));
    }
    if !policy.codeowners {
        return Ok(checks);
    }
    let kind = forge.abilities().kind;
    let Some(owners) = engine::owners(files, kind).await? else {
        let branch = &forge.repository().default_branch;
        checks.push(say::no_codeowners(codeowners::locations(kind), branch));
        return Ok(checks);
    };
    checks.push(say::codeowners(owners.rules().count(), &owners.flaws));
    let holders = distinct(owners.rules().flat_map(|rule| &rule.owners).cloned());
    look_up(forge, "CODEOWNERS", &holders, &mut checks).await?;
    Ok(checks)
}

/// The named users who may write, and the groups' members. `None` if a group cannot be read.
async fn look_up(
    forge: &dyn Observe,
    name: &str,
    holders: &[Holder],
    checks: &mut Vec<Check>,
) -> Result<Option<Vec<Login>>> {
    let (mut found, mut barred, mut is_whole) = (Vec::new(), Vec::new(), true);
    for holder in holders {
        match holder {
            Holder::User(user) if forge.access(user).await? < Access::Writer => {
                barred.push(user.clone())
            }
            Holder::User(user) => found.push(user.clone()),
            Holder::Group(group) => match forge.members(group).await {
                Ok(members) => found.extend(members),
                Err(fault) => {
                    checks.push(say::unreadable_group(name, group, &fault));
                    is_whole = false;
                }
            },
        }
    }
    checks.extend((!barred.is_empty()).then(|| say::not_writers(name, &barred)));
    Ok(is_whole.then(|| distinct(found)))
}
