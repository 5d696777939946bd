//! The secret values that we know, so that they can be kept out of all that we write.

use std::sync::Arc;

#[derive(Clone, Default)]
pub struct Secrets {
    /// The longest first, since one may hold another.
    values: Arc<[String]>,
    /// Every variable, by name, as the policy may say that any of them holds a key.
    variables: Arc<[(String, String)]>,
}

/// Removing a shorter value would mangle ordinary words.
const SHORTEST: usize = 8;
const ENDINGS: [&str; 5] = ["TOKEN", "KEY", "SECRET", "PASSWORD", "CREDENTIALS"];

impl Secrets {
    /// Takes the values of the variables whose names suggest a secret.
    pub fn among<'a>(variables: impl Iterator<Item = (&'a str, &'a str)>) -> Self {
        let variables = variables.map(|(name, value)| (name.into(), value.into())).collect();
        Self { values: Arc::default(), variables }
            .and(|name| ENDINGS.iter().any(|it| name.to_uppercase().ends_with(it)))
    }

    /// These, and the values of the variables that `is_secret` picks by name.
    pub fn and(&self, is_secret: impl Fn(&str) -> bool) -> Self {
        let picked = self.variables.iter().filter(|(name, _)| is_secret(name));
        // Each line of a private key is a secret of its own.
        let lines = picked.flat_map(|(_, value)| value.lines()).map(str::trim);
        let lines = lines.filter(|line| line.len() >= SHORTEST && !line.starts_with("-----"));
        let mut values: Vec<String> = self.values().chain(lines).map(String::from).collect();
        values.sort_by_key(|value| std::cmp::Reverse(value.len()));
        Self { values: values.into(), variables: self.variables.clone() }
    }

    pub fn values(&self) -> impl Iterator<Item = &str> {
        self.values.iter().map(String::as_str)
    }

    pub fn scrub(&self, text: &mut String) {
        for value in self.values() {
            if text.contains(value) {
                *text = text.replace(value, "[secret]");
            }
            if text.contains('…') {
                scrub_remnants(text, value);
            }
        }
    }
}

/// A quote that was cut short may end or start in the middle of a secret.
fn scrub_remnants(text: &mut String, value: &str) {
    for length in (SHORTEST..value.len()).rev() {
        if let Some(start) = value.get(..length) {
            *text = text.replace(&format!("{start}…"), "[secret]…");
        }
        if let Some(end) = value.get(value.len() - length..) {
            *text = text.replace(&format!("…{end}"), "…[secret]");
        }
    }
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
