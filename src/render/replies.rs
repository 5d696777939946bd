//! The replies to people's notes.

use super::audience::Audience;
use super::phrases::failure;
use super::{escape, fix};
use crate::domain::triage::{Advice, Handling};
use crate::rules::input::Snapshot;
use crate::rules::work::fix::edits::GUIDANCE;
use crate::rules::work::triage::{Response, TriagedNote, listening};

const REPLY_CHARS: usize = 3000;

pub fn reply(snapshot: &Snapshot, note: &TriagedNote, response: &Response) -> String {
    let audience = Audience::of(snapshot).in_markdown();
    let operators = listening::operators(snapshot).iter().map(|user| audience.mention(user));
    let operators = operators.collect::<Vec<_>>().join(" ");
    let author = audience.mention(&snapshot.pull.author);
    let quoted = if note.text.is_empty() {
        String::new()
    } else {
        format!("> {}\n\n", escape::inline(&note.text, 300))
    };
    // A reply outside a thread quotes the note, because nothing else shows what it answers.
    let context = if note.thread.is_none() { &quoted } else { "" };
    match response {
        Response::Advised(Advice { outcome: Handling::Ask, reply, options, .. }) => {
            let options = (1..)
                .zip(options)
                .map(|(number, option)| format!("{number}. {}", escape::inline(option, 300)));
            format!(
                "{quoted}{operators} {}\n\n{}",
                escape::inline(reply, REPLY_CHARS),
                options.collect::<Vec<_>>().join("\n")
            )
        }
        Response::Advised(advice) => {
            format!("{context}{}", escape::prose(&advice.reply, REPLY_CHARS))
        }
        Response::Committed(draft) => {
            format!("{} {}\n\n{context}", draft.commit, escape::inline(&draft.summary, 600))
        }
        // The remaining replies are fixed English, not written by a model in the team's language.
        // Each therefore starts with symbols and commands that any reader can follow.
        Response::Unpushed { draft, why } => format!(
            "{context}⚠️ `git push` ✗ {author}: {}\n\n{}\n\nThe push was refused, so please apply this: {}",
            escape::inline(&draft.summary, 600),
            draft.patch.as_deref().map(fix::patch).unwrap_or_default(),
            escape::inline(why, 300),
        ),
        Response::Rule(rule) if rule.is_empty() => {
            format!("{context}📝 `remember: …`\n\nWrite the rule after the prefix, in a new note.")
        }
        Response::Rule(rule) => format!(
            "📝 `{GUIDANCE}`\n\n{}\n\nAdd this line to keep the rule; rallygate does not commit it here.",
            escape::block("", &format!("- {rule}"), REPLY_CHARS)
        ),
        Response::BlockingNote { finding, resolvable } => {
            let until = if *resolvable { "resolve this thread or approve" } else { "approve" };
            format!(
                "{context}⛔ {finding} · `/rally approve` · `/rally waive {finding} …`\n\nThis blocks the merge until you {until}, or it is waived."
            )
        }
        Response::Ruled(ruling) => format!(
            "⚖️ {} `{}`: {}",
            ruling.finding,
            ruling.decision.name(),
            escape::inline(&ruling.reason, 1000)
        ),
        Response::Escalated => format!(
            "{quoted}⏸️ {operators} · `/rally resume`\n\nTriage, fixes and merging are paused until someone with write access comments that."
        ),
        Response::Confidential { .. } => {
            format!(
                "🔒 {operators}\n\nThis concerns a security bot's report, so it is left to you."
            )
        }
        Response::GivenUp(why) => format!(
            "{quoted}⚠️ {operators}\n\nThis is left to you, as the agent {}: {}",
            failure(why.kind),
            escape::inline(&why.message, 500)
        ),
        Response::Unanswered(why) => format!(
            "{context}⚠️ This gets no answer, as the agent {}: {}. Once that is mended, ask again in a new comment.",
            failure(why.kind),
            escape::inline(why.message.trim_end_matches('.'), 500)
        ),
        Response::Answered => String::new(),
    }
}

/// The reason that is recorded when a note's event is resolved.
pub fn closing(response: &Response) -> String {
    match response {
        Response::Advised(advice) if advice.reply.trim().is_empty() => "acknowledged".into(),
        Response::Advised(advice) => advice.reply.clone(),
        Response::Committed(draft) => format!("fixed in {}", draft.commit.short()),
        Response::Unpushed { .. } => "the push was refused, so the reply has the patch".into(),
        Response::Rule(_) => "the reply has the rule to add".into(),
        Response::BlockingNote { finding, .. } => format!("recorded as {finding}"),
        Response::Ruled(ruling) => {
            format!("{} {}: {}", ruling.finding, ruling.decision.name(), ruling.reason)
        }
        Response::Escalated => "escalated to the operators".into(),
        Response::Confidential { .. } => "a security bot's report, left to the operators".into(),
        Response::GivenUp(why) => {
            format!("left to the operators, as the agent {}", failure(why.kind))
        }
        Response::Unanswered(why) => format!("no answer, as the agent {}", failure(why.kind)),
        Response::Answered => "answered before the journal was reset".into(),
    }
}
