//! Posts for those who talk back: the ruling that a dispute has earned, and a pointer to the commands
//! for someone who wrote to us in plain words.

use super::hold::{Post, PostHold};
use super::note_replies::reply_with;
use super::wording::Wording;
use crate::domain::digest::EffectId;
use crate::domain::ids::FindingId;
use crate::domain::words;
use crate::rules::input::{ForgeNote, Input, NoteClass, threads};
use crate::rules::review::{Finding, ReviewStatus};

pub(super) fn posts(
    input: &Input<'_>,
    review: &ReviewStatus,
    words: &dyn Wording,
    hold: &PostHold,
) -> Vec<Post> {
    let ruling = |finding: &Finding| {
        let history = input.journal.finding(finding.id).filter(|_| !finding.awaits_judge)?;
        let dispute = *history.disputes.last()?;
        let ruled = history.ruling_after(dispute)?;
        let effect = EffectId::of(["ruling", dispute.record.id.as_ref()]);
        let thread = input.note_of(&dispute).and_then(|note| note.thread);
        is_owed(input, &effect).then(|| {
            hold.post(ruled.line, reply_with(effect, thread, &words.ruling(input, finding)))
        })
    };
    let rulings = review.findings.iter().filter_map(ruling);
    rulings.chain(pointer(input, &review.findings, words, hold)).collect()
}

fn is_owed(input: &Input<'_>, effect: &EffectId) -> bool {
    !input.journal.has_posted(effect)
        && input.comment_for(effect).is_none()
        && threads::find(input, effect).is_none()
}

/// The pointer to the commands. A pull request gets at most one, however often people write.
fn pointer(
    input: &Input<'_>,
    findings: &[Finding],
    words: &dyn Wording,
    hold: &PostHold,
) -> Option<Post> {
    let effect = EffectId::of(["pointer"]);
    if !input.is_change() || !is_owed(input, &effect) {
        return None;
    }
    let me = &input.repository.me;
    // The token may be a person's, and then a mention of them is not meant for us.
    let is_person = input.pull.author == *me || input.notes.iter().any(|it| it.author == me);
    let names = ["rallygate", if is_person { "rallygate" } else { me.as_ref() }];
    let has_triage = input.valid_policy().is_some_and(|policy| policy.triage.is_some());
    let pointed = input.notes.iter().find_map(|note| {
        let named = findings.iter().find(|it| it.is_open() && names_finding(note, it.id));
        let is_for_us = match note.thread {
            Some(_) => !has_triage && mentions(note, &names),
            None => named.is_some() || mentions(note, &names),
        };
        let is_plain = || input.class_of(note) == Some(NoteClass::Unprefixed);
        (is_for_us && note.stance.is_none() && !note.author.is_app() && is_plain())
            .then_some((note, named))
    });
    let (note, named) = pointed?;
    Some(hold.post(0, reply_with(effect, note.thread, &words.pointer(named))))
}

fn own_lines<'a>(note: &ForgeNote<'a>) -> impl Iterator<Item = &'a str> {
    note.body.lines().filter(|line| !line.trim_start().starts_with('>'))
}

fn names_finding(note: &ForgeNote<'_>, id: FindingId) -> bool {
    let id = id.to_string();
    own_lines(note).any(|line| words::find(line, &id).is_some())
}

fn mentions(note: &ForgeNote<'_>, names: &[&str]) -> bool {
    let is_in_mention = |c: char| c.is_alphanumeric() || "@-_.".contains(c);
    let words = own_lines(note).flat_map(|line| line.split(|c| !is_in_mention(c)));
    words.filter_map(|word| word.trim_end_matches('.').strip_prefix('@')).any(|login| {
        names.iter().any(|name| login.eq_ignore_ascii_case(name.trim_end_matches("[bot]")))
    })
}
