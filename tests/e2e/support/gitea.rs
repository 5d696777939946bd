//! A repository on the real Gitea that `scripts/test` starts, behind a proxy that logs the binary's traffic.

mod accounts;
mod people;
mod work;

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use axum::body::to_bytes;
use axum::extract::Request;
use axum::http::header;
use axum::response::Response;
use reqwest::{Method, StatusCode};
use serde_json::{Value, json};
use url::Url;

use super::forge::{CONTEXT, Edit, Forge, NewPull, Note, State, Status, Thread, User};
use super::run::wait_until;
use super::server::Server;
use super::traffic::Traffic;

const PASSWORD: &str = "test-password";
/// What the manual tells users to grant.
const SCOPES: [&str; 4] = ["write:repository", "write:issue", "read:user", "read:organization"];
const DRAFT: &str = "WIP: ";

/// The server, with its users. All tests share it.
struct Site {
    /// Without credentials or a final slash.
    url: String,
    client: reqwest::blocking::Client,
    bot_token: String,
    /// Keeps this process's names apart from others' on a server that is reused.
    run: u32,
}

static SITE: LazyLock<Site> = LazyLock::new(|| {
    let admin = std::env::var("RALLYGATE_TEST_GITEA")
        .expect("these tests need Gitea: run them with scripts/test, which starts one");
    let admin: Url =
        admin.parse().expect("RALLYGATE_TEST_GITEA is http://ADMIN:PASSWORD@HOST:PORT");
    // An error means that another test has installed it already.
    #[expect(deprecated, reason = "the binary uses the same provider")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let client = reqwest::blocking::Client::builder().no_proxy().timeout(None);
    let client = client.tls_certs_only([]).build().unwrap();
    let url = admin.origin().ascii_serialization();
    let mut site = Site { url, client, bot_token: String::new(), run: fastrand::u32(..) };
    for login in User::ALL.map(User::login) {
        let email = format!("{login}@example.com");
        let user = json!({"username": login, "email": email, "password": PASSWORD, "must_change_password": false});
        let request = site.client.post(format!("{}/api/v1/admin/users", site.url));
        let reply = request.basic_auth(admin.username(), admin.password()).json(&user).send();
        let status = reply.expect("Gitea answers at RALLYGATE_TEST_GITEA").status();
        assert!(matches!(status.as_u16(), 201 | 422), "cannot create {login}: {status}");
    }
    site.bot_token = site.token(User::Bot, &SCOPES);
    site
});

impl Site {
    fn try_call(&self, user: User, method: Method, path: &str, body: Value) -> (StatusCode, Value) {
        let request = self.client.request(method, format!("{}/api/v1{path}", self.url));
        let request = if body.is_null() { request } else { request.json(&body) };
        let reply = request.basic_auth(user.login(), Some(PASSWORD)).send().unwrap();
        (reply.status(), reply.json().unwrap_or_default())
    }

    #[track_caller]
    fn call(&self, user: User, method: Method, path: &str, body: Value) -> Value {
        let (status, reply) = self.try_call(user, method, path, body);
        assert!(status.is_success(), "{path}: {status} {reply}");
        reply
    }

    fn token(&self, user: User, scopes: &[&str]) -> String {
        let token = json!({"name": format!("test-{}", fastrand::u64(..)), "scopes": scopes});
        let path = format!("/users/{}/tokens", user.login());
        text(&self.call(user, Method::POST, &path, token)["sha1"])
    }
}

pub struct Gitea {
    owner: String,
    name: String,
    proxy: Server,
}

fn unique(stem: &str) -> String {
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    format!("{stem}-{:x}-{}", SITE.run, COUNT.fetch_add(1, Ordering::Relaxed))
}

impl Gitea {
    /// Alice's own repository, with the writers as collaborators.
    pub fn start() -> Arc<Self> {
        let gitea = Self::create(User::Alice.login(), "/user/repos");
        User::WRITERS.into_iter().for_each(|user| gitea.grant(user, "write"));
        gitea
    }

