//! Sends requests to GitLab's REST and GraphQL APIs, and reads lists to their end.

use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::{Method, StatusCode};
use secrecy::{ExposeSecret as _, SecretString};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::time::Instant;
use url::Url;

use super::address::{Address, join_path};
use super::topic::Topic;
use crate::domain::fault::{Code, Fault, Result};
use crate::forge::rest::{self, Purpose, Sender};
use crate::http::Reply;

pub const TOKEN_HINT: &str = "set RALLYGATE_TOKEN to a token with the `api` scope and the Developer \
    role: a project access token, or the personal access token of a service account or bot user";
const PAGE_SIZE: usize = 100;

pub struct Api {
    pub rest: Sender,
    client: reqwest::Client,
    root: Url,
    graphql: Url,
    token: SecretString,
}

/// The purpose of a read or an edit, which is harmless to repeat.
pub fn repeatable(action: &str) -> Purpose<'_> {
    Purpose { action, permission: "api", repeatable: true }
}

/// The purpose of a write that must never be sent twice.
pub fn creating(action: &str) -> Purpose<'_> {
    Purpose { repeatable: false, ..repeatable(action) }
}

/// How long a reply asks us to wait for a rate limit. Some limits, such as the one on new notes,
/// name no time and count by the minute.
pub fn rate_limit(reply: &Reply) -> Option<Duration> {
    rest::too_many_requests(reply, Duration::from_secs(60))
}

/// Escapes text for use as one path segment or query value.
pub fn encode(text: &str) -> String {
    utf8_percent_encode(text, NON_ALPHANUMERIC).to_string()
}

impl Api {
    pub fn new(address: &Address, token: SecretString, deadline: Instant) -> Result<Self> {
        let mut graphql = address.api.clone();
        let prefix = address.api.path().trim_end_matches('/').trim_end_matches("/v4");
        graphql.set_path(&format!("{prefix}/graphql"));
        let rest = Sender::new(&address.server, deadline, rate_limit);
        Ok(Self { rest, client: rest::client()?, root: address.api.clone(), graphql, token })
    }

    pub fn host(&self) -> Option<&str> {
        self.root.host_str()
    }

    /// Sends the request, and returns its reply whatever the status.
    pub async fn exchange(
        &self,
        purpose: Purpose<'_>,
        method: Method,
        path: &str,
        body: Option<&Value>,
    ) -> Result<Reply> {
        self.send(purpose, method, join_path(&self.root, path), body).await
    }

    async fn send(
        &self,
        purpose: Purpose<'_>,
        method: Method,
        url: Url,
        body: Option<&Value>,
    ) -> Result<Reply> {
        let send = || {
            let request = self.client.request(method.clone(), url.clone());
            let request = request.bearer_auth(self.token.expose_secret());
            rest::send_once(if let Some(body) = body { request.json(body) } else { request })
        };
        self.rest.exchange(purpose, send).await
    }

    /// The body of a 2xx reply, or the error for any other.
    pub fn parse<T: DeserializeOwned>(&self, purpose: Purpose<'_>, reply: &Reply) -> Result<T> {
        self.check(purpose, reply).and_then(|()| self.rest.json(purpose, reply))
    }

    pub fn check(&self, purpose: Purpose<'_>, reply: &Reply) -> Result<()> {
        if reply.status.is_success() {
            return Ok(());
        }
        let mut fault = self.rest.refusal(purpose, reply);
        if reply.status == StatusCode::UNAUTHORIZED {
            fault.hint = format!("{} (CI_JOB_TOKEN will not do)", TOKEN_HINT);
        } else if lacks_scope(reply) {
            fault.hint = "give the token the scope `api`".into();
        } else if reply.status == StatusCode::FORBIDDEN {
            fault.hint = "give the token's user the role `Developer` in the project".into();
        }
        Err(fault)
    }

    pub async fn get<T: DeserializeOwned>(&self, purpose: Purpose<'_>, path: &str) -> Result<T> {
        self.parse(purpose, &self.exchange(purpose, Method::GET, path, None).await?)
    }

    pub async fn write<T: DeserializeOwned>(
        &self,
        purpose: Purpose<'_>,
        method: Method,
        path: &str,
        body: &Value,
    ) -> Result<T> {
        self.parse(purpose, &self.exchange(purpose, method, path, Some(body)).await?)
    }

    pub async fn list<T: DeserializeOwned>(
        &self,
        purpose: Purpose<'_>,
        path: &str,
    ) -> Result<Vec<T>> {
        self.first(purpose, path, usize::MAX).await
    }

