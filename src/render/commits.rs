//! The words around rallygate's own commits.

use super::{escape, list};
use crate::domain::draft::Objection;
use crate::domain::finding::{Failure, FailureKind};
use crate::domain::record::Drafted;
use crate::domain::text;
use crate::rules::Snapshot;
use crate::rules::briefs::{FixOrder, Task};

const SUBJECT_CHARS: usize = 72;

/// Forges act on a commit's message: it can mention, close an issue, skip CI or add a trailer.
fn inert(text: &str, most: usize) -> String {
    let text = text::escape(text.as_bytes());
    let words =
        text.split_whitespace().map(|word| if word.contains("://") { "(link)" } else { word });
    let line = words.collect::<Vec<_>>().join(" ").replace('[', "(").replace(']', ")");
    let signs = line.char_indices().filter(|(at, c)| {
        let next = line[at + c.len_utf8()..].chars().next();
        let is_sign = matches!(c, '@' | '#' | '!')
            || (*c == '-'
                && line[..*at].to_ascii_lowercase().rsplit([' ', '(']).next() == Some("gh"));
        !(is_sign && next.is_some_and(char::is_alphanumeric)) && *c != '*'
    });
    text::clip(&signs.map(|(_, c)| c).collect::<String>(), most).into_owned()
}

pub fn message(order: &FixOrder, summary: &str) -> String {
    let (first, rest) = summary.split_once('\n').unwrap_or((summary, ""));
    let (subject, scope) = match &order.task {
        Task::Findings { owed, .. } => {
            let rows =
                owed.iter().map(|(id, claim)| format!("- {id}: {}", inert(&claim.title, 200)));
            let ids = list(owed.iter().map(|(id, _)| id));
            (format!("Fix {ids}: {first}"), rows.collect::<Vec<_>>().join("\n"))
        }
        Task::Issue(issue) => (first.into(), format!("For #{}.", issue.number)),
        Task::Note { .. } => (first.into(), "Asked for in a review note.".into()),
        Task::Remember(_) => {
            ("Add a rule to the guidance".into(), "Asked for in a review note.".into())
        }
    };
    let body = if order.task.is_mechanical() { String::new() } else { inert(rest, 2000) };
    let blocks = [inert(&subject, SUBJECT_CHARS), body, scope];
    format!("{}\n", blocks.into_iter().filter(|it| !it.is_empty()).collect::<Vec<_>>().join("\n\n"))
}

pub fn objection(objection: &Objection) -> String {
    match objection {
        Objection::Barred(paths) => format!("it may not edit {}", list(paths)),
        Objection::Check { command, ending, .. } => format!("`{}` {ending}", command.join(" ")),
    }
}

/// For an objection that was not mended.
pub fn refusal(it: &Objection) -> Failure {
    match it {
        Objection::Barred(_) => Failure::new(FailureKind::BarredEdit, objection(it)),
        Objection::Check { output, .. } => {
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
}
