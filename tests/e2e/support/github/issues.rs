//! The fake GitHub's issues and labels, and the comments that issues share with pull requests.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::answer::{Answer, Asked, Outcome};
use super::auth::Token;
use super::objects::{self, Resolved, actor, connection, missing};
use super::rest::{comment_json, edit, text};
use super::state::{Comment, NAME, OWNER, State};

const ISSUES_WRITE: &[&str] = &["issues: write"];
const COMMENTS_WRITE: &[&str] = &["issues: write", "pull-requests: write"];

pub struct Issue {
    pub number: u64,
    pub title: String,
    pub body: String,
    pub author: String,
    pub open: bool,
    /// Each label, who added it, and when.
    pub labels: Vec<(String, String, Timestamp)>,
    comments: Vec<Comment>,
    updated_at: Timestamp,
}

impl State {
    pub fn add_issue(&mut self, author: &str, title: &str, body: &str) -> u64 {
        let number = self.next_number();
        self.issues.push(Issue {
            number,
            title: title.into(),
            body: body.into(),
            author: author.into(),
            open: true,
            labels: Vec::new(),
            comments: Vec::new(),
            updated_at: self.now(),
        });
        number
    }

    fn issue(&self, number: u64) -> Option<&Issue> {
        self.issues.iter().find(|issue| issue.number == number)
    }

    /// The issue, with its update time moved on.
    pub fn touch_issue(&mut self, number: u64) -> &mut Issue {
        let now = self.now();
        let issue = self.issues.iter_mut().find(|issue| issue.number == number).unwrap();
        issue.updated_at = now;
        issue
    }

    pub fn label(&mut self, number: u64, login: &str, label: &str) {
        self.labels.push(label.into());
        let issue = self.touch_issue(number);
        issue.labels.retain(|(name, ..)| name != label);
        issue.labels.push((label.into(), login.into(), issue.updated_at));
    }

    pub fn comments_of(&self, number: u64) -> &[Comment] {
        self.issue(number).map_or_else(|| &self.pull(number).comments, |issue| &issue.comments)
    }

    pub fn comments_mut(&mut self, number: u64) -> &mut Vec<Comment> {
        match self.issue(number) {
            Some(_) => &mut self.touch_issue(number).comments,
            None => &mut self.touch(number).comments,
        }
    }

    /// The pull request or issue that fits, if the token may write on it.
    fn writable(&self, token: &Token, fits: impl Fn(u64, &[Comment]) -> bool) -> Outcome<u64> {
        let pulls = self.pulls.iter().map(|it| (it.number, &it.comments, COMMENTS_WRITE));
        let mut all =
            pulls.chain(self.issues.iter().map(|it| (it.number, &it.comments, ISSUES_WRITE)));
        let found = all.find(|(number, comments, _)| fits(*number, comments));
        let (number, _, needed) = found.ok_or_else(Answer::not_found)?;
        token.needs(needed).map(|()| number)
    }

    pub fn react(&mut self, id: i64, token: &Token, request: &Value) -> Answer {
        let reaction = (id, token.login.clone(), request["content"].as_str().unwrap().into());
        let is_new = !self.reactions.contains(&reaction);
        self.reactions.extend(is_new.then_some(reaction));
        Answer::new(
            if is_new { 201 } else { 200 },
            json!({"id": id, "content": request["content"]}),
        )
    }