    /// A repository of Alice's organization. The writers are in a team that writes, and the
    /// outsider in one that reads.
    pub fn in_organization() -> Arc<Self> {
        let org = unique("acme");
        SITE.call(User::Alice, Method::POST, "/orgs", json!({"username": org}));
        for (mode, members) in [("write", &User::WRITERS[..]), ("read", &[User::Outsider])] {
            let units = json!({"repo.code": mode, "repo.issues": mode, "repo.pulls": mode});
            let team = json!({"name": mode, "permission": "read", "units_map": units, "includes_all_repositories": true});
            let team = SITE.call(User::Alice, Method::POST, &format!("/orgs/{org}/teams"), team);
            for member in members {
                let path = format!("/teams/{}/members/{}", team["id"], member.login());
                SITE.call(User::Alice, Method::PUT, &path, Value::Null);
            }
        }
        Self::create(&org, &format!("/orgs/{org}/repos"))
    }

    /// Another repository of the same owner.
    pub fn beside(&self) -> Arc<Self> {
        match self.owner.as_str() {
            "alice" => Self::create("alice", "/user/repos"),
            org => Self::create(org, &format!("/orgs/{org}/repos")),
        }
    }

    /// Bob asks for the merge, in one of Gitea's styles.
    pub fn merge_by(&self, pull: u64, style: &str) -> Result<(), String> {
        let path = format!("/repos/{}/{}/pulls/{pull}/merge", self.owner, self.name);
        let mut outcome = Ok(());
        wait_until("Gitea has checked for conflicts", || {
            let (status, reply) =
                SITE.try_call(User::Bob, Method::POST, &path, json!({"Do": style}));
            outcome = if status.is_success() { Ok(()) } else { Err(format!("{status} {reply}")) };
            let is_waiting = outcome.as_ref().is_err_and(|it| it.contains("try again later"));
            if is_waiting {
                // Reading the pull request has Gitea queue its check again, in case that was lost.
                self.get(&format!("/pulls/{pull}"));
            }
            !is_waiting
        });
        outcome
    }

    pub fn full_name(&self) -> String {
        format!("{}/{}", self.owner, self.name)
    }

    fn create(owner: &str, route: &str) -> Arc<Self> {
        let name = unique("app");
        SITE.call(
            User::Alice,
            Method::POST,
            route,
            json!({"name": name, "default_branch": "main"}),
        );
        let client = reqwest::Client::builder().no_proxy().tls_certs_only([]);
        let client = client.redirect(reqwest::redirect::Policy::none()).build().unwrap();
        let relay = move |request| relay(client.clone(), request);
        let proxy = Server::start("", |_| axum::Router::new().fallback(relay));
        Arc::new(Self { owner: owner.into(), name, proxy })
    }

    pub fn token(&self, user: User, scopes: &[&str]) -> String {
        SITE.token(user, scopes)
    }

    /// Acts as a runner, takes the repository's waiting job, and gives that job's own token.
    pub fn job_token(&self) -> String {
        let runner = |method: &str, body: Value, runner: &Value| {
            let url = format!("{}/api/actions/runner.v1.RunnerService/{method}", SITE.url);
            let field = |name: &str| runner[name].as_str().unwrap_or_default().to_owned();
            let request = SITE.client.post(url).header("x-runner-uuid", field("uuid"));
            let reply = request.header("x-runner-token", field("token")).json(&body).send();
            reply.unwrap().error_for_status().unwrap().json::<Value>().unwrap()
        };
        let path = "/actions/runners/registration-token";
        let token = self.call(User::Alice, Method::POST, path, Value::Null)["token"].take();
        let registration = json!({"name": "test", "token": token, "labels": ["test"]});
        let registered = runner("Register", registration, &Value::Null)["runner"].take();
        let mut task = Value::Null;
        wait_until("Gitea hands out the job", || {
            task = runner("FetchTask", json!({}), &registered)["task"].take();
            !task.is_null()
        });
        text(&task["secrets"]["GITEA_TOKEN"])
    }

    /// Calls the API below this repository's path.
    #[track_caller]
    pub fn call(&self, user: User, method: Method, path: &str, body: Value) -> Value {
        SITE.call(user, method, &format!("/repos/{}/{}{path}", self.owner, self.name), body)
    }

    #[track_caller]
    fn get(&self, path: &str) -> Value {
        self.call(User::Alice, Method::GET, path, Value::Null)
    }

    fn pages(&self, path: &str) -> Vec<Value> {
        let joint = if path.contains('?') { '&' } else { '?' };
        let pages =
            (1..).map(|page| items(self.get(&format!("{path}{joint}limit=50&page={page}"))));
        pages.take_while(|page| !page.is_empty()).flatten().collect()
    }

