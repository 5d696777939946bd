//! Inline threads: one for each open finding that the diff can show, kept in step with it.

use super::effect::Effect;
use super::hold::{Post, PostHold};
use super::wording::Wording;
use crate::domain::brief::QuoteIs;
use crate::domain::facts::{Comment, DiffLine, NewThread, Thread};
use crate::domain::finding::Severity;
use crate::rules::input::{Marker, Rally, marker, threads};
use crate::rules::review::Finding;

/// The most threads that are open at one time. The summary lists every finding.
const MOST_THREADS: usize = 10;

pub(super) fn posts(
    rally: &Rally<'_>,
    findings: &[Finding],
    words: &dyn Wording,
    hold: &PostHold,
) -> Vec<Post> {
    let body = |finding: &Finding, suggest| {
        let marker = Marker { effect: finding.thread.clone(), seen: None };
        marker::attach(&words.thread(rally.input, finding, suggest), &marker)
    };
    let (mut posts, mut wanted, mut open) = (Vec::new(), Vec::new(), 0);
    for finding in findings.iter().filter(|it| !it.awaits_judge && it.person.is_none()) {
        let Some((thread, note)) = threads::find(rally.input, &finding.thread) else {
            let deserves_one = finding.blocks() || finding.claim.severity > Severity::Nit;
            if finding.is_open() && rally.journal.has_posted(&finding.thread) {
                open += 1;
            } else if finding.is_open() && deserves_one {
                wanted.extend(ThreadPlace::of(rally, finding).map(|place| (finding, place)));
            }
            continue;
        };
        open += usize::from(finding.is_open());
        posts.extend(updates(rally, finding, (thread, note), body(finding, None)).map(Post::now));
    }
    wanted.sort_by_key(|(finding, _)| finding.rank());
    wanted.truncate(MOST_THREADS.saturating_sub(open));
    let mut new = Vec::new();
    for (finding, ThreadPlace { thread, suggest }) in wanted {
        match hold.until(finding.line) {
            Some(until) => posts.push(Post::HeldUntil(until)),
            None => new.push((
                finding.thread.clone(),
                NewThread { body: body(finding, suggest), ..thread },
            )),
        }
    }
    if !new.is_empty() {
        posts.push(Post::now(Effect::Threads(new)));
    }
    posts
}

/// What brings a finding's thread, and our note in it, in step with the finding.
///
/// The note's first line tells the finding's state. While that stays, the note is not edited, as its
/// suggestion fits only the lines that it was made for, and the thread stays as people have set it.
fn updates(
    rally: &Rally<'_>,
    finding: &Finding,
    (thread, note): (&Thread, &Comment),
    body: String,
) -> impl Iterator<Item = Effect> {
    let is_outdated = note.body.lines().next() != body.lines().next();
    let edit = is_outdated.then_some(Effect::Note { id: note.id, body });
    let we_resolved_it = thread.resolver.as_ref() == Some(&rally.input.repository.me);
    let resolve = (thread.resolved == finding.is_open() && (is_outdated || we_resolved_it))
        .then(|| Effect::Resolve { thread: thread.clone(), resolved: !finding.is_open() });
    // A kill between the two must leave the next run a reason to finish, whatever the state is then.
    let effects = if we_resolved_it { [edit, resolve] } else { [resolve, edit] };
    effects.into_iter().flatten()
}

/// Where in the diff a finding's thread goes.
struct ThreadPlace {
    /// Without its text.
    thread: NewThread,
    /// If a one-click suggestion can be made: how many lines above the thread's own it replaces.
    suggest: Option<u32>,
}

impl ThreadPlace {
    /// `None` if the forge's diff does not show the finding's quote.
    fn of(rally: &Rally<'_>, finding: &Finding) -> Option<Self> {
        if rally.change.differs_from_branch() {
            return None;
        }
        let file = rally.change.file(&finding.place.path)?;
        // Forges take paths as UTF-8.
        file.path.as_utf8().and(file.old_path().as_utf8())?;
        let number = match finding.place.quote {
            QuoteIs::AtHead => DiffLine::new_number,
            QuoteIs::Removed => DiffLine::old_number,
            QuoteIs::OnTarget | QuoteIs::Missing => return None,
        };
        let (first, last) = finding.place.lines;
        let is_quoted =
            |line: &DiffLine| number(*line).is_some_and(|it| (first..=last).contains(&it));
        let mut hunks = (file.hunks().iter())
            .map(|hunk| hunk.lines().map(|(line, _)| line).filter(is_quoted).collect::<Vec<_>>());
        let shown = hunks.find(|lines| !lines.is_empty())?;
        let is_whole = finding.place.whole_lines && shown.len() as u32 == last - first + 1;
        let suggest = (is_whole && finding.claim.suggestion.is_some()).then_some(last - first);
        let line = match finding.place.quote {
            QuoteIs::Removed => {
                shown.iter().rfind(|line| line.new_number().is_none()).or(shown.last())
            }
            _ => shown.last(),
        };
        let thread = NewThread {
            path: file.path.clone(),
            old_path: file.old_path().clone(),
            line: *line?,
            lines_above: suggest.unwrap_or(0),
            body: String::new(),
        };
        Some(Self { thread, suggest })
    }
}
