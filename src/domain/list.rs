//! Removes duplicates from a short list, and keeps its order.

/// Keeps the first occurrence of each item.
pub fn distinct<T: PartialEq>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    distinct_by(items, |item| item)
}

/// Keeps the first item with each key.
pub fn distinct_by<T, K: PartialEq + ?Sized>(
    items: impl IntoIterator<Item = T>,
    key: impl Fn(&T) -> &K,
) -> Vec<T> {
    let mut kept: Vec<T> = Vec::new();
    for item in items {
        if kept.iter().all(|other| key(other) != key(&item)) {
            kept.push(item);
        }
    }
    kept
}
