//! The words around rallygate's own commits.

use super::{escape, list};
use crate::domain::draft::DraftProblem;
use crate::domain::finding::{Failure, FailureKind};
use crate::domain::record::Drafted;
use crate::domain::text;
use crate::rules::input::Snapshot;
use crate::rules::work::{FixOrder, FixTask};

const SUBJECT_CHARS: usize = 72;

/// Forges act on a commit's message: it can mention, close an issue, skip CI or add a trailer.
fn inert(text: &str, most: usize) -> String {
    let text = text::escape(text.as_bytes()).replace('*', "");
    let words =
        text.split_whitespace().map(|word| if word.contains("://") { "(link)" } else { word });
    let line = words.collect::<Vec<_>>().join(" ").replace('[', "(").replace(']', ")");
    let mut kept = String::new();
    for c in line.chars() {
        // Taking one sign away may bare another.
        while (c.is_alphanumeric() || c == '_') && ends_in_sign(&kept) {
            kept.pop();
        }
        kept.push(c);
    }
    text::clip(&kept, most).into_owned()
}

/// Whether a name or a number after `text` would be a mention or a reference.
fn ends_in_sign(text: &str) -> bool {
    let last_word =
        text.strip_suffix('-').and_then(|it| it.rsplit(|c: char| !c.is_alphanumeric()).next());
    text.ends_with(['@', '#', '!']) || last_word.is_some_and(|word| word.eq_ignore_ascii_case("gh"))
}

pub fn message(order: &FixOrder, summary: &str) -> String {
    let (first, rest) = summary.split_once('\n').unwrap_or((summary, ""));
    let (subject, scope) = match &order.task {
        FixTask::Findings { owed, .. } => {
            let rows =
                owed.iter().map(|(id, claim)| format!("- {id}: {}", inert(&claim.title, 200)));
            let ids = list(owed.iter().map(|(id, _)| id));
            (format!("Fix {ids}: {first}"), rows.collect::<Vec<_>>().join("\n"))
        }
        FixTask::Issue(issue) => (first.into(), format!("For #{}.", issue.number)),
        FixTask::Note { .. } => (first.into(), "Asked for in a review note.".into()),
        FixTask::Remember(_) => {
            ("Add a rule to the guidance".into(), "Asked for in a review note.".into())
        }
    };
    let body = if order.task.is_mechanical() { String::new() } else { inert(rest, 2000) };
    let blocks = [inert(&subject, SUBJECT_CHARS), body, scope];
    format!("{}\n", blocks.into_iter().filter(|it| !it.is_empty()).collect::<Vec<_>>().join("\n\n"))
}

pub fn objection(objection: &DraftProblem) -> String {
    match objection {
        DraftProblem::Barred(paths) => format!("it may not edit {}", list(paths)),
        DraftProblem::Check { command, ending, .. } => format!("`{}` {ending}", command.join(" ")),
    }
}

/// For an objection that was not mended.
pub fn refusal(it: &DraftProblem) -> Failure {
    match it {
        DraftProblem::Barred(_) => Failure::new(FailureKind::BarredEdit, objection(it)),
        DraftProblem::Check { output, .. } => {
            let output = output.trim();
            let tail = &output[output.ceil_char_boundary(output.len().saturating_sub(300))..];
            Failure::new(
                FailureKind::ChecksFailed,
                format!("{}: {tail}", objection(it)).trim_end_matches([':', ' ']),
            )
        }
    }
}

pub fn proposal(snapshot: &Snapshot, draft: &Drafted) -> (String, String) {
    let who =
        draft.by.as_ref().map_or("rallygate".into(), |by| escape::inline(by.agent.as_ref(), 100));
    let body = format!(
        "Closes #{}.\n\n{}\n\n<sub>Written by {who}. It is marked ready once its review has passed.</sub>",
        snapshot.subject,
        escape::prose(&draft.summary, 3000)
    );
    (inert(&snapshot.pull.title, 200), body)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_commit_message_neither_mentions_nor_closes_nor_skips_ci() {
        assert_eq!(
            inert(
                "Fixes #12, GH-4 and !3 for @bob [skip ci]\n\nCloses https://x.test/issues/1 in C#!",
                200
            ),
            "Fixes 12, GH4 and 3 for bob (skip ci) Closes (link) in C#!"
        );
    }

    #[test]
    fn what_is_taken_out_of_a_commit_message_leaves_no_new_sign() {
        assert_eq!(
            inert("Fixes ##12, #*3,GH-4 G#H-5 @@bob @_eve https:/*/x.test/issues/1", 200),
            "Fixes 12, 3,GH4 GH5 bob _eve (link)"
        );
    }
}
