//! The current rally: one round of review of one version of an open change, under a valid policy.

use std::borrow::Cow;
use std::sync::Arc;

use super::applied::AppliedRule;
use super::folded::Input;
use super::history::{FindingHistory, SightingRow};
use super::journal_view::JournalView;
use super::pinned::Pinned;
use super::scope::Scope;
use super::{applied, skips};
use crate::domain::brief::Guidance;
use crate::domain::change::{Change, Content, FileChange, Unread};
use crate::domain::digest::{FileDigest, Identity};
use crate::domain::finding::Severity;
use crate::domain::ids::{AgentName, Subject};
use crate::domain::list::distinct;
use crate::domain::path::RepoPath;
use crate::policy::{AgentSpec, Globs, Panel, Policy, Restriction};

pub struct Rally<'a> {
    pub input: &'a Input<'a>,
    pub journal: &'a JournalView<'a>,
    pub policy: &'a Policy,
    pub pinned: &'a Arc<Pinned>,
    pub change: &'a Change,
    pub identity: &'a Identity,
    /// From 1.
    pub number: u32,
    /// How often a fresh review of this version has been asked for.
    pub round: u32,
    /// Every file that a reviewer can read. A seat's own scope is this or a part of it.
    pub readable: Arc<Scope>,
    /// The policy's rules by path and size that apply.
    pub rules: Vec<AppliedRule<'a>>,
    /// If a skip rule lifts the review: what matched, in words.
    pub skip: Option<String>,
    /// The policy's restrictions whose paths the change touches, and the others.
    touched: Vec<&'a Restriction>,
    untouched: Vec<&'a Restriction>,
}

/// Why a review does not start by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReviewHold {
    Draft,
    /// It comes from a fork, and its author has no write access.
    Outsider,
    TooLarge,
}

impl<'a> Rally<'a> {
    /// `None` for a document, for a subject that is not open, and while the policy is broken.
    pub fn of(input: &'a Input<'a>) -> Option<Self> {
        let (policy, pinned) = (input.valid_policy()?, input.pinned.as_ref()?);
        if matches!(input.subject, Subject::Document(_)) {
            return None;
        }
        let (change, journal) = (&pinned.change, &input.journal);
        let (identity, round) = (&change.identity, journal.round(&change.identity));
        let number = journal.pins().next_back().map_or(1, |pin| {
            pin.rally.saturating_add(u32::from(pin.identity != *identity || pin.round != round))
        });
        let readable = Scope::of(change, |file| pinned.why_unread(policy, file).is_none());
        let is_touched = |rule: &&Restriction| change.paths().any(|path| rule.paths.matches(path));
        let (touched, untouched) = policy.restrictions.iter().partition(is_touched);
        Some(Self {
            input,
            journal,
            policy,
            pinned,
            change,
            identity,
            number,
            round,
            readable: Arc::new(readable),
            rules: applied::rules(policy, change),
            skip: skips::matching(input, policy, pinned),
            touched,
            untouched,
        })
    }

    pub fn why_unread(&self, file: &FileChange) -> Option<Unread> {
        self.pinned.why_unread(self.policy, file)
    }

    /// The files that no reviewer reads, each with the reason.
    pub fn unread(&self) -> Vec<(RepoPath, Unread)> {
        let named = |file: &FileChange| Some((file.path.clone(), self.why_unread(file)?));
        self.change.files.iter().filter_map(named).collect()
    }

    /// The seats that rules add, each with the files that it must read. Sorted by name.
    pub fn added_seats(&self) -> Vec<(AgentName, Scope)> {
        let mut names = distinct(self.rules.iter().flat_map(|it| &it.rule.required));
        names.sort();
        let seat = |name: &AgentName| {
            let rules = || self.rules.iter().filter(|it| it.rule.required.contains(name));
            let scope = self.readable.narrowed(self.change, |at| rules().any(|it| it.has_file(at)));
            (!scope.files.is_empty()).then(|| (name.clone(), scope))
        };
        names.into_iter().filter_map(seat).collect()
    }

    /// The lowest severity that blocks in this file, under either of its names.
    pub fn block_on(&self, path: &RepoPath) -> Severity {
        let old_path = self.change.file(path).map_or(path, FileChange::old_path);
        let in_file = |path| self.policy.block_on_in(path, self.rules.iter().map(|it| it.rule));
        in_file(path).min(in_file(old_path))
    }

