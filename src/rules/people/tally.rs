//! Counts people's votes for each required role, afresh from the journal and the forge.

use super::approvals::Lapse;
use super::objections::Objection;
use super::roles::{Need, Role};
use super::sign_off::SignOff;
use super::votes::Vote;
use super::{approvals, objections, pushers, roles, votes};
use crate::domain::change::{FileChange, Unread};
use crate::domain::digest::{Identity, RolePartDigest};
use crate::domain::fault::Fault;
use crate::domain::ids::{Login, RoleName};
use crate::domain::list::distinct;
use crate::domain::people::Group;
use crate::domain::record::Refusal;
use crate::rules::input::{Input, Rally};

#[derive(Clone, Debug, Default)]
pub struct Tally {
    /// One for each required role.
    pub roles: Vec<RoleStatus>,
    pub objections: Vec<Objection>,
    /// The approvals that count for nothing.
    pub stale: Vec<StaleApproval>,
    /// Who is known to have pushed code to the change, besides its author.
    pub pushers: Vec<Login>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RoleStatus {
    pub role: Role,
    /// The approvals that count, one for each person.
    pub approvals: Vec<SignOff>,
    /// The holders who could still approve.
    pub candidates: Vec<Login>,
    /// Those who have approved before, and must do so again.
    pub again: Vec<Login>,
    /// The groups whose members could not be read.
    pub unreadable: Vec<(Group, Fault)>,
    pub is_objected: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StaleApproval {
    pub by: Login,
    /// The roles that it would have counted for, if any.
    pub roles: Vec<RoleName>,
    pub why: Lapse,
}

impl RoleStatus {
    pub fn approvers(&self) -> Vec<Login> {
        self.approvals.iter().map(|it| it.by.clone()).collect()
    }

    pub fn is_met(&self) -> bool {
        self.approvals.len() >= self.role.approvals
    }

    /// Whether a holder must act. After an objection, it is the author's turn.
    pub fn is_owed(&self) -> bool {
        !self.is_met() && !self.is_objected
    }

    /// Whether too few people could ever meet it.
    pub fn is_stuck(&self) -> bool {
        !self.role.holders.is_empty()
            && self.approvals.len() + self.candidates.len() < self.role.approvals
    }
}

impl Tally {
    /// `rally` is `None` for a document.
    pub fn of(input: &Input<'_>, rally: Option<&Rally<'_>>) -> Self {
        let (votes, known) = (votes::all(input), roles::known(input));
        let objections = objections::standing(input, &votes, &known);
        let mut tally = Self { objections, pushers: pushers::all(input), ..Self::default() };
        for role in roles::required(&known, rally) {
            tally.count(input, &votes, role);
        }
        if rally.is_some_and(|rally| tally.leaves_files_unseen(rally)) {
            tally.count(input, &votes, roles::anyone());
        }
        if tally.roles.iter().any(|it| !it.is_met()) {
            tally.add_unused_approvals(input, &votes);
        }
        tally
    }

    /// Without a valid policy no role is known, but people can still object.
    pub fn of_objections(input: &Input<'_>) -> Self {
        Self { objections: objections::standing(input, &votes::all(input), &[]), ..Self::default() }
    }

    /// The approvals that were given for the merged version, each under the roles of its giver.
    pub fn at_merge(input: &Input<'_>, identity: &Identity) -> Self {
        let mut tally = Self::default();
        let counts = |it: &Vote<'_>| {
            votes::is_approval(it)
                && it.refusal.is_none()
                && (&it.identity, &it.target) == (identity, &input.pull.target)
        };
        for vote in votes::all(input).into_iter().filter(counts) {
            for role in roles::credited_with(input, &vote.actor, votes::named_role(&vote)) {
                tally.credit(role, SignOff::of(&vote));
            }
        }
        tally
    }

    fn credit(&mut self, role: Role, approval: SignOff) {
        match self.roles.iter_mut().find(|it| it.role.name == role.name) {
            Some(status) if status.approvals.contains(&approval) => {}
            Some(status) => status.approvals.push(approval),
            None => self.roles.push(RoleStatus {
                role,
                approvals: vec![approval],
                candidates: Vec::new(),
                again: Vec::new(),
                unreadable: Vec::new(),
                is_objected: false,
            }),
        }
    }

    /// A role's approval outlives a push that leaves its own files alone. Where no seat reads the
    /// change, that push would then pass unseen.
    fn leaves_files_unseen(&self, rally: &Rally<'_>) -> bool {
        let is_unseen = |file: &FileChange| {
            rally.why_unread(file).is_none_or(Unread::needs_person)
                && !self
                    .roles
                    .iter()
                    .any(|it| it.role.vouches_for(&it.approvals, rally, &file.path))
        };
        !rally.needs_seats()
            && rally.skip.is_none()
            && self.roles.iter().all(RoleStatus::is_met)
            && rally.change.files.iter().any(is_unseen)
    }

    fn count(&mut self, input: &Input<'_>, votes: &[Vote<'_>], role: Role) {
        let (mut approvals, mut again) = (Vec::new(), Vec::new());
        for voter in votes::voters(votes) {
            // Newest first, and only since they last objected.
            let own =
                votes.iter().rev().filter(|it| it.actor == *voter && votes::is_for(it, &role));
            let own: Vec<_> = own.take_while(|it| votes::is_approval(it)).collect();
            let Some(newest) = own.first() else { continue };
            let older = || own.iter().find_map(|it| approvals::check(input, it, &role).ok());
            match approvals::check(input, newest, &role).or_else(|why| older().ok_or(why)) {
                Ok(sign_off) => approvals.push(sign_off),
                // It was never meant for this role.
                Err(Lapse::NotHolder) if votes::named_role(newest).is_none() => {}
                Err(why) => {
                    if why.is_renewable() {
                        again.push(voter.clone());
                    }
                    self.add_stale(voter, &role, why);
                }
            }
        }
        // Only those whose votes were granted have their access looked up on every run.
        let has_left = |user: &Login| {
            votes.iter().any(|it| it.actor == *user && it.refusal.is_none())
                && !input.is_writer(user)
        };
        let mut candidates = role.people(input);
        candidates.retain(|user| {
            !(input.is_author(user) || (role.is_independent && self.pushers.contains(user)))
                && approvals.iter().all(|it| it.by != *user)
                && !has_left(user)
        });
        let is_objected = self
            .objections
            .iter()
            .any(|it| role.holders.is_empty() || it.roles.contains(&role.name));
        let unreadable = role.unreadable(input);
        self.roles.push(RoleStatus { role, approvals, candidates, again, unreadable, is_objected });
    }

