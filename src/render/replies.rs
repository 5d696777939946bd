//! The replies to people's notes.

use super::reasons::{Audience, failure};
use super::{escape, work};
use crate::domain::triage::{Advice, Handling};
use crate::rules::Snapshot;
use crate::rules::fix::GUIDANCE;
use crate::rules::triage::{Heard, Response};

const REPLY_CHARS: usize = 3000;

pub fn reply(snapshot: &Snapshot, heard: &Heard, response: &Response) -> String {
    let audience = Audience::of(snapshot).in_markdown();
    let policy = snapshot.policy.as_deref().ok();
    let named = policy
        .and_then(|it| it.triage.as_ref())
        .map(|it| &it.operators)
        .filter(|it| !it.is_empty());
    let author = vec![snapshot.pull.author.clone()];
    let operators = audience.mentions(
        named.or(policy.and_then(|it| it.maintainers.as_ref())).unwrap_or(&author),
        "and",
    );
    let quoted = if heard.text.is_empty() {
        String::new()
    } else {
        format!("> {}\n\n", escape::inline(&heard.text, 300))
    };
    // At the top level, nothing else shows what a reply is about.
    let context = if heard.thread.is_none() { &quoted } else { "" };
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
            format!("{} {}", draft.commit, escape::inline(&draft.summary, 600))
        }
        Response::Unpushed { draft, why } => format!(
            "{context}{}\n\nThe push was refused ({}), so the author has to apply this.\n\n{}",
            escape::inline(&draft.summary, 600),
            escape::inline(why, 300),
            draft.patch.as_deref().map(work::patch).unwrap_or_default()
        ),
        Response::Rule(rule) if rule.is_empty() => {
            format!("{context}Write the rule after `remember:`, in a new note.")
        }
        Response::Rule(rule) => format!(
            "rallygate does not commit here. To keep the rule, add it to `{GUIDANCE}`:\n\n{}",
            escape::block(&format!("- {rule}"), REPLY_CHARS)
        ),
        Response::Raised(id) => {
            let until =
                if heard.thread.is_some() { "resolve this thread or approve" } else { "approve" };
            format!(
                "{context}Recorded as {id}. It blocks the merge until you {until}, or it is waived."
            )
        }
        Response::Ruled(ruling) => {
            format!(
                "The judge has read this, and rules {} {}: {}",
                ruling.finding,
                ruling.decision.name(),
                escape::inline(&ruling.reason, 1000)
            )
        }
        Response::Escalated => format!(
            "{quoted}{operators}: this was escalated. Triage, fixes and merging are paused until someone with write access comments `/rally resume`."
        ),
        Response::Confidential { .. } => format!(
            "{operators}: a security bot has written here, so this thread is left to people."
        ),
        Response::GivenUp(why) => format!(
            "{quoted}{operators}: this is left to you, as the agent {}: {}",
            failure(why.kind),
            escape::inline(&why.message, 500)
        ),
        Response::Answered => String::new(),
    }
}

pub fn closing(response: &Response) -> String {
    match response {
        Response::Advised(advice) if advice.reply.trim().is_empty() => "acknowledged".into(),
        Response::Advised(advice) => advice.reply.clone(),
        Response::Committed(draft) => format!("fixed in {}", draft.commit.short()),
        Response::Unpushed { .. } => "the push was refused, so the reply has the patch".into(),
        Response::Rule(_) => "the reply has the rule to add".into(),
        Response::Raised(id) => format!("recorded as {id}"),
        Response::Ruled(ruling) => {
            format!("{} {}: {}", ruling.finding, ruling.decision.name(), ruling.reason)
        }
        Response::Escalated => "escalated to the operators".into(),
        Response::Confidential { .. } => "a security bot's thread, left to the operators".into(),
        Response::GivenUp(why) => {
            format!("left to the operators, as the agent {}", failure(why.kind))
        }
        Response::Answered => "answered before the journal was reset".into(),
    }
}
