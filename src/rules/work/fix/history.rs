//! Sums up the implementer's work since a person last pushed or asked for a fix.

use super::status::FixStop;
use crate::domain::finding::FailureKind;
use crate::domain::ids::{FindingId, Oid, RunId};
use crate::domain::record::{Entry, Purpose, PushResult, StopKind, TaskKind, Verb};
use crate::rules::input::{Mode, Rally};

#[derive(Default)]
pub struct FixHistory {
    /// Whether someone has asked for a fix, and the implementer has not stopped since.
    pub is_asked: bool,
    /// The findings that the last request named.
    pub named: Vec<FindingId>,
    /// The journal line of the last request.
    pub line: usize,
    /// How many of the allowed fixes have been used.
    pub used: u32,
    /// The findings that a commit on the branch was meant to fix.
    pub tried: Vec<FindingId>,
    pub failure: Option<FixStop>,
    pub has_stopped: bool,
    /// Why the implementer last stopped, unless it has tried something since.
    pub stop_kind: Option<StopKind>,
}

impl FixHistory {
    pub fn of(rally: &Rally<'_>) -> Self {
        let input = rally.input;
        let mut history = Self { is_asked: input.origin.is_some(), ..Self::default() };
        let (mut head, mut is_ready_now) = (None::<&Oid>, false);
        // On the local forge, running the command again counts as a retry.
        let is_retried = |run: &RunId| {
            !input.abilities.hosted && input.run.mode != Mode::Look && *run != input.run.id
        };
        let is_human_push = |last: Option<&Oid>, new: &Oid| {
            last.is_some_and(|last| last != new) && !rally.journal.is_our_commit(new)
        };
        for (line, record) in rally.journal.records.iter().enumerate() {
            match &record.entry {
                Entry::Intent(intent) if intent.refusal.is_none() => match &intent.verb {
                    Verb::Fix { findings } => {
                        history = Self {
                            is_asked: true,
                            named: findings.clone(),
                            line,
                            ..Self::default()
                        };
                    }
                    Verb::Retry => {
                        history.is_asked |=
                            history.stop_kind.take_if(|it| *it == StopKind::Failure).is_some();
                        history.failure = None;
                    }
                    _ => {}
                },
                Entry::Gate(gate) => {
                    let before = head.replace(&gate.head);
                    if is_human_push(before, &gate.head) {
                        history.restart();
                    }
                }
                Entry::Failed(failed) if failed.task_kind == TaskKind::Fix => {
                    let is_unready =
                        failed.failure.kind == FailureKind::Unready && failed.size == 0;
                    is_ready_now = is_unready
                        && input.run.mode != Mode::Look
                        && !input.unready.contains_key(&failed.by.agent);
                    // Ignore a failure on an older version: the call may have ended after a
                    // person's push had already made it pointless.
                    if failed.identity == *rally.identity {
                        history.used += u32::from(!is_unready);
                        history.stop_kind = None;
                        history.failure = (!is_ready_now && !is_retried(&failed.run))
                            .then(|| FixStop::Failed(failed.failure.clone()));
                    }
                }
                Entry::Pushed(pushed) => {
                    let mut drafts =
                        rally.journal.drafts().filter(|it| pushed.commits.contains(&it.commit));
                    let Some(draft) =
                        drafts.rfind(|it| !matches!(it.purpose, Purpose::Note { .. }))
                    else {
                        continue;
                    };
                    history.used += u32::from(pushed.landing != PushResult::Overtaken);
                    (history.stop_kind, history.failure, is_ready_now) = (None, None, false);
                    match (&pushed.landing, &draft.purpose) {
                        (PushResult::Landed, Purpose::Findings { findings }) => {
                            history.tried.extend(findings)
                        }
                        (PushResult::Refused { why }, _) => {
                            history.failure = (!is_retried(&draft.run)).then(|| FixStop::Refused {
                                why: why.clone(),
                                patch: draft.patch.clone(),
                            });
                        }
                        _ => {}
                    }
                }
                Entry::Stopped(stop_kind) => {
                    // A request that failed only for lack of an API key stays in force, for the
                    // first run that has the key.
                    history.is_asked &=
                        std::mem::take(&mut is_ready_now) && *stop_kind == StopKind::Failure;
                    (history.stop_kind, history.has_stopped) = (Some(*stop_kind), true);
                }
                _ => {}
            }
        }
        if is_human_push(head, &input.pull.head) {
            history.restart();
        }
        history
    }

    /// After a person's push, the count of fixes starts again, and an open request stays in force.
    fn restart(&mut self) {
        let named = if self.is_asked { std::mem::take(&mut self.named) } else { Vec::new() };
        let tried = std::mem::take(&mut self.tried);
        *self = Self { is_asked: self.is_asked, named, line: self.line, tried, ..Self::default() };
    }
}
