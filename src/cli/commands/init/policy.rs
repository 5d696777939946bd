//! Drafts a first policy from the built-in agents and the keys that are set.

use crate::cli::env::Env;
use crate::domain::fault::Result;
use crate::policy::{AgentKind, Api, FILE_NAME, Policy};

pub struct Draft {
    pub text: String,
    /// The names of the providers' variables that are set, and of those that are not.
    pub found: Vec<String>,
    pub missing: Vec<String>,
}

pub fn draft(env: &Env) -> Result<Draft> {
    let (mut found, mut missing) = (Vec::new(), Vec::new());
    let (mut tables, mut names) = (String::new(), Vec::new());
    for agent in Policy::parse(FILE_NAME, b"")?.agents {
        let AgentKind::Api { api, key_env: Some(key), .. } = agent.kind else { continue };
        let api = match api {
            Api::Anthropic => "anthropic",
            Api::OpenAi => "openai",
            Api::Gemini => "gemini",
        };
        let (name, model, is_set) = (agent.name, agent.model, env.get(&key).is_some());
        let off = if is_set { "" } else { "# " };
        tables += &format!(
            "{off}[agents.{name}] # reads {key}\n{off}api = \"{api}\"\n{off}model = \"{model}\"\n\n"
        );
        names.extend(is_set.then(|| format!("\"{name}\"")));
        if is_set { &mut found } else { &mut missing }.push(key);
    }
    let seats = match names.split_at(names.len().min(2)) {
        ([], _) => "# With no agent named above, the keys that are set choose the reviewers.\n\
                    # Name some before you add a role: with roles and no agent, no model reviews.\n\
                    # required = [\"claude\", \"openai\"]"
            .into(),
        (required, bonus) => format!(
            "# Each of these must review. Two providers catch more than one.\nrequired = [{}]\n\
             # These add findings, but their failure blocks nothing.\nbonus = [{}]",
            required.join(", "),
            bonus.join(", ")
        ),
    };
    let text = format!(
        "# rallygate's policy. Only the default branch's copy counts.\n\n{tables}[review]\n{seats}\n\
         # The least severity that holds the gate: blocker, should or nit.\nblock_on = \"blocker\"\n\
         # Delete a reviewer's comment once a later review supersedes it.\nreceipts = \"latest\"\n\
         # Files that are listed, but not read.\n# ignore = [\"*.lock\", \"vendor/**\"]\n\n\
         # For a trial: review and comment, but hold nothing back.\n\
         # [gate]\n# mode = \"advisory\"\n\n\
         # People who must approve when these paths change.\n\
         # [roles.security]\n# users = [\"LOGIN\"]\n# paths = [\"auth/**\"]\n"
    );
    Ok(Draft { text, found, missing })
}
