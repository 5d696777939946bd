//! The facts that every rule about the current rally starts from, and the pin that records them.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::ledger::Ledger;
use super::seats::Seat;
use super::snapshot::{Pinned, Snapshot};
use crate::domain::brief::Background;
use crate::domain::change::{Change, Content, FileChange, Unread};
use crate::domain::finding::Axis;
use crate::domain::ids::{Digest, Identity, Subject};
use crate::domain::path::RepoPath;
use crate::domain::record::{Entry, Pin, Record, Verb};
use crate::policy::{AgentKind, AgentSpec, Globs, Panel, Policy, Restriction};

/// An open pull request under a valid policy.
pub struct Rally<'a> {
    pub snapshot: &'a Snapshot,
    pub policy: &'a Policy,
    pub pinned: &'a Arc<Pinned>,
    pub change: &'a Change,
    pub identity: &'a Identity,
    pub ledger: Ledger<'a>,
    pub number: u32,
    pub round: u32,
    /// The files to read, by their index in the change, and their digest.
    pub readable: Vec<usize>,
    pub scope: Digest,
    /// The restrictions whose paths the change touches, and the rest.
    touched: Vec<&'a Restriction>,
    untouched: Vec<&'a Restriction>,
}

/// Why a rally does not start by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hold {
    Draft,
    Outsider,
    TooLarge,
}

impl<'a> Rally<'a> {
    pub fn of(snapshot: &'a Snapshot) -> Option<Self> {
        let (policy, pinned) = (snapshot.policy.as_deref().ok()?, snapshot.pinned.as_ref()?);
        if matches!(snapshot.subject, Subject::Document(_)) {
            return None;
        }
        let (change, ledger) = (&pinned.change, snapshot.ledger());
        let (identity, round) = (&change.identity, ledger.round(&change.identity));
        let number = ledger.pins().next_back().map_or(1, |pin| {
            pin.rally.saturating_add(u32::from(pin.identity != *identity || pin.round != round))
        });
        let readable =
            (0..change.files.len()).filter(|at| unread(policy, &change.files[*at]).is_none());
        let readable: Vec<usize> = readable.collect();
        let scope = Digest::of(readable.iter().map(|at| change.files[*at].digest.as_ref()));
        let is_touched = |rule: &&Restriction| change.paths().any(|path| rule.paths.matches(path));
        let (touched, untouched) = policy.restrictions.iter().partition(is_touched);
        Some(Self {
            snapshot,
            policy,
            pinned,
            change,
            identity,
            ledger,
            number,
            round,
            readable,
            scope,
            touched,
            untouched,
        })
    }

    pub fn unread(&self) -> Vec<(RepoPath, Unread)> {
        let named = |file: &FileChange| Some((file.path.clone(), unread(self.policy, file)?));
        self.change.files.iter().filter_map(named).collect()
    }

    pub fn has_started(&self) -> bool {
        self.snapshot.is_our_work()
            || self.ledger.pins().any(|pin| pin.identity == *self.identity)
            || self.ledger.last_request(self.identity).is_some()
    }

    /// What matches, of the first skip rule that does. Asking for a review sets the rules aside.
    pub fn skip(&self) -> Option<String> {
        let is_asked = self
            .ledger
            .granted()
            .any(|it| it.verb == Verb::Review && it.identity == *self.identity);
        let author = &self.snapshot.pull.author;
        let rule = self.policy.skips.iter().filter(|_| !is_asked).find(|rule| {
            rule.authors.as_ref().is_none_or(|authors| authors.contains(author))
                && rule.paths.as_ref().is_none_or(|paths| {
                    !self.change.files.is_empty()
                        && self.change.paths().all(|path| paths.matches(path))
                })
        })?;
        let by_author = rule.authors.as_ref().map(|_| format!("author {author}"));
        let by_paths =
            rule.paths.as_ref().map(|paths| format!("paths {}", paths.patterns.join(" ")));
        Some(by_author.into_iter().chain(by_paths).collect::<Vec<_>>().join(", "))
    }

    /// Whether the gate needs any seat. Without one, no file counts as unread.
    pub fn needs_seats(&self) -> bool {
        let is_unseated = match &self.policy.panel {
            Panel::Named { required, .. } => required.is_empty(),
            other => *other == Panel::Nobody,
        };
        self.snapshot.is_change() && !is_unseated && self.skip().is_none()
    }

    /// Whether any seat, if only a bonus one, reads the change.
    pub fn has_seats(&self) -> bool {
        let is_empty = self.policy.panel == Panel::Nobody && self.policy.guests.is_empty();
        self.snapshot.is_change() && !is_empty && self.skip().is_none()
    }

