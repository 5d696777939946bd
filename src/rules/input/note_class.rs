//! Tells what kind of note something is, by its author and its first word.

use super::{command, marker};
use crate::domain::ids::Login;
use crate::policy::Triage;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoteClass {
    Blocking,
    Question,
    Remember,
    Escalate,
    ReviewBot,
    SecurityBot,
    Unprefixed,
}

impl NoteClass {
    pub fn is_prefixed(self) -> bool {
        matches!(self, Self::Blocking | Self::Question | Self::Remember | Self::Escalate)
    }
}

/// The class that a note's first word asks for, and the text that follows that word.
pub fn prefix(body: &str) -> Option<(NoteClass, &str)> {
    let (word, rest) = body.trim_start().split_once(':')?;
    let class = match word.trim_matches(['*', '_']).to_lowercase().as_str() {
        "blocking" => NoteClass::Blocking,
        "question" => NoteClass::Question,
        "remember" => NoteClass::Remember,
        "escalate" => NoteClass::Escalate,
        _ => return None,
    };
    let is_bold = word.starts_with(['*', '_']) && !word.ends_with(['*', '_']);
    Some((class, if is_bold { rest.trim_start_matches(['*', '_']) } else { rest }.trim()))
}

/// Skips the `suggestion` code blocks at the start of a note.
fn after_suggestions(mut text: &str) -> &str {
    loop {
        text = text.trim_start();
        let fence = &text[..text.len() - text.trim_start_matches('`').len()];
        if fence.len() < 3 {
            return text;
        }
        let block = text[fence.len()..].strip_prefix("suggestion");
        match block.and_then(|block| block.split_once(&format!("\n{fence}"))) {
            Some((_, rest)) => text = rest.trim_start_matches('`'),
            None => return text,
        }
    }
}

/// `None` for a note that is never triaged: an empty one, ours, another tool's (🤖), or a command.
pub fn of(policy: Option<&Triage>, author: &Login, body: &str) -> Option<NoteClass> {
    let is_in = |list: fn(&Triage) -> &[Login]| policy.is_some_and(|it| list(it).contains(author));
    let is_skipped = body.trim().is_empty()
        || marker::read(body).is_some()
        || after_suggestions(body).starts_with('🤖');
    if is_skipped {
        None
    } else if is_in(|it| &it.security_bots) {
        Some(NoteClass::SecurityBot)
    } else if is_in(|it| &it.review_bots) {
        Some(NoteClass::ReviewBot)
    } else if let Some((class, _)) = prefix(body) {
        Some(class)
    } else {
        command::in_comment(body).is_empty().then_some(NoteClass::Unprefixed)
    }
}

#[cfg(test)]
mod tests {
    use super::NoteClass::{
        Blocking, Escalate, Question, Remember, ReviewBot, SecurityBot, Unprefixed,
    };
    use super::*;
    use crate::domain::ids::AgentName;
    use crate::rules::input::Marker;

    fn class_of(author: &str, body: &str) -> Option<NoteClass> {
        let policy = Triage {
            agent: AgentName::new("a"),
            fixes: false,
            review_bots: vec![Login::new("linter"), Login::new("both")],
            security_bots: vec![Login::new("scanner"), Login::new("both")],
            operators: Vec::new(),
        };
        of(Some(&policy), &Login::new(author), body)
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
        let ours =
            marker::attach("question: why?", &Marker { effect: marker::summary(), seen: None });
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
        assert_eq!(
            class_of("carol", "/rally waive F1 known"),
            None,
            "a command has its own answer"
        );
        assert_eq!(
            class_of("carol", &format!("{ours}\n\nNo.")),
            Some(Question),
            "a copy is not ours"
        );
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
            assert_eq!(prefix(body), Some((Remember, rest)));
        }
    }
}
