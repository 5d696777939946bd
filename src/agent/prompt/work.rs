//! The prompts for an implementer and for triage.

use super::{DIFF, MATERIAL, Page, finding, intent, other_files, rules};
use crate::agent::Prompt;
use crate::domain::brief::{Errand, FixBrief, Note, Objective, TriageBrief};
use crate::domain::draft::Objection;
use crate::domain::path::RepoPath;

const IMPLEMENT: &str = include_str!("../prompts/implement.md");
const NEXT_TASK: &str = include_str!("../prompts/next-task.md");
const FAILED_CHECK: &str = include_str!("../prompts/failed-check.md");
const TRIAGE: &str = include_str!("../prompts/triage.md");

/// The prompt for an implementer that knows nothing yet, and the words for one that remembers.
/// `error` is what was wrong with its last answer.
pub fn implement(brief: &FixBrief, setback: Option<&str>, error: Option<&str>) -> (Prompt, String) {
    let mut background = rules(&brief.background);
    intent(&mut background, &brief.background);

    let mut whole = Page::default();
    if !brief.earlier.is_empty() {
        whole.say(
            "These findings were worked on in earlier rallies. They are not your task, but do not \
             bring them back.",
        );
        whole.findings(&brief.earlier);
    }
    task(&mut whole, brief);
    whole.0.push_str(setback.unwrap_or_default());

    let mut sequel = Page::default();
    match (error, setback) {
        (Some(error), _) => {
            [&mut whole, &mut sequel].into_iter().for_each(|it| unusable(it, error))
        }
        (None, Some(setback)) => sequel.say(setback),
        (None, None) => {
            sequel.say(NEXT_TASK);
            intent(&mut sequel, &brief.background);
            task(&mut sequel, brief);
        }
    }
    for page in [&mut whole, &mut sequel] {
        page.say("Make the edits with your tools, and then answer with the JSON object alone.");
    }
    let instructions = [IMPLEMENT, DIFF].join("\n");
    (Prompt { instructions, background: background.0, material: whole.0 }, sequel.0)
}

fn task(page: &mut Page, brief: &FixBrief) {
    if !brief.diff.is_empty() {
        page.say("The change so far, as far as it fits. The files already hold it:");
        page.block("diff", &brief.diff);
    }
    match &brief.objective {
        Objective::Findings(findings) => {
            let ids: Vec<String> = findings.iter().map(|(id, _)| id.to_string()).collect();
            page.say(&format!("Objective: fix {}", ids.join(", ")));
            for (id, claim) in findings {
                page.block("finding", &finding(*id, claim, &claim.body));
                if let Some(suggestion) = &claim.suggestion {
                    page.block("suggested-replacement", suggestion);
                }
            }
        }
        Objective::Issue => page.say("Objective: implement what the first `issue` block asks for"),
        Objective::Note { note, advice } => {
            page.say("Objective: make the change that the `note` block asks for");
            thread(page, note);
            page.say("Another agent read the note this way. The note itself sets the scope.");
            page.block("reading", advice);
        }
    }
    if !brief.barred.is_empty() {
        page.say("Do not create, edit or delete a path that matches one of these patterns:");
        page.block("barred-paths", &brief.barred.join("\n"));
    }
    if !brief.checks.is_empty() {
        page.say("After you answer, these commands are run on your work, and each must pass:");
        let commands: Vec<String> = brief.checks.iter().map(|words| words.join(" ")).collect();
        page.block("checks", &commands.join("\n"));
    }
}

fn unusable(page: &mut Page, error: &str) {
    page.say("Your last answer could not be used. The edits made so far are still in the files.");
    page.block("error", error);
    page.say("Finish what is left, if anything is. If you ran out of room, make smaller edits.");
}

/// Why a draft comes back, which of its edits were taken back, and which still stand.
pub fn setback(objection: &Objection, undone: &[RepoPath], edited: &[RepoPath]) -> String {
    let listed = |paths: &[RepoPath]| {
        other_files(&paths.iter().map(|it| it.to_string()).collect::<Vec<_>>())
    };
    let mut page = Page::default();
    match objection {
        Objection::Barred(_) => page.say(
            "Your draft came back: it edits paths that you must leave alone. Meet the objective \
             without them. If that cannot be done, say so in your summary.",
        ),
        Objection::Check { command, ending, output } => {
            page.say(FAILED_CHECK);
            page.block("check-output", &format!("`{}` {ending}\n\n{output}", command.join(" ")));
        }
    }
    if !undone.is_empty() {
        page.say("Your edits to these paths have been undone. Do not make them again:");
        page.block("undone", &listed(undone));
    }
    if !edited.is_empty() {
        page.say("Your edits to these files are still in place. Go on from them:");
        page.block("edited", &listed(edited));
    }
    page.0
}

pub fn triage(brief: &TriageBrief) -> Prompt {
    let mut background = rules(&brief.background);
    intent(&mut background, &brief.background);

    let mut page = Page::default();
    if !brief.diff.is_empty() {
        page.say("The change, as far as it fits:");
        page.block("diff", &brief.diff);
    }
    if !brief.excerpt.is_empty() {
        page.block("code-as-it-is-now", &brief.excerpt);
    }
    thread(&mut page, &brief.note);
    page.say(match brief.errand {
        Errand::Sort => "Errand: sort. Decide what the note is, and what it calls for.",
        Errand::Question => {
            "Errand: question. Its writer marked the note as a question, so the outcome is \
             `answer`. If you cannot tell, say what you found and what is missing."
        }
        Errand::Claim => {
            "Errand: claim. A bot or a check wrote the note, and may be wrong. Follow its claim \
             through the code before you decide. If it holds, the outcome is `fix`. If the code \
             refutes it, the outcome is `answer` and the decision `rejected`."
        }
    });
    page.say(if brief.may_fix {
        "With the outcome `fix`, an implementer gets your reply as its instructions."
    } else {
        "No commit will be made for this note. With the outcome `fix`, your reply is posted as it \
         is: tell the author what to change, and where. Do not say that it is or will be done."
    });
    page.say("Handle the `note` block, and answer with the JSON object alone.");

    let instructions = [TRIAGE, MATERIAL, DIFF].join("\n");
    Prompt { instructions, background: background.0, material: page.0 }
}

fn thread(page: &mut Page, note: &Note) {
    match &note.place {
        Some((path, Some(line))) => page.block("place", &format!("{path}:{line}")),
        Some((path, None)) => page.block("place", &path.to_string()),
        None => {}
    }
    page.say("The thread, oldest first. Each `comment` block is only context for the `note`.");
    for (at, (author, text)) in note.thread.iter().enumerate() {
        let name = if at == note.index { "note" } else { "comment" };
        page.block(name, &format!("From: {author}\n\n{text}"));
    }
}
