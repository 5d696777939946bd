//! Works out who may write to a repository. Gitea tells this directly only to an admin's token.
//!
//! The list of assignees holds every writer. In an organization it also holds the members of teams
//! that only read pull requests or write issues. Where such a team exists, being listed is no proof.

use serde::Deserialize;

use super::client::{READ_REPOSITORY, read};
use super::connect::Gitea;
use super::wire::{self, Mode, Team};
use crate::domain::facts::Access;
use crate::domain::fault::Result;
use crate::domain::ids::{AccountId, Login};
use crate::forge::rest::{Purpose, append_segments};

impl Gitea {
    pub(super) async fn read_access(&self, user: &Login) -> Result<Access> {
        // A CI job's token has no account, so it is on no list of users.
        if *user == self.repository.me {
            return Ok(self.own_access);
        }
        if *user == self.owner {
            return Ok(Access::Admin);
        }
        let action = format!("check what {user} may do");
        let purpose = read(&action, READ_REPOSITORY);
        let client = &self.client;
        if self.own_access == Access::Admin {
            let url = append_segments(&client.repo("collaborators"), [user.as_ref(), "permission"]);
            let granted: Option<wire::Collaborator> = client.get_if_allowed(purpose, url).await?;
            match granted.map(|granted| granted.permission) {
                Some(Mode::Admin | Mode::Owner) => return Ok(Access::Admin),
                Some(Mode::Write) => return Ok(Access::Writer),
                // A team whose rights are set unit by unit shows as `read`, even if it writes code.
                Some(Mode::Read | Mode::None) | None => {}
            }
        }
        let assignees = self.read_assignees(purpose).await?;
        if !assignees.contains(user) {
            Ok(Access::Outsider)
        } else if assignees.contains(&self.owner) {
            // The owner is a person, so there are no teams.
            Ok(Access::Writer)
        } else {
            self.access_in_organization(purpose, user).await
        }
    }

    async fn read_assignees(&self, purpose: Purpose<'_>) -> Result<&Vec<Login>> {
        let client = &self.client;
        let assignees = self.assignees.get_or_try_init(|| async {
            let users: Vec<wire::User> = client.get(purpose, client.repo("assignees")).await?;
            Result::<_>::Ok(users.into_iter().map(|user| user.login).collect())
        });
        assignees.await
    }

    /// Looks among the assignees first, as the search needs `read:user` and leaves out private users.
    /// Only the search finds a site's administrator, who may write without being an assignee.
    pub(super) async fn read_account(&self, id: AccountId) -> Result<Option<Login>> {
        #[derive(Deserialize)]
        struct Results {
            data: Vec<wire::User>,
        }
        let action = format!("find the user with the id {id}");
        let purpose = read(&action, READ_REPOSITORY);
        let has_id = |login: &Login| login.account() == Some(id);
        if let Some(found) = self.read_assignees(purpose).await?.iter().find(|it| has_id(it)) {
            return Ok(Some(found.clone()));
        }
        let mut url = self.client.root(["users", "search"]);
        url.query_pairs_mut().append_pair("uid", &id.to_string());
        let results: Option<Results> = self.client.get_if_allowed(purpose, url).await?;
        Ok(results.into_iter().flat_map(|it| it.data).map(|user| user.login).find(has_id))
    }

    async fn access_in_organization(&self, purpose: Purpose<'_>, user: &Login) -> Result<Access> {
        let client = &self.client;
        let url = client.root(["users", user.as_ref(), "orgs", self.owner.as_ref(), "permissions"]);
        let membership: Option<wire::Membership> = client.get_if_allowed(purpose, url).await?;
        if membership.is_some_and(|membership| membership.is_owner) {
            return Ok(Access::Admin);
        }
        let teams =
            self.teams.get_or_try_init(|| client.get(purpose, client.repo("teams"))).await?;
        let readers: Vec<&Team> = teams.iter().filter(|team| team.lists_readers()).collect();
        if readers.is_empty() {
            return Ok(Access::Writer);
        }
        for team in teams.iter().filter(|team| team.writes_code()) {
            if self.is_member(purpose, team, user).await? {
                return Ok(Access::Writer);
            }
        }
        let readers: Vec<&str> = readers.iter().map(|team| team.name.as_str()).collect();
        tracing::warn!(
            "{user} counts as an outsider: Gitea does not tell writers from the members of {}. \
             If {user} may write, give the token `read:organization` and put its user in their team",
            readers.join(", ")
        );
        Ok(Access::Outsider)
    }

    /// Whether the user is in the team. Also false if the team's members are hidden from us.
    async fn is_member(&self, purpose: Purpose<'_>, team: &Team, user: &Login) -> Result<bool> {
        let url = self.client.root(["teams", &team.id.to_string(), "members", user.as_ref()]);
        let member: Option<wire::User> = self.client.get_if_allowed(purpose, url).await?;
        Ok(member.is_some_and(|member| member.login == *user))
    }
}

impl Team {
    fn units(&self) -> impl Iterator<Item = (&str, Mode)> {
        self.units_map.iter().flatten().map(|(unit, mode)| (unit.as_str(), *mode))
    }

    fn writes_code(&self) -> bool {
        self.permission >= Mode::Admin
            || self.units().any(|(unit, mode)| unit == "repo.code" && mode >= Mode::Write)
    }

    /// Whether the team puts people who cannot push on the list of assignees.
    fn lists_readers(&self) -> bool {
        let lists =
            |(unit, mode)| mode >= Mode::Write || (unit, mode) == ("repo.pulls", Mode::Read);
        !self.writes_code() && self.units().any(lists)
    }
}
