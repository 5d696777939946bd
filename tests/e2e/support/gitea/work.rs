//! Issues, branches and checks on the real Gitea.

use reqwest::Method;
use serde_json::{Value, json};

use super::{DRAFT, Gitea, items, text};
use crate::support::forge::{State, User};
use crate::support::tracking::{IssueView, PullView, Tracking};

impl Tracking for Gitea {
    fn issues(&self) -> Vec<IssueView> {
        let view = |issue: &Value| IssueView {
            number: issue["number"].as_u64().unwrap(),
            title: text(&issue["title"]),
            body: text(&issue["body"]),
            author: text(&issue["user"]["login"]),
            open: issue["state"] == "open",
            labels: items(issue["labels"].clone())
                .iter()
                .map(|label| text(&label["name"]))
                .collect(),
        };
        let mut issues: Vec<_> =
            self.pages("/issues?type=issues&state=all").iter().map(view).collect();
        issues.sort_by_key(|issue| issue.number);
        issues
    }

    fn label_issue(&self, issue: u64, user: User, label: &str) {
        let known = self.pages("/labels").into_iter().find(|known| known["name"] == label);
        let label = known.unwrap_or_else(|| {
            self.call(
                User::Alice,
                Method::POST,
                "/labels",
                json!({"name": label, "color": "#ededed"}),
            )
        });
        self.call(
            user,
            Method::POST,
            &format!("/issues/{issue}/labels"),
            json!({"labels": [label["id"]]}),
        );
    }

    fn close_issue(&self, issue: u64, user: User) {
        self.call(user, Method::PATCH, &format!("/issues/{issue}"), json!({"state": "closed"}));
    }

    fn view_pull(&self, pull: u64) -> PullView {
        let pull = self.get(&format!("/pulls/{pull}"));
        PullView {
            title: text(&pull["title"]).trim_start_matches(DRAFT).into(),
            description: text(&pull["body"]),
            author: text(&pull["user"]["login"]),
            head: text(&pull["head"]["sha"]),
            draft: pull["draft"] == true,
            open: pull["state"] == "open",
            merged: pull["merged"] == true,
        }
    }

    fn pull_of(&self, branch: &str) -> Option<u64> {
        let is_from = |pull: &&Value| {
            pull["head"]["label"] == branch && pull["head"]["repo_id"] == pull["base"]["repo_id"]
        };
        self.pages("/pulls?state=all")
            .iter()
            .filter(is_from)
            .filter_map(|pull| pull["number"].as_u64())
            .max()
    }

    fn set_check(&self, pull: u64, name: &str, state: State) {
        let status = json!({"context": name, "state": format!("{state:?}").to_lowercase()});
        self.call(
            User::Alice,
            Method::POST,
            &format!("/statuses/{}", self.view_pull(pull).head),
            status,
        );
    }

    fn forbid_pushes(&self, branch: &str) {
        let rule = json!({"rule_name": branch, "enable_push": false});
        self.call(User::Alice, Method::POST, "/branch_protections", rule);
    }
}