    fn grant(&self, user: User, permission: &str) {
        let path = format!("/collaborators/{}", user.login());
        self.call(User::Alice, Method::PUT, &path, json!({"permission": permission}));
    }

    fn git_url(&self, user: User, owner: &str) -> String {
        let server = SITE.url.replace("://", &format!("://{}:{PASSWORD}@", user.login()));
        format!("{server}/{owner}/{}.git", self.name)
    }
}

async fn relay(client: reqwest::Client, request: Request) -> Response {
    let (mut parts, body) = request.into_parts();
    parts.headers.remove(header::TRANSFER_ENCODING);
    parts.headers.remove(header::EXPECT);
    let request = client.request(parts.method, format!("{}{}", SITE.url, parts.uri));
    let body = to_bytes(body, usize::MAX).await.unwrap();
    let reply = request.headers(parts.headers).body(body).send().await.unwrap();
    let mut response = Response::builder().status(reply.status());
    for (name, value) in
        reply.headers().iter().filter(|(name, _)| *name != header::TRANSFER_ENCODING)
    {
        response = response.header(name, value);
    }
    response.body(reply.bytes().await.unwrap().into()).unwrap()
}

impl Forge for Gitea {
    fn variables(&self) -> Vec<(&'static str, String)> {
        vec![
            ("RALLYGATE_REPO", format!("{}/{}/{}", self.proxy.url, self.owner, self.name)),
            ("RALLYGATE_FORGE", "gitea".into()),
            ("RALLYGATE_TOKEN", SITE.bot_token.clone()),
        ]
    }

    fn traffic(&self) -> &Traffic {
        &self.proxy.traffic
    }

    /// Gitea dates comments by the machine's clock, which no test can move.
    fn let_pass(&self, time: std::time::Duration) {
        std::thread::sleep(time);
    }

    /// Gitea sets no limit on SQLite, so this is the one that the binary sets itself.
    fn body_limit(&self) -> usize {
        65_536
    }

    fn remote(&self, user: User) -> String {
        self.git_url(user, &self.owner)
    }

    fn fork(&self, user: User) -> String {
        self.call(user, Method::POST, "/forks", json!({}));
        self.git_url(user, user.login())
    }

    fn neighbour(&self) -> (String, String) {
        let other = self.beside();
        (other.full_name(), other.remote(User::Alice))
    }

    fn delete_fork(&self, user: User) {
        let path = format!("/repos/{}/{}", user.login(), self.name);
        SITE.call(user, Method::DELETE, &path, Value::Null);
    }

    /// Gitea learns of a push, and so of a repository's first commit, through a queue.
    fn started(&self) {
        wait_until("Gitea sees the first push", || self.get("")["empty"] == false);
    }

    fn pushed(&self, pull: u64, head: &str) {
        wait_until("Gitea moves the pull request's ref", || {
            self.get(&format!("/git/refs/pull/{pull}/head"))[0]["object"]["sha"] == head
        });
    }

    fn pushed_by(&self, _: User, pull: u64, head: &str) {
        self.pushed(pull, head);
        wait_until("Gitea notes the push", || {
            let events = items(self.get(&format!("/issues/{pull}/timeline")));
            events.iter().any(|it| it["type"] == "pull_push" && text(&it["body"]).contains(head))
        });
    }

    fn open_pull(&self, pull: &NewPull) -> u64 {
        let owner =
            if pull.from_fork { format!("{}:", pull.author.login()) } else { String::new() };
        let body = json!({
            "title": format!("{}{}", if pull.draft { DRAFT } else { "" }, pull.title),
            "body": pull.description,
            "head": format!("{owner}{}", pull.branch),
            "base": pull.target,
        });
        self.call(pull.author, Method::POST, "/pulls", body)["number"].as_u64().unwrap()
    }

    fn edit_pull(&self, pull: u64, edit: Edit<'_>) {
        let path = format!("/pulls/{pull}");
        let body = match edit {
            Edit::Draft(draft) => {
                let title = text(&self.get(&path)["title"]).replace(DRAFT, "");
                json!({"title": format!("{}{title}", if draft { DRAFT } else { "" })})
            }
            Edit::Description(description) => json!({"body": description}),
            Edit::Target(branch) => json!({"base": branch}),
            Edit::Reopen => json!({"state": "open"}),
            Edit::Close => json!({"state": "closed"}),
        };
        self.call(User::Alice, Method::PATCH, &path, body);
    }

