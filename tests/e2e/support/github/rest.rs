//! The fake GitHub's REST routes. Replies hold only some of the real fields.

use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use super::answer::{Answer, Asked, Outcome};
use super::auth::{INSTALLATION, Token};
use super::state::NEIGHBOUR;
use super::state::{BODY_LIMIT, Comment, NAME, OWNER, State, Status};
use crate::support::forge::User;

pub const PULLS_WRITE: &[&str] = &["pull-requests: write"];

impl State {
    pub fn rest(&mut self, asked: &Asked) -> Outcome {
        let segments = asked.path.split('/').skip(1);
        let segments: Vec<_> =
            segments.map(|it| percent_decode_str(it).decode_utf8_lossy()).collect();
        let segments: Vec<&str> = segments.iter().map(AsRef::as_ref).collect();
        match (asked.method.as_str(), &segments[..]) {
            ("POST", ["app", "installations", id, "access_tokens"])
                if id.parse() == Ok(INSTALLATION) =>
            {
                self.issue_token(asked)
            }
            (
                "GET",
                ["repos", OWNER, NAME | NEIGHBOUR, "installation"]
                | ["orgs", OWNER, "installation"],
            ) => self.installation(asked),
            ("GET", ["repos", owner, NAME, "activity"]) => {
                self.authenticate(&asked.bearer)?.needs(&["contents: read"])?;
                Ok(self.activity(owner, &asked.text("ref").unwrap()))
            }
            (_, ["repos", OWNER, NAME, route @ ..]) => {
                let token = self.authenticate(&asked.bearer)?;
                self.repository_route(asked, &token, route)
            }
            ("GET", route) => self.directory(asked, route),
            _ => Err(Answer::not_found()),
        }
    }

    fn repository_route(&mut self, asked: &Asked, token: &Token, route: &[&str]) -> Outcome {
        let body = &asked.body;
        match (asked.method.as_str(), route) {
            ("GET", ["collaborators", login, "permission"]) => {
                let is_named = |user: &User| self.login_of(*user).eq_ignore_ascii_case(login);
                permission(login, User::ALL.into_iter().find(is_named), &self.demoted)
            }
            ("GET", [] | ["branches" | "rules" | "rulesets", ..]) => {
                self.setting(asked, token, route)
            }
            ("GET", ["git", "matching-refs", prefix @ ..]) => {
                token.needs(&["contents: read"])?;
                Ok(self.matching_refs(&prefix.join("/")))
            }
            ("GET", ["commits", commit, "statuses"]) => {
                token.needs(&["statuses: read"])?;
                let statuses = self.statuses.iter().rev().filter(|status| status.commit == *commit);
                Ok(Answer::page(asked, &self.url, statuses.map(status_json).collect()))
            }
            ("POST", ["statuses", commit]) => {
                token.needs(&["statuses: write"])?;
                self.post_status(&token.login, commit, body)
            }
            (_, ["issues" | "labels", ..]) => self.issue_route(asked, token, route),
            (_, ["pulls", route @ ..]) => self.review_route(asked, token, route),
            _ => Err(Answer::not_found()),
        }
    }

    /// The number of a pull request that exists.
    pub fn number(&self, text: &str) -> Outcome<u64> {
        let number = text.parse().ok().filter(|number| self.find(*number).is_some());
        number.ok_or_else(Answer::not_found)
    }

    /// The updates of a pull request's branch in `owner`'s repository, newest first.
    fn activity(&self, owner: &str, reference: &str) -> Answer {
        let pull = self.pulls.iter().rfind(|pull| {
            let its_owner = if pull.new.from_fork { pull.new.author.login() } else { OWNER };
            its_owner == owner && reference == format!("refs/heads/{}", pull.new.branch)
        });
        let (mut rows, mut before) = (Vec::new(), "0".repeat(40));
        for (after, user) in pull.iter().flat_map(|pull| &pull.pushes) {
            rows.insert(
                0,
                json!({"before": before, "after": after, "actor": {"login": user.login()}}),
            );
            before.clone_from(after);
        }
        Answer::new(200, rows.into())
    }

