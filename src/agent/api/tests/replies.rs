//! Stop reasons, streams and usage.

use super::*;
use crate::domain::limits::ANSWER_BYTES;

#[tokio::test]
async fn a_valid_report_does_not_count_unless_the_model_finished() {
    use FailureKind::{CutOff, Malformed, PromptTooLarge, Refused};
    let reasons = [
        (Api::Anthropic, "max_tokens", CutOff, 2),
        (Api::Anthropic, "model_context_window_exceeded", PromptTooLarge, 1),
        (Api::Anthropic, "refusal", Refused, 2),
        (Api::Anthropic, "schema_enforcement_failed", Malformed, 2),
        (Api::Anthropic, "tool_use", Malformed, 2),
        (Api::OpenAi, "length", CutOff, 2),
        (Api::OpenAi, "content_filter", Refused, 2),
        (Api::OpenAi, "tool_calls", Malformed, 2),
        (Api::OpenAi, "", CutOff, 8),
        (Api::OpenAi, "error", CutOff, 8),
        (Api::OpenAi, "model_length", PromptTooLarge, 1),
        (Api::Gemini, "MAX_TOKENS", CutOff, 2),
        (Api::Gemini, "CONTINUATION", CutOff, 2),
        (Api::Gemini, "SAFETY", Refused, 2),
        (Api::Gemini, "SOMETHING_NEW", Malformed, 2),
    ];
    for (api, reason, kind, requests) in reasons {
        let run = review(api, &[Reply::stopped(api, CLEAN, reason)]).await;
        assert_eq!(run.failed(), (kind, requests), "{reason}");
    }
}

#[tokio::test]
async fn a_refusal_outside_the_stop_reason_is_a_refusal() {
    let message = json!({"content": null, "refusal": "I cannot help."});
    let refusals = [
        (
            Api::OpenAi,
            json!({"choices": [{"message": message, "finish_reason": "stop"}]}),
            "I cannot",
        ),
        (
            Api::Anthropic,
            json!({"stop_reason": "refusal", "stop_details": {"category": "cyber", "explanation": "Malware."}}),
            "(refusal: cyber: Malware.)",
        ),
        (Api::Gemini, json!({"promptFeedback": {"blockReason": "BLOCKLIST"}}), "BLOCKLIST"),
    ];
    for (api, body, why) in refusals {
        let run = review(api, &[Reply::ok(body)]).await;
        assert_eq!(run.failed(), (FailureKind::Refused, 2));
        assert!(run.message().contains(why));
    }
}

/// The clean report in two pieces. The last event holds the stop reason.
fn stream(api: Api) -> Vec<Value> {
    let (start, end) = CLEAN.split_at(17);
    match api {
        Api::Anthropic => {
            let usage = json!({"input_tokens": 60, "cache_creation_input_tokens": 10,
                               "cache_read_input_tokens": 30, "output_tokens": 1});
            let delta = |text| json!({"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": text}});
            vec![
                json!({"type": "message_start", "message": {"content": [], "stop_reason": null, "usage": usage}}),
                json!({"type": "ping"}),
                json!({"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}}),
                delta(start),
                delta(end),
                json!({"type": "content_block_stop", "index": 0}),
                json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"},
                       "usage": {"input_tokens": null, "output_tokens": 9, "output_tokens_details": {"thinking_tokens": 4}}}),
            ]
        }
        Api::OpenAi => {
            let delta = |delta| json!({"choices": [{"delta": delta, "finish_reason": null}], "usage": null});
            let usage = json!({"prompt_tokens": 100, "completion_tokens": 9,
                               "completion_tokens_details": {"reasoning_tokens": 4},
                               "prompt_tokens_details": {"cached_tokens": 30, "cache_write_tokens": 10}});
            vec![
                json!({"choices": []}),
                delta(json!({"role": "assistant", "content": null, "reasoning_content": "Hm."})),
                delta(json!({"content": start, "tool_calls": null})),
                delta(json!({"content": end})),
                json!({"choices": [{"delta": {}, "finish_reason": "stop"}], "usage": usage}),
            ]
        }
        Api::Gemini => {
            let part =
                |part| json!({"candidates": [{"content": {"role": "model", "parts": [part]}}]});
            let usage = json!({"promptTokenCount": 100, "cachedContentTokenCount": 30,
                               "candidatesTokenCount": 5, "thoughtsTokenCount": 4});
            vec![
                part(json!({"text": "Hm.", "thought": true})),
                part(json!({"text": start})),
                part(json!({"text": end})),
                json!({"candidates": [{"finishReason": "STOP"}], "usageMetadata": usage}),
            ]
        }
    }
}

