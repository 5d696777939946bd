//! Decides, from a server's error, how to ask again: most often without some feature.

use super::abilities::Feature;
use super::problem::{Cause, EFFORT_WORDS, Problem};
use super::wire::{Format, Protocol, Request, Tools};
use crate::policy::Effort;

/// The starts of the words in which servers object to each feature.
const TOOL_WORDS: &[&str] = &["tool", "function"];
const FORMAT_WORDS: &[&str] = &[
    "response_format",
    "json_schema",
    "json_object",
    "responsejsonschema",
    "response_json_schema",
    "output_config",
    "grammar",
    "structured",
    "mime",
];

/// How to go on after an error that asking differently may get round.
pub enum Remedy {
    GiveUp(Feature),
    /// Start a new conversation.
    Restart,
    StopDeclaringTools,
}

pub fn remedy(request: &Request<'_>, problem: &Problem, is_effort_asked: bool) -> Option<Remedy> {
    if rejects_history(request, problem) {
        return Some(Remedy::Restart);
    }
    // Tools have worked so far, so the server objects only to how we close them.
    if request.tools == Tools::Closed && problem.objects_to(&["tool_choice", "toolchoice"]) {
        return Some(Remedy::StopDeclaringTools);
    }
    refused_feature(request, problem, is_effort_asked).map(Remedy::GiveUp)
}

/// The feature to give up after this error, if the request can do without what it names. Each
/// answer is a feature that was still in use, so the tries are few.
///
/// `is_effort_asked` is whether the policy sets the effort. If it does not, the effort is also
/// given up after a refusal that names nothing, so that a default never breaks a server.
fn refused_feature(
    request: &Request<'_>,
    problem: &Problem,
    is_effort_asked: bool,
) -> Option<Feature> {
    let names = |stems: &[&str]| problem.objects_to(stems);
    let protocol = request.protocol;
    let (is_chat, is_anthropic) =
        (protocol == Protocol::Chat, matches!(protocol, Protocol::Anthropic { .. }));
    let has_switched = !request.abilities.has(Feature::FirstProtocol);
    let names_other_protocol = match protocol {
        Protocol::Chat => problem.says(&["v1/responses", "responses api"]),
        // The last is the scope that a restricted key may lack.
        Protocol::Responses => {
            problem.says(&["chat/completions", "with the responses api", "api.responses"])
        }
        Protocol::Anthropic { .. } | Protocol::Gemini { .. } => false,
    };
    let has_tools = request.tools != Tools::Absent;
    let has_format = request.format != Format::Free;
    let has_effort = request.effort.is_some();
    let has_limit = request.max_output_tokens.is_some();
    let has_own_limit = is_anthropic && !has_limit;
    // Anthropic's API puts both the format and the effort in `output_config`.
    let names_effort = names(EFFORT_WORDS) || (!has_format && names(&["output_config"]));
    let is_rejected = problem.cause == Cause::Rejected;

    // The most specific first.
    let suspects = [
        (Feature::FirstProtocol, names_other_protocol && problem.status < 500),
        (Feature::OtherProtocol, has_switched && problem.cause == Cause::NotFound),
        (Feature::UserAfterTool, is_chat && problem.says(&["after role 'tool'"])),
        (Feature::StreamOptions, is_chat && names(&["stream_options", "include_usage"])),
        // A 500 that speaks of a stream is most often about a broken one.
        (Feature::Streaming, problem.status < 500 && names(&["stream"])),
        (Feature::OldLimitName, is_chat && has_limit && names(&["max_completion_tokens"])),
        (Feature::LongOutput, has_own_limit && problem.says(&["max_tokens", "maximum tokens"])),
        (
            Feature::EncryptedReasoning,
            protocol == Protocol::Responses && names(&["encrypted", "include"]),
        ),
        (Feature::AdaptiveThinking, is_anthropic && has_effort && names(&["adaptive", "thinking"])),
        (Feature::HighestEfforts, request.effort > Some(Effort::High) && names_effort),
        (Feature::Effort, has_effort && names_effort),
        (
            Feature::ToolsWithFormat,
            has_tools && has_format && (names(TOOL_WORDS) || names(FORMAT_WORDS)),
        ),
        (Feature::Tools, has_tools && names(TOOL_WORDS)),
        (Feature::Schema, has_format && names(FORMAT_WORDS)),
        (Feature::JsonMode, has_format && names(FORMAT_WORDS)),
        (Feature::Effort, is_rejected && has_effort && !is_effort_asked),
        (Feature::LongOutput, is_rejected && has_own_limit && !request.is_vendor),
    ];
    let mut refused = suspects.into_iter().filter(|(_, is_refused)| *is_refused);
    refused.find_map(|(feature, _)| request.abilities.has(feature).then_some(feature))
}

/// Whether the server no longer accepts the reasoning of an earlier turn, as when a gateway has
/// moved the conversation to another account.
fn rejects_history(request: &Request<'_>, problem: &Problem) -> bool {
    !request.history.is_empty()
        && problem.status < 500
        && problem.says(&[
            "signature",
            "different conversation",
            "encrypted content",
            "item with id",
        ])
}
