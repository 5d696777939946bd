//! Keeps the schema and the manual in step with what the parser takes.

use std::path::Path;

use serde_json::Value;

use super::{FILE_NAME, Policy, schema};

/// The README and every page, each with its name.
fn pages() -> Vec<(String, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let folders = ["docs", "docs/contributing"].map(|it| std::fs::read_dir(root.join(it)).unwrap());
    let docs = folders.into_iter().flatten().map(|entry| entry.unwrap().path());
    let paths = docs
        .chain([root.join("README.md")])
        .filter(|path| path.extension().is_some_and(|it| it == "md"));
    paths.map(|path| (path.display().to_string(), std::fs::read_to_string(path).unwrap())).collect()
}

/// Each table of the schema, with the TOML that opens it.
fn tables(header: String, schema: &Value, found: &mut Vec<(String, Value)>) {
    let path = header.trim_matches(['[', ']']).to_owned();
    for (key, value) in schema["properties"].as_object().unwrap() {
        let path = format!("{path}.{key}").trim_start_matches('.').to_owned();
        for (header, table) in [
            (format!("[{path}]"), value),
            (format!("[{path}.x]"), &value["additionalProperties"]),
            (format!("[[{path}]]"), &value["items"]),
        ] {
            if table["properties"].is_object() {
                tables(header, table, found);
            }
        }
    }
    found.push((header, schema["properties"].clone()));
}

fn all_tables() -> Vec<(String, Value)> {
    let mut found = Vec::new();
    tables(String::new(), &serde_json::from_str(&schema()).unwrap(), &mut found);
    found
}

/// What the parser lists as known, when it meets something else.
fn known(text: &str) -> Vec<String> {
    let hint = Policy::parse(FILE_NAME, text.as_bytes()).unwrap_err().hint;
    let (_, known) = hint.split_once("Known here: ").unwrap_or_else(|| panic!("{text}: {hint}"));
    let mut known: Vec<String> = known.split(", ").map(String::from).collect();
    known.sort();
    known
}

#[test]
fn the_schema_has_the_keys_and_the_values_that_the_parser_has() {
    let all = all_tables();
    assert!(all.len() > 10);
    for (header, keys) in all {
        let mut names: Vec<String> = keys.as_object().unwrap().keys().cloned().collect();
        names.sort();
        assert_eq!(known(&format!("{header}\nzzz = 1")), names, "{header}");
        for (key, values) in keys
            .as_object()
            .unwrap()
            .iter()
            .filter_map(|(key, it)| Some((key, it["enum"].as_array()?)))
        {
            let mut values: Vec<&str> = values.iter().map(|it| it.as_str().unwrap()).collect();
            values.sort();
            assert_eq!(known(&format!("{header}\n{key} = \"zzz\"")), values, "{header} {key}");
        }
    }
}

#[test]
fn the_schema_describes_every_key_and_allows_nothing_that_toml_lacks() {
    for (header, keys) in all_tables() {
        for (key, value) in keys.as_object().unwrap() {
            assert!(value["description"].is_string(), "{header} {key}");
        }
    }
    assert!(!schema().contains("null") && !schema().contains("$ref"));
}

#[test]
fn the_manuals_sample_shows_every_key() {
    let page = include_str!("../../docs/policy.md");
    for (header, keys) in all_tables() {
        for key in keys.as_object().unwrap().keys() {
            let spellings = [format!("{key} = "), format!("{key}]"), format!("[{key}.")];
            assert!(spellings.iter().any(|it| page.contains(it)), "{header} {key}");
        }
    }
}

#[test]
fn every_sample_in_the_manual_is_a_valid_policy() {
    let mut samples = 0;
    // That page shows a case of the quality harness.
    for (name, page) in pages().into_iter().filter(|(name, _)| !name.ends_with("testing.md")) {
        for sample in page.split("```toml\n").skip(1).map(|rest| rest.split("```").next().unwrap())
        {
            // A sample of one table may name the usual agents without defining them.
            let missing = ["claude", "codex"]
                .into_iter()
                .filter(|it| !sample.contains(&format!("[agents.{it}]")));
            let agents = missing.map(|it| format!("\n[agents.{it}]\ncli = \"{it}\"\nmodel = \"m\"\nprice = {{ input = 1, output = 1 }}"));
            let whole = format!("{sample}{}", agents.collect::<String>());
            if let Err(fault) = Policy::parse(&name, whole.as_bytes()) {
                panic!("{}\n{sample}", fault.with_hint());
            }
            samples += 1;
        }
    }
    assert!(samples >= 3);
}

#[test]
fn every_link_between_pages_leads_somewhere() {
    for (name, page) in pages() {
        let links = page.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next());
        for link in
            links.filter(|link| !link.is_empty() && !link.contains("://") && !link.contains(' '))
        {
            assert!(Path::new(&name).with_file_name(link).exists(), "{name}: {link}");
        }
    }
}
