//! What a change causes in a linter's report counts, wherever it is.

use serde_json::json;

use super::{assert_failed, run, scripted};

/// Reports each line that uses `math` in a file that does not import it.
const LINTER: &str = r#"test -e broken && exit 2
results=$(for file in $(grep -L 'import math' *.py); do grep -Hn 'math\.' "$file"; done |
  while IFS=: read -r file line _; do
    printf ',{"level": "error", "message": {"text": "No math"}, "locations": [{"physicalLocation":
      {"artifactLocation": {"uri": "file://%s"}, "region": {"startLine": %s}}}]}' "$PWD/$file" "$line"
  done)
echo '{"version": "2.1.0", "runs": [{"tool": {"driver": {"name": "x"}}, "results": ['"${results#,}"']}]}'"#;

const AREA: &str = "def area(r):\n    return math.pi * r * r\n";

#[test]
fn an_error_on_an_untouched_line_blocks_if_the_change_caused_it() {
    let world = scripted(LINTER, "output = \"sarif\"");
    let sound = format!("import math\n{AREA}");
    world.commit_to_main("Add code", &[("area.py", &sound), ("old.py", "math.e\n")]);
    let pull = world.open_pr("Drop an import", &[("area.py", AREA)]);

    let first = run(&world, &pull).finish().exits(0);

    let findings = first.result()["findings"].as_array().unwrap().clone();
    let places: Vec<_> = findings.iter().map(|it| json!([it["path"], it["line"]])).collect();
    assert_eq!((first.state().as_str(), places), ("CHANGES", vec![json!(["area.py", 2])]));

    pull.push("Put it back", &[("area.py", &format!("# Areas\n{sound}"))]);
    assert_eq!(run(&world, &pull).finish().exits(0).state(), "APPROVED");
}

#[test]
fn a_linter_that_fails_on_the_base_cannot_excuse_an_error() {
    let world = scripted(LINTER, "output = \"sarif\"");
    world.commit_to_main("Add code", &[("broken", ""), ("old.py", "math.e\n")]);
    world.checkout.git(&["rm", "--quiet", "broken"]);
    let pull = world.open_pr("Mend the linter", &[]);

    assert_failed(&run(&world, &pull).finish().exits(1), "on the base commit");
}
