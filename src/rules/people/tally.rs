//! Counts verdicts by requirement, afresh from the journal and the forge.

use super::roles::{self, Need, Role};
use crate::domain::fault::Fault;
use crate::domain::ids::{Branch, Digest, Login, RoleName};
use crate::domain::list::distinct;
use crate::domain::people::Group;
use crate::domain::record::{Cause, Intent, Refusal, Verb};
use crate::rules::ledger::Row;
use crate::rules::snapshot::Snapshot;

#[derive(Clone, Debug, Default)]
pub struct Tally {
    /// One for each required role.
    pub roles: Vec<RoleStatus>,
    pub objections: Vec<Objection>,
    /// The approvals that count for nothing.
    pub stale: Vec<Stale>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RoleStatus {
    pub role: Role,
    pub approvers: Vec<Login>,
    /// The holders who could still approve.
    pub candidates: Vec<Login>,
    /// Those of them whose approval no longer counts for it.
    pub again: Vec<Login>,
    pub unreadable: Vec<(Group, Fault)>,
    pub is_objected: bool,
}

/// A `changes` verdict that stands.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Objection {
    pub by: Login,
    /// Another holder of each can lift it. If there is none, only its giver can.
    pub roles: Vec<RoleName>,
    /// Those of them that have another holder.
    pub shared: Vec<RoleName>,
    pub note: String,
    /// The code has changed since, so it is its giver's turn again.
    pub is_answered: bool,
    pub(in crate::rules) line: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stale {
    pub by: Login,
    /// Empty where it counts for no role.
    pub roles: Vec<RoleName>,
    pub why: Lapse,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Lapse {
    Changed,
    Retargeted(Branch),
    Dismissed,
    NotWriter,
    NotHolder,
    /// It names a role that the change does not need.
    NotNeeded(RoleName),
    Author,
    /// It was given on a commit that no run had announced.
    Unseen,
}

impl Lapse {
    /// Whether another approval from the same person would count.
    fn is_renewable(&self) -> bool {
        matches!(self, Self::Changed | Self::Retargeted(_) | Self::Dismissed | Self::Unseen)
    }
}

impl RoleStatus {
    pub fn is_met(&self) -> bool {
        self.approvers.len() >= self.role.approvals
    }

    /// Whether someone's verdict is awaited. After an objection, it is the author's turn.
    pub fn is_owed(&self) -> bool {
        !self.is_met() && !self.is_objected
    }

    /// Whether too few people could ever meet it.
    pub fn is_stuck(&self) -> bool {
        !self.role.holders.is_empty()
            && self.approvers.len() + self.candidates.len() < self.role.approvals
    }
}

type Verdict<'a> = Row<'a, Intent>;

impl Tally {
    pub fn of(snapshot: &Snapshot) -> Self {
        let is_verdict = |it: &Verdict<'_>| {
            matches!(it.verb, Verb::Approve { .. } | Verb::Changes { .. })
                && (it.refusal.is_none() || matches!(it.cause, Cause::Review(_)))
        };
        let verdicts: Vec<Verdict<'_>> = snapshot.ledger().intents().filter(is_verdict).collect();
        let objections = objections(snapshot, &verdicts);
        let mut tally = Self { objections, ..Self::default() };
        for role in roles::required(snapshot) {
            tally.count(snapshot, &verdicts, role);
        }
        if tally.roles.iter().any(|it| !it.is_met()) {
            tally.note_idle(snapshot, &verdicts);
        }
        tally
    }

    fn count(&mut self, snapshot: &Snapshot, verdicts: &[Verdict<'_>], role: Role) {
        let (mut approvers, mut again) = (Vec::new(), Vec::new());
        for giver in givers(verdicts) {
            // Only what they approved since they last objected.
            let own = verdicts.iter().rev().filter(|it| it.actor == *giver && is_for(it, &role));
            let mut approvals =
                own.take_while(|it| matches!(it.verb, Verb::Approve { .. })).peekable();
            let Some(newest) = approvals.peek().copied() else { continue };
            let why = lapse(snapshot, newest, &role);
            if approvals.any(|it| lapse(snapshot, it, &role).is_none()) {
                approvers.push(giver.clone());
            } else if let Some(why) =
                why.filter(|why| *why != Lapse::NotHolder || named(newest).is_some())
            {
                again.extend(why.is_renewable().then(|| giver.clone()));
                self.note_stale(giver, &role, why);
            }
        }
        // Only those whose verdicts were granted have their access looked up on every run.
        let has_left = |user: &Login| {
            verdicts.iter().any(|it| it.actor == *user && it.refusal.is_none())
                && !snapshot.is_writer(user)
        };
        let mut candidates = role.people(snapshot);
        candidates.retain(|user| {
            !snapshot.is_author(user) && !approvers.contains(user) && !has_left(user)
        });
        let is_objected = self
            .objections
            .iter()
            .any(|it| role.holders.is_empty() || it.roles.contains(&role.name));
        let unreadable = role.unreadable(snapshot);
        self.roles.push(RoleStatus { role, approvers, candidates, again, unreadable, is_objected });
    }

    /// Names the approvals that no role has counted or found stale.
    fn note_idle(&mut self, snapshot: &Snapshot, verdicts: &[Verdict<'_>]) {
        let approvers = self.approvers();
        for giver in givers(verdicts) {
            let newest = verdicts.iter().rfind(|it| it.actor == *giver);
            let is_named = approvers.contains(giver) || self.stale.iter().any(|it| it.by == *giver);
            let Some(approval) =
                newest.filter(|it| !is_named && matches!(it.verb, Verb::Approve { .. }))
            else {
                continue;
            };
            let why = match named(approval) {
                _ if snapshot.is_author(giver) => Lapse::Author,
                _ if approval.refusal == Some(Refusal::NotWriter) => Lapse::NotWriter,
                Some(role) => Lapse::NotNeeded(role.clone()),
                None => Lapse::NotHolder,
            };
            self.stale.push(Stale { by: giver.clone(), roles: Vec::new(), why });
        }
    }

    fn note_stale(&mut self, by: &Login, role: &Role, why: Lapse) {
        let name = Some(role.name.clone()).filter(|_| role.need != Some(Need::Anyone));
        match self.stale.iter_mut().find(|it| it.by == *by && it.why == why) {
            Some(stale) => stale.roles.extend(name),
            None => {
                self.stale.push(Stale { by: by.clone(), roles: name.into_iter().collect(), why })
            }
        }
    }

    pub fn owed(&self) -> impl Iterator<Item = &RoleStatus> {
        self.roles.iter().filter(|it| it.is_owed())
    }

    /// The parts of the diff that roles answer for alone.
    pub(in crate::rules) fn parts(&self) -> Vec<Digest> {
        self.roles.iter().filter_map(|it| it.role.part.clone()).collect()
    }

    pub fn approvers(&self) -> Vec<Login> {
        distinct(self.roles.iter().flat_map(|it| &it.approvers).cloned())
    }
}

/// In the order in which they first spoke.
fn givers<'a>(verdicts: &[Verdict<'a>]) -> Vec<&'a Login> {
    distinct(verdicts.iter().map(|verdict| &verdict.it.actor))
}

