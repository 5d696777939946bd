//! Checks that someone can approve for each role, and that CODEOWNERS can be read.

use crate::domain::doctor::Check;
use crate::domain::facts::Access;
use crate::domain::fault::Result;
use crate::domain::ids::Login;
use crate::domain::list::distinct;
use crate::domain::people::Holder;
use crate::engine;
use crate::forge::Observe;
use crate::git::Files;
use crate::policy::Policy;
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

    let Some(owners) = engine::owners(files, forge).await? else {
        let branch = &forge.repository().default_branch;
        checks.push(say::no_codeowners(&forge.codeowners_paths(), branch));
        return Ok(checks);
    };
    checks.push(say::codeowners(owners.rules().count(), &owners.flaws));
    let holders = distinct(owners.rules().flat_map(|rule| &rule.owners).cloned());
    look_up(forge, "CODEOWNERS", &holders, &mut checks).await?;
    Ok(checks)
}

/// Expands the holders into users: the named ones who may write, and the groups' members. Adds a
/// check for each problem. `None` if a group cannot be read.
async fn look_up(
    forge: &dyn Observe,
    name: &str,
    holders: &[Holder],
    checks: &mut Vec<Check>,
) -> Result<Option<Vec<Login>>> {
    let (mut found, mut non_writers, mut is_complete) = (Vec::new(), Vec::new(), true);
    for holder in holders {
        match holder {
            Holder::User(user) if forge.access(user).await? < Access::Writer => {
                non_writers.push(user.clone())
            }
            Holder::User(user) => found.push(user.clone()),
            Holder::Group(group) => match forge.members(group).await {
                Ok(members) => found.extend(members),
                Err(fault) => {
                    checks.push(say::unreadable_group(name, group, &fault));
                    is_complete = false;
                }
            },
        }
    }
    checks.extend((!non_writers.is_empty()).then(|| say::not_writers(name, &non_writers)));
    Ok(is_complete.then(|| distinct(found)))
}