    fn open_issue(&self, author: User, title: &str, body: &str) -> u64 {
        let issue = json!({"title": title, "body": body});
        self.call(author, Method::POST, "/issues", issue)["number"].as_u64().unwrap()
    }

    fn comment(&self, pull: u64, author: User, body: &str) -> i64 {
        let path = format!("/issues/{pull}/comments");
        note(&self.call(author, Method::POST, &path, json!({"body": body}))).id
    }

    fn edit_comment(&self, _: u64, id: i64, editor: User, body: &str) {
        let path = format!("/issues/comments/{id}");
        // Gitea's times are whole seconds, and an edit shows only as a later time.
        let created: jiff::Timestamp = text(&self.get(&path)["created_at"]).parse().unwrap();
        wait_until("the next second", || jiff::Timestamp::now().as_second() > created.as_second());
        self.call(editor, Method::PATCH, &path, json!({"body": body}));
    }

    fn delete_comment(&self, _: u64, id: i64, user: User) {
        self.call(user, Method::DELETE, &format!("/issues/comments/{id}"), Value::Null);
    }

    fn comments(&self, pull: u64) -> Vec<Note> {
        items(self.get(&format!("/issues/{pull}/comments"))).iter().map(note).collect()
    }

    fn threads(&self, pull: u64) -> Vec<Thread> {
        let reviews = self.pages(&format!("/pulls/{pull}/reviews"));
        let comments =
            |review: &Value| self.get(&format!("/pulls/{pull}/reviews/{}/comments", review["id"]));
        let mut comments: Vec<Value> = reviews.iter().map(comments).flat_map(items).collect();
        comments.sort_by_key(|comment| comment["id"].as_i64());
        let mut threads: Vec<Thread> = Vec::new();
        for comment in &comments {
            let path = text(&comment["path"]);
            let line =
                ["position", "original_position"].map(|side| comment[side].as_u64().unwrap());
            let line = u32::try_from(line[0].max(line[1])).unwrap();
            match threads.iter_mut().find(|thread| thread.path == path && thread.line == line) {
                Some(thread) => thread.notes.push(note(comment)),
                None => {
                    threads.push(Thread { path, line, notes: vec![note(comment)], resolved: None })
                }
            }
        }
        threads
    }

    fn reply(&self, pull: u64, thread: &Thread, author: User, body: &str) {
        let comment = json!({"path": thread.path, "new_position": thread.line, "body": body});
        let review = json!({"event": "COMMENT", "comments": [comment]});
        self.call(author, Method::POST, &format!("/pulls/{pull}/reviews"), review);
    }

    fn status(&self, pull: u64, context: &str) -> Option<Status> {
        let head = text(&self.get(&format!("/pulls/{pull}"))["head"]["sha"]);
        let statuses = self.pages(&format!("/statuses/{head}")).into_iter();
        let statuses = statuses.filter(|status| status["context"] == context);
        let status = statuses.max_by_key(|status| status["id"].as_i64())?;
        let state = match status["status"].as_str().unwrap() {
            "success" => State::Success,
            "pending" => State::Pending,
            "failure" => State::Failure,
            "error" => State::Error,
            other => panic!("Gitea may let the state `{other}` merge"),
        };
        Some(Status { state, description: text(&status["description"]) })
    }

    fn protect(&self, branch: &str) {
        let rule = json!({
            "rule_name": branch, "enable_status_check": true, "status_check_contexts": [CONTEXT],
            "enable_push": true, "enable_push_whitelist": true, "push_whitelist_usernames": ["alice"],
        });
        self.call(User::Alice, Method::POST, "/branch_protections", rule);
    }

    fn make_bot_read_only(&self) {
        self.grant(User::Bot, "read");
    }

    fn merge(&self, pull: u64) -> Result<(), String> {
        self.merge_by(pull, "merge")
    }
}

#[track_caller]
fn text(value: &Value) -> String {
    value.as_str().unwrap().into()
}

fn items(list: Value) -> Vec<Value> {
    serde_json::from_value::<Option<_>>(list).unwrap().unwrap_or_default()
}

fn note(comment: &Value) -> Note {
    let (author, body) = (text(&comment["user"]["login"]), text(&comment["body"]));
    Note { id: comment["id"].as_i64().unwrap(), author, body }
}