    pub fn hold(&self) -> Option<Hold> {
        let pull = &self.snapshot.pull;
        let is_writer = self.snapshot.is_writer(&pull.author);
        if self
            .change
            .files
            .iter()
            .any(|file| unread(self.policy, file) == Some(Unread::ChangeTooLarge))
        {
            Some(Hold::TooLarge)
        } else if self.has_started() {
            None
        } else if pull.draft && !self.policy.review_drafts {
            Some(Hold::Draft)
        } else {
            (!is_writer && !self.policy.review_outsiders).then_some(Hold::Outsider)
        }
    }

    /// Whether the change touches paths that this agent's provider may not see.
    pub fn bars(&self, agent: &AgentSpec) -> bool {
        self.touched.iter().any(|rule| !rule.allow.contains(&agent.provider))
    }

    /// Restricted paths that the change leaves alone are hidden from every agent. Otherwise a
    /// permitted seat could quote them in a finding that a barred judge then reads.
    pub fn hidden(&self) -> Vec<Globs> {
        self.untouched.iter().map(|rule| rule.paths.clone()).collect()
    }

    pub fn shows_restricted(&self) -> bool {
        !self.touched.is_empty()
    }

    /// Whether this agent may read what a seat wrote that could see restricted paths.
    pub fn trusts(&self, agent: &AgentSpec) -> bool {
        self.policy.restrictions.iter().all(|rule| rule.allow.contains(&agent.provider))
    }

    /// A linter has no use for the description.
    pub fn axes(&self, agent: &AgentSpec) -> &[Axis] {
        if agent.is_linter() { &[Axis::Standards] } else { &self.policy.axes }
    }

    /// All that a review depends on, beside the change itself.
    pub fn setup(&self, agent: &AgentSpec, axis: Axis) -> Digest {
        let mut fields = vec![axis.name(), agent.model.as_ref()];
        if let AgentKind::Command { program, args, .. } = &agent.kind {
            fields.extend(std::iter::once(program).chain(args).map(String::as_str));
        }
        if axis == Axis::Spec {
            let pull = &self.snapshot.pull;
            // A branch's description is its commit messages, which grow with every fix.
            let description =
                if self.snapshot.abilities.hosted { pull.description.trim() } else { "" };
            fields.extend([pull.title.trim(), description]);
        }
        // Only the text counts, so that a file's neighbours in the change do not.
        let guidance = Digest::of(self.pinned.guidance.iter().map(|file| &file.text));
        fields.push(guidance.as_ref());
        Digest::of(fields)
    }

    pub fn background(&self) -> Arc<Background> {
        let is_hidden = |path| self.untouched.iter().any(|rule| rule.paths.matches(path));
        let guidance = self.pinned.guidance.iter().filter(|file| !is_hidden(&file.path));
        Arc::new(Background {
            base: self.change.base.clone(),
            head: self.change.head.clone(),
            rally: self.number,
            language: self.policy.language.clone(),
            title: self.snapshot.pull.title.clone(),
            description: self.snapshot.pull.description.clone(),
            issues: Vec::new(),
            guidance: guidance.cloned().collect(),
        })
    }

    pub fn file_digest(&self, path: &RepoPath) -> Option<&'a Digest> {
        self.change.file(path).map(|file| &file.digest)
    }

    /// The pin that the journal lacks, if it lacks one.
    pub fn pin(&self, seats: &[Seat]) -> Option<Record> {
        let names = |required| {
            seats.iter().filter(move |seat| seat.required == required).map(|seat| seat.name.clone())
        };
        let mut pin = Pin {
            head: self.change.head.clone(),
            base: self.change.base.clone(),
            identity: self.identity.clone(),
            rally: self.number,
            round: self.round,
            required: names(true).collect(),
            bonus: names(false).collect(),
            scope: self.scope.clone(),
            files: BTreeMap::new(),
        };
        let is_same = |last: &Pin| Pin { files: BTreeMap::new(), ..last.clone() } == pin;
        if seats.is_empty()
            || (pin.required.is_empty() && self.needs_seats())
            || self.hold().is_some()
            || self.ledger.pins().next_back().is_some_and(|last| is_same(&last))
        {
            return None;
        }
        if self.ledger.scope(&self.scope).is_none() {
            let files = self.readable.iter().map(|at| &self.change.files[*at]);
            pin.files = files.map(|file| (file.path.clone(), file.digest.clone())).collect();
        }
        Some(self.snapshot.decide(Entry::Pin(pin)))
    }
}

/// A file is ignored only if both its names are, so that a rename cannot carry code out of sight.
pub fn unread(policy: &Policy, file: &FileChange) -> Option<Unread> {
    if file.names().all(|name| policy.ignore.matches(name)) {
        return Some(Unread::Ignored);
    }
    match file.content {
        Content::Unread(unread) => Some(unread),
        Content::Text(_) => None,
    }
}
