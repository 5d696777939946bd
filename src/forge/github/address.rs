//! Where a repository's APIs and git data are, on each kind of GitHub.

use url::Url;

use crate::domain::fault::{Code, Fault, Result};
use crate::forge::Connection;
use crate::forge::rest::append_segments;
use crate::forge::spelling::owner_and_name;

#[derive(Clone, Debug)]
pub struct Address {
    server: Url,
    pub rest: Url,
    pub graphql: Url,
    pub owner: String,
    pub name: String,
}

impl Address {
    pub fn of(connection: &Connection) -> Result<Self> {
        let (owner, name) = split(&connection.path)?;
        Ok(Self { owner, name, ..Self::of_owner(connection) })
    }

    /// For a connection whose path is an organisation's. Its `name` is empty.
    pub fn of_owner(connection: &Connection) -> Self {
        let server = connection.server.clone();
        let rest = connection.api.clone().unwrap_or_else(|| rest_root(&server));
        let graphql = connection.graphql.clone().unwrap_or_else(|| graphql_root(&rest));
        Self { server, rest, graphql, owner: connection.path.clone(), name: String::new() }
    }

    pub fn rename(&mut self, path: &str) -> Result<()> {
        (self.owner, self.name) = split(path)?;
        Ok(())
    }

    pub fn path(&self) -> String {
        format!("{}/{}", self.owner, self.name)
    }

    pub fn git(&self) -> Url {
        append_segments(&self.server, [self.owner.as_str(), &format!("{}.git", self.name)])
    }

    /// A REST route under `/repos/{owner}/{repo}`.
    pub fn route(&self, segments: &[&str]) -> Url {
        append_segments(
            &append_segments(&self.rest, ["repos", &self.owner, &self.name]),
            segments.iter().copied(),
        )
    }
}

fn split(path: &str) -> Result<(String, String)> {
    let (owner, name) = owner_and_name(path).ok_or_else(|| {
        Fault::new(
            Code::InvalidInput,
            format!("`{path}` is not a GitHub repository"),
            "name it as OWNER/REPO, or choose another kind of forge with --forge",
        )
    })?;
    Ok((owner.into(), name.into()))
}

/// GitHub's own hosts serve the API on a subdomain, and Enterprise Server under a path.
fn rest_root(server: &Url) -> Url {
    let host = server.host_str().unwrap_or_default();
    let host = host.strip_prefix("www.").unwrap_or(host);
    let hosted = host == "github.com" || host.ends_with(".ghe.com");
    match Url::parse(&format!("https://api.{host}")) {
        Ok(subdomain) if hosted => subdomain,
        _ => append_segments(server, ["api", "v3"]),
    }
}

fn graphql_root(rest: &Url) -> Url {
    let mut root = rest.clone();
    let path = rest.path().trim_end_matches('/');
    root.set_path(path.strip_suffix("/v3").unwrap_or(path));
    append_segments(&root, ["graphql"])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_github_has_its_own_api_addresses() {
        for (server, rest, graphql) in [
            ("https://github.com", "https://api.github.com/", "https://api.github.com/graphql"),
            ("https://www.github.com", "https://api.github.com/", "https://api.github.com/graphql"),
            ("https://a.ghe.com", "https://api.a.ghe.com/", "https://api.a.ghe.com/graphql"),
            ("https://g.test:8", "https://g.test:8/api/v3", "https://g.test:8/api/graphql"),
            ("https://notghe.com", "https://notghe.com/api/v3", "https://notghe.com/api/graphql"),
        ] {
            let root = rest_root(&server.parse().unwrap());
            assert_eq!((root.as_str(), graphql_root(&root).as_str()), (rest, graphql));
        }
    }
}
