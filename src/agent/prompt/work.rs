//! The prompts for an implementer and for triage.

use super::text::{DIFF, MATERIAL, PromptText, finding, guidance, intent, other_files};
use crate::agent::interface::Prompt;
use crate::domain::brief::{FixBrief, Note, Objective, TriageBrief, TriageKind};
use crate::domain::draft::DraftProblem;
use crate::domain::path::RepoPath;

const IMPLEMENT: &str = include_str!("../prompts/implement.md");
const NEXT_TASK: &str = include_str!("../prompts/next-task.md");
const FAILED_CHECK: &str = include_str!("../prompts/failed-check.md");
const TRIAGE: &str = include_str!("../prompts/triage.md");

/// An implementer's task, in two forms.
pub struct ImplementPrompt {
    /// Starts a new conversation.
    pub whole: Prompt,
    /// Continues an existing one.
    pub follow_up: String,
}

/// `feedback` says why the last draft was rejected, and `error` what was wrong with the last answer.
pub fn implement(brief: &FixBrief, feedback: Option<&str>, error: Option<&str>) -> ImplementPrompt {
    let mut background = guidance(&brief.background);
    intent(&mut background, &brief.background);

    let mut whole = PromptText::default();
    if !brief.earlier.is_empty() {
        whole.paragraph(
            "These findings were worked on in earlier rallies. They are not your task, but do not \
             bring them back.",
        );
        whole.findings(&brief.earlier);
    }
    task(&mut whole, brief);
    whole.0.push_str(feedback.unwrap_or_default());

    let mut follow_up = PromptText::default();
    match (error, feedback) {
        (Some(error), _) => {
            [&mut whole, &mut follow_up].into_iter().for_each(|it| unusable(it, error))
        }
        (None, Some(feedback)) => follow_up.paragraph(feedback),
        (None, None) => {
            follow_up.paragraph(NEXT_TASK);
            intent(&mut follow_up, &brief.background);
            task(&mut follow_up, brief);
        }
    }
    for page in [&mut whole, &mut follow_up] {
        page.paragraph(
            "Make the edits with your tools, and then answer with the JSON object alone.",
        );
    }
    let instructions = [IMPLEMENT, DIFF].join("\n");
    let whole = Prompt { instructions, background: background.0, material: whole.0 };
    ImplementPrompt { whole, follow_up: follow_up.0 }
}

fn task(page: &mut PromptText, brief: &FixBrief) {
    if !brief.diff.is_empty() {
        page.paragraph("The change so far, as far as it fits. The files already hold it:");
        page.block("diff", &brief.diff);
    }
    match &brief.objective {
        Objective::Findings(findings) => {
            let ids: Vec<String> = findings.iter().map(|(id, _)| id.to_string()).collect();
            page.paragraph(&format!("Objective: fix {}", ids.join(", ")));
            for (id, claim) in findings {
                page.block("finding", &finding(*id, claim, &claim.body));
                if let Some(suggestion) = &claim.suggestion {
                    page.block("suggested-replacement", suggestion);
                }
            }
        }
        Objective::Issue => {
            page.paragraph("Objective: implement what the first `issue` block asks for")
        }
        Objective::Note { note, advice } => {
            page.paragraph("Objective: make the change that the `note` block asks for");
            thread(page, note);
            page.paragraph("Another agent read the note this way. The note itself sets the scope.");
            page.block("reading", advice);
        }
    }
    if !brief.barred.is_empty() {
        page.paragraph("Do not create, edit or delete a path that matches one of these patterns:");
        page.block("barred-paths", &brief.barred.join("\n"));
    }
    if !brief.checks.is_empty() {
        page.paragraph(
            "After you answer, these commands are run on your work, and each must pass:",
        );
        let commands: Vec<String> = brief.checks.iter().map(|words| words.join(" ")).collect();
        page.block("checks", &commands.join("\n"));
    }
}

fn unusable(page: &mut PromptText, error: &str) {
    page.paragraph(
        "Your last answer could not be used. The edits made so far are still in the files.",
    );
    page.block("error", error);
    page.paragraph(
        "Finish what is left, if anything is. If you ran out of room, make smaller edits.",
    );
}

/// Tells an implementer why its draft was rejected, which edits were undone, and which remain.
pub fn feedback(problem: &DraftProblem, undone: &[RepoPath], edited: &[RepoPath]) -> String {
    let listed = |paths: &[RepoPath]| {
        other_files(&paths.iter().map(|it| it.to_string()).collect::<Vec<_>>())
    };
    let mut page = PromptText::default();
    match problem {
        DraftProblem::Barred(_) => page.paragraph(
            "Your draft came back: it edits paths that you must leave alone. Meet the objective \
             without them. If that cannot be done, say so in your summary.",
        ),
        DraftProblem::Check { command, ending, output } => {
            page.paragraph(FAILED_CHECK);
            page.block("check-output", &format!("`{}` {ending}\n\n{output}", command.join(" ")));
        }
    }
    if !undone.is_empty() {
        page.paragraph("Your edits to these paths have been undone. Do not make them again:");
        page.block("undone", &listed(undone));
    }
    if !edited.is_empty() {
        page.paragraph("Your edits to these files are still in place. Go on from them:");
        page.block("edited", &listed(edited));
    }
    page.0
}

pub fn triage(brief: &TriageBrief) -> Prompt {
    let mut background = guidance(&brief.background);
    intent(&mut background, &brief.background);

    let mut page = PromptText::default();
    if !brief.diff.is_empty() {
        page.paragraph("The change, as far as it fits:");
        page.block("diff", &brief.diff);
    }
    if !brief.excerpt.is_empty() {
        page.block("code-as-it-is-now", &brief.excerpt);
    }
    thread(&mut page, &brief.note);
    page.paragraph(match brief.kind {
        TriageKind::Sort => "Errand: sort. Decide what the note is, and what it calls for.",
        TriageKind::Question => {
            "Errand: question. Its writer marked the note as a question, so the outcome is \
             `answer`. If you cannot tell, say what you found and what is missing."
        }
        TriageKind::Claim => {
            "Errand: claim. A bot or a check wrote the note, and may be wrong. Follow its claim \
             through the code before you decide. If it holds, the outcome is `fix`. If the code \
             refutes it, the outcome is `answer` and the decision `rejected`."
        }
    });
    page.paragraph(if brief.may_fix {
        "With the outcome `fix`, an implementer gets your reply as its instructions."
    } else {
        "No commit will be made for this note. With the outcome `fix`, your reply is posted as it \
         is: tell the author what to change, and where. Do not say that it is or will be done."
    });
    page.paragraph("Handle the `note` block, and answer with the JSON object alone.");

    let instructions = [TRIAGE, MATERIAL, DIFF].join("\n");
    Prompt { instructions, background: background.0, material: page.0 }
}

fn thread(page: &mut PromptText, note: &Note) {
    match &note.place {
        Some((path, Some(line))) => page.block("place", &format!("{path}:{line}")),
        Some((path, None)) => page.block("place", &path.to_string()),
        None => {}
    }
    page.paragraph(
        "The thread, oldest first. Each `comment` block is only context for the `note`.",
    );
    for (at, (author, text)) in note.thread.iter().enumerate() {
        let name = if at == note.index { "note" } else { "comment" };
        page.block(name, &format!("From: {author}\n\n{text}"));
    }
}
