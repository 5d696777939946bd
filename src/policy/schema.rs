//! The policy's JSON Schema, for editors. It is derived from the types that parse the file.

use schemars::Schema;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use serde_json::Value;

use super::file::File;

pub fn schema() -> String {
    let settings = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true);
    let generator = settings.with_transform(RecursiveTransform(fit_to_toml)).into_generator();
    format!("{:#}\n", generator.into_root_schema_for::<File>().as_value())
}

/// TOML has no null: an optional key is left out. Rust's formats, such as `uint32`, are not in the
/// standard, and strict validators refuse them.
fn fit_to_toml(schema: &mut Schema) {
    schema.remove("format");
    for keyword in ["type", "enum", "anyOf"] {
        if let Some(Value::Array(choices)) = schema.get_mut(keyword) {
            choices.retain(|it| !it.is_null() && it != "null" && it["type"] != "null");
        }
    }
    if let Some(types) = schema.get_mut("type")
        && let Some([only]) = types.as_array().map(Vec::as_slice)
    {
        *types = only.clone();
    }
}