    /// The guidance files, followed by the instructions of the rules.
    pub fn guidance(&self) -> Cow<'a, [Guidance]> {
        match Vec::from_iter(self.rules.iter().filter_map(AppliedRule::guidance)) {
            none if none.is_empty() => Cow::Borrowed(&self.pinned.guidance),
            instructions => [&self.pinned.guidance[..], &instructions].concat().into(),
        }
    }

    /// Whether the review of this version has begun, or someone with write access has asked for it.
    pub fn has_started(&self) -> bool {
        self.input.is_our_work()
            || self.journal.pins().any(|pin| pin.identity == *self.identity)
            || self.journal.last_request(self.identity).is_some()
    }

    /// Whether the author's access decides if rallygate does more than review. A branch of the
    /// repository was pushed by someone with access, but any reader may open a pull request from it.
    pub fn depends_on_author(&self) -> bool {
        let (input, policy) = (self.input, self.policy);
        let acts_unasked = policy.fix.always || policy.merge.on_pass || policy.triage.is_some();
        acts_unasked
            && input.is_change()
            && input.pull.branch.is_some()
            && !input.pull.author.is_app()
            && !policy.review_outsiders
            && !input.is_our_work()
            && self.journal.last_request(self.identity).is_none()
    }

    /// Whether a reader has proposed one of the repository's branches, and no writer has taken that
    /// up. Such a change is reviewed, but not fixed or merged.
    pub fn is_a_readers_proposal(&self) -> bool {
        self.depends_on_author() && !self.input.is_writer(&self.input.pull.author)
    }

    /// Whether the change must be read by at least one seat in order to pass.
    pub fn needs_seats(&self) -> bool {
        let requires_nobody = match &self.policy.panel {
            Panel::Named { required, .. } => required.is_empty(),
            other => *other == Panel::Nobody,
        };
        self.input.is_change() && !requires_nobody && self.skip.is_none()
    }

    /// Whether any seat, if only a bonus one, reads the change.
    pub fn has_seats(&self) -> bool {
        let is_empty = self.policy.panel == Panel::Nobody
            && self.policy.guests.is_empty()
            && self.added_seats().is_empty();
        self.input.is_change() && !is_empty && self.skip.is_none()
    }

    /// Whether the change has no file that a reviewer could read, so that no seat is filled.
    pub fn has_nothing_to_read(&self) -> bool {
        self.readable.files.is_empty() && self.hold() != Some(ReviewHold::TooLarge)
    }

    pub fn hold(&self) -> Option<ReviewHold> {
        let pull = &self.input.pull;
        let is_too_large = |file: &FileChange| {
            matches!(file.content, Content::Unread(Unread::ChangeTooLarge))
                && self.why_unread(file) == Some(Unread::ChangeTooLarge)
        };
        if self.change.files.iter().any(is_too_large) {
            Some(ReviewHold::TooLarge)
        } else if self.has_started() {
            None
        } else if pull.draft && !self.policy.review_drafts {
            Some(ReviewHold::Draft)
        } else if pull.branch.is_none()
            && !self.input.is_writer(&pull.author)
            && !self.policy.review_outsiders
        {
            Some(ReviewHold::Outsider)
        } else {
            None
        }
    }

    /// Whether the change touches restricted paths that this agent's provider may not see.
    pub fn bars(&self, agent: &AgentSpec) -> bool {
        self.touched.iter().any(|rule| !rule.allow.contains(&agent.provider))
    }

    /// Whether this agent's provider may see every restricted path, touched or not.
    pub fn trusts(&self, agent: &AgentSpec) -> bool {
        self.policy.restrictions.iter().all(|rule| rule.allow.contains(&agent.provider))
    }

    /// Restricted paths that the change leaves alone are hidden from every agent. Otherwise a
    /// permitted seat could quote them in a finding that a barred judge then reads.
    pub fn hidden(&self) -> Vec<Globs> {
        self.untouched.iter().map(|rule| rule.paths.clone()).collect()
    }

    /// The paths in which no code around the change is looked for.
    pub fn unsearched(&self) -> Vec<Globs> {
        [self.hidden(), vec![self.policy.ignore.clone()]].concat()
    }

    pub fn touches_restricted_paths(&self) -> bool {
        !self.touched.is_empty()
    }

    /// Whether an agent may be told of a finding, which could quote restricted paths.
    pub fn may_tell(&self, agent: &AgentSpec, finding: &FindingHistory<'_>) -> bool {
        let is_open_to_it = |seen: &SightingRow<'_>| {
            // The restriction may be newer than the report.
            let forbids = |rule: &Restriction| {
                rule.paths.matches(&seen.claim.at.path) && !rule.allow.contains(&agent.provider)
            };
            if seen.sighting.file.is_some() && self.policy.restrictions.iter().any(forbids) {
                return false;
            }
            !seen.review.of.restricted
                || (seen.review.of.identity == *self.identity && !self.bars(agent))
        };
        self.trusts(agent) || finding.sightings.iter().all(is_open_to_it)
    }

    /// `None` for a file that the change does not touch.
    pub fn file_digest(&self, path: &RepoPath) -> Option<&'a FileDigest> {
        self.change.file(path).map(|file| &file.digest)
    }

    /// Whether a call to this agent has failed on this version of the change.
    pub fn has_failed(&self, agent: &AgentName) -> bool {
        self.journal.failures().any(|it| it.by.agent == *agent && it.identity == *self.identity)
    }
}
