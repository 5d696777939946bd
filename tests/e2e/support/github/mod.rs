//! A stateful fake of GitHub with real git, which refuses what GitHub refuses.
//!
//! It serves its API both as Enterprise Server does (`/api/v3`, `/api/graphql`) and as
//! api.github.com does (`/`, `/graphql`). `scripts/check-github-api` checks its traffic against
//! GitHub's own schemas.

mod answer;
mod auth;
mod checks;
mod graphql;
mod issues;
mod limits;
mod merges;
mod objects;
mod people;
mod rest;
mod reviews;
mod settings;
mod state;
mod users;
mod work;

use std::io::Write as _;
use std::sync::{Arc, Mutex, MutexGuard};

use axum::Router;
use axum::body::Bytes;
use axum::http::{HeaderMap, Method, Uri, header};
use serde_json::json;

use self::answer::{Answer, Asked};
use self::auth::{APP_ID, APP_KEY, App, EVERYTHING, Token};
pub use self::auth::{APP_LOGIN, FULL, READ_ONLY};
pub use self::limits::Limit;
use self::limits::Throttle;
pub use self::objects::UNDEFINED;
pub use self::settings::Ruleset;
pub use self::state::Omitted;
use self::state::{Queued, State};
use super::checkout::git;
use super::forge::{self, NewPull, Status, User};
use super::git_http::{GitHost, seed_branches};
use super::server::Server;

const PERSONAL_TOKEN: &str = "github_pat_fake";
/// Names a folder in which each fake records its API traffic.
const RECORD_ENV: &str = "RALLYGATE_TEST_GITHUB_TRAFFIC";

pub struct GitHub {
    state: Arc<Mutex<State>>,
    server: Server,
    host: GitHost,
}

impl GitHub {
    pub const REPOSITORY: &str = "alice/app";

