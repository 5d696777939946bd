//! The fake GitHub's account of its own settings. Only `State::protected` holds back a merge.

use serde_json::{Value, json};

use super::GitHub;
use super::answer::{Answer, Asked, Outcome};
use super::auth::{FULL, Token};
use super::state::State;
use crate::support::forge::{CONTEXT, User};
use crate::support::git_http::require_prefix;

pub struct Settings {
    pub rulesets: Vec<Ruleset>,
    pub app_permissions: &'static [&'static str],
    /// The bot's personal token is a classic one with these scopes.
    pub scopes: Option<&'static str>,
    pub has_drafts: bool,
    /// Whether `main` has a merge queue.
    pub has_queue: bool,
    /// A stack of pull requests, the lowest first.
    pub stack: Vec<u64>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            rulesets: Vec::new(),
            app_permissions: FULL,
            scopes: None,
            has_drafts: true,
            has_queue: false,
            stack: Vec::new(),
        }
    }
}

pub struct Ruleset {
    pub branch: &'static str,
    pub rule: Value,
    /// The login that may bypass it.
    pub bypass: Option<&'static str>,
}

impl GitHub {
    pub fn configure(&self, change: impl FnOnce(&mut Settings)) {
        change(&mut self.state().settings);
    }

    /// Adds a ruleset for the start of each commit's message on the journal branch.
    pub fn require_prefix(&self, prefix: &str) {
        require_prefix(&self.state().dir(), prefix);
        let parameters = json!({"operator": "starts_with", "pattern": prefix, "negate": false});
        let rule = json!({"type": "commit_message_pattern", "parameters": parameters});
        self.configure(|it| {
            it.rulesets.push(Ruleset { branch: "rallygate/journal", rule, bypass: None })
        });
    }
}

impl State {
    pub fn setting(&self, asked: &Asked, token: &Token, route: &[&str]) -> Outcome {
        let rulesets = || (1_u64..).zip(&self.settings.rulesets);
        match route {
            [] => {
                // This is the user's role, whatever the token may do. An installation has none.
                let is_user = token.login == User::Bot.login();
                let role = json!({"admin": false, "push": is_user, "pull": is_user});
                let answer = Answer::new(200, json!({"private": true, "permissions": role}));
                Ok(match self.settings.scopes.filter(|_| is_user) {
                    Some(scopes) => answer.with("x-oauth-scopes", scopes),
                    None => answer,
                })
            }
            ["branches", name] => {
                token.needs(&["contents: read"])?;
                let reference = format!("refs/heads/{name}");
                self.try_git(&["rev-parse", "--verify", &reference])
                    .ok_or_else(Answer::not_found)?;
                let enabled = self.protected.iter().any(|branch| branch == name);
                let required = match enabled {
                    true => json!({
                        "enforcement_level": "non_admins", "contexts": [CONTEXT],
                        "checks": [{"context": CONTEXT, "app_id": null}],
                    }),
                    false => json!({"enforcement_level": "off", "contexts": [], "checks": []}),
                };
                let protection = json!({"enabled": enabled, "required_status_checks": required});
                Ok(Answer::new(200, json!({"name": name, "protection": protection})))
            }
            ["rules", "branches", name] => {
                let rules = rulesets().filter(|(_, set)| set.branch == *name).map(|(id, set)| {
                    let mut rule = set.rule.clone();
                    rule["ruleset_id"] = id.into();
                    rule
                });
                Ok(Answer::page(asked, &self.url, rules.collect()))
            }
            ["rulesets", wanted] => {
                let found = rulesets().find(|(id, _)| wanted.parse() == Ok(*id));
                let (id, set) = found.ok_or_else(Answer::not_found)?;
                let bypass = if set.bypass == Some(&token.login) { "always" } else { "never" };
                Ok(Answer::new(
                    200,
                    json!({"id": id, "name": "lock", "current_user_can_bypass": bypass}),
                ))
            }
            _ => Err(Answer::not_found()),
        }
    }
}
