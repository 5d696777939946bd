//! Chooses the notes that one run handles: at most one in each thread, and only a few unprefixed
//! ones.

use std::collections::BTreeMap;

use crate::domain::ids::{EventKey, ThreadId};
use crate::rules::input::NoteClass;

/// The most unprefixed notes that one run handles.
const MAX_UNPREFIXED: usize = 5;

/// A note that triage may handle.
#[derive(Clone, Debug)]
pub struct Candidate {
    pub key: EventKey,
    pub class: NoteClass,
    /// `None` for a note outside any thread.
    pub thread: Option<ThreadState>,
    pub progress: Stage,
}

#[derive(Clone, Debug)]
pub struct ThreadState {
    pub id: ThreadId,
    /// Whether the thread can be resolved and is not resolved yet.
    pub is_open: bool,
    /// Whether a security bot has written in the thread, even if its note is closed by now.
    pub is_owned: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Fresh,
    /// Work on it is recorded or under way, so a newer note does not replace it.
    Begun,
    /// This run has closed it. That uses up its thread's turn, and counts toward the cap.
    Served,
    /// This run has failed on it. It stays open, and otherwise counts like `Served`.
    Failed,
    Closed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dropped {
    Closed,
    /// Another note of its thread goes first.
    Arbitration,
    /// A security bot has written in its thread.
    SecurityBot,
    Cap,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Choice {
    /// The indices of the chosen candidates, oldest first.
    pub rows: Vec<usize>,
    pub suppressed: Vec<(usize, Dropped)>,
}

/// `candidates` are oldest first.
pub fn choose(candidates: &[Candidate]) -> Choice {
    let mut choice = Choice::default();
    let mut groups: BTreeMap<Result<&ThreadId, usize>, Vec<usize>> = BTreeMap::new();
    for (at, it) in candidates.iter().enumerate() {
        let is_open = it.thread.as_ref().is_some_and(|thread| thread.is_open);
        let is_owned = it.thread.as_ref().is_some_and(|thread| thread.is_owned);
        match it.progress {
            Stage::Fresh | Stage::Closed if !is_open && !it.class.is_prefixed() => {}
            Stage::Closed => choice.suppressed.push((at, Dropped::Closed)),
            Stage::Fresh
                if is_owned && matches!(it.class, NoteClass::Unprefixed | NoteClass::ReviewBot) =>
            {
                choice.suppressed.push((at, Dropped::SecurityBot));
            }
            _ => groups.entry(it.thread.as_ref().map(|it| &it.id).ok_or(at)).or_default().push(at),
        }
    }
    let mut winners = Vec::new();
    for group in groups.into_values() {
        let rank = |at: &usize| {
            let it = &candidates[*at];
            let has_turn = matches!(it.progress, Stage::Served | Stage::Failed);
            (it.progress == Stage::Begun, has_turn, it.class.is_prefixed(), *at)
        };
        let winner = group.iter().copied().max_by_key(rank);
        let is_loser = |at: &usize| {
            Some(*at) != winner && matches!(candidates[*at].progress, Stage::Fresh | Stage::Begun)
        };
        choice
            .suppressed
            .extend(group.iter().copied().filter(is_loser).map(|at| (at, Dropped::Arbitration)));
        winners.extend(winner);
    }
    winners.sort_unstable();
    let is_capped = |at: usize| candidates[at].class == NoteClass::Unprefixed;
    let is_taken = |it: &&Candidate| {
        it.class == NoteClass::Unprefixed && !matches!(it.progress, Stage::Fresh | Stage::Closed)
    };
    let mut room = MAX_UNPREFIXED.saturating_sub(candidates.iter().filter(is_taken).count());
    for at in winners {
        match candidates[at].progress {
            Stage::Served | Stage::Failed | Stage::Closed => {}
            Stage::Fresh if is_capped(at) && room == 0 => {
                choice.suppressed.push((at, Dropped::Cap))
            }
            Stage::Fresh | Stage::Begun => {
                room -= usize::from(is_capped(at) && candidates[at].progress == Stage::Fresh);
                choice.rows.push(at);
            }
        }
    }
    choice.suppressed.sort_by_key(|(at, _)| *at);
    choice
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::domain::seeded;
    use crate::rules::input::NoteClass::{
        Blocking, Escalate, Question, Remember, ReviewBot, SecurityBot, Unprefixed,
    };

    /// Notes, oldest first, as words of a class, a thread and perhaps a stage: `uA qA:closed`.
    ///
    /// The classes are `b`locking, `q`uestion, `m` for remember, `e`scalate, `r`eview bot,
    /// `s`ecurity bot and `u`nprefixed. The thread `-` is the top level, and `X` is resolved or
    /// cannot be.
    fn candidates(notes: &str) -> Vec<Candidate> {
        let candidate = |(at, word): (usize, &str)| Candidate {
            key: EventKey::new(at.to_string()),
            class: match &word[..1] {
                "b" => Blocking,
                "q" => Question,
                "m" => Remember,
                "e" => Escalate,
                "r" => ReviewBot,
                "s" => SecurityBot,
                _ => Unprefixed,
            },
            thread: Some(&word[1..2]).filter(|id| *id != "-").map(|id| ThreadState {
                id: ThreadId::new(id),
                is_open: id != "X",
                is_owned: notes.split(' ').any(|it| it.starts_with(&format!("s{id}"))),
            }),
            progress: match &word[2..] {
                ":closed" => Stage::Closed,
                ":begun" => Stage::Begun,
                ":served" => Stage::Served,
                ":failed" => Stage::Failed,
                _ => Stage::Fresh,
            },
        };
        notes.split(' ').enumerate().map(candidate).collect()
    }

    /// A word for each note: `row`, why it is suppressed, or `.` if it is neither.
    fn fates(notes: &str) -> String {
        let candidates = candidates(notes);
        let (choice, mut fates) = (choose(&candidates), vec!["."; candidates.len()]);
        assert!(choice.rows.is_sorted(), "rows are oldest first");
        choice.rows.iter().for_each(|at| fates[*at] = "row");
        for (at, why) in choice.suppressed {
            assert_eq!(fates[at], ".", "a note has one fate");
            fates[at] = match why {
                Dropped::Closed => "closed",
                Dropped::Arbitration => "lost",
                Dropped::SecurityBot => "owned",
                Dropped::Cap => "cap",
            };
        }
        fates.join(" ")
    }

    #[test]
    fn each_rule_chooses_its_rows() {
        for (rule, notes, expected) in [
            ("an unprefixed note needs an open thread", "uA uX u-", "row . ."),
            ("so does a bot's", "rX r- sX s-", ". . . ."),
            ("a prefix works at the top level", "b- q- m- e-", "row row row row"),
            ("and in a resolved thread", "qX", "row"),
            ("the newest note of a thread wins", "uA uB uA", "lost row row"),
            ("among prefixed notes too", "qA mA", "lost row"),
            ("a prefixed note suppresses newer unprefixed ones", "qA uA", "row lost"),
            ("and older ones", "uA qA", "lost row"),
            ("and a review bot's", "qA rA", "row lost"),
            ("but only in its thread", "qA uB", "row row"),
            ("and only until it is answered", "qA:closed uA", "closed row"),
            ("a review bot's newer note wins", "uA rA", "lost row"),
            ("a review bot's older note loses", "rA uA", "lost row"),
            ("a security bot owns its thread", "uA sA uA rA", "owned row owned owned"),
            ("for good", "sA:closed uA", "closed owned"),
            ("a prefix is still heard there", "sA:closed eA", "closed row"),
            ("closed notes drop out before the choice", "uA uA:closed", "row closed"),
            ("a closed bot's note hides nothing", "uA rA:closed", "row closed"),
            (
                "the cap takes the oldest five",
                "uA uB uC uD uE uF uG",
                "row row row row row cap cap",
            ),
            ("it counts rows, not losers", "uA uA uB uC uD uE", "lost row row row row row"),
            (
                "a row is as old as its own note",
                "uA uB uC uD uE uF uA",
                "lost row row row row row cap",
            ),
            ("closed notes leave room", "uA:closed uB uC uD uE uF", "closed row row row row row"),
            (
                "other classes take no room",
                "qA rB sC uD uE uF uG uH",
                "row row row row row row row row",
            ),
            ("and need none", "uA uB uC uD uE qF rG", "row row row row row row row"),
            (
                "the cap is for the whole run",
                "uA:served uB:failed uC uD uE uF",
                ". . row row row cap",
            ),
            ("so is a thread's turn", "uA uA:served uA", "lost . lost"),
            ("a failure uses the turn", "uA:failed uA", ". lost"),
            ("work that has begun is finished first", "uA:begun qA", "row lost"),
            ("whatever came before it", "uA uB uC uD uE uF:begun", "row row row row cap row"),
            ("even if its thread is resolved meanwhile", "uX:begun", "row"),
        ] {
            assert_eq!(fates(notes), expected, "{rule}: {notes}");
        }
    }

    proptest! {
        #![proptest_config(seeded::config())]

        #[test]
        fn runs_serve_every_eligible_note_once(notes in "[bqmersuuuu][A-HX-]( [bqmersuuuu][A-HX-]){0,30}") {
            let mut all = candidates(&notes);
            let is_eligible = |it: &Candidate| {
                let counts = |thread: &ThreadState| thread.is_open && (!thread.is_owned || it.class == SecurityBot);
                it.class.is_prefixed() || it.thread.as_ref().is_some_and(counts)
            };
            let eligible: Vec<usize> = (0..all.len()).filter(|at| is_eligible(&all[*at])).collect();
            let mut served = Vec::new();
            while let rows @ [_, ..] = &choose(&all).rows[..] {
                prop_assert!(rows.iter().filter(|at| all[**at].class == Unprefixed).count() <= 5);
                rows.iter().for_each(|at| all[*at].progress = Stage::Served);
                prop_assert!(choose(&all).rows.is_empty(), "one run takes no second helping");
                rows.iter().for_each(|at| all[*at].progress = Stage::Closed);
                served.extend_from_slice(rows);
            }
            served.sort_unstable();
            prop_assert_eq!(served, eligible);
        }
    }
}
