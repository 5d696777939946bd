//! Reports in the many shapes that SARIF allows.

use super::*;

const FILE: &str = "src/café #1.py";

/// Reviews a change of lines 2 and 9 of [`FILE`], whose line N reads `line N`.
fn review(mut run: Value) -> Result<Value, String> {
    run["tool"]["driver"]["name"] = "lint".into();
    let report = Report::parse(json!({"version": "2.1.0", "runs": [run]}).to_string().as_bytes())?;
    let content: String = (1..=12).map(|line| format!("line {line}\r\n")).collect();
    let file = Changed { lines: [2, 9].into(), content: content.into() };
    let changed = [(RepoPath::from_bytes(FILE), file)].into();
    report.review(Path::new("/scratch/work"), &changed, &[]).map_err(|failure| failure.message)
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
    assert_eq!(severity(json!({"ruleId": "unreadable_tree"})), "should");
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
        "lint reports 201 results on the changed lines. Left out: 1 outside the changed lines, \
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
