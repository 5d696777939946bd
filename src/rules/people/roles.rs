//! Which roles there are, which of them a change needs, and who holds them.

use super::sign_off::SignOff;
use crate::domain::change::{FileChange, Unread};
use crate::domain::fault::Fault;
use crate::domain::guard::RuleFile;
use crate::domain::ids::{Login, RoleName};
use crate::domain::list::distinct;
use crate::domain::path::RepoPath;
use crate::domain::people::{Group, Holder};
use crate::domain::record::{Refusal, Verb};
use crate::policy::{Guard, Policy};
use crate::rules::input::{Input, Pinned, Rally, RolePart, Snapshot, applied};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Role {
    pub name: RoleName,
    /// Empty where any writer will do or, for [`Need::Guard`], any admin.
    pub holders: Vec<Holder>,
    /// How many of them must approve.
    pub approvals: usize,
    /// `None` while the change does not need it.
    pub need: Option<Need>,
    /// `None` if it approves the whole change.
    pub part: Option<RolePart>,
    /// Whether it takes no approval from someone who pushed code to the change.
    pub is_independent: bool,
}

/// Why a change needs a role's approval.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    Always,
    Requested,
    /// The change touches the role's paths.
    Paths,
    /// The change edits the gate's own rules. Only a maintainer holds this role.
    Guard,
    /// For this many files that no reviewer could read.
    Unread(usize),
    /// No seat is required, and nothing passes unless someone has approved all of it.
    Anyone,
}

/// The policy's roles, the owners of what the change touches, and the users who were asked by name.
pub fn known(input: &Input<'_>) -> Vec<Role> {
    let (Some(policy), Some(pinned)) = (input.valid_policy(), &input.pinned) else {
        return Vec::new();
    };
    let rules = applied::rules(policy, &pinned.change);
    let of_policy = policy.roles.iter().map(|role| {
        let held = Role {
            is_independent: role.independent,
            ..Role::new(role.name.clone(), role.holders.clone(), None)
        };
        let rules = || rules.iter().filter(|it| it.rule.roles.contains(&role.name));
        if (role.required && input.is_change()) || rules().any(|it| it.rule.paths.is_none()) {
            return Role { need: Some(Need::Always), ..held };
        }
        let is_its = |(at, file): &(usize, &FileChange)| {
            role.paths.as_ref().is_some_and(|paths| file.names().any(|name| paths.matches(name)))
                || rules().any(|it| it.has_file(*at))
        };
        let files = pinned.change.files.iter().enumerate().filter(is_its).map(|(_, file)| file);
        let part = RolePart::of(&files.collect::<Vec<_>>());
        Role { need: part.is_some().then_some(Need::Paths), part, ..held }
    });
    let of_owners = pinned.owned.iter().map(|owned| {
        let need = (owned.approvals > 0).then_some(Need::Paths);
        Role {
            approvals: owned.approvals.max(1) as usize,
            part: owned.part.clone(),
            ..Role::new(owned.name.clone(), owned.owners.clone(), need)
        }
    });
    let mut roles: Vec<Role> =
        of_policy.chain(of_owners).chain(guard(input, policy, pinned)).collect();

    let for_document = input.journal.document_requests().flat_map(|request| &request.it.roles);
    let by_command = input.journal.granted().flat_map(|intent| match &intent.it.verb {
        Verb::Request { roles } => &roles[..],
        _ => &[],
    });
    for name in for_document.chain(by_command) {
        match (roles.iter_mut().find(|role| role.name.is(name)), name.user()) {
            (Some(role), _) if matches!(role.need, Some(Need::Always | Need::Guard)) => {}
            (Some(role), _) => (role.need, role.part) = (Some(Need::Requested), None),
            (None, Some(user)) => {
                roles.push(Role::new(name.clone(), vec![Holder::User(user)], Some(Need::Requested)))
            }
            // The role has left the policy.
            (None, None) => {}
        }
    }
    roles
}

/// The role that approves the files which decide how the gate works, if the change edits any.
fn guard(input: &Input<'_>, policy: &Policy, pinned: &Pinned) -> Option<Role> {
    if policy.guard != Guard::On {
        return None;
    }
    let is_guarded = |name| pinned.rule_files.get(name).is_some_and(|it| *it != RuleFile::Guidance);
    let files = pinned.change.files.iter().filter(|file| file.names().any(is_guarded));
    let part = RolePart::of(&files.collect::<Vec<_>>())?;
    let named = policy.maintainers.iter().flatten().filter(|_| input.abilities.hosted);
    let holders = named.cloned().map(Holder::User).collect();
    Some(Role {
        part: Some(part),
        ..Role::new(RoleName::new("gate:rules"), holders, Some(Need::Guard))
    })
}

