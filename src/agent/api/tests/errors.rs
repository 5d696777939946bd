//! Which errors are retried, and what the user is told about the others.

use super::*;

/// Gemini words its burst limit and its daily quota alike.
fn exhausted(quota: &str, delay: &str) -> Reply {
    let error = json!({
        "code": 429, "status": "RESOURCE_EXHAUSTED",
        "message": "You exceeded your current quota, please check your plan and billing details.",
        "details": [{"violations": [{"quotaId": quota}]}, {"retryDelay": delay}],
    });
    Reply { headers: Vec::new(), ..Reply::error(429, error) }
}

#[tokio::test]
async fn a_burst_limit_or_an_outage_is_retried() {
    let passing = [
        (Api::Anthropic, Reply::error(429, json!({"type": "rate_limit_error"}))),
        (Api::Anthropic, Reply::error(529, json!({"type": "overloaded_error"}))),
        (Api::OpenAi, Reply::error(429, json!({"code": "rate_limit_exceeded"}))),
        (Api::OpenAi, Reply { body: "upstream tool error".into(), ..Reply::error(502, json!(0)) }),
        (Api::Gemini, exhausted("GenerateRequestsPerMinutePerProject", "0.001s")),
    ];
    for (api, error) in passing {
        let run = review(api, &[error, Reply::clean(api)]).await;
        assert_eq!(run.passed(), 2);
        assert_eq!(run.sent[0].body, run.sent[1].body);
    }
}

#[tokio::test]
async fn retries_end_and_the_failure_names_the_limit() {
    let limit = Reply::error(429, json!({"message": "50 requests per minute"}));
    let run = review(Api::Anthropic, &[limit]).await;
    assert_eq!(run.failed(), (FailureKind::RateLimited, 6));
    assert!(run.message().contains("rate limit (HTTP 429: 50 requests per minute); try again"));

    let down = Reply::error(503, json!("down"));
    assert_eq!(
        review(Api::OpenAi, std::slice::from_ref(&down)).await.failed(),
        (FailureKind::Unavailable, 6)
    );
    let for_good = down.header("x-should-retry", "false");
    assert_eq!(review(Api::OpenAi, &[for_good]).await.failed(), (FailureKind::Unavailable, 1));
}

#[tokio::test]
async fn a_delay_that_outlasts_the_timeout_is_not_waited_for() {
    let header = Reply::error(429, json!({})).header("retry-after", "3600");
    for reply in [header, exhausted("PerMinute", "3600s")] {
        let run = review(Api::Gemini, &[reply]).await;
        assert_eq!(run.failed(), (FailureKind::RateLimited, 1));
        assert!(run.message().contains("try again in 3600 s"));
    }
}

#[tokio::test]
async fn a_spent_quota_is_never_retried() {
    let limit = json!({"type": "rate_limit_error", "details": {"error_code": "enforced_spend_limit_reached"}});
    let spent = [
        (Api::Anthropic, Reply::error(429, limit)),
        (Api::Anthropic, Reply::error(402, json!({"type": "billing_error"}))),
        (Api::Anthropic, Reply::error(400, json!({"message": "Your credit balance is too low"}))),
        (Api::OpenAi, Reply::error(429, json!({"type": "insufficient_quota"}))),
        (Api::OpenAi, Reply::error(429, json!({"code": "project_spend_limit_exceeded"}))),
        (Api::Gemini, exhausted("GenerateRequestsPerDayPerProject", "0.001s")),
    ];
    for (api, reply) in spent {
        let body = reply.body.clone();
        assert_eq!(review(api, &[reply]).await.failed(), (FailureKind::QuotaSpent, 1), "{body}");
    }
}

#[tokio::test]
async fn a_prompt_that_is_too_large_is_known_in_each_servers_words() {
    let errors = [
        (400, json!({"message": "prompt is too long: 210000 tokens > 200000 maximum"})),
        (413, json!({"type": "request_too_large"})),
        (400, json!({"code": "context_length_exceeded", "message": "Shorten the functions."})),
        (429, json!({"code": "rate_limit_exceeded", "message": "Request too large for m-1 (TPM)"})),
        (400, json!({"code": 400, "type": "exceed_context_size_error"})),
        (400, json!({"message": "The input token count (9) exceeds the maximum number allowed"})),
    ];
    for (status, error) in errors {
        let run = review(Api::OpenAi, &[Reply::error(status, error.clone())]).await;
        assert_eq!(run.failed(), (FailureKind::PromptTooLarge, 1), "{error}");
    }
}

#[tokio::test]
async fn a_refused_key_is_named_by_its_variable_and_never_shown() {
    let echo = format!("{}\nwrong: {KEY}", "x".repeat(285));
    let errors = [
        (401, json!({"message": echo})),
        (400, json!({"message": echo, "details": [{"reason": "API_KEY_INVALID"}]})),
    ];
    for (status, error) in errors {
        let run = review(Api::Gemini, &[Reply::error(status, error)]).await;
        assert_eq!(run.failed(), (FailureKind::Unauthorized, 1));
        assert!(run.message().contains("x wrong: [key]); set MODEL_KEY"), "{}", run.message());
    }
}

#[tokio::test]
async fn an_unknown_model_points_at_the_settings() {
    let run = review(Api::Anthropic, &[Reply::error(404, json!({"message": "model: m-1"}))]).await;
    assert_eq!(run.failed(), (FailureKind::Unavailable, 1));
    assert!(run.message().ends_with("m-1); check `model` and `base_url` in [agents.ada]"));
}

#[tokio::test]
async fn a_server_is_asked_again_without_what_it_does_not_take() {
    let objection = |words: &str| Reply::error(400, json!({"message": words}));
    let script = [
        objection("Your organization must be verified to stream this model."),
        objection("'max_tokens' is not supported. Use 'max_completion_tokens' instead."),
        objection("m-1 does not support tools"),
        Reply::error(500, json!({"message": "tools param requires --jinja flag"})),
        objection("This response_format type is unavailable now"),
        Reply::clean(Api::OpenAi),
    ];
    let run = review_with(Api::OpenAi, &script, limit_output).await;
    assert_eq!(run.passed(), 6);
    let keys =
        |nth: usize| json!(run.sent[nth].body.as_object().unwrap().keys().collect::<Vec<_>>());
    assert_eq!(keys(4), json!(["model", "messages", "max_completion_tokens", "response_format"]));
    assert_eq!(keys(5), json!(["model", "messages", "max_completion_tokens"]));

    let everything = objection("no stream, tools, response_format or max_completion_tokens");
    assert_eq!(review(Api::OpenAi, &[everything]).await.failed(), (FailureKind::Unavailable, 6));
}
