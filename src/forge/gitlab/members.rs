//! Reads people's roles on GitLab, and turns groups, roles and email addresses into users.

use reqwest::{Method, StatusCode};
use serde::Deserialize;

use super::api::encode;
use super::api::repeatable;
use super::connect::GitLab;
use super::wire::User;
use crate::domain::facts::Access;
use crate::domain::fault::{Code, Result};
use crate::domain::ids::{AccountId, Login};
use crate::domain::people::Group;
use crate::forge::spelling::unknown_group;

const GUEST: u32 = 10;
const DEVELOPER: u32 = 30;
const MAINTAINER: u32 = 40;
const OWNER: u32 = 50;
/// How many of a search's results have their profile read.
const MAX_PROFILES: usize = 10;

#[derive(Deserialize)]
struct Member {
    #[serde(flatten)]
    user: User,
    access_level: u32,
    /// The account's state; a blocked user stays a member.
    state: String,
    /// `awaiting` for someone whom an administrator has yet to let in.
    membership_state: Option<String>,
}

impl Member {
    /// The access level, or zero for a member who is blocked or not yet admitted.
    fn level(&self) -> u32 {
        let active = self.state == "active"
            && self.membership_state.as_ref().is_none_or(|is| is == "active");
        if active { self.access_level } else { 0 }
    }
}

impl GitLab {
    pub(super) async fn user_id(&self, user: &Login) -> Result<Option<u64>> {
        if let Some(AccountId(id)) = user.account() {
            return Ok(Some(id));
        }
        let key = user.as_ref().to_ascii_lowercase();
        if self.user_ids.get(&key).is_none() {
            let (action, path) =
                (format!("find the user {user}"), format!("users?username={}", encode(&key)));
            for found in self.api.get::<Vec<User>>(repeatable(&action), &path).await? {
                self.remember_user(found);
            }
        }
        Ok(self.user_ids.get(&key))
    }

    pub(super) async fn read_access(&self, user: &Login) -> Result<Access> {
        let Some(id) = self.user_id(user).await? else { return Ok(Access::Outsider) };
        let member = self.member(&format!("read the role of {user}"), id).await?;
        Ok(match member.map_or(0, |member| member.level()) {
            MAINTAINER.. => Access::Admin,
            DEVELOPER.. => Access::Writer,
            _ => Access::Outsider,
        })
    }

    pub(super) async fn read_account(&self, id: AccountId) -> Result<Option<Login>> {
        let member = self.member(&format!("find the user with the id {id}"), id.0).await?;
        Ok(member.map(|member| self.remember_user(member.user)))
    }

    /// `None` if the user is no member of the project, or of a group above it.
    async fn member(&self, action: &str, id: u64) -> Result<Option<Member>> {
        let (purpose, path) = (repeatable(action), self.path(&format!("members/all/{id}")));
        let reply = self.api.exchange(purpose, Method::GET, &path, None).await?;
        if reply.status == StatusCode::NOT_FOUND {
            return Ok(None);
        }
        self.api.parse(purpose, &reply).map(Some)
    }

    pub(super) async fn read_members(&self, group: &Group) -> Result<Vec<Login>> {
        match group {
            Group::UserOrTeam(name)
                if !name.contains('/') && self.user_id(&Login::new(name)).await?.is_some() =>
            {
                Ok(vec![Login::new(name)])
            }
            Group::Team(name) | Group::UserOrTeam(name) => {
                let path = format!("groups/{}/members/all", encode(name));
                self.members_at(group, &path, |level| level >= GUEST).await
            }
            Group::Rank(rank) => {
                let wanted = match rank.as_str() {
                    "developer" => DEVELOPER,
                    "maintainer" => MAINTAINER,
                    "owner" => OWNER,
                    _ => return Err(unknown_group(group)),
                };
                self.members_at(group, &self.path("members"), |level| level == wanted).await
            }
            Group::Email(address) => {
                Ok(vec![self.user_with_email(address).await?.ok_or_else(|| unknown_group(group))?])
            }
        }
    }

    async fn members_at(
        &self,
        group: &Group,
        path: &str,
        wanted: impl Fn(u32) -> bool,
    ) -> Result<Vec<Login>> {
        let action = format!("read the members of {group}");
        let members = self.api.list::<Member>(repeatable(&action), path).await.map_err(|mut fault| {
            if matches!(fault.code, Code::NotFound | Code::Unauthorized) {
                fault.hint = format!(
                    "check the name, that the token has the scope `api`, and that {} is at least a Guest there",
                    self.repository.me
                );
            }
            fault
        });
        let members = members?.into_iter().filter(|member| wanted(member.level()));
        Ok(members.map(|member| self.remember_user(member.user)).collect())
    }

    /// The user with this email address. The search also matches display names, which anyone can
    /// choose, so each result's profile is read.
    async fn user_with_email(&self, address: &str) -> Result<Option<Login>> {
        #[derive(Deserialize)]
        struct Profile {
            public_email: Option<String>,
            /// Shown to administrators.
            email: Option<String>,
        }
        let action = format!("find the user with the address {address}");
        let (purpose, path) = (repeatable(&action), format!("users?search={}", encode(address)));
        for user in self.api.first::<User>(purpose, &path, MAX_PROFILES).await? {
            let Profile { public_email, email } =
                self.api.get(purpose, &format!("users/{}", user.id)).await?;
            if public_email.iter().chain(&email).any(|known| known.eq_ignore_ascii_case(address)) {
                return Ok(Some(self.remember_user(user)));
            }
        }
        Ok(None)
    }
}