#[tokio::test]
async fn a_stream_is_put_together_and_its_tokens_are_counted_alike() {
    let ends =
        ["event: message_stop\ndata: {\"type\":\"message_stop\"}\n\n", "data: [DONE]\n\n", ""];
    for (api, end) in APIS.into_iter().zip(ends) {
        let run = review(api, &[Reply::ok(Reply::events(&stream(api)).body + end)]).await;
        assert_eq!(run.passed(), 1);
        let cache_write = if api == Api::Gemini { 0 } else { 10 };
        assert_eq!(
            run.usage,
            Usage { input: 70, cached: 30, output: 9, cache_write, reasoning: 4 },
            "{api:?}"
        );
    }
    assert_eq!(review(Api::Gemini, &[Reply::ok(json!(stream(Api::Gemini)))]).await.passed(), 1);
}

#[tokio::test]
async fn a_reply_that_ends_early_is_cut_off_even_if_its_text_is_whole() {
    for api in APIS {
        let (streamed, whole) = (Reply::events(&stream(api)).body, Reply::clean(api).body);
        let last_event = streamed.rfind("data:").unwrap();
        for cut in [&streamed[..last_event], &streamed[..last_event + 20], &whole[..40], ""] {
            let run = review(api, &[Reply::ok(cut)]).await;
            assert_eq!(run.failed(), (FailureKind::CutOff, 8), "{cut}");
        }
    }
}

#[tokio::test]
async fn an_error_after_the_200_is_still_an_error_and_what_was_spent_counts() {
    let broken = |api, error| {
        let mut events = stream(api);
        *events.last_mut().unwrap() = json!({"type": "error", "error": error});
        Reply::events(&events)
    };
    let overloaded = broken(Api::Anthropic, json!({"type": "overloaded_error", "message": "Busy"}));
    let run = review(Api::Anthropic, &[overloaded, Reply::events(&stream(Api::Anthropic))]).await;
    let both = Usage { input: 140, cached: 60, output: 10, cache_write: 20, reasoning: 4 };
    assert_eq!((run.passed(), run.usage), (2, both));

    for api in APIS {
        let spent = broken(api, json!({"code": 402, "message": "No credit"}));
        assert_eq!(review(api, &[spent]).await.failed(), (FailureKind::QuotaSpent, 1));
    }
}

#[tokio::test]
async fn an_endless_answer_is_given_up_on() {
    let piece = json!({"choices": [{"delta": {"content": "x".repeat(ANSWER_BYTES / 4)}}]});
    let endless_line = format!("data: {}", "x".repeat(ANSWER_BYTES));
    let whole = Reply::says(Api::OpenAi, &endless_line);
    for reply in [Reply::events(&vec![piece; 5]), Reply::ok(endless_line), whole] {
        assert_eq!(review(Api::OpenAi, &[reply]).await.failed(), (FailureKind::AnswerTooLarge, 1));
    }
}

#[tokio::test]
async fn a_reply_in_another_format_points_at_the_settings() {
    for body in ["<!doctype html><p>Sign in", r#"{"choices": 3}"#, "data: hello\n\n"] {
        let run = review(Api::OpenAi, &[Reply::ok(body)]).await;
        assert_eq!(run.failed(), (FailureKind::Unavailable, 1));
        assert!(run.message().ends_with("check `api` and `base_url` in [agents.ada]"));
    }
}

#[tokio::test]
async fn each_servers_word_for_finished_counts() {
    for reason in ["eos", "eos_token", "end_turn", "stop_sequence", "STOP", "COMPLETE"] {
        for api in [Api::OpenAi, Api::Anthropic] {
            assert_eq!(
                review(api, &[Reply::stopped(api, CLEAN, reason)]).await.passed(),
                1,
                "{reason}"
            );
        }
    }
}

