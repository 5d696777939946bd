//! The command `drill`, on a history with two bugs.

use serde_json::json;

use crate::support::models::{finding, report};
use crate::support::world::World;

fn numbered(lines: std::ops::Range<u32>) -> String {
    lines.map(|number| format!("x{number} = {number}\n")).collect()
}

/// `tax.py` is mended at line 21, after other lines have moved it. `fee.py` is reverted.
fn with_two_bugs() -> World {
    let world = World::local();
    world.set_policy(
        "[review]\nrequired = [\"claude\", \"gpt\"]\njudge = \"judge\"\naxes = [\"standards\"]\n",
    );
    let head = || world.checkout.git(&["rev-parse", "--short=10", "HEAD"]);
    let tax =
        |above: &str, sign: &str| format!("{above}{}total = price {sign} tax\n", numbered(0..20));
    world.commit_to_main("Add the tax", &[("tax.py", &tax("", "-"))]);
    let cause = head();
    world.commit_to_main("Add the fee", &[("fee.py", "fee = 100\n")]);
    world.checkout.git(&["revert", "--no-edit", "HEAD"]);
    world.commit_to_main("Add imports", &[("tax.py", &tax("import a\nimport b\n", "-"))]);
    let fixed = tax("import a\nimport b\n", "+");
    let message = format!("Mend the sign\n\nA regression from {cause}.");
    world.commit_to_main(&message, &[("tax.py", &fixed), ("tests/test_tax.py", "x\n")]);
    world.commit_to_main(&format!("Explain it\n\nFixes: {}", head()), &[("README.md", "Tax\n")]);
    world
}

#[test]
fn each_seat_is_scored_by_the_lines_that_were_later_mended() {
    let world = with_two_bugs();
    for (model, line, quote) in
        [(&world.claude, 21, "total = price - tax"), (&world.gpt, 2, "x1 = 1")]
    {
        let found = finding("blocker", "tax.py", line, quote, quote);
        model.reviews_with(move |prompt| {
            report(&Vec::from_iter(prompt.contains(quote).then(|| found.clone())))
        });
    }
    let refs = world.checkout.git(&["for-each-ref"]);

    let drill = world.rallygate(&["drill", "--json"]).finish().exits(0).json();
    let text = world.rallygate(&["drill"]).finish().exits(0).stdout;

    assert_eq!(drill["cases"][0]["mended"], json!({"tax.py": [21]}));
    assert_eq!(
        (&drill["cases"][0]["flaggedBy"], &drill["blocked"]),
        (&json!(["claude"]), &json!(1))
    );
    assert_eq!(
        (&drill["cases"][1]["title"], &drill["leftOut"]),
        (&json!("Add the fee"), &json!(1))
    );
    for printed in [
        "claude: flagged 1 of 2; 2 agent calls",
        "gpt: flagged 0 of 2",
        "  missed",
        "rough measure",
    ] {
        assert!(text.contains(printed), "{text}");
    }
    assert_eq!(world.checkout.git(&["for-each-ref"]), refs);
}

#[test]
fn a_dry_run_lists_the_cases_and_estimates_the_cost() {
    let world = with_two_bugs();
    let dry_run =
        |more: &[&str]| world.rallygate(&[&["drill", "--dry-run"], more].concat()).finish();

    let listed = dry_run(&["--last", "1"]).exits(0).stdout;

    assert!(
        listed.contains("mended 1 line in tax.py") && !listed.contains("Add the fee"),
        "{listed}"
    );
    assert!(
        listed.contains("1 commit would be reviewed, in 2 calls. These calls would take about")
    );
    assert!(
        dry_run(&["--until", "2001-01-01"]).exits(0).stdout.starts_with("No commit here names")
    );
    assert!(dry_run(&["--until", "yesterday"]).exits(2).stderr.contains("write it as 2025-01-31"));
    assert_eq!(world.model_calls(), 0);
}