    /// The binary acts with the bot user's personal token, unless it is given another credential.
    pub fn start() -> Arc<Self> {
        let host = GitHost::new();
        git(&host.create(Self::REPOSITORY), &["config", "receive.hideRefs", "refs/pull"]);
        let state = Arc::new(Mutex::new(State::new(host.clone())));
        let (for_api, for_git, for_push) = (state.clone(), state.clone(), state.clone());
        let api = Router::new().fallback(async move |method, uri, headers, body| {
            serve(&mut for_api.lock().unwrap(), method, uri, headers, body)
        });
        let access = move |path: &str, _: &str, password: &str| {
            for_git.lock().unwrap().git_access(path, password)
        };
        let pushed = move |branch: &str| for_push.lock().unwrap().follow(branch);
        let github =
            Self { state, server: Server::start("", |_| host.serve(api, access, pushed)), host };
        let mut state = github.state();
        (state.url, state.traffic) = (github.server.url.clone(), github.server.traffic.clone());
        state.tokens.insert(PERSONAL_TOKEN.into(), Token::new(User::Bot.login(), EVERYTHING));
        drop(state);
        Arc::new(github)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// The web root, without a final slash.
    pub fn url(&self) -> &str {
        &self.server.url
    }

    /// A `GITHUB_TOKEN` with these permissions, such as [`FULL`] or [`READ_ONLY`].
    pub fn actions_token(&self, permissions: &[&str]) -> String {
        let mut state = self.state();
        let secret = format!("ghs_actions{}", state.next_id());
        state.tokens.insert(secret.clone(), Token::new("github-actions[bot]", permissions));
        secret
    }

    /// Registers an App, and gives its id and its private key as GitHub hands it out.
    pub fn app(&self, installed: bool) -> (String, String) {
        self.state().app = Some(App { installed, token_requests: Vec::new() });
        (APP_ID.to_string(), APP_KEY.clone())
    }

    /// What the App has asked of each token that it got.
    pub fn token_requests(&self) -> Vec<serde_json::Value> {
        self.state().app.as_ref().unwrap().token_requests.clone()
    }

    /// Refuses every API request for some seconds, from the first whose `METHOD path` holds `at`.
    pub fn throttle(&self, limit: Limit, seconds: i64, at: &str) {
        self.state().throttle = Some(Throttle::new(limit, seconds, at));
    }

    pub fn throttled_requests(&self) -> usize {
        self.state().throttle.as_ref().unwrap().refused
    }

    /// Makes the GraphQL field `Type.field` fail with this error type, or [`UNDEFINED`].
    pub fn fail_field(&self, field: &str, failure: &'static str) {
        self.state().failing_fields.insert(field.into(), failure);
    }

    pub fn omit_from_diffs(&self, path: &str, omitted: Omitted) {
        self.state().omitted.insert(path.into(), omitted);
    }

    /// Comments as any login, or as an account that was deleted since.
    pub fn comment_as(&self, pull: u64, login: Option<&str>, body: &str) -> i64 {
        let mut state = self.state();
        let mut comment = state.write("", body);
        let id = comment.id;
        comment.author = login.map(String::from);
        state.comments_mut(pull).push(comment);
        id
    }

    /// The text of each review without inline comments, and whether it is hidden.
    pub fn bare_reviews(&self, pull: u64) -> Vec<(String, bool)> {
        let state = self.state();
        let bare = state.pull(pull).reviews.iter().filter(|review| review.comments == 0);
        bare.map(|review| (review.text.body.clone(), review.hidden)).collect()
    }

    /// Bob sets a status.
    pub fn set_status(&self, commit: &str, context: &str, name: &str) {
        let mut state = self.state();
        let status = state::Status {
            id: state.next_id(),
            commit: commit.into(),
            context: context.into(),
            state: name.into(),
            description: None,
            target_url: None,
            creator: User::Bob.login().into(),
        };
        state.statuses.push(status);
    }

    pub fn commit_status(&self, commit: &str, context: &str) -> Option<Status> {
        let state = self.state();
        let status = state.status(commit, context)?;
        let state = match status.state.as_str() {
            "success" => forge::State::Success,
            "pending" => forge::State::Pending,
            "failure" => forge::State::Failure,
            _ => forge::State::Error,
        };
        Some(Status { state, description: status.description.clone().unwrap_or_default() })
    }

    /// Adds a pull request to the merge queue of `main`, and gives the commit that tests it.
    pub fn enqueue(&self, pull: u64) -> String {
        self.state().enqueue(pull).unwrap()
    }

    /// Merges from the front of the queue while its commits pass, and gives the merged numbers.
    pub fn drain_queue(&self) -> Vec<u64> {
        let (mut state, mut merged) = (self.state(), Vec::new());
        while state.queue.first().is_some_and(|front| state.admits("main", &front.commit).is_ok()) {
            let Queued { pull, commit } = state.queue.remove(0);
            let branch =
                format!("refs/heads/gh-readonly-queue/main/pr-{pull}-{}", state.tip("main"));
            git(&state.dir(), &["update-ref", "-d", &branch]);
            state.land(pull, &commit);
            merged.push(pull);
        }
        merged
    }

    /// Lists pull requests by Bob as merged into `main`. Each comes as its head and its last commit
    /// there. Gives the first one's number.
    pub fn seed_merged(&self, merges: impl Iterator<Item = (String, String)>) -> u64 {
        let mut state = self.state();
        let (first, now) = (state.next_number(), state.now());
        for (number, (head, commit)) in (first..).zip(merges) {
            state.add_pull(NewPull::seeded(number, false), head, commit.clone());
            let pull = state.pulls.last_mut().unwrap();
            (pull.state, pull.landed) = (state::PullState::Merged(now), Some(commit));
        }
        first
    }

    /// Opens many pull requests by Bob into `main`, each adding a file of its own, with one git
    /// process in all. Gives their numbers.
    pub fn seed_pulls(&self, count: u64, draft: bool) -> Vec<u64> {
        let mut state = self.state();
        let (base, first) = (state.tip("main"), state.next_number());
        let heads = seed_branches(&state.dir(), &base, first..first + count, "refs/pull/");
        let open = |(n, head)| state.add_pull(NewPull::seeded(n, draft), head, base.clone());
        (first..).zip(heads).map(open).collect()
    }
}

fn serve(state: &mut State, method: Method, uri: Uri, headers: HeaderMap, body: Bytes) -> Answer {
    let header = |name| headers.get(name).map_or("", |value| value.to_str().unwrap());
    let path = match uri.path() {
        "/api/graphql" => "/graphql",
        "/api/v3/graphql" => return Answer::not_found(),
        path => path.strip_prefix("/api/v3").unwrap_or(path),
    };
    if header(header::USER_AGENT).is_empty() {
        return Answer::refusal(403, "Please make sure your request has a User-Agent header");
    }
    let asked = Asked {
        method: method.to_string(),
        path: path.into(),
        query: uri.query().unwrap_or_default().into(),
        body: serde_json::from_slice(&body).unwrap_or_default(),
        bearer: header(header::AUTHORIZATION).trim_start_matches("Bearer ").into(),
    };
    let answer = state.throttled(&asked).unwrap_or_else(|| {
        let outcome = if path == "/graphql" { state.graphql(&asked) } else { state.rest(&asked) };
        outcome.unwrap_or_else(|refusal| refusal)
    });
    record(&asked, &answer);
    answer
}

fn record(asked: &Asked, answer: &Answer) {
    static WRITING: Mutex<()> = Mutex::new(());
    let Some(folder) = std::env::var_os(RECORD_ENV) else { return };
    let exchange = json!({
        "method": asked.method, "path": asked.path, "query": asked.query, "request": asked.body,
        "status": answer.status, "reply": answer.body,
    });
    let path = std::path::Path::new(&folder).join(format!("{}.jsonl", std::process::id()));
    let _turn = WRITING.lock().unwrap();
    let mut file = std::fs::File::options().create(true).append(true).open(path).unwrap();
    file.write_all(format!("{exchange}\n").as_bytes()).unwrap();
}
