//! Finds a project's API. In `host/gitlab/org/app`, `gitlab` may be the server's path prefix or a
//! group.

use reqwest::StatusCode;
use url::Url;

use super::address::{Address, join_path};
use super::api::{self, repeatable};
use crate::domain::fault::{Code, Fault, Result};
use crate::forge::Connection;
use crate::forge::rest::{self, Sender};
use crate::http::Reply;

pub async fn find_address(connection: &Connection) -> Result<Address> {
    let mut candidates = candidates(&connection.server, &connection.path);
    if let Some(api) = &connection.api {
        let named = |address: &Address| address.api.path() == api.path().trim_end_matches('/');
        let address = candidates.swap_remove(candidates.iter().position(named).unwrap_or(0));
        return Ok(Address { api: api.clone(), ..address });
    }
    if candidates.len() == 1 {
        return Ok(candidates.swap_remove(0));
    }
    // Asked without the token: another application may live at the paths that are not GitLab's.
    let rest = Sender::new(&connection.server, connection.deadline, api::rate_limit);
    let client = rest::client()?;
    for address in candidates {
        let ask = || rest::send_once(client.get(join_path(&address.api, "version")));
        if is_gitlab(&rest.exchange(repeatable("find GitLab's API"), ask).await?) {
            return Ok(address);
        }
    }
    Err(Fault::new(
        Code::NotFound,
        format!("no GitLab API answers for {}", join_path(&connection.server, &connection.path)),
        "check --repo and --forge, and that no sign-in proxy stands before /api/v4",
    ))
}

/// Each way to split the address, the shortest prefix first. There is always one.
fn candidates(server: &Url, path: &str) -> Vec<Address> {
    let segments: Vec<&str> = path.trim_matches('/').split('/').collect();
    let is_prefix_known = server.path() != "/" || server.host_str() == Some("gitlab.com");
    let longest = if is_prefix_known { 0 } else { segments.len().saturating_sub(2) };
    let candidate = |length| {
        let (prefix, path) = segments.split_at(length);
        let server = join_path(server, &prefix.join("/"));
        Address { api: join_path(&server, "api/v4"), server, path: path.join("/") }
    };
    (0..=longest).map(candidate).collect()
}

/// Whether this is GitLab's reply to a request for its version without a token.
fn is_gitlab(reply: &Reply) -> bool {
    let json = serde_json::from_slice::<serde_json::Value>(&reply.body);
    reply.status == StatusCode::UNAUTHORIZED
        && json.is_ok_and(|json| json["message"] == "401 Unauthorized")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn splits(server: &str, path: &str) -> Vec<String> {
        let sites = candidates(&server.parse().unwrap(), path);
        sites.iter().map(|address| format!("{} {}", address.api, address.path)).collect()
    }

    #[test]
    fn a_project_keeps_at_least_a_group_and_a_name() {
        assert_eq!(
            splits("https://host", "gitlab/org/app"),
            ["https://host/api/v4 gitlab/org/app", "https://host/gitlab/api/v4 org/app"]
        );
        assert_eq!(splits("https://host", "org/app"), ["https://host/api/v4 org/app"]);
    }

    #[test]
    fn a_known_prefix_and_gitlab_com_need_no_search() {
        assert_eq!(splits("https://host/git", "a/b/c"), ["https://host/git/api/v4 a/b/c"]);
        assert_eq!(splits("https://gitlab.com", "a/b/c"), ["https://gitlab.com/api/v4 a/b/c"]);
    }
}
