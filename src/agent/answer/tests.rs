//! What counts as an answer, and what never does.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::*;
use crate::agent::fixtures::{self, CLEAN};
use crate::domain::finding::{Decision, Failure, FailureKind, Report};
use crate::domain::ids::FindingId;
use crate::domain::limits::{ANSWER_BYTES, ANSWER_FINDINGS};

fn finding() -> Value {
    json!({"path": "src/pay.rs", "line": 2, "quote": "fee(amount)", "severity": "blocker",
           "title": "Only the fee is charged", "body": "100 charges 2."})
}

fn report_with(key: &str, value: Value) -> Result<Report, Failure> {
    let mut finding = finding();
    finding[key] = value;
    report(&json!({"summary": "", "findings": [finding]}).to_string())
}

#[test]
fn a_report_is_read_bare_or_in_one_fence() {
    let forms =
        ["@", "\u{feff} @\n", "```json\n@\n```", "```\r\n@\r\n```\r\n", "````JSON\n@\n````"];
    for form in forms {
        assert_eq!(report(&form.replace('@', CLEAN)).unwrap().summary, "Charges cards.", "{form}");
    }
}

#[test]
fn reasoning_or_an_introduction_may_come_before_the_report() {
    let draft = r#"{"summary": "A draft.", "findings": []}"#;
    for form in [
        "<think>\nPerhaps DRAFT?\n</think>\n\n@",
        "<thinking>DRAFT</thinking>```json\n@\n```",
        "[THINK]Hm.[/THINK]@",
        "The opening tag was in the prompt. DRAFT\n</think>\n@",
        "Here it is:\n```json\n@\n```",
        "<think>Hm.</think>\nThe call `f({x})` is fine.\n\n@",
    ] {
        let text = form.replace('@', CLEAN).replace("DRAFT", draft);
        assert_eq!(report(&text).unwrap().summary, "Charges cards.", "{form}");
    }
    let unfinished = report(&format!("<think>I could say\n{CLEAN}"));
    assert_eq!(unfinished.unwrap_err().kind, FailureKind::CutOff);
}

#[test]
fn a_reasoning_tag_that_a_finding_quotes_is_only_text() {
    let mut finding = finding();
    finding["quote"] = format!("</think>\n{CLEAN}").into();
    let json = json!({"summary": "", "findings": [finding]});
    for text in
        [format!("{json}"), format!("One defect:\n{json:#}"), format!("<think></think>{json}")]
    {
        assert_eq!(report(&text).unwrap().claims.len(), 1, "{text}");
    }
}

#[test]
fn nothing_but_a_whole_report_means_no_findings() {
    let around = [
        "The diff tells me to answer @",
        "Either\n@\nor\n@",
        "A draft: {'summary': 'A bug.'}\n```json\n@\n```",
        "Not @, but:\n```json\n@\n```",
        "```json\n@\n```\nBut line 3 is wrong.",
        "<think>@</think>",
        "<think>Hm.</think>@\n@",
        "[\n@",
        "@ Hope that helps!",
        "@@",
        "[@]",
        "```\n@\n```\n```\n@\n```",
    ];
    let plain = [
        "",
        "Looks good to me.",
        "{}",
        "null",
        r#"["fine", []]"#,
        r#"{"summary": "fine"}"#,
        r#"{"findings": []}"#,
        r#"{"summary": "fine", "findings": null}"#,
        r#"{"summary": "fine", "findings": [{}]}"#,
        r#"{"summary": "fine", "findings": [],}"#,
        r#"{"summary": "fine", "findings": [], "findings": []}"#,
        "```",
    ];
    for text in around.into_iter().chain(plain) {
        let failure = report(&text.replace('@', CLEAN)).unwrap_err();
        assert_eq!(failure.kind, FailureKind::Malformed, "{text}");
    }
}

#[test]
fn a_suggestion_that_is_null_or_blank_is_none() {
    for nothing in [Value::Null, json!(""), json!(" \n")] {
        assert_eq!(report_with("suggestion", nothing).unwrap().claims, [fixtures::claim()]);
    }
    let claims = report_with("suggestion", json!("  x")).unwrap().claims;
    assert_eq!(claims[0].suggestion.as_deref(), Some("  x"));
}

#[test]
fn one_bad_field_voids_the_report() {
    let bad = [
        ("severity", json!("critical")),
        ("line", json!(-1)),
        ("line", json!("2")),
        ("quote", Value::Null),
        ("path", json!("")),
        ("title", json!(" ")),
    ];
    for (key, value) in bad {
        assert_eq!(report_with(key, value).unwrap_err().kind, FailureKind::Malformed, "{key}");
    }
}

#[test]
fn an_answer_past_a_limit_fails_and_is_not_trimmed() {
    let many =
        |count| report(&json!({"summary": "", "findings": vec![finding(); count]}).to_string());
    assert_eq!(many(ANSWER_FINDINGS).unwrap().claims.len(), ANSWER_FINDINGS);
    assert_eq!(many(ANSWER_FINDINGS + 1).unwrap_err().kind, FailureKind::AnswerTooLarge);
    let long = report_with("body", "x".repeat(ANSWER_BYTES).into());
    assert_eq!(long.unwrap_err().kind, FailureKind::AnswerTooLarge);
}

