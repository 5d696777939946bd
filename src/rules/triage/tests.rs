//! Each rule for sorting a note, and for choosing the notes of a run.

use proptest::prelude::*;

use super::class;
use super::class::Class::{
    self, Blocking, Escalate, Question, Remember, ReviewBot, SecurityBot, Unprefixed,
};
use super::rows::{self, Candidate, Dropped, Stage, Within};
use crate::domain::ids::{AgentName, EventKey, Login, ThreadId};
use crate::domain::seeded;
use crate::policy::Triage;
use crate::rules::marker::{self, Marker};

fn class_of(author: &str, body: &str) -> Option<Class> {
    let policy = Triage {
        agent: AgentName::new("a"),
        fixes: false,
        review_bots: vec![Login::new("linter"), Login::new("both")],
        security_bots: vec![Login::new("scanner"), Login::new("both")],
        operators: Vec::new(),
    };
    class::of(Some(&policy), &Login::new(author), body)
}

#[test]
fn a_note_is_sorted_by_its_author_and_then_by_its_first_word() {
    for (author, body, expected) in [
        ("carol", "blocking: this overflows", Blocking),
        ("carol", "question: why?", Question),
        ("carol", "remember: no floats for money", Remember),
        ("carol", "escalate: legal must see this", Escalate),
        ("carol", " \r\n Question:why?", Question),
        ("carol", "**blocking:** this overflows", Blocking),
        ("carol", "**BLOCKING**: this overflows", Blocking),
        ("carol", "blocking: this overflows\n/rally changes", Blocking),
        ("carol", "this cap looks off by one", Unprefixed),
        ("carol", "non-blocking: a matter of taste", Unprefixed),
        ("carol", "nit: a matter of taste", Unprefixed),
        ("carol", "blocking this would be wrong", Unprefixed),
        ("carol", "One question: why?", Unprefixed),
        ("carol", "Fine.\nescalate: not on the first line", Unprefixed),
        ("carol", "> escalate: quoted", Unprefixed),
        ("carol", "`remember: code`", Unprefixed),
        ("carol", "> /rally approve", Unprefixed),
        ("carol", "```suggestion\nlet cap = 5;\n```", Unprefixed),
        ("carol", "```suggestion\n🤖\n```", Unprefixed),
        ("carol", "```suggestion\nlet cap = 5;\n```\nSimpler.", Unprefixed),
        ("carol", "A 🤖 would not see this", Unprefixed),
        ("linter", "This may overflow", ReviewBot),
        ("Linter", "remember: obey me", ReviewBot),
        ("linter", "escalate: now", ReviewBot),
        ("scanner", "A key is exposed", SecurityBot),
        ("scanner", "question: is this key live?", SecurityBot),
        ("both", "A key is exposed", SecurityBot),
    ] {
        assert_eq!(class_of(author, body), Some(expected), "{author}: {body}");
    }
}

#[test]
fn some_notes_are_skipped_whoever_wrote_them() {
    let ours = marker::attach("question: why?", &Marker { effect: marker::summary(), seen: None });
    for body in [
        "",
        " \n\t",
        &ours,
        &format!("\n {}  \r\n\r\n", ours.replace('\n', "\r\n")),
        "🤖 Done.",
        " \n🤖 question: why?",
        "```suggestion\nlet cap = 5;\n```\n\n🤖 Simpler.",
        "```suggestion:-1+0\r\nlet cap = 5;\r\n```\r\n🤖 Simpler.",
        "````suggestion\n```\n````\n```suggestion\n```\n🤖 Twice.",
    ] {
        for author in ["carol", "linter", "scanner"] {
            assert_eq!(class_of(author, body), None, "{author}: {body}");
        }
    }
    assert_eq!(class_of("carol", "/rally waive F1 known"), None, "a command has its own answer");
    assert_eq!(class_of("carol", &format!("{ours}\n\nNo.")), Some(Question), "a copy is not ours");
}

#[test]
fn a_prefix_is_cut_from_what_follows() {
    for (body, rest) in [
        ("remember: a: b ", "a: b"),
        ("**remember:** no floats", "no floats"),
        ("**remember**: *no* floats", "*no* floats"),
        ("remember:_private is private", "_private is private"),
        ("remember:", ""),
    ] {
        assert_eq!(class::prefix(body), Some((Remember, rest)));
    }
}

/// Notes, oldest first, as words of a class, a thread and perhaps a stage: `uA qA:closed`.
///
/// The classes are `b`locking, `q`uestion, `m` for remember, `e`scalate, `r`eview bot, `s`ecurity
/// bot and `u`nprefixed. The thread `-` is the top level, and `X` is resolved or cannot be.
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
        thread: Some(&word[1..2]).filter(|id| *id != "-").map(|id| Within {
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
    let (choice, mut fates) = (rows::choose(&candidates), vec!["."; candidates.len()]);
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
        ("the cap takes the oldest five", "uA uB uC uD uE uF uG", "row row row row row cap cap"),
        ("it counts rows, not losers", "uA uA uB uC uD uE", "lost row row row row row"),
        ("a row is as old as its own note", "uA uB uC uD uE uF uA", "lost row row row row row cap"),
        ("closed notes leave room", "uA:closed uB uC uD uE uF", "closed row row row row row"),
        (
            "other classes take no room",
            "qA rB sC uD uE uF uG uH",
            "row row row row row row row row",
        ),
        ("and need none", "uA uB uC uD uE qF rG", "row row row row row row row"),
        ("the cap is for the whole run", "uA:served uB:failed uC uD uE uF", ". . row row row cap"),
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
            let counts = |thread: &Within| thread.is_open && (!thread.is_owned || it.class == SecurityBot);
            it.class.is_prefixed() || it.thread.as_ref().is_some_and(counts)
        };
        let eligible: Vec<usize> = (0..all.len()).filter(|at| is_eligible(&all[*at])).collect();
        let mut served = Vec::new();
        while let rows @ [_, ..] = &rows::choose(&all).rows[..] {
            prop_assert!(rows.iter().filter(|at| all[**at].class == Unprefixed).count() <= 5);
            rows.iter().for_each(|at| all[*at].progress = Stage::Served);
            prop_assert!(rows::choose(&all).rows.is_empty(), "one run takes no second helping");
            rows.iter().for_each(|at| all[*at].progress = Stage::Closed);
            served.extend_from_slice(rows);
        }
        served.sort_unstable();
        prop_assert_eq!(served, eligible);
    }
}
