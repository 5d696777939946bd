//! Messages. A thinking block's signature covers the system prompt, the tools and all before it.

use super::*;

pub fn answer(asked: &Asked<'_>, is_vertex: bool) -> Answer {
    let (body, messages) = (asked.body, asked.list("messages"));
    let refuse = |message: &str| {
        let error = json!({"type": "invalid_request_error", "message": message});
        Err((400, json!({"type": "error", "error": error})))
    };
    if body["model"].is_string() == is_vertex || body["anthropic_version"].is_string() != is_vertex
    {
        return refuse("Vertex takes anthropic_version in place of model, and nobody else does");
    }
    if body.to_string().matches("\"cache_control\"").count() > 4 {
        return refuse("A maximum of 4 blocks with cache_control may be provided");
    }
    for (at, message) in messages.iter().enumerate().filter(|(_, it)| it["role"] == "assistant") {
        let blocks = list(&message["content"]);
        let first = blocks.first().unwrap_or(&Value::Null);
        if first["thinking"] != THOUGHT.concat()
            || first["signature"] != sign(body, &messages[..at])
        {
            return refuse(
                "Invalid `signature` in `thinking` block: it is bound to a different conversation",
            );
        }
        let results = messages.get(at + 1).map_or(&[][..], |next| list(&next["content"]));
        let calls = blocks.iter().filter(|block| block["type"] == "tool_use");
        if !calls
            .enumerate()
            .all(|(nth, call)| results.get(nth).is_some_and(|it| it["tool_use_id"] == call["id"]))
        {
            return refuse(
                "`tool_use` ids were found without `tool_result` blocks immediately after",
            );
        }
    }

    let may_call = !asked.list("tools").is_empty() && body["tool_choice"]["type"] != "none";
    let (block, deltas, stop) = match asked.decide(may_call) {
        Move::Say(text) => (
            json!({"type": "text", "text": ""}),
            halves(&text).map(|text| json!({"type": "text_delta", "text": text})),
            "end_turn",
        ),
        Move::Call(name, input) => (
            json!({"type": "tool_use", "id": format!("toolu_{}", asked.number), "name": name, "input": {}}),
            halves(&input.to_string())
                .map(|json| json!({"type": "input_json_delta", "partial_json": json})),
            "tool_use",
        ),
    };
    let usage = json!({
        "input_tokens": asked.input_tokens().saturating_sub(2 * CACHE_TOKENS), "output_tokens": 1,
        "cache_creation_input_tokens": CACHE_TOKENS, "cache_read_input_tokens": CACHE_TOKENS,
    });
    let message = json!({
        "id": format!("msg_{}", asked.number), "type": "message", "role": "assistant", "model": "claude",
        "content": [], "stop_reason": null, "stop_sequence": null, "usage": usage,
    });
    let mut thinking =
        THOUGHT.map(|text| json!({"type": "thinking_delta", "thinking": text})).to_vec();
    thinking.push(json!({"type": "signature_delta", "signature": sign(body, messages)}));
    let blocks = [
        (json!({"type": "thinking", "thinking": "", "signature": ""}), thinking),
        (block, deltas.into()),
    ];

    let mut events = vec![json!({"type": "message_start", "message": message})];
    for (index, (block, deltas)) in blocks.into_iter().enumerate() {
        events.push(json!({"type": "content_block_start", "index": index, "content_block": block}));
        events.extend(
            deltas.iter().map(
                |delta| json!({"type": "content_block_delta", "index": index, "delta": delta}),
            ),
        );
        events.push(json!({"type": "content_block_stop", "index": index}));
    }
    let usage = json!({"output_tokens": OUTPUT_TOKENS, "output_tokens_details": {"thinking_tokens": REASONING_TOKENS}});
    events.push(json!({"type": "message_delta", "delta": {"stop_reason": stop, "stop_sequence": null}, "usage": usage}));
    events.push(json!({"type": "message_stop"}));
    Ok(events)
}

/// Cache marks may move.
fn sign(body: &Value, earlier: &[Value]) -> String {
    let signed = json!([body["system"], body["tools"], earlier]).to_string();
    signature(signed.replace(r#","cache_control":{"type":"ephemeral"}"#, ""))
}
