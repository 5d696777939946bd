//! Reads where a repository is from what people paste: a path, a clone URL, or any page of it.

use std::path::PathBuf;

use url::Url;

use crate::domain::fault::{Code, Fault, Result};
use crate::domain::ids::{Number, Subject};
use crate::forge::{ADAPTERS, Adapter};

pub enum Location {
    Path(PathBuf),
    Url(RepoUrl),
}

#[derive(Clone)]
pub struct RepoUrl {
    /// The scheme, host and port alone.
    pub origin: Url,
    /// Any path prefix of the server, then the repository's path.
    pub segments: Vec<String>,
    /// The pull request whose page the URL was.
    pub pull: Option<PullPage>,
    /// The issue whose page the URL was.
    pub issue: Option<Number>,
}

#[derive(Clone, Copy)]
pub struct PullPage {
    number: Number,
    /// The forge that spells a pull request's URL in this way.
    adapter: &'static dyn Adapter,
}

/// A page such as `pull/12` in a URL's path.
struct NumberedPage {
    /// The index of its first segment.
    start: usize,
    number: Number,
    adapter: &'static dyn Adapter,
}

/// The first page after the owner and the name whose segment `is_page` accepts for some forge.
fn find_page(segments: &[&str], is_page: fn(&dyn Adapter, &str) -> bool) -> Option<NumberedPage> {
    segments.windows(2).enumerate().skip(2).find_map(|(start, pair)| {
        let adapter = *ADAPTERS.iter().find(|adapter| is_page(**adapter, pair[0]))?;
        // The number may have a suffix, as in `12.diff`.
        let number = Number(pair[1].split('.').next()?.parse().ok()?);
        Some(NumberedPage { start, number, adapter })
    })
}

impl Location {
    pub fn parse(text: &str) -> Result<Self> {
        let text = text.trim();
        if let Some(path) = text.strip_prefix("file://") {
            return Ok(Self::Path(path.into()));
        }
        let is_host = |host: &str| host.contains(['@', '.']) && !host.contains('/');
        let scp = text.split_once(':').filter(|(host, _)| is_host(host));
        match scp {
            _ if text.contains("://") => RepoUrl::parse(text).map(Self::Url),
            Some((host, path)) => {
                RepoUrl::parse(&format!("ssh://{host}/{}", path.trim_start_matches('/')))
                    .map(Self::Url)
            }
            None => Ok(Self::Path(text.into())),
        }
    }
}

impl RepoUrl {
    pub fn parse(text: &str) -> Result<Self> {
        // The error does not quote the URL, as it may hold a password.
        let invalid = |why: &str| {
            let hint = "give the repository's address, such as https://github.com/acme/app";
            Fault::new(Code::InvalidInput, format!("the repository's URL {why}"), hint)
        };
        let url = Url::parse(text)
            .map_err(|error| invalid(&format!("is not valid: {error}")).caused_by(error))?;
        let origin = match (url.scheme(), url.host_str()) {
            ("http" | "https", _) => url.origin().ascii_serialization(),
            ("ssh" | "git", Some(host)) => format!("https://{host}"),
            _ => return Err(invalid("is not http, https or ssh")),
        };
        let origin = Url::parse(&origin)
            .map_err(|error| invalid(&format!("is not valid: {error}")).caused_by(error))?;
        let mut segments: Vec<&str> =
            url.path().split('/').filter(|segment| !segment.is_empty()).collect();
        let pull = find_page(&segments, |forge, segment| forge.url_forms().pull_segment == segment);
        let issue = find_page(&segments, |forge, segment| {
            forge.url_forms().issue_segments.contains(&segment)
        });
        let forms = || ADAPTERS.iter().map(|adapter| adapter.url_forms());
        let is_separator = |segment: &&str| forms().any(|it| it.page_separator == Some(segment));
        let page_starts = pull.iter().chain(&issue).map(|page| page.start);
        let host = url.host_str().unwrap_or_default();
        if let Some(end) = page_starts.chain(segments.iter().position(is_separator)).min() {
            segments.truncate(end);
        } else if forms().any(|it| it.owner_first_hosts.contains(&host)) {
            segments.truncate(2);
        }
        if let Some(last) = segments.last_mut() {
            *last = last.strip_suffix(".git").unwrap_or(last);
        }
        if segments.len() < 2 {
            return Err(invalid("names no owner and repository"));
        }
        Ok(Self {
            origin,
            segments: segments.into_iter().map(String::from).collect(),
            pull: pull.map(|page| PullPage { number: page.number, adapter: page.adapter }),
            issue: issue.map(|page| page.number),
        })
    }

