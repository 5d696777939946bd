//! `streamGenerateContent`. A function call must come back with its signature.

use super::*;

pub fn answer(asked: &Asked<'_>) -> Answer {
    let parts = asked.list("contents").iter().flat_map(|content| list(&content["parts"]));
    let mut calls = parts.filter(|part| part["functionCall"].is_object());
    if calls
        .any(|part| part["thoughtSignature"] != signature(part["functionCall"]["name"].as_str()))
    {
        let message = "Function call is missing a thought_signature in functionCall parts.";
        return Err((
            400,
            json!({"error": {"code": 400, "message": message, "status": "INVALID_ARGUMENT"}}),
        ));
    }

    let mode = &asked.body["toolConfig"]["functionCallingConfig"]["mode"];
    let mut parts = vec![json!({"text": THOUGHT.concat(), "thought": true})];
    match asked.decide(!asked.list("tools").is_empty() && mode != "NONE") {
        Move::Say(text) => parts.extend(halves(&text).map(|text| json!({"text": text}))),
        Move::Call(name, args) => {
            let call = json!({"name": name, "args": args});
            parts.push(json!({"functionCall": call, "thoughtSignature": signature(Some(name))}));
        }
    }
    parts.push(json!({"text": ""}));
    let chunk =
        |part| json!({"candidates": [{"index": 0, "content": {"role": "model", "parts": [part]}}]});
    let mut chunks: Vec<Value> = parts.into_iter().map(chunk).collect();
    let last = chunks.last_mut().unwrap();
    last["candidates"][0]["finishReason"] = "STOP".into();
    last["usageMetadata"] = json!({
        "promptTokenCount": asked.input_tokens(), "cachedContentTokenCount": CACHE_TOKENS,
        "candidatesTokenCount": OUTPUT_TOKENS - REASONING_TOKENS, "thoughtsTokenCount": REASONING_TOKENS,
        "totalTokenCount": asked.input_tokens() + OUTPUT_TOKENS,
    });
    Ok(chunks)
}
