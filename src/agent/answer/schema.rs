//! The JSON Schemas of the answers, in the subset that every provider enforces.
//!
//! Every field is required, an optional one may be null, and there are no bounds or references. A
//! model writes fields in this order, so grounds come before conclusions.

use serde_json::{Map, Value, json};

use super::json::parse;

/// Whether the text holds an answer with the fields and types of one of these schemas.
pub fn fits(text: &str, schema: &Value) -> bool {
    parse(text).is_ok_and(|value| conforms(&value, schema))
}

/// A missing field counts as null, and unknown fields are allowed, as when an answer is read.
fn conforms(value: &Value, schema: &Value) -> bool {
    if let Some(choices) = schema["anyOf"].as_array() {
        return choices.iter().any(|choice| conforms(value, choice));
    }
    match (schema["type"].as_str().unwrap_or_default(), value) {
        ("object", Value::Object(_)) => {
            let mut fields = schema["properties"].as_object().into_iter().flatten();
            fields.all(|(name, field)| conforms(&value[name], field))
        }
        ("array", Value::Array(items)) => items.iter().all(|item| conforms(item, &schema["items"])),
        ("string", Value::String(_)) => {
            schema["enum"].as_array().is_none_or(|all| all.contains(value))
        }
        ("integer", number) => number.is_u64(),
        ("null", other) => other.is_null(),
        _ => false,
    }
}

pub fn review() -> Value {
    let finding = object([
        ("path", string()),
        ("line", integer()),
        ("quote", string()),
        ("title", string()),
        ("body", string()),
        ("related", or_null(list(citation()))),
        ("severity", one_of(&["blocker", "should", "nit"])),
        ("suggestion", or_null(string())),
    ]);
    object([("findings", list(finding)), ("summary", string())])
}

pub fn judge() -> Value {
    let ruling = object([
        ("id", string()),
        ("reason", string()),
        ("evidence", or_null(citation())),
        ("decision", one_of(&["accepted", "rejected", "deferred", "duplicate", "fixed"])),
        ("duplicateOf", or_null(string())),
    ]);
    object([("rulings", list(ruling))])
}

pub fn implement() -> Value {
    object([("summary", string())])
}

pub fn triage() -> Value {
    object([
        ("reply", string()),
        ("outcome", one_of(&["fix", "answer", "acknowledge", "ask"])),
        ("decision", one_of(&["accepted", "rejected", "deferred"])),
        ("options", or_null(list(string()))),
    ])
}

fn citation() -> Value {
    object([("path", string()), ("line", integer()), ("quote", string())])
}

fn object<const N: usize>(fields: [(&str, Value); N]) -> Value {
    let required: Vec<&str> = fields.iter().map(|(name, _)| *name).collect();
    let properties: Map<_, _> =
        fields.into_iter().map(|(name, schema)| (name.to_owned(), schema)).collect();
    json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
}

fn list(item: Value) -> Value {
    json!({"type": "array", "items": item})
}

fn or_null(schema: Value) -> Value {
    json!({"anyOf": [schema, {"type": "null"}]})
}

fn one_of(values: &[&str]) -> Value {
    json!({"type": "string", "enum": values})
}

fn string() -> Value {
    json!({"type": "string"})
}

fn integer() -> Value {
    json!({"type": "integer"})
}
