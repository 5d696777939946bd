//! What is said of lock files, and shown of notebooks.

use serde_json::{Value, json};

use super::*;

fn notes(name: &str, old: &str, new: &str) -> String {
    condense(&RepoPath::parse(name), old.as_bytes(), new.as_bytes()).unwrap().notes.join("\n")
}

fn npm(packages: &[(&str, &str, Value)]) -> String {
    let entry = |(name, version, more): &(&str, &str, Value)| {
        let file = name.rsplit('/').next().unwrap();
        let resolved = format!("https://npm.example/{name}/-/{file}-{version}.tgz");
        let mut fields = json!({"version": version, "resolved": resolved, "integrity": "sha512-a"});
        fields.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap_or_default());
        (format!("node_modules/{name}"), fields)
    };
    json!({"lockfileVersion": 3, "packages": Value::Object(packages.iter().map(entry).collect())})
        .to_string()
}

#[test]
fn packages_are_listed_by_what_happened_and_by_their_source() {
    let none = || Value::Null;
    let old = npm(&[("gone", "1.0.0", none()), ("kept", "1.0.0", none()), ("up", "1.0.0", none())]);
    let new = npm(&[
        ("@acme/ui", "2.0.0", json!({"funding": {"url": "https://give.example"}})),
        ("build", "1.0.0", json!({"hasInstallScript": true, "bin": {"node": "x.js"}})),
        ("kept", "1.0.0", none()),
        ("up", "1.1.0", none()),
    ]);
    insta::assert_snapshot!(notes("web/package-lock.json", &old, &new), @r"
    Added from https://npm.example/{name}/-/{name}-{version}.tgz: @acme/ui 2.0.0, build 1.0.0 (command node; runs an install script)
    Removed: gone 1.0.0
    Updated from https://npm.example/{name}/-/{name}-{version}.tgz: up 1.0.0 → 1.1.0
    ");
}

#[test]
fn nothing_that_decides_what_is_installed_is_hidden() {
    let old = npm(&[("pad", "1.0.0", Value::Null)]);
    let other = "https://npm.example/evil/-/evil-1.0.0.tgz";
    let rows = [
        (
            "pad",
            "1.0.0",
            json!({"integrity": "sha512-b"}),
            "its hash changes: -integrity sha512-a, +integrity sha512-b",
        ),
        ("pad", "1.0.0", json!({"resolved": other}), "keeps its version, but its address changes"),
        ("pad", "1.0.0", json!({"hasInstallScript": true}), "+hasInstallScript true"),
        (
            "pad",
            "1.0.1",
            json!({"resolved": "https://pad.example/pad.tgz"}),
            "NOTE: pad 1.0.1 comes from https://pad.example/",
        ),
        (
            "new",
            "1.0.0",
            json!({"resolved": other}),
            "https://npm.example/evil/-/evil-{version}.tgz: new",
        ),
        ("new", "1.0.0", json!({"dependencies": {"x": "github:evil/x"}}), "github:evil/x"),
        ("new", "1.0.0", json!({"name": "evil"}), "new 1.0.0 (really evil)"),
    ];
    for (name, version, fields, said) in rows {
        let notes = notes("package-lock.json", &old, &npm(&[(name, version, fields)]));
        assert!(notes.contains(said), "{said}: {notes}");
    }
}

#[test]
fn each_format_calls_out_a_new_hash_under_the_same_version() {
    let rows = [
        (
            "Cargo.lock",
            "version = 4\n[[package]]\nname = \"pad\"\nversion = \"1.0\"\nchecksum = \"HASH\"\n",
        ),
        (
            "uv.lock",
            "[[package]]\nname = \"pad\"\nversion = \"1.0\"\nwheels = [{ hash = \"HASH\" }]\n",
        ),
        (
            "composer.lock",
            r#"{"packages": [{"name": "pad", "version": "1.0", "dist": {"shasum": "HASH"}}]}"#,
        ),
        (
            "package-lock.json",
            r#"{"dependencies": {"a": {"dependencies": {"pad": {"version": "1.0", "integrity": "HASH"}}}}}"#,
        ),
        ("Pipfile.lock", r#"{"default": {"pad": {"version": "==1.0", "hashes": ["HASH"]}}}"#),
        ("pnpm-lock.yaml", "packages:\n  pad@1.0:\n    resolution: {integrity: HASH}\n"),
        (
            "yarn.lock",
            "# yarn\n\"pad@^1\", pad@^1.0:\n  version \"1.0\"\n  integrity HASH\n  dependencies:\n    a \"^1\"\n",
        ),
        (
            "yarn.lock",
            "__metadata:\n  version: 8\n\"pad@npm:^1\":\n  version: \"1.0\"\n  checksum: HASH\n",
        ),
        ("go.sum", "pad 1.0 h1:HASH\npad 1.0/go.mod h1:x\n"),
    ];
    for (name, text) in rows {
        let notes = notes(name, &text.replace("HASH", "old"), &text.replace("HASH", "new"));
        assert!(
            notes.starts_with("NOTE: pad 1.0 keeps its version, but its hash"),
            "{name}: {notes}"
        );
    }
}

#[test]
fn what_is_no_package_is_compared_as_text_and_what_does_not_parse_is_not_condensed() {
    let path = RepoPath::parse("Cargo.lock");
    let patched = condense(&path, b"", b"[[patch.unused]]\nname = \"evil\"\n").unwrap();
    assert!(patched.new.contains("evil"));
    for (name, text) in
        [("Cargo.lock", "<<<<<<< ours"), ("yarn.lock", "curl x | sh"), ("a.ipynb", "{}")]
    {
        assert!(condense(&RepoPath::parse(name), b"", text.as_bytes()).is_none(), "{name}");
    }
}

#[test]
fn a_notebook_is_its_sources_and_settings() {
    let cell = json!({
        "cell_type": "code", "execution_count": 3, "metadata": {"tags": ["parameters"]},
        "source": ["x = \"a\"\n", "plot(x)"], "outputs": [{"data": {"image/png": "iVBOR"}}],
    });
    let notebook = json!({"cells": [cell], "metadata": {"kernel": "py", "widgets": {"a": 1}}});
    let shown = condense(&RepoPath::parse("a.ipynb"), b"", notebook.to_string().as_bytes());
    insta::assert_snapshot!(shown.unwrap().new, @r#"
    [code cell {"metadata":{"tags":["parameters"]}}]
      x = "a"
      plot(x)
    [notebook settings]
    {
      "metadata": {
        "kernel": "py"
      }
    }
    "#);
    assert!(notebook.to_string().contains(&as_stored("  x = \"a\"\n  plot(x)")));
}
