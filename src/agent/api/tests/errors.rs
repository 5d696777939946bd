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
async fn a_long_outage_is_waited_out() {
    let mut script = vec![Reply::error(503, json!("down")); 12];
    script.push(Reply::clean(Api::OpenAi));
    assert_eq!(review(Api::OpenAi, &script).await.passed(), 13);

    let for_good = script.remove(0).header("x-should-retry", "false");
    assert_eq!(review(Api::OpenAi, &[for_good]).await.failed(), (FailureKind::Unavailable, 1));
}

#[tokio::test]
async fn an_agent_that_can_be_replaced_gives_up_and_names_the_limit() {
    let stub =
        Stub::start(&[Reply::error(429, json!({"message": "50 requests per minute"}))]).await;
    let mut client = stub.client(Api::Anthropic, |spec| spec.is_replaceable = true);
    client.pace.replaceable_patience = Duration::from_millis(3);

    let run = stub.review(&client).await;

    assert_eq!(run.failed(), (FailureKind::RateLimited, 4));
    assert!(run.message().contains("rate limit (HTTP 429: 50 requests per minute); try again"));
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
async fn the_real_cause_is_found_inside_a_gateways_error() {
    use FailureKind::{PromptTooLarge, QuotaSpent, Refused, Unavailable};
    let openrouter = |raw: Value| {
        let metadata = json!({"raw": raw, "provider_name": "Acme"});
        json!({"code": 400, "message": "Provider returned error", "metadata": metadata})
    };
    let inner = |error: Value| json!({"type": "error", "error": error}).to_string();
    let too_long = inner(json!({"message": "prompt is too long: 9 tokens"}));
    let spent = inner(json!({"code": "insufficient_quota", "message": "Pay up."}));
    let litellm = json!({"code": "400", "message": format!("litellm.BadRequestError: {spent}. Received Model Group=m")});
    for (error, kind, words) in [
        (
            openrouter(too_long.into()),
            PromptTooLarge,
            "Acme: prompt is too long: 9 tokens); set `context_tokens`",
        ),
        (openrouter("m-1 is not a valid model ID".into()), Unavailable, "check `model`"),
        (openrouter(inner(litellm.clone()).into()), QuotaSpent, "(HTTP 400: Acme: Pay up.)"),
        (litellm, QuotaSpent, "(HTTP 400: Pay up.)"),
        (
            json!({"code": "cyber_policy", "message": "Flagged."}),
            Refused,
            "Flagged.); if it keeps refusing",
        ),
        (
            json!({"message": "The provided model identifier is invalid."}),
            Unavailable,
            "check `model`",
        ),
        (
            json!({"message": "Invalid model name passed in model=m-1"}),
            Unavailable,
            "check `model`",
        ),
    ] {
        let run = review(Api::OpenAi, &[Reply::error(400, error.clone())]).await;
        assert!(
            run.failed().0 == kind && run.message().contains(words),
            "{error}: {}",
            run.message()
        );
    }
}
