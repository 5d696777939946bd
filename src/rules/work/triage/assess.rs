//! Works out which notes are handled now, and the next step for each.

use std::collections::{HashMap, HashSet};

use super::inbox::{Inbox, InboxItem, TriagedNote};
use super::next::NoteStep;
use super::rows::{Candidate, Dropped, Stage, Within};
use super::sent::SentReplies;
use super::{calls, listening, next, rows};
use crate::domain::finding::Failure;
use crate::domain::ids::{EventKey, Login};
use crate::domain::record::{Duty, Failed, Purpose, Resolved};
use crate::rules::input::{ForgeNote, Input, Mode, NoteClass, Rally, notes};

/// What has been done about each note so far.
struct Trail<'a> {
    closed: HashMap<&'a EventKey, &'a Resolved>,
    sorted: HashSet<&'a EventKey>,
    drafted: HashSet<&'a EventKey>,
    raised: HashSet<&'a EventKey>,
    /// Of this run.
    failures: Vec<&'a Failed>,
    sent: SentReplies,
}

impl<'a> Trail<'a> {
    fn of(input: &'a Input<'a>) -> Self {
        let journal = &input.journal;
        let drafted = journal.drafts().filter_map(|draft| match &draft.it.purpose {
            Purpose::Note { key } => Some(key),
            _ => None,
        });
        let failures =
            journal.failures().filter(|it| it.duty == Duty::Triage && it.run == input.run.id);
        Self {
            closed: journal.resolutions().map(|it| (&it.it.key, it.it)).collect(),
            sorted: journal.triaged().map(|it| &it.it.key).collect(),
            drafted: drafted.collect(),
            raised: journal.blocking_notes().map(|it| &it.it.key).collect(),
            failures: failures.map(|it| it.it).collect(),
            sent: SentReplies::of(input),
        }
    }

    /// This run's failure at an open note that a later run will try again.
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
            // Until there is something to show for it, resolving its thread withdraws a note.
            None if !class.is_prefixed() && note.thread.is_some_and(|it| it.resolved) => {
                Stage::Fresh
            }
            None if self.sorted.contains(key) || is_running() => Stage::Begun,
            None => Stage::Fresh,
        }
    }
}

/// The notes whose writers count, each with the class that its writer may give it.
fn heard<'a>(rally: &Rally<'a>, trail: &Trail<'_>) -> Vec<(&'a ForgeNote<'a>, NoteClass)> {
    let input = rally.input;
    // An outsider's notes cost money too, so they wait with the review.
    let hears_guests =
        rally.has_started() || rally.policy.review_outsiders || input.is_writer(&input.pull.author);
    let has_reviewed = |user: &&Login| input.reviews.iter().any(|it| it.author == **user);
    let invited = rally.journal.invitations().map(|it| it.it).filter(has_reviewed);
    let assigned: Vec<&Login> = invited.chain(&input.pull.reviewers).collect();
    let mut notes = listening::classified(input);
    notes.retain_mut(|(note, class)| {
        let (is_writer, is_closed) =
            (input.is_writer(note.author), trail.closed.contains_key(&note.key));
        // A writer's is a finding by now. Anyone else's is a note like any other.
        let is_finding = (is_writer && !is_closed) || trail.raised.contains(&note.key);
        if *class == NoteClass::Blocking && !is_finding {
            *class = NoteClass::Unprefixed;
        }
        let is_guest = *note.author == input.pull.author || assigned.contains(&note.author);
        let is_bot = matches!(class, NoteClass::ReviewBot | NoteClass::SecurityBot);
        is_bot || is_closed || is_writer || (is_guest && hears_guests)
    });
    notes
}

/// `is_busy` tells whether the review is under way, which goes first.
pub fn inbox(rally: &Rally<'_>, is_busy: bool) -> Inbox {
    let (input, trail) = (rally.input, Trail::of(rally.input));
    let paused_by = input.journal.live_inbox().and_then(|it| it.escalation.clone());
    let escalation =
        paused_by.and_then(|key| rally.journal.events().find(|it| it.key == key)?.author.clone());
    let mut inbox = Inbox { escalation, ..Inbox::default() };

    let notes = heard(rally, &trail);
    let (mut candidates, mut owned) = (Vec::new(), HashMap::new());
    for (note, class) in &notes {
        let failure = trail.failure(rally, &note.key);
        inbox.failures.extend(failure.map(|it| (note.key.clone(), it.clone())));
        let thread = note.thread.map(|thread| Within {
            id: thread.id.clone(),
            is_open: thread.resolvable && !thread.resolved,
            is_owned: *owned
                .entry(&thread.id)
                .or_insert_with(|| notes::has_security_bot(input, thread)),
        });
        let progress = trail.stage(rally, note, *class);
        candidates.push(Candidate { key: note.key.clone(), class: *class, thread, progress });
    }
    let choice = rows::choose(&candidates);
    let later = choice
        .suppressed
        .iter()
        .filter(|(_, why)| matches!(why, Dropped::Arbitration | Dropped::Cap));
    let failed = (0..candidates.len()).filter(|at| candidates[*at].progress == Stage::Failed);
    let open = choice.rows.iter().copied().chain(later.map(|(at, _)| *at)).chain(failed);
    inbox.waiting = open.map(|at| notes[at].0.author.clone()).collect();
    inbox.suppressed =
        choice.suppressed.iter().map(|(at, why)| (candidates[*at].key.clone(), *why)).collect();

    let mut rows = choice.rows;
    // An escalation stops all else, so it goes alone.
    if let Some(first) = rows.iter().copied().find(|at| notes[*at].1 == NoteClass::Escalate) {
        rows = vec![first];
    }
    let mut has_implementer = false;
    for (note, class) in rows.into_iter().map(|at| &notes[at]) {
        let mut next = next::of(rally, &trail.sent, note, *class);
        match &next {
            NoteStep::Call(job) if is_busy && !input.running.contains(&job.id) => {
                next = NoteStep::Wait
            }
            // Each commit is the parent of the next.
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
