//! The preset for Claude Code.

use serde_json::Value;

use super::credential::Logins;
use super::output::{NoAnswer, of_type, text, tokens};
use super::preset::{CliMode, Invocation, Plan, Preset, args};
use crate::domain::finding::{Failure, FailureKind, Usage};

const HEADLESS: &str = "-p --output-format json --safe-mode --restricted --strict-mcp-config";
const READING: &str = "--tools Read,Grep,Glob --permission-mode dontAsk";
const EDITING: &str =
    "--tools Read,Grep,Glob,Edit,Write --permission-mode acceptEdits --permission-prompts none";
const EFFORT_VARIABLE: &str = "CLAUDE_CODE_EFFORT_LEVEL";
/// The phrases in which it says that a subscription's allowance is used up.
const SPENT: [(&str, FailureKind); 3] = [
    ("usage limit reached", FailureKind::QuotaSpent),
    ("you've hit your", FailureKind::QuotaSpent),
    ("out of extra usage", FailureKind::QuotaSpent),
];

pub struct Claude;

impl Preset for Claude {
    fn program(&self) -> &'static str {
        "claude"
    }

    fn package(&self) -> &'static str {
        "@anthropic-ai/claude-code@2.1.358"
    }

    fn logins(&self, _model: &str) -> Logins {
        Logins {
            keys: vec!["ANTHROPIC_API_KEY".into()],
            cloud_switches: &[
                "CLAUDE_CODE_USE_BEDROCK",
                "CLAUDE_CODE_USE_VERTEX",
                "CLAUDE_CODE_USE_FOUNDRY",
            ],
            token: Some("CLAUDE_CODE_OAUTH_TOKEN"),
            folder_variable: "CLAUDE_CONFIG_DIR",
            folder: ".claude",
            file: ".claude/.credentials.json",
            entry: Some("claudeAiOauth".into()),
            // On macOS the login is in the keychain, which a scratch HOME does not lead to.
            command: if cfg!(target_os = "macos") {
                "export CLAUDE_CODE_OAUTH_TOKEN=<what claude setup-token prints>"
            } else {
                "claude auth login"
            },
        }
    }

    fn plan(&self, invocation: Invocation<'_>) -> Result<Plan, Failure> {
        let mut env = vec![
            ("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1".into()),
            ("CLAUDE_CODE_DISABLE_AUTO_MEMORY", "1".into()),
            ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1".into()),
            ("CLAUDE_CODE_MAX_RETRIES", "3".into()),
            ("CLAUDE_CODE_TMPDIR", invocation.scratch.tmp().display().to_string()),
        ];
        env.extend(invocation.key.map(|key| ("ANTHROPIC_API_KEY", key.into())));
        env.extend(invocation.base_url.map(|url| ("ANTHROPIC_BASE_URL", url.into())));
        env.extend(invocation.effort.map(|effort| (EFFORT_VARIABLE, effort.name().into())));
        let schema = invocation.schema.to_string();
        let tools = if invocation.mode == CliMode::Reader { READING } else { EDITING };
        let mut args = args(
            &format!("{HEADLESS} {tools}"),
            ["--model", invocation.model, "--json-schema", &schema],
        );
        args.extend(invocation.mode.resuming("--resume"));
        Ok(Plan { args, env, input: invocation.prompt, ..Plan::default() })
    }

    fn effort_variable(&self) -> Option<&'static str> {
        Some(EFFORT_VARIABLE)
    }

    fn is_session(&self, path: &str) -> bool {
        path.starts_with(".claude/projects/") && path.ends_with(".jsonl")
    }

    fn read(&self, events: &[Value], usage: &mut Usage) -> Result<String, NoAnswer> {
        let end = of_type(events, "result").next_back().ok_or(NoAnswer::Unfinished)?;
        *usage += Usage {
            input: tokens(end, &["/usage/input_tokens", "/usage/cache_creation_input_tokens"]),
            cached: tokens(end, &["/usage/cache_read_input_tokens"]),
            output: tokens(end, &["/usage/output_tokens"]),
            cache_write: tokens(end, &["/usage/cache_creation_input_tokens"]),
            reasoning: tokens(end, &["/usage/output_tokens_details/thinking_tokens"]),
        };
        let words = end["result"].as_str().unwrap_or(text(&end["subtype"]));
        let kind = match (text(&end["api_error"]), text(&end["stop_reason"]), text(&end["subtype"]))
        {
            ("no_credential", ..) => FailureKind::Unready,
            (_, "refusal", _) => FailureKind::Refused,
            ("max_output_tokens", ..)
            | (_, "max_tokens" | "model_context_window_exceeded", _)
            | (.., "error_max_turns") => FailureKind::CutOff,
            (.., "error_max_structured_output_retries") => FailureKind::Malformed,
            // An API error, too, has this subtype.
            (.., "success") if end["is_error"] == false => {
                let structured = end.get("structured_output").filter(|it| !it.is_null());
                return Ok(structured.map_or(text(&end["result"]).to_owned(), Value::to_string));
            }
            _ => {
                let (status, code) =
                    (end["api_error_status"].as_u64(), text(&end["api_error_code"]));
                let provider = || NoAnswer::of_provider(status, code, words);
                return Err(NoAnswer::by_phrase(&SPENT, words).unwrap_or_else(provider));
            }
        };
        Err(NoAnswer::failed(kind, words))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::preset::kind_of;
    use super::*;

    #[test]
    fn an_error_is_told_by_its_fields_though_its_subtype_says_success() {
        for (mut end, kind) in [
            (json!({"api_error_status": 429}), FailureKind::RateLimited),
            (
                json!({"api_error_status": 429, "api_error_code": "enforced_spend_limit_reached"}),
                FailureKind::QuotaSpent,
            ),
            (
                json!({"api_error_status": 400, "result": "Credit balance is too low"}),
                FailureKind::QuotaSpent,
            ),
            (json!({"api_error_status": 401}), FailureKind::Unauthorized),
            (json!({"api_error": "no_credential"}), FailureKind::Unready),
            (json!({"api_error": "max_output_tokens"}), FailureKind::CutOff),
            (json!({"stop_reason": "refusal"}), FailureKind::Refused),
        ] {
            (end["type"], end["subtype"]) = ("result".into(), "success".into());
            end["is_error"] = true.into();
            assert_eq!(kind_of(&Claude, &[end]), Some(kind));
        }
    }
}
