//! Models that read the repository before they answer.

use super::*;
use crate::agent::api::conversation::TOOL_TURNS;

pub fn reads(api: Api, path: &str) -> Reply {
    let input = json!({"path": path});
    Reply::ok(match api {
        Api::Anthropic => json!({
            "content": [{"type": "tool_use", "id": "c1", "name": "read", "input": input}],
            "stop_reason": "tool_use",
        }),
        Api::OpenAi => {
            let call =
                json!({"id": "c1", "function": {"name": "read", "arguments": input.to_string()}});
            json!({"choices": [{"message": {"tool_calls": [call]}, "finish_reason": "tool_calls"}]})
        }
        Api::Gemini => {
            let parts = [json!({"functionCall": {"name": "read", "args": input}})];
            json!({"candidates": [{"content": {"parts": parts}, "finishReason": "STOP"}]})
        }
    })
}

fn forbids_calls(sent: &Sent) -> bool {
    let choice = sent.body.get("tool_choice").or(sent.body.get("toolConfig"));
    choice.is_some_and(|choice| choice.to_string().to_lowercase().contains("none"))
}

#[tokio::test]
async fn anthropic_gets_its_thinking_back_and_a_cache_mark_on_the_tail() {
    let start = |index, block| json!({"type": "content_block_start", "index": index, "content_block": block});
    let delta =
        |index, delta| json!({"type": "content_block_delta", "index": index, "delta": delta});
    let turn = Reply::events(&[
        start(0, json!({"type": "thinking", "thinking": "", "signature": ""})),
        delta(0, json!({"type": "thinking_delta", "thinking": "Which fee?"})),
        delta(0, json!({"type": "signature_delta", "signature": "s1"})),
        start(1, json!({"type": "text", "text": ""})),
        start(2, json!({"type": "tool_use", "id": "c1", "name": "read", "input": {}})),
        delta(2, json!({"type": "input_json_delta", "partial_json": "{\"path\": \"src/"})),
        delta(2, json!({"type": "input_json_delta", "partial_json": "fee.rs\"}"})),
        json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"}}),
    ]);
    let run = review(Api::Anthropic, &[turn, Reply::clean(Api::Anthropic)]).await;
    assert_eq!(run.passed(), 2);
    let body = &run.sent[1].body;
    let content = json!([
        {"type": "thinking", "thinking": "Which fee?", "signature": "s1"},
        {"type": "tool_use", "id": "c1", "name": "read", "input": {"path": "src/fee.rs"}},
    ]);
    assert_eq!(body["messages"][1], json!({"role": "assistant", "content": content}));
    let result = &body["messages"][2]["content"][0];
    assert_eq!((&result["tool_use_id"], &result["is_error"]), (&json!("c1"), &json!(false)));
    assert!(result["content"].as_str().unwrap().contains("1   const PERCENT"));
    assert!(result["cache_control"].is_object());
    assert_eq!(body.to_string().matches("cache_control").count(), 3);
}

#[tokio::test]
async fn openai_calls_are_put_together_from_interleaved_pieces() {
    let piece = |call| json!({"choices": [{"delta": {"tool_calls": [call]}}]});
    let turn = Reply::events(&[
        piece(
            json!({"index": 0, "id": "c1", "extra_content": "s1", "function": {"name": "search"}}),
        ),
        piece(json!({"index": 1, "id": "c2", "function": {"name": "read", "arguments": "{oops"}})),
        piece(json!({"index": 0, "function": {"arguments": "{\"query\":"}})),
        piece(json!({"index": 0, "function": {"arguments": "\"percent\"}"}})),
        piece(json!({"index": 0, "id": "c3", "function": {"name": "list", "arguments": ""}})),
        json!({"choices": [{"delta": {}, "finish_reason": "tool_calls"}]}),
    ]);
    let run = review(Api::OpenAi, &[turn, Reply::clean(Api::OpenAi)]).await;
    assert_eq!(run.passed(), 2);
    let messages = run.sent[1].body["messages"].as_array().unwrap();
    let function = json!({"name": "search", "arguments": "{\"query\":\"percent\"}"});
    assert_eq!(
        messages[2]["tool_calls"][0],
        json!({"id": "c1", "type": "function", "function": function, "extra_content": "s1"})
    );
    let results = [("c1", "src/fee.rs:1:const"), ("c2", "arguments are not valid"), ("c3", "src/")];
    assert_eq!(messages.len(), 6);
    for (message, (id, words)) in messages[3..].iter().zip(results) {
        assert_eq!((&message["role"], &message["tool_call_id"]), (&json!("tool"), &json!(id)));
        assert!(message["content"].as_str().unwrap().contains(words), "{message}");
    }
}

