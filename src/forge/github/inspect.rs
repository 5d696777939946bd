//! Reads what the credential may do on GitHub, and which rules its branches have.

use std::collections::BTreeSet;

use async_trait::async_trait;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::api::Identity;
use super::connect::GitHub;
use super::rulesets::{Required, Rule};
use super::setup;
use super::transport::Request;
use crate::domain::commits::{Demand, PushRule, PushRules};
use crate::domain::doctor::{Answer, Check, Right};
use crate::domain::fault::{Code, Result};
use crate::domain::ids::{Branch, Context};
use crate::forge::ci_files::{CiFile, CiReport, CiSetup};
use crate::forge::rest::Purpose;
use crate::forge::{Inspect, Observe as _};

/// The permissions to check. `contents: write` is not listed, since the test push of `doctor`
/// checks it.
const NEEDED: [&str; 2] = ["pull-requests: write", "statuses: write"];
const RULES: Purpose<'static> =
    Purpose { action: "read a branch's rules", permission: "contents: read", repeatable: true };

#[derive(Deserialize)]
struct Ruleset {
    name: String,
    current_user_can_bypass: Option<String>,
}

impl Ruleset {
    /// `None` if GitHub does not say.
    fn applies_to_us(&self) -> Option<bool> {
        Some(!matches!(self.current_user_can_bypass.as_deref()?, "always" | "exempt"))
    }
}

/// Classic branch protection, as far as it is shown to those who are no admins.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Protection {
    enabled: bool,
    required_status_checks: Classic,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Classic {
    enforcement_level: String,
    checks: Vec<Required>,
}

impl GitHub {
    async fn read<T: DeserializeOwned>(&self, route: &[&str]) -> Result<T> {
        self.api.get(RULES, self.api.address.route(route)).await
    }

    async fn rules(&self, branch: &Branch) -> Result<Vec<Rule>> {
        match self.api.list(RULES, &["rules", "branches", branch.as_ref()]).await {
            // A private repository on the free plan can have none.
            Err(fault) if fault.message.contains("Upgrade to GitHub") => Ok(Vec::new()),
            rules => rules,
        }
    }

    async fn protection(&self, branch: &Branch) -> Result<Protection> {
        #[derive(Deserialize)]
        struct Found {
            #[serde(default)]
            protection: Protection,
        }
        match self.read::<Found>(&["branches", branch.as_ref()]).await {
            Err(fault) if fault.code == Code::NotFound => Ok(Protection::default()),
            found => Ok(found?.protection),
        }
    }

    /// What a token may do. Only a classic token shows its scopes, and no token can do more than
    /// its user.
    async fn token_rights(&self) -> Result<Vec<Right>> {
        #[derive(Deserialize)]
        struct Found {
            private: bool,
            permissions: Option<Role>,
        }
        #[derive(Deserialize)]
        struct Role {
            push: bool,
        }
        let purpose = Purpose { action: "read the token's rights", ..RULES };
        let reply = self.api.exchange(&Request::get(purpose, self.api.address.route(&[]))).await?;
        let scopes = reply.header("x-oauth-scopes").map(String::from);
        let found: Found = self.api.parse(purpose, reply)?;
        let me = &self.repository.me;
        let covers_repository =
            |scope: &str| scope == "repo" || (scope == "public_repo" && !found.private);
        let held = match (scopes, &found.permissions) {
            (_, Some(Role { push: false })) if !me.is_app() => {
                Answer::of(false, format!("give {me} write access to the repository"))
            }
            (Some(scopes), Some(Role { push: true })) => Answer::of(
                scopes.split(',').map(str::trim).any(covers_repository),
                "give the token the scope `repo`",
            ),
            _ => Answer::unknown("GitHub does not show what this kind of token may write"),
        };
        Ok(NEEDED.map(|name| Right { name, held: held.clone() }).into())
    }
}

