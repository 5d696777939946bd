//! The shorter form of the change to one file.

/// What a reviewer is shown in place of the diff of a file's own lines.
pub struct Condensation {
    /// Sentences about what has changed.
    pub notes: Vec<String>,
    /// The rest of the file before and after the change, to be compared line by line.
    pub old: String,
    pub new: String,
}

/// JSON on several lines, or nothing for an empty value.
pub fn pretty(value: &serde_json::Value) -> String {
    let is_empty = value.is_null() || value.as_object().is_some_and(|it| it.is_empty());
    if is_empty { String::new() } else { format!("{value:#}\n") }
}
