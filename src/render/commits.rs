//! The text that goes with rallygate's own commits: commit messages, the description of a pull
//! request, and why a draft was turned down.

use super::escape;
use super::grammar::list;
use crate::domain::draft::DraftProblem;
use crate::domain::finding::{Failure, FailureKind};
use crate::domain::record::Drafted;
use crate::domain::text;
use crate::rules::input::Snapshot;
use crate::rules::work::{FixOrder, FixTask};

const SUBJECT_CHARS: usize = 72;

/// Makes untrusted text safe for a commit message, on one line. Forges act on commit messages: one
/// can mention a user, close an issue, skip CI or add a trailer.
fn sanitise(text: &str, max_chars: usize) -> String {
    let text = text::escape(text.as_bytes()).replace('*', "");
    let words =
        text.split_whitespace().map(|word| if word.contains("://") { "(link)" } else { word });
    let line = words.collect::<Vec<_>>().join(" ").replace('[', "(").replace(']', ")");
    let mut kept = String::new();
    for c in line.chars() {
        // A loop, because removing one trigger may uncover another, as in `##12`.
        while (c.is_alphanumeric() || c == '_') && ends_in_trigger(&kept) {
            kept.pop();
        }
        kept.push(c);
    }
    text::clip(&kept, max_chars).into_owned()
}

/// Whether a name or a number right after `text` would become a mention or a reference.
fn ends_in_trigger(text: &str) -> bool {
    let last_word =
        text.strip_suffix('-').and_then(|it| it.rsplit(|c: char| !c.is_alphanumeric()).next());
    text.ends_with(['@', '#', '!']) || last_word.is_some_and(|word| word.eq_ignore_ascii_case("gh"))
}

pub fn message(order: &FixOrder, summary: &str) -> String {
    let (first, rest) = summary.split_once('\n').unwrap_or((summary, ""));
    let (subject, trailer) = match &order.task {
        FixTask::Findings { owed, .. } => {
            let rows =
                owed.iter().map(|(id, claim)| format!("- {id}: {}", sanitise(&claim.title, 200)));
            let ids = list(owed.iter().map(|(id, _)| id));
            (format!("Fix {ids}: {first}"), rows.collect::<Vec<_>>().join("\n"))
        }
        FixTask::Issue(issue) => (first.into(), format!("For #{}.", issue.number)),
        FixTask::Note { .. } => (first.into(), "Asked for in a review note.".into()),
        FixTask::Remember(_) => {
            ("Add a rule to the guidance".into(), "Asked for in a review note.".into())
        }
    };
    let body = if order.task.is_mechanical() { String::new() } else { sanitise(rest, 2000) };
    let blocks = [sanitise(&subject, SUBJECT_CHARS), body, trailer];
    format!("{}\n", blocks.into_iter().filter(|it| !it.is_empty()).collect::<Vec<_>>().join("\n\n"))
}

pub fn problem(it: &DraftProblem) -> String {
    match it {
        DraftProblem::Barred(paths) => format!("it may not edit {}", list(paths)),
        DraftProblem::Check { command, ending, .. } => format!("`{}` {ending}", command.join(" ")),
    }
}

/// The failure to record when the implementer did not fix a problem with its draft.
pub fn failure(it: &DraftProblem) -> Failure {
    match it {
        DraftProblem::Barred(_) => Failure::new(FailureKind::BarredEdit, problem(it)),
        DraftProblem::Check { output, .. } => {
            let output = output.trim();
            let tail = &output[output.ceil_char_boundary(output.len().saturating_sub(300))..];
            Failure::new(
                FailureKind::ChecksFailed,
                format!("{}: {tail}", problem(it)).trim_end_matches([':', ' ']),
            )
        }
    }
}

/// The title and description of the pull request that implements an issue.
pub fn proposal(snapshot: &Snapshot, draft: &Drafted) -> (String, String) {
    let who =
        draft.by.as_ref().map_or("rallygate".into(), |by| escape::inline(by.agent.as_ref(), 100));
    let body = format!(
        "Closes #{}.\n\n{}\n\n<sub>Written by {who}. It is marked ready once its review has passed.</sub>",
        snapshot.subject,
        escape::prose(&draft.summary, 3000)
    );
    (sanitise(&snapshot.pull.title, 200), body)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_commit_message_neither_mentions_nor_closes_nor_skips_ci() {
        assert_eq!(
            sanitise(
                "Fixes #12, GH-4 and !3 for @bob [skip ci]\n\nCloses https://x.test/issues/1 in C#!",
                200
            ),
            "Fixes 12, GH4 and 3 for bob (skip ci) Closes (link) in C#!"
        );
    }

    #[test]
    fn what_is_taken_out_of_a_commit_message_leaves_no_new_sign() {
        assert_eq!(
            sanitise("Fixes ##12, #*3,GH-4 G#H-5 @@bob @_eve https:/*/x.test/issues/1", 200),
            "Fixes 12, 3,GH4 GH5 bob _eve (link)"
        );
    }
}
