//! The list of hosted forges, and the probe that tells which of them a server runs.

use url::Url;

use super::adapter::Adapter;
use super::rest::REQUEST_TIMEOUT;
use super::{gitea, github, gitlab};
use crate::domain::fault::{Code, Fault, Result, chain};
use crate::http;

/// Every hosted forge. The help lists them in this order, and [`probe`] tries the last first.
pub const ADAPTERS: &[&dyn Adapter] =
    &[&github::GitHubAdapter, &gitlab::GitLabAdapter, &gitea::GiteaAdapter];

/// Asks a server which forge it runs, without sending a token. `segments` is the path of a
/// repository's URL. `None` if it answers like none of them.
pub async fn probe(origin: &Url, segments: &[String]) -> Result<Option<&'static dyn Adapter>> {
    let unreachable = |error: http::Error| {
        let message = format!("cannot reach {origin}: {}", chain(&error));
        Fault::new(Code::Unavailable, message, "check the address, HTTPS_PROXY and SSL_CERT_FILE")
            .caused_by(error)
    };
    for adapter in ADAPTERS.iter().rev() {
        for url in adapter.probe_urls(origin.as_str().trim_end_matches('/'), segments) {
            if is_api(&url).await.map_err(unreachable)? {
                return Ok(Some(*adapter));
            }
        }
    }
    Ok(None)
}

/// Whether the URL answers with JSON, if only to ask for a token.
async fn is_api(url: &str) -> Result<bool, http::Error> {
    let response = http::client()?.get(url).timeout(REQUEST_TIMEOUT).send().await?;
    let content_type = response.headers().get("content-type");
    let is_json = content_type.is_some_and(|it| it.as_bytes().starts_with(b"application/json"));
    Ok(is_json && matches!(response.status().as_u16(), 200 | 401 | 403))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::policy::FORGE_SECRETS;

    #[test]
    fn no_policy_can_pass_a_forges_token_to_an_agent() {
        for adapter in ADAPTERS {
            assert!(FORGE_SECRETS.contains(&adapter.token_variable()), "{}", adapter.name());
        }
    }

    #[test]
    fn probes_allow_for_a_server_under_a_path_prefix() {
        let segments = ["git", "acme", "app"].map(String::from);
        let probes = ADAPTERS.iter().rev().flat_map(|it| it.probe_urls("https://host", &segments));
        assert_eq!(
            Vec::from_iter(probes),
            [
                "https://host/git/api/v1/version",
                "https://host/api/v4/version",
                "https://host/git/api/v4/version",
                "https://host/git/api/v3/meta",
            ]
        );
    }
}
