//! Which roles there are, which of them a change needs, and who holds them.

use std::collections::BTreeMap;

use crate::domain::change::{Change, FileChange};
use crate::domain::fault::Fault;
use crate::domain::ids::{Digest, Login, RoleName};
use crate::domain::list::distinct;
use crate::domain::people::{Group, Holder};
use crate::domain::record::{Refusal, Verb};
use crate::policy::codeowners::{CodeOwners, Rule};
use crate::rules::rally::{self, Rally};
use crate::rules::snapshot::Snapshot;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Role {
    pub name: RoleName,
    /// Empty where any writer will do.
    pub holders: Vec<Holder>,
    /// How many of them must approve.
    pub approvals: usize,
    /// `None` while the change does not need it.
    pub need: Option<Need>,
    /// The digest of the part of the diff that it answers for. `None` is all of it.
    pub part: Option<Digest>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    Always,
    Requested,
    Paths,
    /// For this many files that no reviewer could read.
    Unread(usize),
    /// No seat and no role is required, and nothing passes without one approval.
    Anyone,
}

/// A CODEOWNERS rule that a change touches.
#[derive(Debug)]
pub struct Owned(Role);

fn part<'a>(files: impl IntoIterator<Item = &'a FileChange>) -> Option<Digest> {
    let digests: Vec<&str> = files.into_iter().map(|file| file.digest.as_ref()).collect();
    (!digests.is_empty()).then(|| Digest::of(digests))
}

pub fn owned(owners: &CodeOwners, change: &Change) -> Vec<Owned> {
    let mut touched: BTreeMap<usize, (&Rule, Vec<&FileChange>)> = BTreeMap::new();
    for file in &change.files {
        for rule in file.names().flat_map(|name| owners.rules_for(name)) {
            touched.entry(rule.line).or_insert((rule, Vec::new())).1.push(file);
        }
    }
    let mut roles: Vec<Owned> = Vec::new();
    for (rule, files) in touched.into_values() {
        let words = ["owners"].into_iter().chain(rule.section.as_deref()).chain([&*rule.pattern]);
        // It must be one word of a command.
        let is_odd = |c: char| c.is_whitespace() || ",`\"".contains(c);
        let mut name = words.collect::<Vec<_>>().join(":").replace(is_odd, "_");
        if roles.iter().any(|it| it.0.name.is(&RoleName::new(&name)))
            || name.ends_with(['.', '!', ':'])
        {
            name += &format!("#{}", rule.line);
        }
        roles.push(Owned(Role {
            name: RoleName::new(name),
            holders: rule.owners.clone(),
            approvals: rule.approvals.max(1) as usize,
            need: (rule.approvals > 0).then_some(Need::Paths),
            part: part(files),
        }));
    }
    roles
}

/// The policy's roles, the owners of what the change touches, and the users who were asked by name.
pub fn known(snapshot: &Snapshot) -> Vec<Role> {
    let (Some(policy), Some(pinned)) = (snapshot.valid_policy(), &snapshot.pinned) else {
        return Vec::new();
    };
    let of_policy = policy.roles.iter().map(|role| {
        let is_its = |file: &&FileChange| {
            role.paths.as_ref().is_some_and(|paths| file.names().any(|name| paths.matches(name)))
        };
        let is_always = role.required && snapshot.is_change();
        let part = part(pinned.change.files.iter().filter(is_its)).filter(|_| !is_always);
        let need = if is_always { Some(Need::Always) } else { part.as_ref().map(|_| Need::Paths) };
        Role { name: role.name.clone(), holders: role.holders.clone(), approvals: 1, need, part }
    });
    let mut roles: Vec<Role> =
        of_policy.chain(pinned.owned.iter().map(|it| it.0.clone())).collect();

    let ledger = snapshot.ledger();
    let requested = ledger.granted().flat_map(|intent| match &intent.it.verb {
        Verb::Request { roles } => &roles[..],
        _ => &[],
    });
    for name in ledger.document_requests().flat_map(|asked| &asked.it.roles).chain(requested) {
        match (roles.iter_mut().find(|role| role.name.is(name)), name.user()) {
            (Some(role), _) if role.need == Some(Need::Always) => {}
            (Some(role), _) => (role.need, role.part) = (Some(Need::Requested), None),
            (None, Some(user)) => roles.push(Role {
                name: name.clone(),
                holders: vec![Holder::User(user)],
                approvals: 1,
                need: Some(Need::Requested),
                part: None,
            }),
            // The role has left the policy.
            (None, None) => {}
        }
    }
    roles
}