#[async_trait]
impl Inspect for GitHub {
    async fn rights(&self) -> Result<Vec<Right>> {
        let Identity::App(app) = &self.api.identity else { return self.token_rights().await };
        let right = |name: &'static str| {
            let key = name.trim_end_matches(": write").replace('-', "_");
            let is_held = app.permissions.get(&key).is_some_and(|level| level == "write");
            let fix = "add it to the App's permissions, and accept the change on the installation";
            Right { name, held: Answer::of(is_held, fix) }
        };
        Ok(NEEDED.map(right).into())
    }

    async fn admits_pushes(&self, branch: &Branch) -> Result<Answer> {
        let rules = self.rules(branch).await?;
        let blocking = rules.iter().filter(|rule| rule.refuses_any_push());
        let mut answer = if self.protection(branch).await?.enabled {
            Answer::unknown("only admins see whom its classic protection lets push")
        } else {
            Answer::Yes
        };
        for id in blocking.filter_map(|rule| rule.ruleset_id).collect::<BTreeSet<_>>() {
            let ruleset: Ruleset = self.read(&["rulesets", &id.to_string()]).await?;
            let name = &ruleset.name;
            match ruleset.applies_to_us() {
                Some(false) => {}
                Some(true) => {
                    let fix = format!(
                        "exclude `rallygate/*` from the ruleset `{name}`, or act as an App that \
                         is on its bypass list"
                    );
                    return Ok(Answer::No { fix });
                }
                None => answer = Answer::unknown(format!("`{name}` hides who may bypass it")),
            }
        }
        Ok(answer)
    }

    async fn push_rules(&self, branch: &Branch) -> Result<PushRules> {
        let mut found = Vec::new();
        for rule in self.rules(branch).await? {
            let (Some(id), Some(demand)) = (rule.ruleset_id, rule.demand()) else { continue };
            let ruleset: Ruleset = self.read(&["rulesets", &id.to_string()]).await?;
            if ruleset.applies_to_us() != Some(false) {
                found.push(PushRule { name: format!("the ruleset `{}`", ruleset.name), demand });
            }
        }
        // Only admins are shown this setting.
        let repository: serde_json::Value = self.read(&[]).await?;
        if repository["security_and_analysis"]["secret_scanning_push_protection"]["status"]
            == "enabled"
        {
            found.push(PushRule { name: "push protection".into(), demand: Demand::NoSecrets });
        }
        Ok(PushRules::Known(found))
    }

    async fn examine_ci(&self, ci: &CiSetup<'_>) -> Result<CiReport> {
        let mut files = ci.read(|path| path.starts_with(setup::FOLDER)).await?;
        files.retain(CiFile::mentions_rallygate);
        let mut checks = setup::examine(&files, ci.merges, self.is_workflow_token());
        if let Err(fault) = self.queue().await {
            let message = format!("a merge queue would stall: {}", fault.message);
            checks.push(Check::warning("merge", message, fault.hint));
        }
        Ok(CiReport { workflows: files.into_iter().map(|file| file.path).collect(), checks })
    }

    async fn requires(&self, branch: &Branch, context: &Context) -> Result<Answer> {
        let (rules, classic) = tokio::try_join!(self.rules(branch), self.protection(branch))?;
        let classic = Some(classic.required_status_checks);
        let classic = classic.filter(|it| it.enforcement_level != "off").unwrap_or_default();
        let required: Vec<Required> = (rules.into_iter())
            .flat_map(|rule| rule.parameters.required_status_checks)
            .chain(classic.checks)
            .filter(|check| check.context.eq_ignore_ascii_case(context.as_ref()))
            .collect();
        let mut sources = required.iter().filter_map(|it| it.integration_id).filter(|id| *id > 0);
        if let Identity::App(app) = &self.api.identity
            && sources.any(|source| app.id.is_some_and(|ours| ours != source))
        {
            let fix = format!("the rule takes `{context}` only from another App; name this one");
            return Ok(Answer::No { fix });
        }
        let fix = format!(
            "under Settings > Rules, add an active ruleset for `{branch}` that requires the status \
             check `{context}`; a private repository needs a paid plan for it"
        );
        Ok(Answer::of(!required.is_empty(), fix))
    }
}
