//! What has happened since a person last pushed or asked for a fix.

use super::FixStop;
use crate::domain::finding::FailureKind;
use crate::domain::ids::{FindingId, Oid, RunId};
use crate::domain::record::{Duty, Entry, Purpose, PushResult, StopKind, Verb};
use crate::rules::rally::Rally;
use crate::rules::snapshot::Mode;

#[derive(Default)]
pub struct FixHistory {
    /// Someone has asked, and the implementer has not stopped since.
    pub is_asked: bool,
    /// The findings that the last request named, and its line.
    pub named: Vec<FindingId>,
    pub line: usize,
    /// The rallies spent.
    pub used: u32,
    /// The findings that a commit on the branch was meant to fix.
    pub tried: Vec<FindingId>,
    pub setback: Option<FixStop>,
    pub has_stopped: bool,
    /// The recorded stop, unless something has been tried since.
    pub stop_kind: Option<StopKind>,
}

impl FixHistory {
    pub fn of(rally: &Rally<'_>) -> Self {
        let snapshot = rally.snapshot;
        let mut spell = Self { is_asked: snapshot.origin.is_some(), ..Self::default() };
        let (mut head, mut is_mended) = (None::<&Oid>, false);
        // On a laptop, running the command again is the retry.
        let is_retried = |run: &RunId| {
            !snapshot.abilities.hosted && snapshot.run.mode != Mode::Look && *run != snapshot.run.id
        };
        let is_persons = |last: Option<&Oid>, new: &Oid| {
            last.is_some_and(|last| last != new) && !rally.ledger.is_ours(new)
        };
        for (line, record) in rally.ledger.0.iter().enumerate() {
            match &record.entry {
                Entry::Intent(intent) if intent.refusal.is_none() => match &intent.verb {
                    Verb::Fix { findings } => {
                        spell = Self {
                            is_asked: true,
                            named: findings.clone(),
                            line,
                            ..Self::default()
                        };
                    }
                    Verb::Retry => {
                        spell.is_asked |=
                            spell.stop_kind.take_if(|it| *it == StopKind::Failure).is_some();
                        spell.setback = None;
                    }
                    _ => {}
                },
                Entry::Gate(gate) => {
                    let before = head.replace(&gate.head);
                    if is_persons(before, &gate.head) {
                        spell.restart();
                    }
                }
                Entry::Failed(failed) if failed.duty == Duty::Fix => {
                    let is_unready =
                        failed.failure.kind == FailureKind::Unready && failed.size == 0;
                    is_mended = is_unready
                        && snapshot.run.mode != Mode::Look
                        && !snapshot.unready.contains_key(&failed.by.agent);
                    // It may have ended only after a person's push made it pointless.
                    if failed.identity == *rally.identity {
                        spell.used += u32::from(!is_unready);
                        spell.stop_kind = None;
                        spell.setback = (!is_mended && !is_retried(&failed.run))
                            .then(|| FixStop::Failed(failed.failure.clone()));
                    }
                }
                Entry::Pushed(pushed) => {
                    let mut drafts =
                        rally.ledger.drafts().filter(|it| pushed.commits.contains(&it.commit));
                    let Some(draft) =
                        drafts.rfind(|it| !matches!(it.purpose, Purpose::Note { .. }))
                    else {
                        continue;
                    };
                    spell.used += u32::from(pushed.landing != PushResult::Overtaken);
                    (spell.stop_kind, spell.setback, is_mended) = (None, None, false);
                    match (&pushed.landing, &draft.purpose) {
                        (PushResult::Landed, Purpose::Findings { findings }) => {
                            spell.tried.extend(findings)
                        }
                        (PushResult::Refused { why }, _) => {
                            spell.setback = (!is_retried(&draft.run)).then(|| FixStop::Refused {
                                why: why.clone(),
                                patch: draft.patch.clone(),
                            });
                        }
                        _ => {}
                    }
                }
                Entry::Stopped(stop_kind) => {
                    // A request that only lacked a key stands, for the first run that has it.
                    spell.is_asked &=
                        std::mem::take(&mut is_mended) && *stop_kind == StopKind::Failure;
                    (spell.stop_kind, spell.has_stopped) = (Some(*stop_kind), true);
                }
                _ => {}
            }
        }
        if is_persons(head, &snapshot.pull.head) {
            spell.restart();
        }
        spell
    }

    /// A person's push starts the budget anew, and leaves their request standing.
    fn restart(&mut self) {
        let named = if self.is_asked { std::mem::take(&mut self.named) } else { Vec::new() };
        let tried = std::mem::take(&mut self.tried);
        *self = Self { is_asked: self.is_asked, named, line: self.line, tried, ..Self::default() };
    }
}
