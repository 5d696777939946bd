//! Reports in the many shapes that SARIF allows.

use std::path::Path;

use futures_util::FutureExt as _;
use serde_json::{Value, json};

use super::*;
use crate::agent::fixtures::Tree;
use crate::domain::limits::ANSWER_FINDINGS;
use crate::domain::path::RepoPath;

const FILE: &str = "src/café #1.py";

/// A file whose line N reads `line N`, and two short ones.
fn tree() -> Tree {
    let content: String = (1..=12).map(|line| format!("line {line}\r\n")).collect();
    Tree::default().file(FILE, content).file("other.py", "a\nb\nb\n").file("vendor.py", "v\n")
}

fn problems(mut run: Value, tree: &Tree) -> Result<Problems, String> {
    run["tool"]["driver"]["name"] = "lint".into();
    let report = Report::parse(json!({"version": "2.1.0", "runs": [run]}).to_string().as_bytes())?;
    Ok(report.place(Path::new("/scratch/work"), tree).now_or_never().unwrap().unwrap())
}

/// Reviews a change of lines 2 and 9 of [`FILE`], given what the linter says about the base.
fn review_against(run: Value, base_run: Value, base: &Tree) -> Result<Value, String> {
    let (head, changed) = (problems(run, &tree())?, [(RepoPath::from_bytes(FILE), vec![2, 9])]);
    let mut review = Review::new(&head, &changed);
    review.leave_out_unread_files(base).now_or_never().unwrap().unwrap();
    review.leave_out_old(&problems(base_run, base)?);
    review.answer(&[]).map_err(|failure| failure.message)
}

/// The same, where the base has the same results.
fn review(run: Value) -> Result<Value, String> {
    review_against(run.clone(), run, &tree())
}

fn error_at(uri: &str, line: u32, message: &str) -> Value {
    let mut item = at(json!({"uri": uri}), json!({"startLine": line}));
    (item["level"], item["message"]["text"]) = ("error".into(), message.into());
    item
}

fn at(artifact: Value, region: Value) -> Value {
    let physical = json!({"artifactLocation": artifact, "region": region});
    json!({"message": {"text": "Bad"}, "locations": [{"physicalLocation": physical}]})
}

/// A result on a changed line, with more fields.
fn with(fields: Value) -> Value {
    let mut item = at(json!({"uri": FILE}), json!({"startLine": 2}));
    item.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    item
}

fn each(field: &str, run: Value) -> Vec<Value> {
    review(run).unwrap()["findings"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it[field].clone())
        .collect()
}

#[test]
fn a_file_is_found_however_its_uri_is_written() {
    let found = |artifact: Value| {
        let run = json!({
            "results": [at(artifact, json!({"startLine": 2}))],
            "artifacts": [{"location": {"uri": FILE}}],
            "originalUriBaseIds": {
                "ROOT": {"uri": "file:///scratch/work/"},
                "SRC": {"uri": "src/", "uriBaseId": "ROOT"},
                "LOOP": {"uri": "x/", "uriBaseId": "LOOP"},
            },
        });
        each("path", run) == [FILE]
    };
    for uri in [
        "./src/caf%C3%A9%20%231.py",
        "file:///scratch/work/src/caf%C3%A9%20%231.py",
        "file://localhost/scratch/work/lib/../src/café #1.py",
        "/mounted/elsewhere/src/café #1.py",
        "src\\café #1.py",
        "café #1.py",
    ] {
        assert!(found(json!({"uri": uri})), "{uri}");
    }
    assert!(found(json!({"uri": "café #1.py", "uriBaseId": "SRC"})));
    assert!(found(json!({"uri": FILE, "uriBaseId": "%SRCROOT%"})));
    assert!(found(json!({"index": 0})));
    assert!(!found(json!({"uri": "file:///scratch/work/vendor/src/café #1.py"})));
    assert!(!found(json!({"uri": FILE, "uriBaseId": "LOOP"})));
}

#[test]
fn a_result_counts_where_it_touches_a_changed_line_and_quotes_the_file() {
    let quotes = |region| each("quote", json!({"results": [at(json!({"uri": FILE}), region)]}));
    assert_eq!(quotes(json!({"startLine": 1, "endLine": 2})), ["line 1\nline 2"]);
    assert_eq!(quotes(json!({"startLine": 3, "endLine": 12})), ["line 9"]);
    assert_eq!(quotes(json!({"byteOffset": 8, "byteLength": 8})), ["line 2"]);
    assert_eq!(quotes(json!({"charOffset": 64})), ["line 9"]);
    assert_eq!(quotes(Value::Null), ["line 2"]);
    assert!(quotes(json!({"startLine": 3})).is_empty());
    assert!(quotes(json!({"startLine": 1, "endLine": 2, "endColumn": 1})).is_empty());
}

#[test]
fn a_level_comes_from_the_result_then_an_override_then_the_rule() {
    let severity = |fields| {
        let rule = |id| json!({"id": id, "defaultConfiguration": {"level": "error"}});
        let overridden = json!({"descriptor": {"index": 1}, "configuration": {"level": "note"}});
        let run = json!({
            "tool": {
                "driver": {"rules": [rule("A"), rule("B")]},
                "extensions": [{"name": "pack", "rules": [{"id": "C"}, rule("D")]}],
            },
            "invocations": [{"executionSuccessful": true, "ruleConfigurationOverrides": [overridden]}],
            "results": [with(fields)],
        });
        each("severity", run).remove(0)
    };
    assert_eq!(severity(json!({"ruleId": "A", "level": "note"})), "nit");
    assert_eq!(severity(json!({"ruleId": "A", "ruleIndex": -1})), "blocker");
    assert_eq!(severity(json!({"ruleId": "B"})), "nit");
    assert_eq!(severity(json!({"rule": {"index": 1, "toolComponent": {"index": 0}}})), "blocker");
    assert_eq!(severity(json!({"ruleId": "unlisted"})), "should");
}

