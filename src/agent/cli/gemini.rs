//! The preset for Gemini CLI.

use serde_json::{Value, json};

use super::credential::Logins;
use super::output::{NoAnswer, of_type, text, tokens};
use super::preset::{CliMode, Invocation, Plan, Preset, args, too_long};
use crate::domain::finding::{Failure, FailureKind, Usage};
use crate::domain::limits::MIB;

/// Its plan mode is not read-only, so the settings limit the tools instead.
const TOOLS: [&str; 4] = ["read_file", "grep_search", "glob", "list_directory"];
const EDIT_TOOLS: [&str; 2] = ["write_file", "replace"];
/// The CLI silently drops whatever input comes after this many bytes.
const PROMPT_BYTES: usize = 8 * MIB;
/// The CLI replaces `@path` with that file unless a backslash comes first. The model sees those
/// backslashes, so it is told about them.
const ESCAPE_NOTE: &str = "One backslash has been put before every at sign in this message. It is \
                           not in the files: read without it, and leave it out of your quotes and edits.";
const PHRASES: [(&str, FailureKind); 8] = [
    ("exhausted your daily quota", FailureKind::QuotaSpent),
    ("exhausted your capacity", FailureKind::QuotaSpent),
    ("limit: 0,", FailureKind::QuotaSpent),
    ("credits are depleted", FailureKind::QuotaSpent),
    ("retry after", FailureKind::RateLimited),
    ("please wait and try again later", FailureKind::RateLimited),
    ("api key not valid", FailureKind::Unauthorized),
    ("api key expired", FailureKind::Unauthorized),
];

pub struct Gemini;

impl Preset for Gemini {
    fn program(&self) -> &'static str {
        "gemini"
    }

    fn package(&self) -> &'static str {
        "@google/gemini-cli@0.72.0"
    }

    fn logins(&self, _model: &str) -> Logins {
        Logins {
            keys: vec!["GEMINI_API_KEY".into()],
            cloud_switches: &["GOOGLE_GENAI_USE_VERTEXAI"],
            token: None,
            folder_variable: "GEMINI_CLI_HOME",
            folder: "",
            file: ".gemini/oauth_creds.json",
            entry: None,
            command: "gemini",
        }
    }

    fn plan(&self, invocation: Invocation<'_>) -> Result<Plan, Failure> {
        let input = if invocation.prompt.contains('@') {
            format!("{ESCAPE_NOTE} {}", invocation.prompt.replace('@', "\\@"))
        } else {
            invocation.prompt
        };
        if input.len() > PROMPT_BYTES {
            return Err(too_long("8 MiB"));
        }
        let auth = match invocation.key {
            Some(_) => "gemini-api-key",
            None if invocation.uses_cloud => "vertex-ai",
            None => "oauth-personal",
        };
        let (mut tools, mut args) =
            (TOOLS.to_vec(), args("-o stream-json --skip-trust", ["-m", invocation.model]));
        if invocation.mode != CliMode::Reader {
            tools.extend(EDIT_TOOLS);
            args.extend(["--approval-mode".into(), "auto_edit".into()]);
        }
        args.extend(invocation.mode.resuming("--resume"));
        let mut settings = json!({
            "tools": {"core": tools},
            "skills": {"enabled": false},
            "security": {"auth": {"selectedType": auth}},
            "advanced": {"ignoreLocalEnv": true},
            "general": {"maxAttempts": 4, "enableAutoUpdate": false},
            "privacy": {"usageStatisticsEnabled": false},
        });
        if let Some(effort) = invocation.effort {
            let thinking =
                json!({"thinkingConfig": {"thinkingLevel": effort.name().to_uppercase()}});
            let config = json!({"generateContentConfig": thinking});
            let rule = json!({"match": {"model": invocation.model}, "modelConfig": config});
            settings["modelConfigs"]["customOverrides"] = json!([rule]);
        }
        let mut env = vec![("NO_BROWSER", "true".into())];
        env.extend(invocation.key.map(|key| ("GEMINI_API_KEY", key.into())));
        env.extend(invocation.base_url.map(|url| ("GOOGLE_GEMINI_BASE_URL", url.into())));
        Ok(Plan { args, env, files: vec![(".gemini/settings.json", settings.to_string())], input })
    }

    fn is_session(&self, path: &str) -> bool {
        let names: Vec<&str> = path.split('/').collect();
        matches!(
            names[..],
            [".gemini", "projects.json"]
                | [".gemini", "tmp", _, ".project_root"]
                | [".gemini", "tmp", _, "chats", _]
        )
    }

    fn read(&self, events: &[Value], usage: &mut Usage) -> Result<String, NoAnswer> {
        let end = of_type(events, "result").next_back().ok_or(NoAnswer::Unfinished)?;
        let count = |at| tokens(&end["stats"], &[at]);
        let input = count("/input_tokens");
        // Only the total includes the model's thoughts.
        let output = count("/total_tokens").saturating_sub(input).max(count("/output_tokens"));
        let (cached, reasoning) = (count("/cached"), output - count("/output_tokens"));
        *usage += Usage {
            input: input.saturating_sub(cached),
            cached,
            output,
            cache_write: 0,
            reasoning,
        };
        if end["status"] != "success" {
            let earlier = || of_type(events, "error").next_back()?["message"].as_str();
            let words = end["error"]["message"].as_str().or_else(earlier).unwrap_or("no reason");
            let provider = || NoAnswer::of_provider(None, "", words);
            return Err(NoAnswer::by_phrase(&PHRASES, words).unwrap_or_else(provider));
        }
        // What it said before its last tool call is not the answer.
        let last_turn =
            events.rsplit(|event| event["type"] == "tool_result").next().unwrap_or(events);
        let said = of_type(last_turn, "message").filter(|event| event["role"] == "assistant");
        Ok(said.map(|event| text(&event["content"])).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::super::preset::kind_of;
    use super::*;

    #[test]
    fn a_daily_quota_is_told_from_a_burst_limit() {
        let advice = "\nPlease wait and try again later. To increase your limits, request a quota";
        for (words, kind) in [
            (
                "You exceeded your current quota\nSuggested retry after 1s.",
                FailureKind::RateLimited,
            ),
            ("You have exhausted your daily quota on this model.", FailureKind::QuotaSpent),
        ] {
            let error = json!({"message": format!("[API Error: {words}]{advice}")});
            let end = json!({"type": "result", "status": "error", "error": error});
            assert_eq!(kind_of(&Gemini, &[end]), Some(kind));
        }
    }
}
