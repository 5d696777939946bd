//! The fake's issues and their labels. They share their numbers with merge requests.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::project::{Project, refuse, user_json};
use super::routes::{Answer, Request};
use crate::support::forge::User;

pub struct Issue {
    pub title: String,
    pub body: String,
    pub confidential: bool,
    pub author: User,
    pub open: bool,
    /// Each label, who added it, and when.
    pub labels: Vec<(String, User, Timestamp)>,
    updated_at: Timestamp,
}

impl Project {
    pub fn add_issue(&mut self, author: User, title: &str, body: &str) -> u64 {
        let (iid, updated_at) = (self.next_iid(), self.moment());
        let (title, body, labels) = (title.into(), body.into(), Vec::new());
        self.issues.insert(
            iid,
            Issue { title, body, confidential: false, author, open: true, labels, updated_at },
        );
        iid
    }

    /// Moves the update time of an issue or a merge request on, and gives it.
    pub fn stir(&mut self, iid: u64) -> Timestamp {
        if self.requests.contains_key(&iid) {
            return self.touch(iid).updated_at;
        }
        let now = self.moment();
        self.issues.get_mut(&iid).unwrap().updated_at = now;
        now
    }

    pub fn label(&mut self, iid: u64, user: User, label: &str) {
        let now = self.stir(iid);
        let labels = &mut self.issues.get_mut(&iid).unwrap().labels;
        labels.retain(|(name, ..)| name != label);
        labels.push((label.into(), user, now));
    }

    pub fn close_issue(&mut self, iid: u64) {
        self.stir(iid);
        self.issues.get_mut(&iid).unwrap().open = false;
    }

    /// A description runs quick actions, as a note does.
    pub fn description(&mut self, user: User, request: &Value) -> String {
        self.accept(0, user, request["description"].as_str().unwrap_or_default())
            .unwrap_or_default()
    }

    fn issue_json(&self, iid: u64) -> Value {
        let issue = &self.issues[&iid];
        json!({
            "iid": iid, "web_url": format!("{}/-/issues/{iid}", self.url), "title": issue.title,
            "description": issue.body, "confidential": issue.confidential,
            "author": user_json(issue.author), "state": if issue.open { "opened" } else { "closed" },
            "labels": issue.labels.iter().map(|(name, ..)| name.as_str()).collect::<Value>(),
            "updated_at": issue.updated_at,
        })
    }
}

impl Request<'_> {
    pub fn in_issues(&self, project: &mut Project, path: &[&str]) -> Answer {
        let iid = path
            .first()
            .and_then(|iid| iid.parse().ok())
            .filter(|iid| project.issues.contains_key(iid));
        match (self.method, iid, path) {
            ("GET", _, []) => {
                let found = project.issues.iter().filter(|(_, issue)| {
                    (issue.open || self.param("state") != Some("opened"))
                        && self.param("labels").is_none_or(|wanted| {
                            issue.labels.iter().any(|(name, ..)| name == wanted)
                        })
                });
                self.page(found.map(|(iid, _)| project.issue_json(*iid)).collect())
            }
            ("POST", _, []) => {
                let body = project.description(self.user, &self.body);
                let iid = project.add_issue(self.user, self.body["title"].as_str().unwrap(), &body);
                project.label(iid, self.user, self.body["labels"].as_str().unwrap());
                self.one(project.issue_json(iid))
            }
            ("GET", Some(iid), [_]) => self.one(project.issue_json(iid)),
            ("PUT", Some(iid), [_]) if self.body["state_event"] == "close" => {
                project.close_issue(iid);
                self.one(project.issue_json(iid))
            }
            ("GET", Some(iid), [_, "resource_label_events"]) => {
                let events = (1..).zip(&project.issues[&iid].labels).map(|(id, (name, user, at))| {
                    json!({"id": id, "action": "add", "label": {"name": name}, "user": user_json(*user), "created_at": at})
                });
                self.page(events.collect())
            }
            (_, Some(iid), [_, tail @ ..]) => self.in_notes(project, iid, tail),
            _ => refuse(404, "404 Not found"),
        }
    }
}
