//! Helpers for JSON whose exact shape differs between servers.

use serde_json::{Map, Value};

pub type Object = Map<String, Value>;

/// Adds a streamed piece to an object: text and lists grow, and other values are replaced.
pub fn grow(object: &mut Object, key: String, piece: Value) -> usize {
    let size = weight(&piece);
    match (object.entry(key).or_insert(Value::Null), piece) {
        (_, Value::Null) => {}
        (Value::String(text), Value::String(more)) => text.push_str(&more),
        (Value::Array(list), Value::Array(more)) => list.extend(more),
        (slot, piece) => *slot = piece,
    }
    size
}

/// Roughly the bytes that a value holds.
pub fn weight(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len(),
        Value::Array(list) => list.iter().map(|item| 8 + weight(item)).sum(),
        Value::Object(object) => object.iter().map(|(key, item)| key.len() + weight(item)).sum(),
        _ => 0,
    }
}

/// The string at a JSON pointer, or an empty one.
pub fn text_at<'a>(value: &'a Value, pointer: &str) -> &'a str {
    value.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
}

/// The count at a JSON pointer, or zero.
pub fn count_at(value: &Value, pointer: &str) -> u64 {
    value.pointer(pointer).and_then(Value::as_u64).unwrap_or_default()
}

/// Merges `extra` into `body`: objects key by key, and any other value by replacing it.
pub fn merge(body: &mut Value, extra: &Object) {
    for (key, value) in extra {
        match (&mut body[key], value) {
            (own @ Value::Object(_), Value::Object(more)) => merge(own, more),
            (own, value) => *own = value.clone(),
        }
    }
}
