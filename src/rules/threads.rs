//! Inline threads: one for each standing finding that the diff can show, kept in step with it.

use super::findings::{Finding, FindingState};
use super::lease::Quiet;
use super::marker::{self, Marker};
use super::rally::Rally;
use super::snapshot::Snapshot;
use super::step::{Effect, Wording};
use crate::domain::brief::QuoteIs;
use crate::domain::facts::{Comment, DiffLine, NewThread, Thread};
use crate::domain::finding::Severity;
use crate::domain::ids::Digest;

/// The most threads that are open at one time. The summary lists every finding.
const MOST_THREADS: usize = 10;

/// Our note for this effect, and the thread that holds it. On Gitea, notes on one line share a thread.
fn find<'a>(snapshot: &'a Snapshot, effect: &Digest) -> Option<(&'a Thread, &'a Comment)> {
    let mut notes = snapshot
        .threads
        .iter()
        .flat_map(|thread| thread.notes.iter().map(move |note| (thread, note)));
    notes.find(|(_, note)| snapshot.marker_of(note).is_some_and(|marker| marker.effect == *effect))
}

/// The notes that follow one of ours and are not ours.
pub fn responses<'a>(
    snapshot: &'a Snapshot,
    thread: &'a Thread,
) -> impl Iterator<Item = &'a Comment> {
    let after_ours = thread.notes.iter().skip_while(|note| snapshot.marker_of(note).is_none());
    after_ours.filter(|note| snapshot.marker_of(note).is_none())
}

/// What the author or a writer replied to a finding, oldest first. A command is no reply.
pub fn replies<'a>(snapshot: &'a Snapshot, effect: &Digest) -> Vec<&'a Comment> {
    let Some((thread, ours)) = find(snapshot, effect) else { return Vec::new() };
    // What follows a security bot's note may repeat it.
    let bot = thread.notes.iter().find(|it| super::triage::is_security_bot(snapshot, &it.author));
    let secrets = super::notes::Secrets::of(snapshot);
    let counts = |note: &&Comment| {
        note.id > ours.id
            && (note.author == snapshot.pull.author || snapshot.is_writer(&note.author))
            && bot.is_none_or(|bot| note.id < bot.id)
            && !secrets.are_quoted_in(&note.body)
            && super::command::in_comment(&note.body).is_empty()
    };
    responses(snapshot, thread).filter(counts).collect()
}

/// The diff's line for a finding's thread, and how many lines above it a suggestion would replace.
fn anchor(rally: &Rally<'_>, finding: &Finding) -> Option<(NewThread, Option<u32>)> {
    let file = rally.change.file(&finding.place.path)?;
    file.path.as_utf8().and(file.old_path().as_utf8())?;
    let number = match finding.place.quote {
        QuoteIs::AtHead => DiffLine::new_number,
        QuoteIs::Removed => DiffLine::old_number,
        QuoteIs::Missing => return None,
    };
    let (first, last) = finding.place.lines;
    let is_quoted =
        |line: &DiffLine| number(*line).is_some_and(|number| (first..=last).contains(&number));
    let mut hunks = file
        .hunks()
        .iter()
        .map(|hunk| hunk.lines().map(|(line, _)| line).filter(is_quoted).collect::<Vec<_>>());
    let shown = hunks.find(|lines| !lines.is_empty())?;
    let is_whole = finding.place.whole_lines && shown.len() as u32 == last - first + 1;
    let suggest = (is_whole && finding.claim.suggestion.is_some()).then_some(last - first);
    let line = match finding.place.quote {
        QuoteIs::Removed => shown.iter().rfind(|line| line.new_number().is_none()).or(shown.last()),
        _ => shown.last(),
    };
    let (path, old_path) = (file.path.clone(), file.old_path().clone());
    Some((
        NewThread {
            path,
            old_path,
            line: *line?,
            lines_above: suggest.unwrap_or(0),
            body: String::new(),
        },
        suggest,
    ))
}

pub fn effects(
    rally: &Rally<'_>,
    findings: &[Finding],
    words: &dyn Wording,
    quiet: &Quiet,
) -> Vec<Effect> {
    let snapshot = rally.snapshot;
    let body = |finding: &Finding, suggest| {
        marker::attach(
            &words.thread(snapshot, finding, suggest),
            &Marker { effect: finding.effect.clone(), seen: None },
        )
    };
    let is_posted = |finding: &Finding| rally.ledger.posts().any(|it| it.effect == finding.effect);
    let (mut effects, mut wanted, mut open) = (Vec::new(), Vec::new(), 0);
    for finding in findings.iter().filter(|it| !it.unjudged && it.person.is_none()) {
        let is_open = finding.standing == FindingState::Open;
        let Some((thread, note)) = find(snapshot, &finding.effect) else {
            let deserves_one = finding.blocks || finding.claim.severity > Severity::Nit;
            if is_open && is_posted(finding) {
                open += 1;
            } else if is_open && deserves_one {
                wanted.extend(anchor(rally, finding).map(|anchor| (finding, anchor)));
            }
            continue;
        };
        open += usize::from(is_open);
        // The first line tells the state. The rest stays, as a suggestion fits only its own lines.
        let now = body(finding, None);
        let is_current = note.body.lines().next() == now.lines().next();
        if !is_current {
            effects.push(Effect::Note { id: note.id, body: now });
        }
        // Only a change of state moves the thread, so that people's own choice stays.
        if !is_current && thread.resolved == is_open {
            effects.insert(0, Effect::Resolve { thread: thread.clone(), resolved: !is_open });
        }
    }
    wanted.sort_by_key(|(finding, _)| finding.rank());
    wanted.truncate(MOST_THREADS.saturating_sub(open));
    // Asked last, since what is held back keeps the run waiting.
    wanted.retain(|(finding, _)| quiet.allows(finding.line));
    let new = wanted.into_iter().map(|(finding, (thread, suggest))| {
        (finding.effect.clone(), NewThread { body: body(finding, suggest), ..thread })
    });
    let new: Vec<_> = new.collect();
    effects.extend((!new.is_empty()).then_some(Effect::Threads(new)));
    effects
}