#[tokio::test]
async fn gemini_gets_its_signature_back_and_a_refusal_as_an_error() {
    let parts = json!([
        {"functionCall": {"id": "c1", "name": "read", "args": {"path": "src/fee.rs"}}, "thoughtSignature": "s1"},
        {"functionCall": {"name": "read", "args": {"path": "../outside"}}},
    ]);
    let turn = Reply::events(&[
        json!({"candidates": [{"content": {"parts": parts}}]}),
        json!({"candidates": [{"content": {"parts": [{"text": ""}]}, "finishReason": "STOP"}]}),
    ]);
    let run = review(Api::Gemini, &[turn, Reply::clean(Api::Gemini)]).await;
    assert_eq!(run.passed(), 2);
    let contents = &run.sent[1].body["contents"];
    assert_eq!(contents[1], json!({"role": "model", "parts": parts}));
    let [read, refused] = [0, 1].map(|nth| &contents[2]["parts"][nth]["functionResponse"]);
    assert_eq!((read.get("id"), refused.get("id")), (Some(&json!("c1")), None));
    assert!(read["response"]["output"].as_str().unwrap().contains("PERCENT"));
    assert!(refused["response"]["error"].as_str().unwrap().starts_with("Refused"));
}

#[tokio::test]
async fn a_model_that_keeps_reading_is_made_to_answer() {
    for api in APIS {
        let mut script = vec![reads(api, "src/fee.rs"); TOOL_TURNS];
        script.push(Reply::clean(api));
        let run = review(api, &script).await;
        assert_eq!(run.passed(), TOOL_TURNS + 1);
        assert_eq!(run.sent.iter().position(forbids_calls), Some(TOOL_TURNS));
        let body = &run.sent[TOOL_TURNS].body;
        let last =
            body.get("messages").unwrap_or(&body["contents"]).as_array().unwrap().last().unwrap();
        let remark = ["/content/1/text", "/content", "/parts/1/text"][api as usize];
        assert_eq!(last["role"], "user");
        assert!(last.pointer(remark).unwrap().as_str().unwrap().starts_with("No more tool calls"));
        assert_eq!(body.to_string().matches("No more tool calls").count(), 1);
    }
}

#[tokio::test]
async fn a_model_that_never_answers_fails() {
    let run = review(Api::OpenAi, &[reads(Api::OpenAi, "src/fee.rs")]).await;
    assert_eq!(run.failed(), (FailureKind::Malformed, 2 * (TOOL_TURNS + 2)));
}

#[tokio::test]
async fn results_leave_room_for_the_answer_in_a_small_context() {
    let script = [reads(Api::OpenAi, "long.txt"), Reply::clean(Api::OpenAi)];
    let run = review_with(Api::OpenAi, &script, |spec| spec.context_tokens = Some(6000)).await;
    assert_eq!(run.passed(), 2);
    let messages = run.sent[1].body["messages"].as_array().unwrap();
    let bytes: usize =
        messages.iter().filter_map(|said| said["content"].as_str()).map(str::len).sum();
    assert!((12_000..=4500 * 3).contains(&bytes), "{bytes}");
    assert!(forbids_calls(&run.sent[1]));
}

#[tokio::test]
async fn results_that_overflow_an_unknown_context_are_taken_back() {
    let overflow = Reply::error(400, json!({"code": "context_length_exceeded"}));
    let [short, long] = ["src/fee.rs", "long.txt"].map(|path| reads(Api::OpenAi, path));
    let script = [short, long, overflow, Reply::clean(Api::OpenAi)];
    let run = review(Api::OpenAi, &script).await;
    assert_eq!((run.passed(), &run.lost[..]), (4, &[][..]));
    let last = run.sent[3].body.to_string();
    assert!(
        forbids_calls(&run.sent[3])
            && last.contains("PERCENT")
            && !last.contains("again and again")
    );
    assert_eq!(review(Api::OpenAi, &script[..3]).await.failed(), (FailureKind::PromptTooLarge, 4));

    let without_any = review(Api::OpenAi, &script[1..]).await;
    assert_eq!((without_any.passed(), without_any.lost), (3, vec![LostAbility::NoRoomForTools]));
}

