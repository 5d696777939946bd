//! Turns a team, an email address or an account's id into GitHub's users.

use serde::Deserialize;

use super::connect::GitHub;
use super::refusal::SINGLE_SIGN_ON;
use super::wire;
use crate::domain::fault::{Code, Result};
use crate::domain::ids::{AccountId, Login};
use crate::domain::people::Group;
use crate::forge::rest::{Purpose, append_segments};
use crate::forge::spelling::unknown_group;

/// How many of a search's results have their profile read.
const MAX_PROFILES: usize = 10;
const TEAM_HINT: &str = "check the team's name, and use an App or a token with the organization's \
    permission `members: read`, or the scope `read:org`; GITHUB_TOKEN cannot read teams";

impl GitHub {
    pub(super) async fn read_members(&self, group: &Group) -> Result<Vec<Login>> {
        let found = match group {
            Group::Team(path) | Group::UserOrTeam(path) => match path.split_once('/') {
                Some((org, team)) => Some(self.team(org, team).await?),
                None => matches!(group, Group::UserOrTeam(_)).then(|| vec![Login::new(path)]),
            },
            Group::Email(address) => self.user_with_email(address).await?.map(|login| vec![login]),
            Group::Rank(_) => None,
        };
        found.ok_or_else(|| unknown_group(group))
    }

    pub(super) async fn read_account(&self, id: AccountId) -> Result<Option<Login>> {
        let action = format!("find the user with the id {id}");
        let purpose = Purpose { action: &action, permission: "metadata: read", repeatable: true };
        let url = append_segments(&self.api.address.rest, ["user", id.to_string().as_str()]);
        match self.api.get::<wire::User>(purpose, url).await {
            Err(fault) if fault.code == Code::NotFound => Ok(None),
            user => Ok(Some(user?.login.with_account(Some(id)))),
        }
    }

    /// The team's members, including those of its child teams.
    async fn team(&self, org: &str, team: &str) -> Result<Vec<Login>> {
        let action = format!("read the team @{org}/{team}");
        let purpose = Purpose { action: &action, permission: "members: read", repeatable: true };
        let url = append_segments(&self.api.address.rest, ["orgs", org, "teams", team, "members"]);
        let members = self.api.list_at::<wire::User>(purpose, url).await.map_err(|mut fault| {
            let is_refused = matches!(fault.code, Code::NotFound | Code::Unauthorized);
            if is_refused && fault.hint != SINGLE_SIGN_ON {
                fault.hint = TEAM_HINT.into();
            }
            fault
        });
        Ok(members?.into_iter().map(|user| user.login).collect())
    }

    /// The user with this public email address. The search matches loosely and shows no addresses,
    /// so each result's profile is read.
    async fn user_with_email(&self, address: &str) -> Result<Option<Login>> {
        #[derive(Deserialize)]
        struct Results {
            items: Vec<wire::User>,
        }
        #[derive(Deserialize)]
        struct Profile {
            email: Option<String>,
        }
        let action = format!("find the user with the address {address}");
        let purpose = Purpose { action: &action, permission: "metadata: read", repeatable: true };
        let root = &self.api.address.rest;
        let mut url = append_segments(root, ["search", "users"]);
        let terms = format!("\"{}\" in:email type:user", address.replace('"', ""));
        url.query_pairs_mut().append_pair("q", &terms);
        let results: Results = self.api.get(purpose, url).await?;
        for wire::User { login } in results.items.into_iter().take(MAX_PROFILES) {
            let profile: Profile =
                self.api.get(purpose, append_segments(root, ["users", login.as_ref()])).await?;
            if profile.email.is_some_and(|email| email.eq_ignore_ascii_case(address)) {
                return Ok(Some(login));
            }
        }
        Ok(None)
    }
}
