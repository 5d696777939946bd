//! The preset for Codex.
//!
//! Codex reads files only through a shell, whose sandbox cannot start inside ours. So it gets no
//! shell, and our own tools in its place. They also make its edits, so its sandbox stays read-only.

use serde_json::{Value, json};

use super::credential::Logins;
use super::mcp;
use super::output::{NoAnswer, of_type, text, tokens};
use super::preset::{CliMode, Invocation, Plan, Preset, args, too_long};
use crate::domain::finding::{Failure, FailureKind, Usage};

const READ_ONLY: &str = "exec --json --skip-git-repo-check -s read-only";
const PROMPT_CHARS: usize = 1 << 20;
const SCHEMA_FILE: &str = "answer.schema.json";
const TOOLS_NOTE: &str = "You have no shell. The tools `read`, `search` and `list` of the MCP \
                          server `repository` show you the files.";
const EDITING_NOTE: &str = "Change files only with that server's `edit`, `write` and `delete`: the \
                            disk is read-only, and `apply_patch` does not work.";
const PHRASES: [(&str, FailureKind); 5] = [
    ("quota exceeded", FailureKind::QuotaSpent),
    ("hit your usage limit", FailureKind::QuotaSpent),
    ("reason: max_output_tokens", FailureKind::CutOff),
    ("reason: content_filter", FailureKind::Refused),
    ("rate limit", FailureKind::RateLimited),
];

pub struct Codex;

impl Preset for Codex {
    fn program(&self) -> &'static str {
        "codex"
    }

    fn package(&self) -> &'static str {
        "@openai/codex@0.177.3"
    }

    fn logins(&self, _model: &str) -> Logins {
        Logins {
            keys: vec!["CODEX_API_KEY".into(), "OPENAI_API_KEY".into()],
            cloud_switches: &[],
            token: None,
            folder_variable: "CODEX_HOME",
            folder: ".codex",
            file: ".codex/auth.json",
            entry: None,
            command: "codex login",
        }
    }

    fn plan(&self, invocation: Invocation<'_>) -> Result<Plan, Failure> {
        let input = match invocation.mode {
            CliMode::Reader => format!("{TOOLS_NOTE} {}", invocation.prompt),
            CliMode::Editor { .. } => format!("{TOOLS_NOTE} {EDITING_NOTE} {}", invocation.prompt),
        };
        if input.chars().count() > PROMPT_CHARS {
            return Err(too_long("1,048,576 characters"));
        }
        let config = toml::to_string(&config(&invocation)).map_err(|error| {
            Failure::new(FailureKind::Unavailable, format!("cannot configure Codex: {error}"))
        })?;
        let schema = invocation.scratch.home().join(SCHEMA_FILE).display().to_string();
        let mut args = args(READ_ONLY, ["-m", invocation.model, "--output-schema", &schema]);
        args.extend(invocation.mode.resuming("resume"));
        args.push("-".into());
        Ok(Plan {
            args,
            env: invocation.key.map(|key| ("CODEX_API_KEY", key.into())).into_iter().collect(),
            files: vec![
                (".codex/config.toml", config),
                (SCHEMA_FILE, invocation.schema.to_string()),
            ],
            input,
        })
    }

    fn uses_mcp(&self) -> bool {
        true
    }

    fn is_session(&self, path: &str) -> bool {
        path.starts_with(".codex/sessions/")
    }

    fn counts_earlier_turns(&self) -> bool {
        true
    }

    fn read(&self, events: &[Value], usage: &mut Usage) -> Result<String, NoAnswer> {
        if let Some(failed) = of_type(events, "turn.failed").next_back() {
            let words = text(&failed["error"]["message"]);
            let provider = || NoAnswer::of_provider(status_in(words), "", words);
            return Err(NoAnswer::by_phrase(&PHRASES, words).unwrap_or_else(provider));
        }
        let end = of_type(events, "turn.completed").next_back().ok_or(NoAnswer::Unfinished)?;
        let count = |at| tokens(&end["usage"], &[at]);
        let cached = count("/cached_input_tokens");
        *usage += Usage {
            input: count("/input_tokens").saturating_sub(cached),
            cached,
            output: count("/output_tokens"),
            cache_write: count("/cache_write_input_tokens"),
            reasoning: count("/reasoning_output_tokens"),
        };
        let mut items = of_type(events, "item.completed").map(|event| &event["item"]);
        let last =
            items.rfind(|item| item["type"] == "agent_message").ok_or(NoAnswer::Unfinished)?;
        Ok(text(&last["text"]).to_owned())
    }
}

fn config(invocation: &Invocation<'_>) -> Value {
    let [program, args @ ..] = mcp::client(invocation.scratch);
    let mut config = json!({
        "approval_policy": "never",
        "project_doc_max_bytes": 0,
        "web_search": "disabled",
        "skills": {"include_instructions": false},
        "shell_environment_policy": {"inherit": "core"},
        "agents": {"enabled": false},
        "analytics": {"enabled": false},
        "features": {
            "shell_tool": false, "shell_snapshot": false, "view_image": false, "hooks": false,
            "apps": false, "plugins": false, "goals": false, "image_generation": false,
            "browser_use": false, "computer_use": false, "unbounded_connection_retries": false,
        },
        "mcp_servers": {"repository": {"command": program, "args": args, "required": true}},
    });
    if let Some(effort) = invocation.effort {
        config["model_reasoning_effort"] = effort.name().into();
    }
    // The built-in provider tries WebSocket seven times before HTTP, so only a login, which needs
    // that provider, gets it.
    if invocation.key.is_some() {
        config["model_provider"] = "rallygate".into();
        config["model_providers"]["rallygate"] = json!({
            "name": "rallygate",
            "base_url": invocation.base_url.unwrap_or("https://api.openai.com/v1"),
            "env_key": "CODEX_API_KEY",
            "wire_api": "responses",
        });
    }
    config
}

/// Codex gives the HTTP status only in words: "unexpected status 401", "last status: 429".
fn status_in(words: &str) -> Option<u64> {
    words.split_once("status")?.1.trim_start_matches([':', ' ']).get(..3)?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::super::preset::kind_of;
    use super::*;

    #[test]
    fn a_failed_turn_is_told_by_its_words_even_after_an_answer() {
        let answer =
            json!({"type": "item.completed", "item": {"type": "agent_message", "text": "{}"}});
        for (words, kind) in [
            ("exceeded retry limit, last status: 429 Too Many Requests", FailureKind::RateLimited),
            ("Quota exceeded. Check your plan and billing details.", FailureKind::QuotaSpent),
            ("unexpected status 401 Unauthorized: Incorrect API key", FailureKind::Unauthorized),
            ("Codex ran out of room in the model's context window.", FailureKind::PromptTooLarge),
            ("Incomplete response returned, reason: max_output_tokens", FailureKind::CutOff),
        ] {
            let failed = json!({"type": "turn.failed", "error": {"message": words}});
            assert_eq!(kind_of(&Codex, &[answer.clone(), failed]), Some(kind), "{words}");
        }
        assert_eq!(kind_of(&Codex, &[answer]), None);
    }
}