/// The roles that must approve, including those that any writer holds. `rally` is `None` for a
/// document.
pub fn required(known: &[Role], rally: Option<&Rally<'_>>) -> Vec<Role> {
    let mut roles: Vec<Role> = known.iter().filter(|role| role.need.is_some()).cloned().collect();
    match rally {
        Some(rally) if rally.needs_seats() => {
            let needs_person =
                |file: &&FileChange| rally.why_unread(file).is_some_and(Unread::needs_person);
            let files: Vec<_> = rally.change.files.iter().filter(needs_person).collect();
            if let part @ Some(_) = RolePart::of(&files) {
                roles.push(Role { part, ..any_writer("unread files", Need::Unread(files.len())) });
            }
        }
        Some(rally) if rally.skip.is_some() => {}
        _ if roles.is_empty() => roles.push(anyone()),
        _ => {}
    }
    roles
}

/// The role that approves what neither a seat nor another role answers for.
pub(super) fn anyone() -> Role {
    any_writer("any writer", Need::Anyone)
}

fn any_writer(name: &str, need: Need) -> Role {
    Role::new(RoleName::new(name), Vec::new(), Some(need))
}

/// The roles under which a past approval is shown: the one that it named, or else those of today's
/// policy that list its giver, or else the giver's own name.
pub(super) fn credited_with(
    input: &Input<'_>,
    user: &Login,
    named: Option<&RoleName>,
) -> Vec<Role> {
    let holder = Holder::User(user.clone());
    let of_policy = input.valid_policy().into_iter().flat_map(|policy| &policy.roles);
    let held =
        of_policy.filter(|role| role.holders.contains(&holder)).map(|role| role.name.clone());
    let mut names: Vec<RoleName> = named.map_or_else(|| held.collect(), |name| vec![name.clone()]);
    if names.is_empty() {
        names.push(RoleName::of_user(user));
    }
    let role = |name| Role::new(name, vec![holder.clone()], Some(Need::Requested));
    names.into_iter().map(role).collect()
}

/// The role that a command's word names, with or without an `@`.
pub fn find(input: &Input<'_>, word: &RoleName) -> Option<Role> {
    let bare = RoleName::new(word.as_ref().trim_start_matches('@'));
    let roles = known(input);
    [word, &bare].into_iter().find_map(|word| roles.iter().find(|role| role.name.is(word)).cloned())
}

/// The role or the user that a word of `/rally request` names.
pub fn requestable(input: &Input<'_>, word: &RoleName) -> Result<RoleName, Refusal> {
    let role = find(input, word).map(|role| role.name);
    if let Some(name) = role.as_ref().filter(|name| name.is(word)) {
        return Ok(name.clone());
    }
    // On the local forge every name is a writer's, so there a misspelt role would pass for a user.
    let bare = input.abilities.hosted.then(|| Login::new(word.as_ref()));
    match word.user().or(bare) {
        Some(user) if input.is_author(&user) => Err(Refusal::OwnChange),
        Some(user) if input.is_writer(&user) => Ok(RoleName::of_user(&user)),
        _ => role.ok_or(Refusal::UnknownRole),
    }
}

impl Role {
    /// One that takes one approval, of the whole change.
    fn new(name: RoleName, holders: Vec<Holder>, need: Option<Need>) -> Self {
        Self { name, holders, approvals: 1, need, part: None, is_independent: false }
    }

    pub fn groups(&self) -> impl Iterator<Item = &Group> {
        self.holders.iter().filter_map(|holder| match holder {
            Holder::Group(group) => Some(group),
            Holder::User(_) => None,
        })
    }

    /// Its holders by name, as far as their groups could be read.
    pub(super) fn people(&self, snapshot: &Snapshot) -> Vec<Login> {
        let named = self.holders.iter().flat_map(|holder| match holder {
            Holder::User(user) => std::slice::from_ref(user),
            Holder::Group(group) => match snapshot.lookups.members.get(group) {
                Some(Ok(members)) => members,
                _ => &[][..],
            },
        });
        distinct(named.cloned())
    }

    /// Its groups whose members could not be read, each with the reason.
    pub(super) fn unreadable(&self, snapshot: &Snapshot) -> Vec<(Group, Fault)> {
        let failed = |group: &Group| {
            Some((group.clone(), snapshot.lookups.members.get(group)?.clone().err()?))
        };
        self.groups().filter_map(failed).collect()
    }

    /// Whether these approvals, which count for this role, were given on this file as it is now.
    pub fn vouches_for(&self, approvals: &[SignOff], rally: &Rally<'_>, path: &RepoPath) -> bool {
        self.part.as_ref().is_none_or(|part| part.paths.contains(path))
            || approvals.iter().any(|it| it.identity == *rally.identity)
    }

    pub fn is_held_by(&self, snapshot: &Snapshot, user: &Login) -> bool {
        match self.need {
            Some(Need::Guard) => snapshot.is_maintainer(user),
            _ => self.holders.is_empty() || self.people(snapshot).contains(user),
        }
    }
}