    fn matching_refs(&self, prefix: &str) -> Answer {
        let all = self.try_git(&["for-each-ref", "--format=%(refname) %(objectname)"]).unwrap();
        let refs = all.lines().filter(|line| line.starts_with(&format!("refs/{prefix}")));
        let refs = refs.filter_map(|line| line.split_once(' '));
        let json = |(name, sha)| json!({"ref": name, "object": {"type": "commit", "sha": sha}});
        Answer::new(200, refs.map(json).collect())
    }

    fn post_status(&mut self, creator: &str, commit: &str, body: &Value) -> Outcome {
        let field = |name: &str| body[name].as_str().map(String::from);
        let state = field("state").unwrap_or_default();
        let context = field("context").unwrap_or("default".into());
        let description = field("description").unwrap_or_default();
        let earlier = self.statuses.iter().filter(|status| {
            status.commit == commit && status.context.eq_ignore_ascii_case(&context)
        });
        let complaint =
            if self.try_git(&["cat-file", "-e", &format!("{commit}^{{commit}}")]).is_none() {
                "No commit found for SHA"
            } else if !matches!(state.as_str(), "success" | "pending" | "failure" | "error") {
                "state is not included in the list"
            } else if description.chars().count() > 140 {
                "description is too long (maximum is 140 characters)"
            } else if description.chars().any(|c| c > '\u{ffff}') {
                "description doesn't accept 4-byte Unicode"
            } else if field("target_url").is_some_and(|url| !url.starts_with("http")) {
                "target_url must use http(s) scheme"
            } else if earlier.count() >= 1000 {
                "This SHA and context has reached the maximum number of statuses."
            } else {
                let status = Status {
                    id: self.next_id(),
                    commit: commit.into(),
                    context,
                    state,
                    description: field("description"),
                    target_url: field("target_url"),
                    creator: creator.into(),
                };
                let answer = Answer::new(201, status_json(&status));
                self.statuses.push(status);
                return Ok(answer);
            };
        Err(Answer::invalid("status", complaint))
    }
}

/// Bots are no collaborators, and anyone may read a public repository.
fn permission(login: &str, user: Option<User>, demoted: &[User]) -> Outcome {
    let (permission, role) = match user {
        Some(user) if demoted.contains(&user) => ("read", "read"),
        Some(User::Alice) => ("admin", "admin"),
        Some(User::Bob) => ("write", "maintain"),
        Some(User::Bot | User::Carol | User::Dave) => ("write", "write"),
        Some(User::Outsider) => ("read", "triage"),
        None if login.ends_with("[bot]") || login == "ghost" => ("none", ""),
        None => return Err(Answer::refusal(404, &format!("{login} is not a user"))),
    };
    let user = json!({"login": login});
    Ok(Answer::new(200, json!({"permission": permission, "role_name": role, "user": user})))
}

/// The text of a new or edited comment.
pub fn text(request: &Value) -> Outcome<&str> {
    match request["body"].as_str().filter(|body| !body.trim().is_empty()) {
        None => Err(Answer::invalid("body", "Body cannot be blank")),
        Some(body) if body.chars().count() > BODY_LIMIT => {
            Err(Answer::invalid("body", "Body is too long (maximum is 65536 characters)"))
        }
        Some(body) => Ok(body),
    }
}

pub fn edit<'a>(
    mut comments: impl Iterator<Item = &'a mut Comment>,
    id: &str,
    request: &Value,
    now: jiff::Timestamp,
) -> Outcome {
    let comment = comments.find(|it| id.parse() == Ok(it.id)).ok_or_else(Answer::not_found)?;
    comment.edit(text(request)?, now);
    Ok(Answer::new(200, comment_json(comment)))
}

pub fn comment_json(comment: &Comment) -> Value {
    let user = comment.author.as_ref().map(|login| json!({"login": login}));
    json!({"id": comment.id, "user": user, "body": comment.body})
}

fn status_json(status: &Status) -> Value {
    json!({
        "id": status.id, "context": status.context, "state": status.state,
        "description": status.description, "target_url": status.target_url,
        "creator": {"login": status.creator},
    })
}
