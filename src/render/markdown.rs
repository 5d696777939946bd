//! Lists and collapsed sections. Their content must be escaped already.

/// A list of at most `max_rows` rows, followed by the number of those left out.
pub fn bullets(mut rows: Vec<String>, max_rows: usize) -> String {
    if rows.len() > max_rows {
        let more = rows.drain(max_rows..).count();
        rows.push(format!("{more} more; `rallygate status --json` lists all"));
    }
    rows.iter().map(|row| format!("- {row}")).collect::<Vec<_>>().join("\n")
}

/// A collapsed section. Empty if the body is.
pub fn folded(label: &str, body: String) -> String {
    if body.is_empty() {
        body
    } else {
        format!("<details><summary>{label}</summary>\n\n{body}\n\n</details>")
    }
}
