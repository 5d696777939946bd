//! Responses. With `store: false`, reasoning must come back in its final encrypted form.

use super::*;

pub fn answer(asked: &Asked<'_>) -> Answer {
    let (body, input, number) = (asked.body, asked.list("input"), asked.number);
    let is_stored = body["store"] != false;
    for (at, item) in input.iter().enumerate() {
        let is_sealed = item["encrypted_content"] == signature(item["id"].as_str());
        if item["type"] == "reasoning" && !is_stored && !is_sealed {
            return openai_error("The encrypted content could not be verified.", "input");
        }
        let has_reasoning = input[..at].iter().rev().take(2).any(|it| it["type"] == "reasoning");
        if item["type"] == "function_call" && item["id"].is_string() && !has_reasoning && !is_stored
        {
            return openai_error(
                "A function_call was provided without its required reasoning item.",
                "input",
            );
        }
        let answers =
            |it: &Value| it["type"] == "function_call_output" && it["call_id"] == item["call_id"];
        if item["type"] == "function_call" && !input[at..].iter().any(answers) {
            return openai_error("No tool output found for function call.", "input");
        }
    }
    if asked.list("tools").iter().any(|tool| !tool["name"].is_string()) {
        return openai_error("Missing required parameter: 'tools[0].name'.", "tools[0].name");
    }

    let id = format!("rs_{number}");
    let mut items = vec![
        json!({"type": "reasoning", "id": id, "summary": [], "encrypted_content": signature(Some(&*id))}),
    ];
    let message = |phase, text: &str| {
        let content = [json!({"type": "output_text", "text": text, "annotations": []})];
        json!({"type": "message", "id": format!("msg_{number}"), "role": "assistant", "status": "completed", "phase": phase, "content": content})
    };
    match asked.decide(!asked.list("tools").is_empty() && body["tool_choice"] != "none") {
        Move::Say(text) => items.push(message("final_answer", &text)),
        Move::Call(name, arguments) => items.extend([
            message("commentary", "I will look that up."),
            json!({
                "type": "function_call", "id": format!("fc_{number}"), "call_id": format!("call_{number}"),
                "name": name, "arguments": arguments.to_string(), "status": "completed",
            }),
        ]),
    }

    let mut response = json!({
        "id": format!("resp_{number}"), "object": "response", "created_at": 1, "model": body["model"],
        "status": "in_progress", "output": [], "parallel_tool_calls": true, "tool_choice": "auto", "tools": [],
    });
    let mut events = vec![json!({"type": "response.created", "response": response})];
    events.extend(items.iter().enumerate().flat_map(|(index, item)| item_events(index, item)));
    response["status"] = "completed".into();
    response["output"] = items.into();
    response["usage"] = json!({
        "input_tokens": asked.input_tokens(),
        "input_tokens_details": {"cached_tokens": CACHE_TOKENS, "cache_write_tokens": CACHE_TOKENS},
        "output_tokens": OUTPUT_TOKENS, "output_tokens_details": {"reasoning_tokens": REASONING_TOKENS},
        "total_tokens": asked.input_tokens() + OUTPUT_TOKENS,
    });
    events.push(json!({"type": "response.completed", "response": response}));
    for (number, event) in events.iter_mut().enumerate() {
        event["sequence_number"] = number.into();
    }
    Ok(events)
}

/// An item is added in part, grows, and is done.
fn item_events(index: usize, item: &Value) -> Vec<Value> {
    let mut partial = item.clone();
    let mut events = match item["type"].as_str().unwrap() {
        "reasoning" => {
            partial["encrypted_content"] = "partial".into();
            Vec::new()
        }
        "function_call" => {
            partial["arguments"] = "".into();
            let delta =
                |text| json!({"type": "response.function_call_arguments.delta", "delta": text});
            halves(item["arguments"].as_str().unwrap()).map(delta).into()
        }
        _ => {
            partial["content"] = json!([]);
            let part = json!({"type": "output_text", "text": "", "annotations": []});
            let added =
                json!({"type": "response.content_part.added", "content_index": 0, "part": part});
            let delta = |text| json!({"type": "response.output_text.delta", "content_index": 0, "delta": text, "logprobs": []});
            [added]
                .into_iter()
                .chain(halves(item["content"][0]["text"].as_str().unwrap()).map(delta))
                .collect()
        }
    };
    events.iter_mut().for_each(|event| event["item_id"] = item["id"].clone());
    events.insert(0, json!({"type": "response.output_item.added", "item": partial}));
    events.push(json!({"type": "response.output_item.done", "item": item}));
    events.iter_mut().for_each(|event| event["output_index"] = index.into());
    events
}
