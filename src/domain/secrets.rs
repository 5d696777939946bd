//! The secret values in the environment, so that they can be removed from everything we write.

use std::sync::Arc;

#[derive(Clone, Default)]
pub struct Secrets {
    /// Sorted longest first, because one secret may contain another.
    values: Arc<[String]>,
    /// The name and value of every environment variable. They are kept because the policy, which is
    /// read later, may name any of them as holding a key.
    variables: Arc<[(String, String)]>,
}

/// Shorter values do not count as secrets, because removing them would mangle ordinary words.
const MIN_LENGTH: usize = 8;
const NAME_SUFFIXES: [&str; 5] = ["TOKEN", "KEY", "SECRET", "PASSWORD", "CREDENTIALS"];

impl Secrets {
    /// Takes the values of the variables whose names suggest a secret.
    pub fn among<'a>(variables: impl Iterator<Item = (&'a str, &'a str)>) -> Self {
        let variables = variables.map(|(name, value)| (name.into(), value.into())).collect();
        Self { values: Arc::default(), variables }
            .and(|name| NAME_SUFFIXES.iter().any(|it| name.to_uppercase().ends_with(it)))
    }

    /// These secrets, plus the values of the variables whose names `is_secret` accepts.
    pub fn and(&self, is_secret: impl Fn(&str) -> bool) -> Self {
        let picked = self.variables.iter().filter(|(name, _)| is_secret(name));
        // Each line of a private key is a secret of its own.
        let lines = picked.flat_map(|(_, value)| value.lines()).map(str::trim);
        let lines = lines.filter(|line| line.len() >= MIN_LENGTH && !line.starts_with("-----"));
        let mut values: Vec<String> = self.values().chain(lines).map(String::from).collect();
        values.sort_by_key(|value| std::cmp::Reverse(value.len()));
        Self { values: values.into(), variables: self.variables.clone() }
    }

    pub fn values(&self) -> impl Iterator<Item = &str> {
        self.values.iter().map(String::as_str)
    }

    /// Replaces each secret in `text` with `[secret]`.
    pub fn scrub(&self, text: &mut String) {
        for value in self.values() {
            if text.contains(value) {
                *text = text.replace(value, "[secret]");
            }
            if text.contains('…') {
                scrub_truncated(text, value);
            }
        }
    }
}

/// Replaces the part of a secret that is left next to a `…`, where a text was truncated in the
/// middle of it.
fn scrub_truncated(text: &mut String, value: &str) {
    let lengths = |piece: &str| (MIN_LENGTH..value.len().min(piece.len() + 1)).rev();
    let mut pieces: Vec<String> = text.split('…').map(String::from).collect();
    for at in 1..pieces.len() {
        let before = &mut pieces[at - 1];
        let mut starts = lengths(before).filter_map(|length| value.get(..length));
        if let Some(start) = starts.find(|start| before.ends_with(start)) {
            before.replace_range(before.len() - start.len().., "[secret]");
        }
        let after = &mut pieces[at];
        let mut ends = lengths(after).filter_map(|length| value.get(value.len() - length..));
        if let Some(end) = ends.find(|end| after.starts_with(end)) {
            after.replace_range(..end.len(), "[secret]");
        }
    }
    *text = pieces.join("…");
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_removed_even_where_a_quote_cuts_it() {
        let mut text = "bad key dummy-0123456…, or …23456789abc; dummy-0123456789abc".to_owned();
        Secrets::among([("API_KEY", "dummy-0123456789abc")].into_iter()).scrub(&mut text);
        assert_eq!(text, "bad key [secret]…, or …[secret]; [secret]");
    }
}
