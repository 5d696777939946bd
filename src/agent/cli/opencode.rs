//! The preset for opencode, whose models are named `PROVIDER/MODEL`.

use serde_json::{Value, json};

use super::credential::Logins;
use super::output::{NoAnswer, of_type, text, tokens};
use super::preset::{CliMode, Invocation, Plan, Preset, args};
use crate::domain::finding::{Failure, FailureKind, Usage};
use crate::policy::Effort;

const SWITCHED_OFF: [&str; 6] = [
    "OPENCODE_DISABLE_PROJECT_CONFIG",
    "OPENCODE_DISABLE_MODELS_FETCH",
    "OPENCODE_DISABLE_AUTOUPDATE",
    "OPENCODE_DISABLE_EXTERNAL_SKILLS",
    "OPENCODE_DISABLE_CLAUDE_CODE",
    "OPENCODE_DISABLE_LSP_DOWNLOAD",
];
/// Our name for the server at a `base_url`.
const OWN_SERVER: &str = "rallygate";

pub struct Opencode;

impl Preset for Opencode {
    fn program(&self) -> &'static str {
        "opencode"
    }

    fn package(&self) -> &'static str {
        "opencode-ai@1.19.5"
    }

    fn logins(&self, model: &str) -> Logins {
        let provider = model.split_once('/').map_or("opencode", |(provider, _)| provider);
        let keys = match provider {
            "google" => vec!["GEMINI_API_KEY".into(), "GOOGLE_GENERATIVE_AI_API_KEY".into()],
            _ => vec![format!("{}_API_KEY", provider.to_uppercase().replace('-', "_"))],
        };
        Logins {
            keys,
            cloud_switches: &[],
            token: None,
            folder_variable: "XDG_DATA_HOME",
            folder: ".local/share",
            file: ".local/share/opencode/auth.json",
            entry: Some(provider.into()),
            command: "opencode auth login",
        }
    }

    fn plan(&self, invocation: Invocation<'_>) -> Result<Plan, Failure> {
        let (provider, model) = match (invocation.base_url, invocation.model.split_once('/')) {
            (Some(_), split) => (OWN_SERVER, split.map_or(invocation.model, |(_, model)| model)),
            (None, Some(split)) => split,
            (None, None) => {
                let message = "opencode needs its `model` as PROVIDER/MODEL, or a `base_url`";
                return Err(Failure::new(FailureKind::Unready, message));
            }
        };
        let mut server = json!({"models": {model: {}}});
        if let Some(key) = invocation.key {
            server["options"]["apiKey"] = key.into();
        }
        if let Some(url) = invocation.base_url {
            server["npm"] = "@ai-sdk/openai-compatible".into();
            server["options"]["baseURL"] = url.into();
            // It knows the variants of its own providers' models, but not of this server's.
            if let Some(effort) = invocation.effort.map(Effort::name) {
                server["models"][model]["variants"][effort] = json!({"reasoningEffort": effort});
            }
        }
        let mut config = json!({
            "provider": {provider: server},
            "permission": {"*": "deny", "read": "allow", "grep": "allow", "glob": "allow"},
            // A language server would run the change's build scripts.
            "lsp": false,
            "formatter": false,
            "share": "disabled",
        });
        if invocation.mode != CliMode::Reader {
            config["permission"]["edit"] = "allow".into();
        }
        let mut env = SWITCHED_OFF.map(|name| (name, "1".to_owned())).to_vec();
        env.push(("OPENCODE_CONFIG_CONTENT", config.to_string()));
        let model = format!("{provider}/{model}");
        let mut args = args("run --pure --format json --title rallygate", ["-m", &model]);
        if let Some(effort) = invocation.effort {
            args.extend(["--variant".into(), effort.name().into()]);
        }
        args.extend(invocation.mode.resuming("--session"));
        Ok(Plan { args, env, input: invocation.prompt, ..Plan::default() })
    }

    fn is_session(&self, path: &str) -> bool {
        path.starts_with(".local/share/opencode/opencode.db")
    }

    fn read(&self, events: &[Value], usage: &mut Usage) -> Result<String, NoAnswer> {
        for step in of_type(events, "step_finish").map(|event| &event["part"]["tokens"]) {
            *usage += Usage {
                input: tokens(step, &["/input", "/cache/write"]),
                cached: tokens(step, &["/cache/read"]),
                output: tokens(step, &["/output", "/reasoning"]),
                cache_write: tokens(step, &["/cache/write"]),
                reasoning: tokens(step, &["/reasoning"]),
            };
        }
        if let Some(event) = of_type(events, "error").next_back() {
            return Err(failure_of(&event["error"]));
        }
        // No event closes the run, so the last one must close a step that needs no other.
        let end =
            events.last().filter(|end| end["type"] == "step_finish").ok_or(NoAnswer::Unfinished)?;
        match text(&end["part"]["reason"]) {
            "stop" => {}
            "content-filter" => {
                return Err(NoAnswer::failed(FailureKind::Refused, "content filter"));
            }
            other => {
                return Err(NoAnswer::failed(
                    FailureKind::CutOff,
                    &format!("stop reason: {other}"),
                ));
            }
        }
        let last_step =
            events.rsplit(|event| event["type"] == "step_start").next().unwrap_or(events);
        Ok(of_type(last_step, "text").map(|event| text(&event["part"]["text"])).collect())
    }
}

fn failure_of(error: &Value) -> NoAnswer {
    let (name, data) = (text(&error["name"]), &error["data"]);
    let words = data["message"].as_str().unwrap_or(name);
    match name {
        "ContextOverflowError" => NoAnswer::failed(FailureKind::PromptTooLarge, words),
        "ProviderAuthError" => NoAnswer::failed(FailureKind::Unauthorized, words),
        "MessageOutputLengthError" => NoAnswer::failed(FailureKind::CutOff, words),
        // The provider's error codes are somewhere in its body.
        _ => NoAnswer::of_provider(data["statusCode"].as_u64(), text(&data["responseBody"]), words),
    }
}

#[cfg(test)]
mod tests {
    use super::super::preset::kind_of;
    use super::*;

    #[test]
    fn a_spent_quota_is_told_from_a_burst_limit_by_the_providers_body() {
        for (code, kind) in [
            ("insufficient_quota", FailureKind::QuotaSpent),
            ("rate_limit_exceeded", FailureKind::RateLimited),
        ] {
            let body = json!({"error": {"code": code}}).to_string();
            let error =
                json!({"name": "APIError", "data": {"statusCode": 429, "responseBody": body}});
            assert_eq!(kind_of(&Opencode, &[json!({"type": "error", "error": error})]), Some(kind));
        }
    }

    #[test]
    fn text_is_no_answer_unless_its_step_ends_with_a_stop() {
        let said = json!({"type": "text", "part": {"text": "{}"}});
        let cut = json!({"type": "step_finish", "part": {"reason": "length"}});
        assert_eq!(kind_of(&Opencode, &[said.clone(), cut]), Some(FailureKind::CutOff));
        assert_eq!(kind_of(&Opencode, &[said]), None);
    }
}