fn counting(usage: Value) -> Reply {
    let choice = json!({"message": {"content": CLEAN}, "finish_reason": "stop"});
    Reply::ok(json!({"choices": [choice], "usage": usage}))
}

#[tokio::test]
async fn tokens_are_counted_alike_however_a_compatible_server_reports_them() {
    for usage in [
        json!({"prompt_tokens": 100, "prompt_cache_hit_tokens": 80, "completion_tokens": 9}),
        json!({"prompt_tokens": 20, "cache_read_input_tokens": 80, "completion_tokens": 9}),
        json!({"prompt_tokens": 100, "prompt_tokens_details": {"cached_tokens": 80},
               "completion_tokens": 2, "total_tokens": 109}),
    ] {
        let Usage { input, cached, output, .. } =
            review(Api::OpenAi, &[counting(usage.clone())]).await.usage;
        assert_eq!([input, cached, output], [20, 80, 9], "{usage}");
    }
}

#[tokio::test]
async fn an_answer_from_a_server_that_cut_the_prompt_does_not_count() {
    let review = async |usage| {
        let stub = Stub::start(&[counting(usage)]).await;
        let diff = "   17 + let total = price * count;\n".repeat(2500);
        stub.review_of(&stub.client(Api::OpenAi, |_| {}), diff).await
    };

    let cut = review(json!({"prompt_tokens": 2048})).await;

    assert_eq!((cut.failed(), cut.usage.input), ((FailureKind::PromptTooLarge, 1), 2048));
    assert!(
        cut.message().contains("counted 2048 tokens")
            && cut.message().contains("OLLAMA_CONTEXT_LENGTH")
    );
    for whole in [
        json!({"prompt_tokens": 28_000}),
        json!({"prompt_tokens": 28_000, "prompt_tokens_details": {"cached_tokens": 27_900}}),
        json!({"prompt_tokens": 100, "cache_creation_input_tokens": 27_900}),
        json!({"prompt_tokens": 0, "completion_tokens": 9}),
        Value::Null,
    ] {
        assert_eq!(review(whole.clone()).await.passed(), 1, "{whole}");
    }
}

#[tokio::test]
async fn gemini_goes_on_with_a_long_answer_from_its_token() {
    let (start, end) = CLEAN.split_at(17);
    let first = json!({"content": {"parts": [{"text": start}]}, "finishReason": "CONTINUATION", "continuationToken": "dDE="});
    let script = [Reply::ok(json!({"candidates": [first]})), Reply::says(Api::Gemini, end)];

    let mut run = review(Api::Gemini, &script).await;

    assert_eq!(run.passed(), 2);
    let token = run.sent[1].body.as_object_mut().unwrap().remove("continuationToken");
    assert_eq!((token, &run.sent[1].body), (Some(json!("dDE=")), &run.sent[0].body));
}

#[tokio::test]
async fn a_server_that_falls_silent_before_or_during_its_reply_is_asked_again() {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use axum::body::Body;
    use futures_util::{StreamExt as _, stream};

    let requests = Arc::new(AtomicUsize::new(0));
    let counter = Arc::clone(&requests);
    let reply = async move || match counter.fetch_add(1, Ordering::Relaxed) {
        0 => std::future::pending().await,
        1 => Body::from_stream(
            stream::iter([Ok::<_, String>("data: {}\n\n")]).chain(stream::pending()),
        ),
        _ => Body::from(Reply::clean(Api::OpenAi).body),
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let spec = fixtures::spec(Api::OpenAi, &format!("http://{}", listener.local_addr().unwrap()));
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback(reply)).into_future());
    let mut client = hurried(&spec);
    client.pace.longest_silence = Some(Duration::from_secs(1));

    let attempt =
        agent::review(&client, &spec, &fixtures::review_brief(), &fixtures::workspace()).await;

    assert!(attempt.result.is_ok() && requests.load(Ordering::Relaxed) >= 3);
}
