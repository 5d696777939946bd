//! Chat Completions, with the quirks of one of its servers.

use super::*;

pub fn answer(asked: &Asked<'_>) -> Answer {
    refuse(asked)?;
    let (body, quirks) = (asked.body, asked.quirks);
    let is_bound = quirks == Quirks::Vllm && body["response_format"].is_object();
    let may_call = !asked.list("tools").is_empty() && body["tool_choice"] != "none" && !is_bound;

    let mut deltas = vec![json!({"role": "assistant", "content": ""})];
    deltas.extend(reasoning(quirks));
    let finish = match asked.decide(may_call) {
        Move::Say(text) => {
            deltas.extend(halves(&text).map(|text| json!({"content": text})));
            "stop"
        }
        Move::Call(name, arguments) => {
            let (arguments, id) = (arguments.to_string(), format!("call{:05}", asked.number));
            let [first, rest] =
                if quirks == Quirks::Mistral { [&arguments, ""] } else { halves(&arguments) };
            let function = json!({"name": name, "arguments": first});
            deltas.push(json!({"tool_calls": [{"index": 0, "id": id, "type": "function", "function": function}]}));
            if !rest.is_empty() {
                deltas.push(json!({"tool_calls": [{"index": 0, "function": {"arguments": rest}}]}));
            }
            "tool_calls"
        }
    };

    let chunk = |delta: Value, finish: Option<&str>| {
        let choice = json!({"index": 0, "delta": delta, "finish_reason": finish});
        json!({"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 1, "model": body["model"], "choices": [choice]})
    };
    let mut chunks: Vec<Value> = deltas.into_iter().map(|delta| chunk(delta, None)).collect();
    let mut last = chunk(json!({}), Some(finish));
    if quirks == Quirks::Mistral || body["stream_options"]["include_usage"] == true {
        last["usage"] = usage(asked);
    }
    chunks.extend([last, json!("[DONE]")]);
    Ok(chunks)
}

fn refuse(asked: &Asked<'_>) -> Answer {
    let (body, messages) = (asked.body, asked.list("messages"));
    let mut turns = messages.iter().filter(|message| message["tool_calls"].is_array());
    let follows_tool = |pair: &[Value]| pair[0]["role"] == "tool" && pair[1]["role"] == "user";
    match asked.quirks {
        Quirks::OpenAi if !asked.list("tools").is_empty() => openai_error(
            "Function tools with reasoning_effort are not supported for this model in \
             /v1/chat/completions. To use function tools, use /v1/responses or set reasoning_effort to 'none'.",
            "reasoning_effort",
        ),
        Quirks::OpenAi if body["max_tokens"].is_number() => openai_error(
            "'max_tokens' is not supported. Use 'max_completion_tokens' instead.",
            "max_tokens",
        ),
        Quirks::OpenRouter
            if turns.any(|turn| {
                turn["reasoning_details"] != json!([detail(&THOUGHT.concat(), true)])
            }) =>
        {
            let raw = json!({"type": "error", "error": {"message": "Invalid `signature` in `thinking` block"}});
            let metadata = json!({"raw": raw.to_string(), "provider_name": "Anthropic"});
            Err((
                400,
                json!({"error": {"code": 400, "message": "Provider returned error", "metadata": metadata}}),
            ))
        }
        Quirks::DeepSeek if body["response_format"]["type"] == "json_schema" => {
            openai_error("This response_format type is unavailable now", "")
        }
        Quirks::DeepSeek if turns.any(|turn| turn["reasoning_content"] != THOUGHT.concat()) => {
            openai_error(
                "The `reasoning_content` in the thinking mode must be passed back to the API.",
                "",
            )
        }
        Quirks::Mistral if body["stream_options"].is_object() => {
            let fault = json!({"type": "extra_forbidden", "loc": ["body", "stream_options"], "msg": "Extra inputs are not permitted"});
            Err((
                422,
                json!({"object": "error", "message": {"detail": [fault]}, "type": "invalid_request_error"}),
            ))
        }
        Quirks::Mistral if messages.windows(2).any(follows_tool) => {
            openai_error("Unexpected role 'user' after role 'tool'", "")
        }
        Quirks::Mistral
            if turns.any(|turn| turn["content"][0] != thinking(&THOUGHT.concat(), true)) =>
        {
            openai_error("Invalid signature in a thinking chunk", "")
        }
        _ => Ok(Vec::new()),
    }
}

fn reasoning(quirks: Quirks) -> Vec<Value> {
    let [start, end] = THOUGHT;
    match quirks {
        Quirks::OpenRouter => [detail(start, false), detail(end, false), detail("", true)]
            .map(|piece| json!({"reasoning_details": [piece]}))
            .into(),
        Quirks::Mistral => [thinking(start, false), thinking(end, true)]
            .map(|piece| json!({"content": [piece]}))
            .into(),
        Quirks::DeepSeek => THOUGHT.map(|text| json!({"reasoning_content": text})).into(),
        Quirks::Vllm => {
            ["<think>", start, end, "</think>\n"].map(|text| json!({"content": text})).into()
        }
        Quirks::OpenAi | Quirks::Ollama | Quirks::Xai => Vec::new(),
    }
}

fn detail(text: &str, is_signed: bool) -> Value {
    signed(
        json!({"type": "reasoning.text", "index": 0, "format": "anthropic-claude-v1", "text": text}),
        is_signed,
    )
}

fn thinking(text: &str, is_signed: bool) -> Value {
    signed(json!({"type": "thinking", "thinking": [{"type": "text", "text": text}]}), is_signed)
}

fn signed(mut block: Value, is_signed: bool) -> Value {
    if is_signed {
        block["signature"] = signature(THOUGHT).into();
    }
    block
}

fn usage(asked: &Asked<'_>) -> Value {
    let context = if asked.quirks == Quirks::Ollama { OLLAMA_CONTEXT } else { usize::MAX };
    let apart = if asked.quirks == Quirks::Xai { REASONING_TOKENS } else { 0 };
    let prompt = asked.input_tokens().min(context);
    json!({
        "prompt_tokens": prompt, "prompt_tokens_details": {"cached_tokens": CACHE_TOKENS},
        "completion_tokens": OUTPUT_TOKENS - apart, "total_tokens": prompt + OUTPUT_TOKENS,
        "completion_tokens_details": {"reasoning_tokens": REASONING_TOKENS},
    })
}
