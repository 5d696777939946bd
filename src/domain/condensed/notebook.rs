//! Shows a Jupyter notebook as its cells' sources and its settings, without outputs.

use serde_json::{Map, Value};

use super::condensation::{Condensation, pretty};

/// The fields of a cell that running it writes, and its pictures.
const LEFT_OUT: [&str; 4] = ["outputs", "execution_count", "id", "attachments"];

pub fn condense(old: &str, new: &str) -> Option<Condensation> {
    Some(Condensation { notes: Vec::new(), old: text(old)?, new: text(new)? })
}

fn text(json: &str) -> Option<String> {
    if json.is_empty() {
        return Some(String::new());
    }
    let mut notebook: Map<String, Value> = serde_json::from_str(json).ok()?;
    let Value::Array(cells) = notebook.shift_remove("cells")? else { return None };
    // The state of widgets is output too.
    if let Some(Value::Object(metadata)) = notebook.get_mut("metadata") {
        metadata.shift_remove("widgets");
    }
    let cells: Option<String> = cells.into_iter().map(cell).collect();
    Some(format!("{}[notebook settings]\n{}", cells?, pretty(&notebook.into())))
}

fn cell(cell: Value) -> Option<String> {
    let Value::Object(mut fields) = cell else { return None };
    let kind = fields.shift_remove("cell_type")?;
    let source = match fields.shift_remove("source")? {
        Value::String(text) => text,
        Value::Array(lines) => lines.iter().map(Value::as_str).collect::<Option<String>>()?,
        _ => return None,
    };
    fields.retain(|key, value| !LEFT_OUT.contains(&key.as_str()) && !pretty(value).is_empty());
    let rest = if fields.is_empty() { String::new() } else { format!(" {}", Value::from(fields)) };
    // The indent keeps a line of source from passing for the start of a cell.
    let source: String = source.split_terminator('\n').map(|line| format!("  {line}\n")).collect();
    Some(format!("[{} cell{rest}]\n{source}", kind.to_string().trim_matches('"')))
}

/// The first line of a quote from a cell, as the notebook's JSON spells it.
pub fn as_stored(quote: &str) -> String {
    let line = quote.lines().map(str::trim).find(|line| !line.is_empty()).unwrap_or_default();
    let json = Value::from(line).to_string();
    json[1..json.len() - 1].into()
}