    /// The pull request or issue whose page the URL was.
    pub fn subject(&self) -> Option<Subject> {
        self.pull.map(|page| Subject::Pull(page.number)).or(self.issue.map(Subject::Issue))
    }

    /// The forge, if the URL alone shows which it is.
    pub fn adapter(&self) -> Option<&'static dyn Adapter> {
        let host = self.origin.host_str().unwrap_or_default();
        // From the last, so that a host's first label outranks GitHub's `.ghe.com` suffix.
        let by_host = ADAPTERS.iter().rfind(|adapter| adapter.is_known_host(host));
        self.pull.map(|page| page.adapter).or(by_host.copied())
    }

    /// The server's web root and the repository's path. GitLab's paths nest, so its adapter finds the prefix.
    pub fn split(&self, adapter: &dyn Adapter) -> (Url, String) {
        let (prefix, path) = self.segments.split_at(self.prefix_length(adapter));
        let mut server = self.origin.clone();
        server.set_path(&prefix.join("/"));
        (server, path.join("/"))
    }

    fn prefix_length(&self, adapter: &dyn Adapter) -> usize {
        if adapter.url_forms().has_nested_paths { 0 } else { self.segments.len().saturating_sub(2) }
    }

    /// The repository with this handle, such as `acme/lib`, on the same server. It may be this one.
    pub fn sibling(mut self, handle: Vec<String>, adapter: &dyn Adapter) -> Self {
        if !self.is(&handle) {
            self.segments.truncate(self.prefix_length(adapter));
            self.segments.extend(handle);
        }
        self
    }

    /// Whether this URL ends in that handle, such as `acme/app`.
    pub fn is(&self, handle: &[String]) -> bool {
        let ours = self.segments.iter().rev();
        handle.len() <= self.segments.len()
            && ours.zip(handle.iter().rev()).all(|(a, b)| a.eq_ignore_ascii_case(b))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::forge::gitea::GiteaAdapter;

    #[test]
    fn another_repositorys_handle_keeps_the_servers_prefix() {
        let repo_url = RepoUrl::parse("https://example.test/git/acme/app").unwrap();
        let (server, path) =
            repo_url.sibling(vec!["acme".into(), "lib".into()], &GiteaAdapter).split(&GiteaAdapter);
        assert_eq!((server.as_str(), path.as_str()), ("https://example.test/git", "acme/lib"));
    }

    #[test]
    fn every_spelling_of_a_repository_is_the_same_one() {
        for text in [
            "https://git.example/acme/app",
            "https://git.example/acme/app.git/",
            "git@git.example:acme/app.git",
            "ssh://git@git.example:2222/acme/app",
            "https://bob:pw@git.example/acme/app#readme",
            "https://git.example/acme/app/pull/12/files#diff-1",
            "https://git.example/acme/app/-/merge_requests/12/diffs",
            "https://git.example/acme/app/-/tree/main",
        ] {
            let Ok(Location::Url(repo_url)) = Location::parse(text) else { panic!("{text}") };
            let (server, path) = repo_url.split(&GiteaAdapter);
            assert_eq!(
                (server.as_str(), path.as_str()),
                ("https://git.example/", "acme/app"),
                "{text}"
            );
        }
    }
}