#[test]
fn a_message_is_filled_from_its_rules_template() {
    let rule = json!({"id": "A", "messageStrings": {"m": {"text": "{{{1}}} hides {0}"}}});
    let item = with(json!({"ruleIndex": 0, "message": {"id": "m", "arguments": ["{1}", "y"]}}));
    let run = json!({"tool": {"driver": {"rules": [rule]}}, "results": [item]});
    assert_eq!(each("title", run), ["A: {y} hides {1}"]);
}

#[test]
fn the_summary_counts_all_that_is_left_out_and_the_gravest_results_stay() {
    let mut results = vec![with(json!({"level": "note"})); ANSWER_FINDINGS];
    results.extend([
        with(
            json!({"level": "error", "suppressions": [{"kind": "external", "status": "rejected"}]}),
        ),
        with(json!({"suppressions": [{"kind": "inSource"}]})),
        with(json!({"kind": "pass"})),
        with(json!({"locations": []})),
        at(json!({"uri": "other.py"}), json!({"startLine": 2})),
    ]);

    let answer = review(json!({"results": results})).unwrap();

    assert_eq!(answer["findings"][0]["severity"], "blocker");
    assert_eq!(
        answer["summary"],
        "lint reports 201 results for this change. Left out: 1 that the base has too, \
         1 suppressed, 1 without a file, 1 over the limit of one review."
    );
}

#[test]
fn a_linter_that_did_not_finish_is_never_clean() {
    let crash = json!([{"level": "error", "message": {"text": "out of memory"}}]);
    for (run, why) in [
        (json!({}), "no `results`"),
        (json!({"results": [], "invocations": [{"executionSuccessful": false}]}), "run failed"),
        (json!({"results": [], "invocations": [{"toolExecutionNotifications": crash}]}), "memory"),
        (json!({"results": [{"level": "error", "message": {"text": "no config"}}]}), "no config"),
    ] {
        assert!(review(run).unwrap_err().contains(why), "{why}");
    }
    for text in ["", "{}", r#"{"version": "2.1.0", "runs": []}"#, r#"{"version": "1.0.0"}"#] {
        assert!(Report::parse(text.as_bytes()).is_err(), "{text}");
    }
}

#[test]
fn one_whole_report_is_read_whatever_the_tool_prints_around_it() {
    let run = json!({"tool": {"driver": {"name": "lint"}}, "results": [with(json!({}))]});
    let log = format!("{:#}", json!({"version": "2.1.0", "runs": [run]}));
    let parse = |form: &str| Report::parse(form.replace('@', &log).as_bytes());
    for form in [
        "@\n0 issues.\n",
        "\u{feff}@",
        "Checking {src,tests}... @done",
        "{\"level\": \"info\"}\n@\n{\"took\": 3}\n",
    ] {
        assert!(parse(form).unwrap().has_problems(), "{form}");
    }
    for (form, why) in [
        ("@\n@", "more than one"),
        ("@\n{\"version\": \"2.1.0\", \"runs\": [", "EOF"),
        ("0 issues.", "no SARIF report"),
    ] {
        assert!(parse(form).err().unwrap().contains(why), "{form}");
    }
}

#[test]
fn a_result_on_an_untouched_line_counts_unless_the_base_has_it_too() {
    let base = Tree::default()
        .file("old name.py", "line 5\n")
        .file("other.py", "a\nb\nb\n")
        .file("vendor.py", "an older version\n");
    let old = [error_at("old name.py", 1, "Unused since line 1"), error_at("other.py", 2, "Twice")];
    let new = [
        error_at(FILE, 5, "Unused since line 5"),
        error_at(FILE, 6, "Undefined name `math`"),
        error_at("other.py", 1, "No such import"),
        error_at("other.py", 2, "Twice"),
        error_at("other.py", 3, "Twice"),
        error_at("vendor.py", 1, "Ignored"),
    ];

    let answer = review_against(json!({"results": new}), json!({"results": old}), &base).unwrap();

    let findings = answer["findings"].as_array().unwrap().iter();
    let found: Vec<Value> =
        findings.map(|it| json!([it["path"], it["line"], it["quote"]])).collect();
    assert_eq!(
        json!(found),
        json!([[FILE, 6, "line 6"], ["other.py", 1, "a"], ["other.py", 3, "b"]])
    );
    assert_eq!(
        answer["summary"],
        "lint reports 3 results for this change. Left out: 2 that the base has too, \
         1 in files that are not reviewed."
    );
}

#[test]
fn an_error_that_cannot_be_placed_is_never_clean() {
    let lost = error_at("build/generated.py", 3, "Bad syntax");
    let failure = review(json!({"results": [lost]})).unwrap_err();
    assert!(
        failure.contains("build/generated.py, which is no file of the repository"),
        "{failure}"
    );

    let titles = each("title", json!({"results": [lost, error_at(FILE, 2, "Bad name")]}));
    assert_eq!(titles, ["An error that names no file of the repository", "Bad name"]);

    let past_the_end = json!({"results": [error_at(FILE, 400, "Unexpected end")]});
    assert_eq!(each("line", past_the_end), [2]);
}