    pub fn issue_route(&mut self, asked: &Asked, token: &Token, route: &[&str]) -> Outcome {
        let (body, now) = (&asked.body, self.now());
        let holds =
            |id: &str, comments: &[Comment]| comments.iter().any(|it| id.parse() == Ok(it.id));
        match (asked.method.as_str(), route) {
            ("POST", ["issues", wanted, "comments"]) => {
                let number = self.writable(token, |number, _| wanted.parse() == Ok(number))?;
                let comment = self.write(&token.login, text(body)?);
                self.comments_mut(number).push(comment.clone());
                Ok(Answer::new(201, comment_json(&comment)))
            }
            ("PATCH", ["issues", "comments", id]) => {
                self.writable(token, |_, comments| holds(id, comments))?;
                let on_pulls = self.pulls.iter_mut().flat_map(|pull| &mut pull.comments);
                edit(
                    on_pulls.chain(self.issues.iter_mut().flat_map(|issue| &mut issue.comments)),
                    id,
                    body,
                    now,
                )
            }
            ("DELETE", ["issues", "comments", id]) => {
                self.writable(token, |_, comments| holds(id, comments))?;
                for pull in &mut self.pulls {
                    pull.comments.retain(|it| id.parse() != Ok(it.id));
                }
                Ok(Answer::new(204, Value::Null))
            }
            ("POST", ["issues", "comments", id, "reactions"]) => {
                self.writable(token, |_, comments| holds(id, comments))?;
                Ok(self.react(id.parse().unwrap(), token, body))
            }
            ("GET", ["labels", name]) if self.labels.iter().any(|label| label == name) => {
                Ok(Answer::new(200, json!({"name": name})))
            }
            ("POST", ["labels"]) => {
                token.needs(COMMENTS_WRITE)?;
                self.labels.push(body["name"].as_str().unwrap().into());
                Ok(Answer::new(201, json!({"name": body["name"]})))
            }
            ("POST", ["issues"]) => {
                token.needs(ISSUES_WRITE)?;
                let number =
                    self.add_issue(&token.login, body["title"].as_str().unwrap(), text(body)?);
                for label in body["labels"].as_array().into_iter().flatten() {
                    self.label(number, &token.login, label.as_str().unwrap());
                }
                Ok(Answer::new(201, self.issue_rest(number)))
            }
            ("PATCH", ["issues", number]) => {
                token.needs(ISSUES_WRITE)?;
                let number =
                    self.issue(number.parse().unwrap()).ok_or_else(Answer::not_found)?.number;
                self.touch_issue(number).open = body["state"] != "closed";
                Ok(Answer::new(200, self.issue_rest(number)))
            }
            _ => Err(Answer::not_found()),
        }
    }

    fn issue_rest(&self, number: u64) -> Value {
        let node = self.issue_json(self.issue(number).unwrap());
        json!({
            "id": number, "number": number, "html_url": node["url"], "title": node["title"],
            "body": node["body"], "labels": node["labels"]["nodes"], "updated_at": node["updatedAt"],
        })
    }

    fn issue_json(&self, issue: &Issue) -> Value {
        let labels: Value = issue.labels.iter().map(|(name, ..)| json!({"name": name})).collect();
        json!({
            "__typename": "Issue", "number": issue.number, "title": issue.title, "body": issue.body,
            "url": format!("{}/{OWNER}/{NAME}/issues/{}", self.url, issue.number),
            "author": actor(Some(&issue.author)), "closed": !issue.open,
            "labels": {"nodes": labels}, "updatedAt": issue.updated_at,
        })
    }

    pub fn issue_field(&self, object: &Value, name: &str, args: &Value) -> Option<Resolved> {
        let issue = || self.issue(object["number"].as_u64().unwrap()).unwrap();
        let lists =
            |list: &str, value: &str| args[list].as_array().unwrap().contains(&value.into());
        Some(match (object["__typename"].as_str()?, name) {
            ("Repository", "issue") => {
                let found = self.issue(args["number"].as_u64().unwrap());
                found.map(|issue| self.issue_json(issue)).ok_or_else(|| missing("an Issue"))
            }
            ("Repository", "issues") => {
                let mut issues: Vec<_> = self.issues.iter().collect();
                issues.retain(|issue| lists("states", if issue.open { "OPEN" } else { "CLOSED" }));
                if !args["labels"].is_null() {
                    issues.retain(|it| it.labels.iter().any(|(name, ..)| lists("labels", name)));
                }
                connection(&issues, args, |issue| self.issue_json(issue))
            }
            ("Issue", "comments") => connection(&issue().comments, args, objects::comment_json),
            ("Issue", "timelineItems") => connection(
                &issue().labels,
                args,
                |(name, by, at)| json!({"__typename": "LabeledEvent", "label": {"name": name}, "actor": actor(Some(by)), "createdAt": at}),
            ),
            _ => return None,
        })
    }
}