    fn add_stale(&mut self, by: &Login, role: &Role, why: Lapse) {
        let name = (role.need != Some(Need::Anyone)).then(|| role.name.clone());
        match self.stale.iter_mut().find(|it| it.by == *by && it.why == why) {
            Some(stale) => stale.roles.extend(name),
            None => {
                self.stale.push(StaleApproval { by: by.clone(), roles: Vec::from_iter(name), why })
            }
        }
    }

    /// Names the approvals that no role has either counted or found stale.
    fn add_unused_approvals(&mut self, input: &Input<'_>, votes: &[Vote<'_>]) {
        let approvers = self.approvers();
        for voter in votes::voters(votes) {
            let is_named = approvers.contains(voter) || self.stale.iter().any(|it| it.by == *voter);
            let Some(newest) = votes.iter().rfind(|it| it.actor == *voter) else { continue };
            if is_named || !votes::is_approval(newest) {
                continue;
            }
            let why = match votes::named_role(newest) {
                _ if input.is_author(voter) => Lapse::Author,
                _ if newest.refusal == Some(Refusal::NotWriter) => Lapse::NotWriter,
                Some(role) => Lapse::NotNeeded(role.clone()),
                None => Lapse::NotHolder,
            };
            self.stale.push(StaleApproval { by: voter.clone(), roles: Vec::new(), why });
        }
    }

    /// The digests of the files that roles approve on their own.
    pub fn parts(&self) -> Vec<RolePartDigest> {
        self.roles.iter().filter_map(|it| Some(it.role.part.as_ref()?.digest.clone())).collect()
    }

    pub fn approvers(&self) -> Vec<Login> {
        distinct(self.roles.iter().flat_map(RoleStatus::approvers))
    }
}
