//! Tells a server's path prefix from the groups of a project: `host/gitlab/org/app` may be either.

use reqwest::StatusCode;
use url::Url;

use super::api::{self, repeatable};
use crate::domain::fault::{Code, Fault, Result};
use crate::forge::Connection;
use crate::forge::rest::{self, Rest};
use crate::http::Reply;

#[derive(Debug, PartialEq, Eq)]
pub struct Site {
    /// The web root, with its prefix.
    pub server: Url,
    pub api: Url,
    /// The project's path, without the prefix.
    pub path: String,
}

pub async fn site(connection: &Connection) -> Result<Site> {
    let mut readings = readings(&connection.server, &connection.path);
    if let Some(api) = &connection.api {
        let named = |site: &Site| site.api.path() == api.path().trim_end_matches('/');
        let site = readings.swap_remove(readings.iter().position(named).unwrap_or(0));
        return Ok(Site { api: api.clone(), ..site });
    }
    if readings.len() == 1 {
        return Ok(readings.swap_remove(0));
    }
    // Asked without the token: another application may live at the paths that are not GitLab's.
    let rest = Rest::new(&connection.server, connection.deadline, api::rate_limit);
    let client = rest::client()?;
    for site in readings {
        let ask = || rest::once(client.get(under(&site.api, "version")));
        if is_gitlab(&rest.exchange(repeatable("find GitLab's API"), ask).await?) {
            return Ok(site);
        }
    }
    Err(Fault::new(
        Code::NotFound,
        format!("no GitLab API answers for {}", under(&connection.server, &connection.path)),
        "check --repo and --forge, and that no sign-in proxy stands before /api/v4",
    ))
}

/// Each way to split the address, the shortest prefix first. There is always one.
fn readings(server: &Url, path: &str) -> Vec<Site> {
    let segments: Vec<&str> = path.trim_matches('/').split('/').collect();
    let settled = server.path() != "/" || server.host_str() == Some("gitlab.com");
    let longest = if settled { 0 } else { segments.len().saturating_sub(2) };
    let reading = |length| {
        let (prefix, path) = segments.split_at(length);
        let server = under(server, &prefix.join("/"));
        Site { api: under(&server, "api/v4"), server, path: path.join("/") }
    };
    (0..=longest).map(reading).collect()
}

/// GitLab refuses a stranger its version with exactly this body.
fn is_gitlab(reply: &Reply) -> bool {
    let json = serde_json::from_slice::<serde_json::Value>(&reply.body);
    reply.status == StatusCode::UNAUTHORIZED
        && json.is_ok_and(|json| json["message"] == "401 Unauthorized")
}

/// `tail`, which may end in a query, below the whole of `root`'s path.
pub fn under(root: &Url, tail: &str) -> Url {
    let (path, query) = tail.split_once('?').map_or((tail, None), |(path, q)| (path, Some(q)));
    let mut url = root.clone();
    url.set_path(&format!("{}/{path}", root.path().trim_end_matches('/')));
    url.set_query(query);
    url
}

#[cfg(test)]
mod tests {
    use super::*;

    fn splits(server: &str, path: &str) -> Vec<String> {
        let sites = readings(&server.parse().unwrap(), path);
        sites.iter().map(|site| format!("{} {}", site.api, site.path)).collect()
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