    /// Reads up to `most` entries of a list. GitLab filters after it pages, so a short page is not
    /// the end.
    pub async fn first<T: DeserializeOwned>(
        &self,
        purpose: Purpose<'_>,
        path: &str,
        most: usize,
    ) -> Result<Vec<T>> {
        let separator = if path.contains('?') { '&' } else { '?' };
        let (mut entries, mut bytes) = (Vec::new(), 0);
        for page in 1.. {
            let path = format!("{path}{separator}per_page={PAGE_SIZE}&page={page}");
            let reply = self.exchange(purpose, Method::GET, &path, None).await?;
            let found: Vec<T> = self.parse(purpose, &reply)?;
            // Should a proxy drop the header, only an empty page shows the end.
            let more =
                reply.header("x-next-page").map_or(!found.is_empty(), |next| !next.is_empty());
            entries.extend(found);
            bytes += reply.body.len();
            rest::check_list_size(purpose, entries.len().max((page - 1) * PAGE_SIZE), bytes)?;
            if !more || entries.len() >= most {
                break;
            }
        }
        entries.truncate(most);
        Ok(entries)
    }

    /// Selects `fields` of a merge request or an issue, for the few facts that only GraphQL tells.
    pub async fn query<T: DeserializeOwned>(
        &self,
        purpose: Purpose<'_>,
        project: &str,
        topic: Topic,
        fields: &str,
    ) -> Result<T> {
        let (kind, iid) = match topic {
            Topic::MergeRequest(iid) => ("mergeRequest", iid),
            Topic::Issue(iid) => ("issue", iid),
        };
        let query = format!(
            "query($project: ID!, $iid: String!) \
             {{ project(fullPath: $project) {{ {kind}(iid: $iid) {{ {fields} }} }} }}"
        );
        let variables = json!({"project": project, "iid": iid.to_string()});
        let data: Data<T> = self.graphql(purpose, &query, variables).await?;
        let found = data.project.and_then(|project| project.topic);
        found.ok_or_else(|| graphql_failure(purpose, &format!("there is no {topic}")))
    }

    /// The data of a reply that has no errors.
    pub async fn graphql<T: DeserializeOwned>(
        &self,
        purpose: Purpose<'_>,
        query: &str,
        variables: Value,
    ) -> Result<T> {
        let body = json!({"query": query, "variables": variables});
        let reply = self.send(purpose, Method::POST, self.graphql.clone(), Some(&body)).await?;
        let answer: Answer<T> = self.parse(purpose, &reply)?;
        match answer.errors.first() {
            Some(problem) => Err(problem.fault(purpose)),
            None => answer.data.ok_or_else(|| graphql_failure(purpose, "nothing")),
        }
    }
}

fn graphql_failure(purpose: Purpose<'_>, problem: &str) -> Fault {
    let (action, problem) = (purpose.action, rest::quote(problem));
    let message = format!("cannot {action}: GitLab's GraphQL API answered: {problem}");
    Fault::new(
        Code::Unavailable,
        message,
        "check that the token has the scope `api`, then run again",
    )
}

/// The error for a mutation that GitLab understood, and did not carry out.
pub fn declined(purpose: Purpose<'_>, problem: &str) -> Fault {
    let hint = "see to that, then run again".into();
    Fault { code: Code::Conflict, hint, ..graphql_failure(purpose, problem) }
}

/// Whether the token's scopes, rather than its user's role, were refused.
pub fn lacks_scope(reply: &Reply) -> bool {
    serde_json::from_slice::<Value>(&reply.body)
        .is_ok_and(|json| json["error"] == "insufficient_scope")
}

#[derive(Deserialize)]
struct Answer<T> {
    data: Option<T>,
    #[serde(default)]
    errors: Vec<Problem>,
}

#[derive(Deserialize)]
struct Data<T> {
    project: Option<InProject<T>>,
}

#[derive(Deserialize)]
struct InProject<T> {
    #[serde(alias = "mergeRequest", alias = "issue")]
    topic: Option<T>,
}

#[derive(Deserialize)]
struct Problem {
    message: String,
}

impl Problem {
    /// GraphQL errors have no code, so only the message tells a refusal from an outage.
    fn fault(&self, purpose: Purpose<'_>) -> Fault {
        let fault = graphql_failure(purpose, &self.message);
        if !self.message.contains("have permission") {
            return fault;
        }
        Fault { code: Code::Unauthorized, hint: TOKEN_HINT.into(), ..fault }
    }
}

/// GraphQL's id of an object, such as `gid://gitlab/DiffNote/7`.
#[derive(Deserialize)]
pub struct GlobalId(String);

impl GlobalId {
    pub fn number<T: std::str::FromStr>(&self) -> Option<T> {
        self.0.rsplit('/').next()?.parse().ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_in_graphql_is_not_taken_for_an_outage() {
        let purpose = creating("ask for a review");
        let fault = |message: &str| Problem { message: message.into() }.fault(purpose);
        assert!(fault("Internal server error").is_transient());
        assert!(!fault("you don't have permission to perform this action").is_transient());
        assert!(!declined(purpose, "Reviewer not found").is_transient());
    }
}
