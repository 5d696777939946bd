//! The keys for clouds, gateways, effort and prices.

use crate::domain::money::Money;
use crate::policy::{AgentSpec, Effort, Policy};

/// Three lines, so that what follows starts on line 4.
fn policy(api: &str, rest: &str) -> Result<Policy, String> {
    let text = format!("[agents.a]\napi = \"{api}\"\nmodel = \"gpt-6.2-sol\"\n{rest}");
    Policy::parse("p", text.as_bytes()).map_err(|it| format!("{} | {}", it.message, it.hint))
}

fn agent(rest: &str) -> AgentSpec {
    policy("openai", rest).unwrap().agents.remove(0)
}

#[test]
fn each_mistake_names_its_line_and_never_repeats_a_secret() {
    let child = "\n[agents.b]\ncommand = [\"x\"]\n";
    for (api, rest, expected) in [
        ("openai", "protocol = \"vertex\"", "line 4: `vertex` is a protocol for"),
        ("gemini", "protocol = \"chat\"", "line 4: this protocol belongs to"),
        ("gemini", "protocol = \"vertex\"", "line 4: Vertex AI needs a `base_url`"),
        ("openai", "protocol = \"response\"", "did you mean `responses`?"),
        ("openai", "key_env = \"K\"\nkey_file = \"/k\"", "line 5: the key has more than one"),
        ("openai", "key_command = [\"./token.sh\"]", "line 4: `key_command` names no installed"),
        ("openai", "key_command = []", "line 4: `key_command` names no installed"),
        ("openai", "key_file = \"token\"", "line 4: `key_file` is not an absolute path"),
        ("openai", "headers = { \"a b\" = \"c\" }", "line 4: the header `a b` has no valid name"),
        ("openai", "headers = { Host = \"c\" }", "the header `Host` is set by rallygate"),
        ("openai", "headers = { a = \"b\\r\\nc: d\" }", "has a character that no header may have"),
        ("openai", "headers = { X-Api-Key = \"sk-1\" }", "holds a secret"),
        ("openai", "headers = { a = { env = \"sk-1\" } }", "not the name of an environment"),
        ("openai", "headers = { a = { env = \"GITHUB_TOKEN\" } }", "cannot be passed"),
        ("openai", "headers = { a = 1 }", "expected a text, or { env"),
        ("openai", "query = { key = \"sk-1\" }", "line 4: the parameter `key` holds a secret"),
        ("openai", "body = { store = true }", "line 4: the field `store` is set by rallygate"),
        ("anthropic", "effort = \"none\"", "no effort `none` | use auto, low, medium, high, xhigh"),
        ("gemini", "effort = \"max\"", "line 4: this vendor's models have no effort `max`"),
        ("openai", "effort = \"High\"", "did you mean `high`?"),
        ("openai", &format!("{child}auth = \"bearer\""), "`auth` works only for `api` agents"),
        (
            "openai",
            &format!("headers = {{ a = {{ env = \"PASS\" }} }}{child}env = [\"PASS\"]"),
            "line 7: `PASS` holds a secret of agent `a`",
        ),
        (
            "openai",
            "key_command = [\"az\"]\n[fix]\nenv = [\"ACTIONS_ID_TOKEN_REQUEST_TOKEN\"]",
            "line 6: `ACTIONS_ID_TOKEN_REQUEST_TOKEN` holds a secret",
        ),
    ] {
        let said = policy(api, rest).unwrap_err();
        assert!(said.contains(expected) && !said.contains("sk-1"), "{rest}\ngave: {said}");
    }
}

#[test]
fn tables_may_be_written_inline_dotted_or_under_a_heading() {
    let inline = agent("headers = { a = \"b\" }\nbody = { c = { d = [1] } }");
    assert_eq!(agent("headers.a = \"b\"\nbody.c.d = [1]"), inline);
    assert_eq!(agent("[agents.a.headers]\nA = \"b\"\n[agents.a.body.c]\nd = [1]"), inline);
}

#[test]
fn a_renewed_key_takes_the_place_of_the_usual_variable() {
    assert_eq!(agent("").key_env(), Some("OPENAI_API_KEY"));
    assert_eq!(agent("key_file = \"~/token\"").key_env(), None);
}

#[test]
fn reviews_default_to_high_effort_where_the_limits_leave_room_to_think() {
    for (rest, review, other) in [
        ("", Some(Effort::High), None),
        ("effort = \"low\"", Some(Effort::Low), Some(Effort::Low)),
        ("effort = \"auto\"", None, None),
        ("max_output_tokens = 4000", None, None),
        ("max_output_tokens = 16000", Some(Effort::High), None),
        ("context_tokens = 32000", None, None),
        ("context_tokens = 32000\neffort = \"max\"", Some(Effort::Max), Some(Effort::Max)),
    ] {
        assert_eq!(
            [agent(rest).review_effort(), agent(rest).asked_effort()],
            [review, other],
            "{rest}"
        );
    }
}

#[test]
fn a_list_price_holds_at_the_vendor_unless_the_policy_gives_its_own() {
    let cache_write = |rest| agent(rest).price.map(|price| price.cache_write);
    assert_eq!(cache_write(""), Some(Money(2_500_000)));
    assert_eq!(cache_write("base_url = \"http://localhost\""), None);
    assert_eq!(cache_write("price = { input = 1, output = 2 }"), Some(Money(1_000_000)));
    assert_eq!(
        cache_write("price = { input = 1, cache_write = 3, output = 2 }"),
        Some(Money(3_000_000))
    );
    assert!(Policy::parse("p", b"").unwrap().agents.iter().all(|agent| agent.price.is_some()));
}
