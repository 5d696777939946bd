//! Reads where a repository is from what people paste: a path, a clone URL, or any page of it.

use std::path::PathBuf;

use url::Url;

use super::args::Forge;
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::ids::{Number, Subject};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Location {
    Path(PathBuf),
    Web(Web),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Web {
    /// The scheme, host and port alone.
    pub origin: Url,
    /// Any path prefix of the server, then the repository's path.
    pub segments: Vec<String>,
    /// The pull request that the URL showed, and the forge that spells its URL so.
    pub pull: Option<(Number, Forge)>,
    pub issue: Option<Number>,
}

impl Location {
    pub fn parse(text: &str) -> Result<Self> {
        let text = text.trim();
        if let Some(path) = text.strip_prefix("file://") {
            return Ok(Self::Path(path.into()));
        }
        let scp =
            text.split_once(':').filter(|(host, _)| host.contains('@') && !host.contains('/'));
        match scp {
            _ if text.contains("://") => Web::parse(text).map(Self::Web),
            Some((host, path)) => {
                Web::parse(&format!("ssh://{host}/{}", path.trim_start_matches('/'))).map(Self::Web)
            }
            None => Ok(Self::Path(text.into())),
        }
    }
}

impl Web {
    pub fn parse(text: &str) -> Result<Self> {
        // The text is not repeated, as it may hold a password.
        let bad = |why: &str| {
            let hint = "give the repository's address, such as https://github.com/acme/app";
            Fault::new(Code::InvalidInput, format!("the repository's URL {why}"), hint)
        };
        let url = Url::parse(text).map_err(|error| bad(&format!("is not valid: {error}")))?;
        let origin = match (url.scheme(), url.host_str()) {
            ("http" | "https", _) => url.origin().ascii_serialization(),
            ("ssh" | "git", Some(host)) => format!("https://{host}"),
            _ => return Err(bad("is not http, https or ssh")),
        };
        let origin = Url::parse(&origin).map_err(|error| bad(&format!("is not valid: {error}")))?;
        let mut segments: Vec<&str> =
            url.path().split('/').filter(|segment| !segment.is_empty()).collect();
        let number = |text: &str| text.split('.').next()?.parse().ok().map(Number);
        let page = segments.windows(2).enumerate().skip(2).find_map(|(at, pair)| {
            let forge = match pair[0] {
                "pull" => Forge::Github,
                "pulls" => Forge::Gitea,
                "merge_requests" => Forge::Gitlab,
                _ => return None,
            };
            Some((at, (number(pair[1])?, forge)))
        });
        let issue = segments.windows(2).enumerate().skip(2).find_map(|(at, pair)| {
            Some((at, number(pair[1]).filter(|_| matches!(pair[0], "issues" | "work_items"))?))
        });
        let end = page
            .map(|(at, _)| at)
            .into_iter()
            .chain(issue.map(|(at, _)| at))
            .chain(segments.iter().position(|segment| *segment == "-"))
            .min();
        segments.truncate(end.unwrap_or(if url.host_str() == Some("github.com") {
            2
        } else {
            usize::MAX
        }));
        if let Some(last) = segments.last_mut() {
            *last = last.strip_suffix(".git").unwrap_or(last);
        }
        if segments.len() < 2 {
            return Err(bad("names no owner and repository"));
        }
        Ok(Self {
            origin,
            segments: segments.into_iter().map(String::from).collect(),
            pull: page.map(|(_, pull)| pull),
            issue: issue.map(|(_, number)| number),
        })
    }

    /// What the URL showed.
    pub fn subject(&self) -> Option<Subject> {
        self.pull.map(|(number, _)| Subject::Pull(number)).or(self.issue.map(Subject::Issue))
    }

    /// The kind of forge, where the URL tells.
    pub fn forge(&self) -> Option<Forge> {
        let host = self.origin.host_str().unwrap_or_default();
        let by_host = match host.split('.').next() {
            Some("github") => Some(Forge::Github),
            Some("gitlab") => Some(Forge::Gitlab),
            Some("gitea" | "codeberg" | "forgejo") => Some(Forge::Gitea),
            _ => host.ends_with(".ghe.com").then_some(Forge::Github),
        };
        self.pull.map(|(_, forge)| forge).or(by_host)
    }

    /// The server's web root and the repository's path. GitLab's paths nest, so its adapter finds the prefix.
    pub fn split(&self, forge: Forge) -> (Url, String) {
        let (prefix, path) = self.segments.split_at(self.prefix(forge));
        let mut server = self.origin.clone();
        server.set_path(&prefix.join("/"));
        (server, path.join("/"))
    }

    fn prefix(&self, forge: Forge) -> usize {
        if forge == Forge::Gitlab { 0 } else { self.segments.len().saturating_sub(2) }
    }

    /// The repository of that handle on the same server, which may be this one.
    pub fn beside(mut self, handle: Vec<String>, forge: Forge) -> Self {
        if !self.is(&handle) {
            self.segments.truncate(self.prefix(forge));
            self.segments.extend(handle);
        }
        self
    }

    /// Whether this is the repository of that handle, such as `acme/app`.
    pub fn is(&self, handle: &[String]) -> bool {
        let ours = self.segments.iter().rev();
        handle.len() <= self.segments.len()
            && ours.zip(handle.iter().rev()).all(|(a, b)| a.eq_ignore_ascii_case(b))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_repositorys_handle_keeps_the_servers_prefix() {
        let web = Web::parse("https://example.test/git/acme/app").unwrap();
        let (server, path) =
            web.beside(vec!["acme".into(), "lib".into()], Forge::Gitea).split(Forge::Gitea);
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
            let Ok(Location::Web(web)) = Location::parse(text) else { panic!("{text}") };
            let (server, path) = web.split(Forge::Gitea);
            assert_eq!(
                (server.as_str(), path.as_str()),
                ("https://git.example/", "acme/app"),
                "{text}"
            );
        }
    }
}