fn named(verdict: &Intent) -> Option<&RoleName> {
    match &verdict.verb {
        Verb::Approve { role, .. } | Verb::Changes { role, .. } => role.as_ref(),
        _ => None,
    }
}

fn is_for(verdict: &Intent, role: &Role) -> bool {
    named(verdict).is_none_or(|name| name.is(&role.name) || role.need == Some(Need::Anyone))
}

/// Whether the forge lists the review behind a verdict as dismissed; `None` if it does not list it.
fn is_dismissed(snapshot: &Snapshot, verdict: &Intent) -> Option<bool> {
    let Cause::Review(id) = verdict.cause else { return Some(false) };
    snapshot.reviews.iter().find(|review| review.id == id).map(|review| review.dismissed)
}

/// Why an approval does not count for a role, if it does not.
fn lapse(snapshot: &Snapshot, approval: &Intent, role: &Role) -> Option<Lapse> {
    let saw_its_part = || {
        let mut shown =
            snapshot.ledger().gates().filter(|it| it.identity.as_ref() == Some(&approval.identity));
        role.part.as_ref().is_some_and(|part| shown.any(|gate| gate.parts.contains(part)))
    };
    if !role.is_held_by(snapshot, &approval.actor) {
        Some(Lapse::NotHolder)
    } else if snapshot.is_author(&approval.actor) {
        Some(Lapse::Author)
    } else if let Some(refusal) = approval.refusal {
        Some(if refusal == Refusal::NotWriter { Lapse::NotWriter } else { Lapse::Unseen })
    } else if !snapshot.is_writer(&approval.actor) {
        Some(Lapse::NotWriter)
    } else if is_dismissed(snapshot, approval) != Some(false) {
        Some(Lapse::Dismissed)
    } else if approval.target != snapshot.pull.target && snapshot.is_change() {
        Some(Lapse::Retargeted(approval.target.clone()))
    } else {
        (Some(&approval.identity) != snapshot.identity() && !saw_its_part())
            .then_some(Lapse::Changed)
    }
}

fn objections(snapshot: &Snapshot, verdicts: &[Verdict<'_>]) -> Vec<Objection> {
    let known = if verdicts.is_empty() { Vec::new() } else { roles::known(snapshot) };
    let mut standing: Vec<Objection> = Vec::new();
    for verdict in verdicts.iter().filter(|it| it.refusal.is_none()) {
        let (by, role) = (&verdict.actor, named(verdict));
        if let Verb::Changes { note, .. } = &verdict.verb {
            if is_dismissed(snapshot, verdict) == Some(true) || !snapshot.is_writer(by) {
                continue;
            }
            let mut held: Vec<&Role> = known
                .iter()
                .filter(|it| is_for(verdict, it) && it.is_held_by(snapshot, by))
                .collect();
            if held.iter().any(|it| it.need.is_some()) {
                held.retain(|it| it.need.is_some());
            }
            let roles: Vec<RoleName> = held.iter().map(|it| it.name.clone()).collect();
            let is_other = |user: &Login| user != by && !snapshot.is_author(user);
            held.retain(|it| it.people(snapshot).iter().any(is_other));
            standing.retain(|it| it.by != *by || it.roles != roles);
            standing.push(Objection {
                by: by.clone(),
                roles,
                shared: held.iter().map(|it| it.name.clone()).collect(),
                note: note.clone(),
                is_answered: Some(&verdict.identity) != snapshot.identity(),
                line: verdict.line,
            });
            continue;
        }
        standing.retain_mut(|objection| match role {
            None => objection.by != *by,
            Some(role) if objection.roles.iter().any(|it| it.is(role)) => {
                objection.roles.retain(|it| !it.is(role));
                !objection.roles.is_empty()
            }
            Some(_) => objection.by != *by || !objection.roles.is_empty(),
        });
    }
    standing
}