#[tokio::test]
async fn tools_are_left_out_when_turned_off_and_lost_when_nothing_would_fit() {
    for api in APIS {
        let off = review_with(api, &[Reply::clean(api)], without_tools).await;
        assert_eq!(
            (off.passed(), off.sent[0].body.get("tools"), &off.lost[..]),
            (1, None, &[][..])
        );
        let small =
            review_with(api, &[Reply::clean(api)], |spec| spec.context_tokens = Some(2000)).await;
        assert_eq!((small.passed(), small.sent[0].body.get("tools")), (1, None));
        assert_eq!(small.lost, [LostAbility::NoRoomForTools]);
    }
}

#[tokio::test]
async fn a_broken_stream_repeats_its_own_turn_and_no_other() {
    for api in APIS {
        let broken = Reply::ok(&Reply::clean(api).body[..40]);
        let run = review(api, &[reads(api, "src/fee.rs"), broken, Reply::clean(api)]).await;
        assert_eq!((run.passed(), &run.sent[1].body), (3, &run.sent[2].body));
    }
}

#[tokio::test]
async fn a_history_that_the_server_no_longer_takes_starts_anew_with_what_was_read() {
    let api = Api::Anthropic;
    let moved = objection("messages.1.content.0: Invalid `signature` in `thinking` block");
    let run = review(api, &[reads(api, "src/fee.rs"), moved, Reply::clean(api)]).await;
    assert_eq!(run.passed(), 3);
    let body = &run.sent[2].body;
    assert_eq!(
        (body["messages"].as_array().unwrap().len(), &body["thinking"]["type"]),
        (1, &json!("adaptive"))
    );
    assert!(body.to_string().contains("PERCENT"));
}

#[tokio::test]
async fn reasoning_that_was_streamed_in_pieces_goes_back_in_whole_blocks() {
    let delta = |delta| json!({"choices": [{"delta": delta}]});
    let detail = |detail| delta(json!({"reasoning_details": [detail]}));
    let thought = |text| json!([{"type": "text", "text": text}]);
    let sealed = |id| json!({"type": "reasoning.encrypted", "index": 0, "id": id, "data": id});
    let call = json!({"index": 0, "id": "c1", "function": {"name": "list"}});
    let turn = Reply::events(&[
        detail(
            json!({"type": "reasoning.text", "index": 0, "format": "f", "text": "Which ", "signature": ""}),
        ),
        detail(json!({"type": "reasoning.text", "index": 1, "text": "Other"})),
        detail(json!({"type": "reasoning.text", "index": 0, "format": "f", "text": "fee?"})),
        detail(json!({"type": "reasoning.text", "index": 0, "signature": "s1"})),
        detail(sealed("a")),
        detail(sealed("b")),
        delta(json!({"content": [{"type": "thinking", "thinking": thought("H")}]})),
        delta(
            json!({"content": [{"type": "thinking", "thinking": thought("m."), "signature": "s2"}]}),
        ),
        delta(json!({"content": "Looking."})),
        json!({"choices": [{"delta": {"tool_calls": [call]}, "finish_reason": "tool_calls"}]}),
    ]);

    let run = review(Api::OpenAi, &[turn, Reply::clean(Api::OpenAi)]).await;

    let message = &run.sent[1].body["messages"][2];
    let signed = json!({"type": "reasoning.text", "index": 0, "format": "f", "text": "Which fee?", "signature": "s1"});
    let other = json!({"type": "reasoning.text", "index": 1, "text": "Other"});
    assert_eq!(message["reasoning_details"], json!([signed, other, sealed("a"), sealed("b")]));
    let thinking = json!({"type": "thinking", "thinking": thought("Hm."), "signature": "s2"});
    assert_eq!(message["content"], json!([thinking, {"type": "text", "text": "Looking."}]));
}

#[tokio::test]
async fn a_server_that_takes_tools_or_a_schema_gets_one_after_the_other() {
    let api = Api::Gemini;
    let words = "Function calling with a response mime type: 'application/json' is unsupported";
    let script = [
        Reply::error(400, json!({"message": words})),
        reads(api, "src/fee.rs"),
        Reply::says(api, "It all looks fine."),
        Reply::clean(api),
    ];
    let run = review(api, &script).await;
    assert_eq!(run.passed(), 4);
    let has = |sent: &Sent| {
        ["/tools", "/generationConfig/responseJsonSchema"].map(|at| sent.body.pointer(at).is_some())
    };
    let asked: Vec<_> = run.sent.iter().map(has).collect();
    assert_eq!(asked, [[true, true], [true, false], [true, false], [false, true]]);
    let anew = run.sent[3].body["contents"].as_array().unwrap();
    assert_eq!((anew.len(), &run.lost[..]), (1, &[][..]));
    assert!(["PERCENT", "It all looks fine."].iter().all(|it| anew[0].to_string().contains(it)));
}
