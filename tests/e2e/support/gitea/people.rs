//! People's rights, teams and reviews on the real Gitea.

use reqwest::{Method, header};
use serde_json::{Value, json};

use super::{Gitea, PASSWORD, SCOPES, SITE, items, text, unique};
use crate::support::forge::{Thread, User};
use crate::support::reviewing::{Inline, Reviewing, Verdict};

impl Reviewing for Gitea {
    fn token_of(&self, user: User) -> String {
        SITE.token(user, &SCOPES)
    }

    fn revoke_write(&self, user: User) {
        self.grant(user, "read");
    }

    fn make_team(&self, name: &str, members: &[User]) -> String {
        let org = unique("staff");
        SITE.call(User::Alice, Method::POST, "/orgs", json!({"username": org}));
        let team = json!({"name": name, "permission": "read", "units_map": {"repo.code": "read"}});
        let team = SITE.call(User::Alice, Method::POST, &format!("/orgs/{org}/teams"), team);
        for member in members.iter().chain(&[User::Bot]) {
            let path = format!("/teams/{}/members/{}", team["id"], member.login());
            SITE.call(User::Alice, Method::PUT, &path, Value::Null);
        }
        format!("{org}/{name}")
    }

    fn leave_team(&self, team: &str, user: User) {
        let (org, name) = team.split_once('/').unwrap();
        let teams =
            items(SITE.call(User::Alice, Method::GET, &format!("/orgs/{org}/teams"), Value::Null));
        let team = teams.iter().find(|team| team["name"] == name).unwrap();
        let path = format!("/teams/{}/members/{}", team["id"], user.login());
        SITE.call(User::Alice, Method::DELETE, &path, Value::Null);
    }

    fn review(
        &self,
        pull: u64,
        author: User,
        verdict: Verdict,
        body: &str,
        notes: &[Inline<'_>],
    ) -> i64 {
        let event = match verdict {
            Verdict::Approve => "APPROVED",
            Verdict::Changes => "REQUEST_CHANGES",
            Verdict::Comment => "COMMENT",
        };
        let note = |(path, line, body): &Inline<'_>| json!({"path": path, "new_position": line, "body": body});
        let head = self.get(&format!("/pulls/{pull}"))["head"]["sha"].take();
        let comments: Value = notes.iter().map(note).collect();
        let review = json!({"event": event, "commit_id": head, "body": body, "comments": comments});
        self.call(author, Method::POST, &format!("/pulls/{pull}/reviews"), review)["id"]
            .as_i64()
            .unwrap()
    }

    fn dismiss(&self, pull: u64, review: i64) {
        let path = format!("/pulls/{pull}/reviews/{review}/dismissals");
        self.call(User::Alice, Method::POST, &path, json!({"message": "Outdated."}));
    }

    /// The API cannot, so this does what the web page's button does.
    fn resolve(&self, _: u64, thread: &Thread, user: User, resolved: bool) {
        let browser =
            reqwest::blocking::Client::builder().no_proxy().timeout(None).tls_certs_only([]);
        let browser = browser.redirect(reqwest::redirect::Policy::none()).build().unwrap();
        let mut cookies = std::collections::BTreeMap::<String, String>::new();
        let mut visit = |method: Method, path: &str, form: &[(&str, &str)]| {
            let jar: Vec<_> =
                cookies.iter().map(|(name, value)| format!("{name}={value}")).collect();
            let request = browser.request(method, format!("{}{path}", SITE.url));
            let form =
                url::form_urlencoded::Serializer::new(String::new()).extend_pairs(form).finish();
            let request = request
                .header(header::CONTENT_TYPE, "application/x-www-form-urlencoded")
                .body(form);
            let request =
                request.header("x-csrf-token", cookies.get("_csrf").map_or("", String::as_str));
            let reply = request.header(header::COOKIE, jar.join("; ")).send().unwrap();
            for cookie in reply.headers().get_all(header::SET_COOKIE) {
                let pair = cookie.to_str().unwrap().split(';').next().unwrap();
                cookies
                    .extend(pair.split_once('=').map(|(name, value)| (name.into(), value.into())));
            }
            reply.status()
        };
        visit(Method::POST, "/user/login", &[("user_name", user.login()), ("password", PASSWORD)]);
        visit(Method::GET, "/user/settings/appearance", &[]);
        let path = format!("/{}/{}/issues/resolve_conversation", self.owner, self.name);
        let (action, id) =
            (if resolved { "Resolve" } else { "UnResolve" }, thread.notes[0].id.to_string());
        let status = visit(
            Method::POST,
            &path,
            &[("origin", "timeline"), ("action", action), ("comment_id", &id)],
        );
        assert!(status.is_success(), "{path}: {status}");
    }

    fn request_review(&self, pull: u64, reviewer: User) {
        let path = format!("/pulls/{pull}/requested_reviewers");
        self.call(User::Alice, Method::POST, &path, json!({"reviewers": [reviewer.login()]}));
    }

    fn requested_reviewers(&self, pull: u64) -> Vec<String> {
        let reviews = self.pages(&format!("/pulls/{pull}/reviews"));
        let requests = reviews.iter().filter(|review| review["state"] == "REQUEST_REVIEW");
        requests.map(|review| text(&review["user"]["login"])).collect()
    }

    fn reactions(&self, id: i64) -> Vec<(String, String)> {
        let reactions = items(self.get(&format!("/issues/comments/{id}/reactions")));
        reactions.iter().map(|it| (text(&it["user"]["login"]), text(&it["content"]))).collect()
    }
}
