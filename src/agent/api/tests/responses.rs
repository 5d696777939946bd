//! OpenAI's Responses protocol, and the switch to it.

use super::*;
use crate::policy::Protocol;

const USE_RESPONSES: &str = "Function tools with reasoning_effort are not supported for m-1 in \
    /v1/chat/completions. To use function tools, use /v1/responses or set reasoning_effort to 'none'.";

fn message(phase: &str, text: &str) -> Value {
    json!({"type": "message", "phase": phase, "content": [{"type": "output_text", "text": text}]})
}

fn ending(items: &[Value], end: Value) -> Reply {
    let done = items.iter().map(|item| json!({"type": "response.output_item.done", "item": item}));
    Reply::events(&done.chain([end]).collect::<Vec<_>>())
}

fn completed(items: &[Value]) -> Reply {
    let usage = json!({
        "input_tokens": 100, "input_tokens_details": {"cached_tokens": 30, "cache_write_tokens": 10},
        "output_tokens": 9, "output_tokens_details": {"reasoning_tokens": 4},
    });
    ending(items, json!({"type": "response.completed", "response": {"usage": usage}}))
}

fn clean() -> Reply {
    completed(&[message("commentary", "Nearly done."), message("final_answer", CLEAN)])
}

async fn review(script: &[Reply]) -> Run {
    review_with(Api::OpenAi, script, |spec| connection(spec).protocol = Some(Protocol::Responses))
        .await
}

fn routes(run: &Run) -> Vec<&str> {
    run.sent.iter().map(|sent| sent.target.rsplit('/').next().unwrap()).collect()
}

#[tokio::test]
async fn every_item_goes_back_as_it_came_and_nothing_is_stored() {
    let items = [
        json!({"type": "reasoning", "id": "r1", "summary": [], "encrypted_content": "sealed"}),
        message("commentary", "Let me look."),
        json!({"type": "function_call", "call_id": "c1", "name": "read", "arguments": "{\"path\": \"src/fee.rs\"}"}),
    ];

    let run = review(&[completed(&items), clean()]).await;

    assert_eq!(run.passed(), 2);
    assert_eq!(
        run.usage,
        Usage { input: 140, cached: 60, output: 18, cache_write: 20, reasoning: 8 }
    );
    let body = &run.sent[1].body;
    let input = body["input"].as_array().unwrap();
    assert_eq!((&input[1..4], &input[4]["call_id"]), (&items[..], &json!("c1")));
    assert!(input[4]["output"].as_str().unwrap().contains("PERCENT"));
    assert_eq!([&body["store"], &body["tools"][0]["strict"]], [false, false]);
    assert_eq!(
        (&body["include"][0], &body["reasoning"]["effort"]),
        (&json!("reasoning.encrypted_content"), &json!("high"))
    );
}

#[tokio::test]
async fn only_a_completed_response_counts() {
    use FailureKind::{CutOff, Malformed, PromptTooLarge, QuotaSpent, Refused};
    let incomplete = |reason: &str| json!({"type": "response.incomplete", "response": {"incomplete_details": {"reason": reason}}});
    let failed = |code: &str| json!({"type": "response.failed", "response": {"error": {"code": code, "message": "No."}}});
    for (end, kind) in [
        (incomplete("max_output_tokens"), CutOff),
        (incomplete("content_filter"), Refused),
        (incomplete("steered"), Malformed),
        (failed("bio_policy"), Refused),
        (failed("context_length_exceeded"), PromptTooLarge),
        (json!({"type": "error", "code": "insufficient_quota", "message": "No."}), QuotaSpent),
        (json!({"type": "response.in_progress"}), CutOff),
    ] {
        let run = review(&[ending(&[message("final_answer", CLEAN)], end.clone())]).await;
        assert_eq!(run.failed().0, kind, "{end}");
    }
    let refusal =
        json!({"type": "message", "content": [{"type": "refusal", "refusal": "I cannot."}]});
    assert!(
        review(&[completed(&[refusal])]).await.message().contains("refused to answer (I cannot.)")
    );
    assert_eq!(review(&[ending(&[], failed("server_error")), clean()]).await.passed(), 2);

    let whole = |status| {
        Reply::ok(
            json!({"status": status, "error": null, "output": [message("final_answer", CLEAN)]}),
        )
    };
    assert_eq!(review(&[whole("completed")]).await.passed(), 1);
    assert_eq!(review(&[whole("in_progress")]).await.failed().0, Malformed);
}

#[tokio::test]
async fn an_error_that_names_responses_switches_over_for_the_whole_run() {
    let stub = Stub::start(&[objection(USE_RESPONSES), clean()]).await;
    let client = stub.client(Api::OpenAi, |_| {});

    let (first, second) = (stub.review(&client).await, stub.review(&client).await);

    assert_eq!(
        (routes(&first), routes(&second)),
        (vec!["completions", "responses"], vec!["responses"])
    );
    assert!(
        first.passed() == 2 && first.lost.is_empty() && second.sent[0].body["tools"].is_array()
    );
}

#[tokio::test]
async fn a_gateway_without_that_route_loses_its_tools_and_keeps_its_effort() {
    let (refusal, absent) = (objection(USE_RESPONSES), Reply::error(404, json!("Not Found")));
    let script = [refusal.clone(), absent, refusal.clone(), refusal, Reply::clean(Api::OpenAi)];

    let run = review_with(Api::OpenAi, &script, |spec| spec.effort = Some(Effort::Low)).await;

    assert_eq!((run.passed(), &run.lost[..]), (5, &[LostAbility::ToolsRefused][..]));
    assert_eq!(
        (routes(&run)[4], &run.sent[4].body["reasoning_effort"]),
        ("completions", &json!("low"))
    );
}

#[tokio::test]
async fn a_model_that_does_not_reason_is_asked_without_reasoning() {
    let script = [
        objection("Unsupported parameter: 'reasoning.effort' is not supported with this model."),
        objection("Encrypted content is not supported with this model."),
        clean(),
    ];
    let run = review(&script).await;
    assert_eq!((run.passed(), &run.lost[..]), (3, &[][..]));
    assert_eq!([run.sent[2].body.get("reasoning"), run.sent[2].body.get("include")], [None, None]);
}

#[tokio::test]
async fn a_key_that_may_not_use_responses_goes_on_with_chat_completions() {
    let refusal = Reply::error(401, json!({"message": "Missing scopes: api.responses.write."}));
    let run = review(&[refusal, Reply::clean(Api::OpenAi)]).await;
    assert_eq!((run.passed(), routes(&run)), (2, vec!["responses", "completions"]));
}
