//! Plurals and lists in English.

/// `1 file`, `2 files`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// `a`, `a and b`, `a, b and c`; a long list ends in how many more there are.
pub fn list<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    const MAX_ITEMS: usize = 10;
    let mut items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    if items.len() > MAX_ITEMS {
        let more = items.drain(MAX_ITEMS - 1..).count();
        items.push(format!("{more} more"));
    }
    joined(&items, "and")
}

/// `a, b or c`, if the conjunction is `or`.
pub fn joined(items: &[String], conjunction: &str) -> String {
    match items.split_last() {
        Some((last, rest)) if !rest.is_empty() => {
            format!("{} {conjunction} {last}", rest.join(", "))
        }
        _ => items.concat(),
    }
}
