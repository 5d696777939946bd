//! Effort, and the features that a request gives up when a server refuses them.

use super::tool_loops::reads;
use super::*;

fn effort(api: Api, sent: &Sent) -> Option<String> {
    let at = [
        "/output_config/effort",
        "/reasoning_effort",
        "/generationConfig/thinkingConfig/thinkingLevel",
    ];
    sent.body.pointer(at[api as usize]).map(|effort| effort.as_str().unwrap().to_lowercase())
}

fn keys(sent: &Sent) -> String {
    sent.body.as_object().unwrap().keys().cloned().collect::<Vec<_>>().join(" ")
}

#[tokio::test]
async fn each_api_gets_the_effort_that_is_set_and_high_by_default() {
    for api in APIS {
        for (set, sent) in
            [(None, Some("high")), (Some(Effort::Low), Some("low")), (Some(Effort::Auto), None)]
        {
            let run = review_with(api, &[Reply::clean(api)], |spec| spec.effort = set).await;
            assert_eq!(effort(api, &run.sent[0]).as_deref(), sent, "{api:?}");
        }
    }
}

#[tokio::test]
async fn a_refused_effort_steps_down_and_is_a_loss_only_if_it_was_asked_for() {
    let refusals = [
        "This model does not support the effort parameter.",
        "m-1 does not support thinking",
        "Unknown name thinkingLevel",
    ];
    for (api, words) in APIS.into_iter().zip(refusals) {
        for (set, refusals, sent, is_lost) in [
            (None, 1, None, false),
            (Some(Effort::High), 1, None, true),
            (Some(Effort::XHigh), 1, Some("high"), true),
            (Some(Effort::XHigh), 2, None, true),
        ] {
            let mut script = vec![objection(words); refusals];
            script.push(Reply::clean(api));
            let run = review_with(api, &script, |spec| spec.effort = set).await;
            assert_eq!(
                effort(api, &run.sent[run.passed() - 1]).as_deref(),
                sent,
                "{api:?} {set:?}"
            );
            assert_eq!(run.lost == [LostAbility::EffortRefused], is_lost, "{api:?} {set:?}");
        }
    }
}

#[tokio::test]
async fn a_refusal_that_names_nothing_drops_our_defaults_but_not_what_the_policy_sets() {
    let (api, vague) = (Api::Anthropic, objection("Invalid request."));
    let script = [vague.clone(), vague, Reply::clean(api)];
    let run = review(api, &script).await;
    assert_eq!((run.passed(), effort(api, &run.sent[2])), (3, None));
    assert_eq!(
        [&run.sent[0].body["max_tokens"], &run.sent[2].body["max_tokens"]],
        [128_000, 32_000]
    );

    let asked = review_with(api, &script, |spec| spec.effort = Some(Effort::High)).await;
    assert_eq!(asked.failed(), (FailureKind::Unavailable, 2));
}

#[tokio::test]
async fn an_older_claude_keeps_its_effort_without_adaptive_thinking_or_a_long_output() {
    let script = [
        objection("max_tokens: 128000 > 64000, which is the maximum allowed for m-1"),
        objection("adaptive thinking is not supported on this model"),
        Reply::clean(Api::Anthropic),
    ];
    let run = review(Api::Anthropic, &script).await;
    assert_eq!((run.passed(), effort(Api::Anthropic, &run.sent[2])), (3, Some("high".into())));
    assert_eq!(
        (run.sent[2].body.get("thinking"), &run.sent[2].body["max_tokens"]),
        (None, &json!(32_000))
    );
}

#[tokio::test]
async fn a_server_is_asked_again_without_what_it_does_not_take_and_that_is_remembered() {
    let fault = json!({"loc": ["body", "stream_options"], "msg": "Extra inputs", "input": "tools"});
    let script = [
        Reply { status: 422, ..Reply::ok(json!({"detail": [fault]})) },
        objection("Your organization must be verified to stream this model."),
        objection("'max_tokens' is not supported. Use 'max_completion_tokens' instead."),
        Reply::error(500, json!({"message": "tools param requires --jinja flag"})),
        objection("This response_format type is unavailable now"),
        objection("json_object is unavailable"),
        Reply::clean(Api::OpenAi),
    ];
    let stub = Stub::start(&script).await;
    let client = stub.client(Api::OpenAi, limit_output);

    let run = stub.review(&client).await;

    assert_eq!((run.passed(), &run.lost[..]), (7, &[LostAbility::ToolsRefused][..]));
    assert_eq!(keys(&run.sent[1]), "model messages stream max_tokens tools");
    assert_eq!(run.sent[5].body["response_format"], json!({"type": "json_object"}));
    assert_eq!(keys(&run.sent[6]), "model messages max_completion_tokens");
    let next = stub.review(&client).await;
    assert_eq!((next.passed(), next.lost), (1, run.lost));
}

#[tokio::test]
async fn a_server_that_refuses_everything_is_given_up_on() {
    let everything =
        objection("no stream, tools, effort, response_format or signature; try v1/responses");
    for api in APIS {
        let (kind, requests) = review(api, std::slice::from_ref(&everything)).await.failed();
        assert!(kind == FailureKind::Unavailable && requests < 12, "{api:?}: {requests}");
    }
}

#[tokio::test]
async fn a_server_that_cannot_close_its_tools_is_asked_without_them() {
    let api = Api::OpenAi;
    let script = [
        reads(api, "long.txt"),
        objection("Unexpected role 'user' after role 'tool'"),
        objection("tool_choice is not supported"),
        Reply::clean(api),
    ];

    let run = review_with(api, &script, |spec| spec.context_tokens = Some(6000)).await;

    assert_eq!((run.passed(), &run.lost[..]), (4, &[][..]));
    let roles =
        run.sent[2].body["messages"].as_array().unwrap().iter().map(|it| it["role"].clone());
    assert_eq!(
        roles.collect::<Vec<_>>(),
        ["system", "user", "assistant", "tool", "assistant", "user"]
    );
    assert!(
        run.sent[3].body.get("tools").is_none()
            && run.sent[3].body.to_string().contains("again and again")
    );
}