/// The roles that must approve, with those that any writer holds.
pub fn required(snapshot: &Snapshot) -> Vec<Role> {
    let mut roles = known(snapshot);
    roles.retain(|role| role.need.is_some());
    let of_writers = |name: &str, need, part| Role {
        name: RoleName::new(name),
        holders: Vec::new(),
        approvals: 1,
        need: Some(need),
        part,
    };
    let rally = Rally::of(snapshot);
    if let Some(rally) = rally.as_ref().filter(|rally| rally.needs_seats()) {
        let needs_person = |file: &&FileChange| {
            rally::unread(rally.policy, file).is_some_and(|why| why.needs_person())
        };
        let files: Vec<_> = rally.change.files.iter().filter(needs_person).collect();
        let need = Need::Unread(files.len());
        roles.extend(part(files).map(|part| of_writers("unread files", need, Some(part))));
    } else if roles.is_empty()
        && snapshot.policy.is_ok()
        && rally.is_none_or(|it| it.skip().is_none())
    {
        roles.push(of_writers("any writer", Need::Anyone, None));
    }
    roles
}

pub fn find(snapshot: &Snapshot, word: &RoleName) -> Option<Role> {
    let bare = RoleName::new(word.as_ref().trim_start_matches('@'));
    let roles = known(snapshot);
    [word, &bare].into_iter().find_map(|word| roles.iter().find(|role| role.name.is(word)).cloned())
}

/// The role or the user that a word of a request names.
pub fn requestable(snapshot: &Snapshot, word: &RoleName) -> Result<RoleName, Refusal> {
    if let Some(role) = find(snapshot, word).filter(|role| role.name.is(word)) {
        return Ok(role.name);
    }
    // On the local forge every name is a writer's, so a misspelt role would pass for one.
    let bare = Some(Login::new(word.as_ref())).filter(|_| snapshot.abilities.hosted);
    match word.user().or(bare) {
        Some(user) if snapshot.is_author(&user) => Err(Refusal::OwnChange),
        Some(user) if snapshot.is_writer(&user) => Ok(RoleName::of_user(&user)),
        _ => find(snapshot, word).map(|role| role.name).ok_or(Refusal::UnknownRole),
    }
}

impl Role {
    pub fn groups(&self) -> impl Iterator<Item = &Group> {
        self.holders.iter().filter_map(|holder| match holder {
            Holder::Group(group) => Some(group),
            Holder::User(_) => None,
        })
    }

    /// Its holders by name, as far as they could be read.
    pub(super) fn people(&self, snapshot: &Snapshot) -> Vec<Login> {
        let named = self.holders.iter().flat_map(|holder| match holder {
            Holder::User(user) => std::slice::from_ref(user),
            Holder::Group(group) => match snapshot.found.members.get(group) {
                Some(Ok(members)) => members,
                _ => &[][..],
            },
        });
        distinct(named.cloned())
    }

    pub(super) fn unreadable(&self, snapshot: &Snapshot) -> Vec<(Group, Fault)> {
        let failed = |group: &Group| {
            Some((group.clone(), snapshot.found.members.get(group)?.clone().err()?))
        };
        self.groups().filter_map(failed).collect()
    }

    pub fn is_held_by(&self, snapshot: &Snapshot, user: &Login) -> bool {
        self.holders.is_empty() || self.people(snapshot).contains(user)
    }
}
