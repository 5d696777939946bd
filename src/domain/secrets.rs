//! The secret values that we know, so that they can be kept out of all that we write.

use std::sync::Arc;

#[derive(Clone, Default)]
pub struct Secrets(Arc<[String]>);

/// Removing a shorter value would mangle ordinary words.
const SHORTEST: usize = 8;

impl Secrets {
    /// Takes the values of the variables whose names suggest a secret.
    pub fn among<'a>(variables: impl Iterator<Item = (&'a str, &'a str)>) -> Self {
        let is_secret = |name: &str| {
            let endings = ["TOKEN", "KEY", "SECRET", "PASSWORD", "CREDENTIALS"];
            endings.iter().any(|ending| name.to_uppercase().ends_with(ending))
        };
        let values = variables.filter(|(name, _)| is_secret(name)).map(|(_, value)| value);
        // Each line of a private key is a secret of its own.
        let lines = values.flat_map(str::lines).map(str::trim);
        let lines = lines.filter(|line| line.len() >= SHORTEST && !line.starts_with("-----"));
        let mut values: Vec<String> = lines.map(String::from).collect();
        values.sort_by_key(|value| std::cmp::Reverse(value.len()));
        Self(values.into())
    }

    pub fn values(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }

    pub fn scrub(&self, text: &mut String) {
        for value in self.values() {
            if text.contains(value) {
                *text = text.replace(value, "[secret]");
            }
        }
    }
}
