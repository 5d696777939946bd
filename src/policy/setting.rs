//! The values that a policy's files set, as one flat list.

use serde::Deserialize;
use serde::de::IntoDeserializer;
use toml::de::{DeTable, DeValue};

/// The lists of tables to which each file adds. Any other list replaces that of the base.
pub(super) const ADDED_UP: [&str; 3] = ["review.rules", "restrict", "skip"];

/// One value that is in force, or one entry of a list of tables.
#[derive(Clone, Debug)]
pub struct Setting {
    /// With the tables that hold it, as in `review.block_on`.
    pub key: String,
    pub value: toml::Value,
    /// The file and the line that set it.
    pub origin: String,
}

/// `key` below `table`, which is empty for the root.
pub(super) fn dotted(table: &str, key: &str) -> String {
    let key = if key.contains('.') { format!("{key:?}") } else { key.into() };
    if table.is_empty() { key } else { format!("{table}.{key}") }
}

/// `origin` names the place of a byte.
pub(super) fn flatten(
    table: &DeTable<'_>,
    path: &str,
    origin: &dyn Fn(usize) -> String,
) -> Result<Vec<Setting>, toml::de::Error> {
    let mut settings = Vec::new();
    for (key, value) in table {
        let key = dotted(path, key.get_ref());
        let values = match value.get_ref() {
            DeValue::Table(inner) => {
                settings.extend(flatten(inner, &key, origin)?);
                continue;
            }
            DeValue::Array(entries) if ADDED_UP.contains(&key.as_str()) => entries.iter().collect(),
            _ => vec![value],
        };
        for written in values {
            let value = toml::Value::deserialize(written.clone().into_deserializer())?;
            settings.push(Setting {
                key: key.clone(),
                value,
                origin: origin(written.span().start),
            });
        }
    }
    Ok(settings)
}
