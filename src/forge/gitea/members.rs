//! Turns a team or an email address into Gitea's users.

use std::ops::ControlFlow;

use serde::Deserialize;

use super::client::{READ_ORGANIZATION, read};
use super::connect::Gitea;
use super::wire;
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::ids::Login;
use crate::domain::people::Group;
use crate::forge::spelling::unknown_group;

impl Gitea {
    pub(super) async fn read_members(&self, group: &Group) -> Result<Vec<Login>> {
        let found = match group {
            Group::Team(path) | Group::UserOrTeam(path) => match path.split_once('/') {
                Some((org, team)) => {
                    self.team(org, team).await.map_err(|fault| self.with_team_hint(fault))?
                }
                None => matches!(group, Group::UserOrTeam(_)).then(|| vec![Login::new(path)]),
            },
            Group::Email(address) => self.user_with_email(address).await?.map(|login| vec![login]),
            Group::Rank(_) => None,
        };
        found.ok_or_else(|| unknown_group(group))
    }

    async fn team(&self, org: &str, name: &str) -> Result<Option<Vec<Login>>> {
        let action = format!("read the team @{org}/{name}");
        let (client, purpose) = (&self.client, read(&action, READ_ORGANIZATION));
        let teams: Vec<wire::Team> =
            client.list(purpose, client.root(["orgs", org, "teams"])).await?;
        let Some(team) = teams.iter().find(|team| team.name.eq_ignore_ascii_case(name)) else {
            return Ok(None);
        };
        let url = client.root(["teams", &team.id.to_string(), "members"]);
        let members: Vec<wire::User> = client.list(purpose, url).await?;
        Ok(Some(members.into_iter().map(|user| user.login).collect()))
    }

    fn with_team_hint(&self, mut fault: Fault) -> Fault {
        if matches!(fault.code, Code::NotFound | Code::Unauthorized) {
            fault.hint = format!(
                "check the team's name, give the token `{READ_ORGANIZATION}`, and add {} to the team: \
                 Gitea shows its members only to them and to the organization's owners",
                self.repository.me
            );
        }
        fault
    }

    /// The user with this email address. The search also matches display names, which anyone can
    /// choose, so each result's address is compared.
    async fn user_with_email(&self, address: &str) -> Result<Option<Login>> {
        #[derive(Deserialize)]
        struct Results {
            data: Vec<Account>,
        }
        #[derive(Deserialize)]
        struct Account {
            login: Login,
            email: String,
        }
        let action = format!("find the user with the address {address}");
        let mut url = self.client.root(["users", "search"]);
        url.query_pairs_mut().append_pair("q", address);
        let mut found = None;
        let take = |Results { data }| {
            let count = data.len();
            found = data.into_iter().find(|user| user.email.eq_ignore_ascii_case(address));
            if found.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(count) }
        };
        self.client.pages(read(&action, "read:user"), url, take).await?;
        Ok(found.map(|user| user.login))
    }
}
