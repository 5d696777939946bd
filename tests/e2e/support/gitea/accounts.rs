//! Accounts that belong to one test, which may therefore rename them.

use reqwest::Method;
use serde_json::{Value, json};
use url::Url;

use super::{Gitea, PASSWORD, SITE, unique};
use crate::support::forge::User;

#[track_caller]
fn post(login: &str, password: &str, path: &str, body: &Value) -> Value {
    let request = SITE.client.post(format!("{}/api/v1{path}", SITE.url));
    let reply = request.basic_auth(login, Some(password)).json(body).send().unwrap();
    assert!(reply.status().is_success(), "{path}: {}", reply.status());
    reply.json().unwrap_or_default()
}

#[track_caller]
fn post_as_admin(path: &str, body: &Value) {
    let admin: Url = std::env::var("RALLYGATE_TEST_GITEA").unwrap().parse().unwrap();
    post(admin.username(), admin.password().unwrap(), path, body);
}

impl Gitea {
    pub fn unused_login(&self) -> String {
        unique("writer")
    }

    /// Makes an account with this login, which may write to the repository.
    pub fn add_writer(&self, login: &str) {
        let email = format!("{}@example.com", unique("mail"));
        let user = json!({"username": login, "email": email, "password": PASSWORD, "must_change_password": false});
        post_as_admin("/admin/users", &user);
        let path = format!("/collaborators/{login}");
        self.call(User::Alice, Method::PUT, &path, json!({"permission": "write"}));
    }

    /// Gives the account's new login.
    pub fn rename(&self, login: &str) -> String {
        let new = self.unused_login();
        post_as_admin(&format!("/admin/users/{login}/rename"), &json!({"new_username": new}));
        new
    }

    pub fn comment_as(&self, pull: u64, login: &str, body: &str) -> i64 {
        let path = format!("/repos/{}/{}/issues/{pull}/comments", self.owner, self.name);
        post(login, PASSWORD, &path, &json!({"body": body}))["id"].as_i64().unwrap()
    }
}
