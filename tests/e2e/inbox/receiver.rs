//! A loopback server that stands in for Slack and for a webhook's receiver.

use std::sync::{Arc, Mutex};

use axum::Router;
use axum::http::{HeaderMap, Uri};
use serde_json::Value;

use crate::support::run::{Invocation, Outcome};
use crate::support::server::Server;
use crate::support::world::World;

pub const SECRET: &str = "whsec_MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3ODlhYmNkZWY=";
/// The part of each address that is a secret.
pub const KEY: &str = "T000-B000-private";
pub const TARGETS: &str = "[targets.team]\nkind = \"slack\"\nurl_env = \"TEAM_URL\"\n\
    [targets.hook]\nkind = \"webhook\"\nurl_env = \"HOOK_URL\"\nsecret_env = \"HOOK_SECRET\"\n";

#[derive(Clone, Debug)]
pub struct Post {
    path: String,
    pub headers: HeaderMap,
    pub body: String,
}

impl Post {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }
}

pub struct Receiver {
    pub server: Server,
    posts: Arc<Mutex<Vec<Post>>>,
}

impl Receiver {
    pub fn start() -> Self {
        let posts = Arc::<Mutex<Vec<Post>>>::default();
        let log = posts.clone();
        let take = move |uri: Uri, headers: HeaderMap, body: String| async move {
            log.lock().unwrap().push(Post { path: uri.path().into(), headers, body });
        };
        Self { server: Server::start("", |_| Router::new().fallback(take)), posts }
    }

    /// What has reached `team` or `hook`.
    pub fn got(&self, target: &str) -> Vec<Post> {
        let posts = self.posts.lock().unwrap();
        posts.iter().filter(|it| it.path.ends_with(target)).cloned().collect()
    }

    /// A sweep that has the variables of [`TARGETS`].
    pub fn sweep(&self, world: &World) -> Outcome {
        self.command(world, &["run", "--json"]).finish().exits(0)
    }

    pub fn command(&self, world: &World, args: &[&str]) -> Invocation {
        let url = |target| format!("{}/{KEY}/{target}", self.server.url);
        let invocation = world.rallygate(args).env("HOOK_SECRET", SECRET);
        invocation.env("TEAM_URL", url("team")).env("HOOK_URL", url("hook"))
    }
}