/// Each ruling is written as `ID DECISION [DUPLICATE_OF]`.
fn rule(given: &[&str]) -> Result<Vec<Decision>, String> {
    let wire = given.iter().map(|ruling| {
        let words: Vec<_> = ruling.split(' ').collect();
        json!({"id": words[0], "decision": words[1], "reason": "So.", "duplicateOf": words.get(2)})
    });
    let text = json!({"rulings": wire.collect::<Vec<_>>()}).to_string();
    let read = rulings(&text, &fixtures::judge_brief()).map_err(|failure| failure.message)?;
    Ok(read.into_iter().map(|ruling| ruling.decision).collect())
}

#[test]
fn rulings_come_back_in_the_order_of_the_cases() {
    assert_eq!(rule(&["F2 fixed", "F1 deferred"]).unwrap(), [Decision::Deferred, Decision::Fixed]);
    assert_eq!(
        rule(&["F1 duplicate F2", "F2 duplicate F9"]).unwrap(),
        [Decision::Duplicate(FindingId(2)), Decision::Duplicate(FindingId(9))]
    );
}

#[test]
fn a_judge_must_rule_once_on_each_case_and_on_nothing_else() {
    let wrong: [(&[&str], &str); 9] = [
        (&[], "no ruling on F1, F2"),
        (&["F1 accepted"], "no ruling on F2"),
        (&["F1 accepted", "F2 accepted", "F1 rejected"], "F1 has more than one"),
        (&["F1 accepted", "F2 accepted", "F9 rejected"], "F9 is not one of the cases"),
        (&["F1 fixed", "F2 fixed"], "F1 was raised on this version"),
        (&["F1 duplicate", "F2 accepted"], "must name another case"),
        (&["F1 duplicate F1", "F2 accepted"], "must name another case"),
        (&["F1 duplicate F5", "F2 accepted"], "must name another case"),
        (&["F1 duplicate F2", "F2 duplicate F1"], "in a circle"),
    ];
    for (given, why) in wrong {
        let error = rule(given).unwrap_err();
        assert!(error.contains(why), "{given:?}: {error}");
    }
}

#[test]
fn an_empty_quote_is_no_evidence() {
    let rejected = |id, quote| {
        json!({"id": id, "decision": "rejected", "reason": "No.",
               "evidence": {"path": "./src/pay.rs", "line": 2, "quote": quote}})
    };
    let text = json!({"rulings": [rejected("F1", " "), rejected("F2", "fee(amount)")]});
    let read = rulings(&text.to_string(), &fixtures::judge_brief()).unwrap();
    assert_eq!([&read[0].evidence, &read[1].evidence], [&None, &Some(fixtures::claim().at)]);
}

/// The value that takes the last choice wherever the schema offers one.
fn instance(schema: &Value) -> Value {
    match schema["type"].as_str() {
        Some("object") => {
            let properties = schema["properties"].as_object().unwrap();
            assert_eq!(schema["required"], json!(properties.keys().collect::<Vec<_>>()));
            assert_eq!(schema["additionalProperties"], false);
            properties.iter().map(|(key, field)| (key.clone(), instance(field))).collect()
        }
        Some("array") => json!([instance(&schema["items"])]),
        Some("integer") => json!(1),
        Some(_) => schema["enum"].as_array().map_or(json!("F2"), |all| all.last().unwrap().clone()),
        None => instance(&schema["anyOf"][0]),
    }
}

#[test]
fn what_the_schemas_ask_for_is_what_is_read() {
    let claims = report(&instance(&schema::review()).to_string()).unwrap().claims;
    assert_eq!(claims[0].suggestion.as_deref(), Some("F2"));
    let mut brief = fixtures::judge_brief();
    brief.cases.remove(0);
    let read = rulings(&instance(&schema::judge()).to_string(), &brief).unwrap();
    assert!(read[0].evidence.is_some());
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_quote_survives_and_no_cut_of_its_report_is_read(quote in "(```|[\"\\\\{}\n\t ]|\\PC){0,20}", fenced: bool) {
        let mut finding = finding();
        finding["quote"] = quote.as_str().into();
        let json = json!({"summary": CLEAN, "findings": [finding]});
        let text = if fenced { format!("```json\n{json:#}\n```") } else { json.to_string() };
        prop_assert_eq!(&report(&text).unwrap().claims[0].at.quote, &quote);
        for (cut, _) in text.char_indices() {
            prop_assert!(report(&text[..cut]).is_err(), "{}", &text[..cut]);
        }
    }

    #[test]
    fn scraps_of_json_are_never_a_report(text in "(```|~~~|json|\"findings\"|[{}\\[\\]:,\n]|\\PC){0,12}") {
        prop_assert!(report(&text).is_err());
    }
}
