//! Works out which notes are handled now, and the next step for each.

use std::collections::{HashMap, HashSet};

use super::inbox::{Inbox, InboxItem, TriagedNote};
use super::next::NoteStep;
use super::rows::{Candidate, Dropped, Stage, ThreadState};
use super::sent::SentReplies;
use super::{calls, listening, next, rows};
use crate::domain::finding::Failure;
use crate::domain::ids::{EventKey, Login};
use crate::domain::record::{Failed, Purpose, Resolved, TaskKind};
use crate::rules::input::{ForgeNote, Input, Mode, NoteClass, Rally, notes};

/// What has been done about each note so far.
struct NoteHistory<'a> {
    closed: HashMap<&'a EventKey, &'a Resolved>,
    triaged: HashSet<&'a EventKey>,
    drafted: HashSet<&'a EventKey>,
    raised: HashSet<&'a EventKey>,
    /// The triage failures of this run.
    failures: Vec<&'a Failed>,
    sent: SentReplies,
}

impl<'a> NoteHistory<'a> {
    fn of(input: &'a Input<'a>) -> Self {
        let journal = &input.journal;
        let drafted = journal.drafts().filter_map(|draft| match &draft.it.purpose {
            Purpose::Note { key } => Some(key),
            _ => None,
        });
        let failures = journal
            .failures()
            .filter(|it| it.task_kind == TaskKind::Triage && it.run == input.run.id);
        Self {
            closed: journal.resolutions().map(|it| (&it.it.key, it.it)).collect(),
            triaged: journal.triaged().map(|it| &it.it.key).collect(),
            drafted: drafted.collect(),
            raised: journal.blocking_notes().map(|it| &it.it.key).collect(),
            failures: failures.map(|it| it.it).collect(),
            sent: SentReplies::of(input),
        }
    }

    /// The failure, if this run has failed on an open note that a later run will try again.
    fn failure(&self, rally: &Rally<'_>, key: &EventKey) -> Option<&'a Failure> {
        if self.failures.is_empty() || self.closed.contains_key(key) {
            return None;
        }
        let ids = calls::job_ids(key);
        let failed = self.failures.iter().copied().find(|it| ids.contains(&it.job))?;
        next::given_up(rally, key).is_none().then_some(&failed.failure)
    }

    fn stage(&self, rally: &Rally<'_>, note: &ForgeNote<'_>, class: NoteClass) -> Stage {
        let (input, key) = (rally.input, &note.key);
        let is_running = || calls::job_ids(key).iter().any(|id| input.running.contains(id));
        match self.closed.get(key) {
            Some(resolved) if resolved.run == input.run.id => Stage::Served,
            Some(_) => Stage::Closed,
            None if self.failure(rally, key).is_some() => Stage::Failed,
            None if self.drafted.contains(key) || self.sent.reply_to(key).is_some() => Stage::Begun,
            // Resolving its thread withdraws an unprefixed note, unless we have already drafted a
            // commit for it or replied.
            None if !class.is_prefixed() && note.thread.is_some_and(|it| it.resolved) => {
                Stage::Fresh
            }
            None if self.triaged.contains(key) || is_running() => Stage::Begun,
            None => Stage::Fresh,
        }
    }
}

/// The notes whose authors triage listens to, each with its class. A class that its author may not
/// use is lowered.
fn eligible_notes<'a>(
    rally: &Rally<'a>,
    history: &NoteHistory<'_>,
) -> Vec<(&'a ForgeNote<'a>, NoteClass)> {
    let input = rally.input;
    // Triage costs money, so on an outsider's pull request the notes of those without write access
    // wait until the review has started.
    let hears_guests = (rally.has_started() && !rally.is_a_readers_proposal())
        || rally.policy.review_outsiders
        || input.is_writer(&input.pull.author);
    let has_reviewed = |user: &&Login| input.reviews.iter().any(|it| it.author == **user);
    let invited = rally.journal.invitations().map(|it| it.it).filter(has_reviewed);
    let assigned: Vec<&Login> = invited.chain(&input.pull.reviewers).collect();
    let mut notes = listening::classified(input);
    notes.retain_mut(|(note, class)| {
        let (is_writer, is_closed) =
            (input.is_writer(note.author), history.closed.contains_key(&note.key));
        // A `blocking:` note from someone with write access has become a finding. From anyone else,
        // it is an ordinary note.
        let is_finding = (is_writer && !is_closed) || history.raised.contains(&note.key);
        if *class == NoteClass::Blocking && !is_finding {
            *class = NoteClass::Unprefixed;
        }
        let is_guest = *note.author == input.pull.author || assigned.contains(&note.author);
        let is_bot = matches!(class, NoteClass::ReviewBot | NoteClass::SecurityBot);
        is_bot || is_closed || is_writer || (is_guest && hears_guests)
    });
    notes
}

/// `is_busy` tells whether the review is under way. If so, no new triage call starts.
pub fn inbox(rally: &Rally<'_>, is_busy: bool) -> Inbox {
    let (input, history) = (rally.input, NoteHistory::of(rally.input));
    let paused_by = input.journal.live_inbox().and_then(|it| it.escalation.clone());
    let escalation =
        paused_by.and_then(|key| rally.journal.events().find(|it| it.key == key)?.author.clone());
    let mut inbox = Inbox { escalation, ..Inbox::default() };

    let notes = eligible_notes(rally, &history);
    let (mut candidates, mut has_security_bot) = (Vec::new(), HashMap::new());
    for (note, class) in &notes {
        let failure = history.failure(rally, &note.key);
        inbox.failures.extend(failure.map(|it| (note.key.clone(), it.clone())));
        let thread = note.thread.map(|thread| ThreadState {
            id: thread.id.clone(),
            is_open: thread.resolvable && !thread.resolved,
            is_owned: *has_security_bot
                .entry(&thread.id)
                .or_insert_with(|| notes::has_security_bot(input, thread)),
        });
        let progress = history.stage(rally, note, *class);
        candidates.push(Candidate { key: note.key.clone(), class: *class, thread, progress });
    }
    let choice = rows::choose(&candidates);
    let later = choice
        .suppressed
        .iter()
        .filter(|(_, why)| matches!(why, Dropped::Arbitration | Dropped::Cap));
    let failed = (0..candidates.len()).filter(|index| candidates[*index].progress == Stage::Failed);
    let open = choice.rows.iter().copied().chain(later.map(|(index, _)| *index)).chain(failed);
    inbox.waiting = open.map(|index| notes[index].0.author.clone()).collect();
    inbox.suppressed = choice
        .suppressed
        .iter()
        .map(|(index, why)| (candidates[*index].key.clone(), *why))
        .collect();

    let mut rows = choice.rows;
    // An escalation pauses everything else, so it is handled alone.
    if let Some(first) = rows.iter().copied().find(|index| notes[*index].1 == NoteClass::Escalate) {
        rows = vec![first];
    }
    let mut has_implementer = false;
    for (note, class) in rows.into_iter().map(|index| &notes[index]) {
        let mut next = next::of(rally, &history.sent, note, *class);
        match &next {
            NoteStep::Call(job) if is_busy && !input.running.contains(&job.id) => {
                next = NoteStep::Wait
            }
            // Only one commit is made at a time, because each is the parent of the next.
            NoteStep::Call(job)
                if job.commits() && std::mem::replace(&mut has_implementer, true) =>
            {
                next = NoteStep::Queued
            }
            NoteStep::Unready(failure) if input.run.mode != Mode::Look => {
                inbox.failures.push((note.key.clone(), failure.clone()));
            }
            _ => {}
        }
        inbox.items.push(InboxItem { note: TriagedNote::of(note, *class), next });
    }
    inbox
}
