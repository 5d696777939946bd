//! The log of what the binary asks of a forge, and the hooks that disturb it.

use std::sync::{Arc, Mutex};
use std::time::Duration;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    ApiRead,
    ApiWrite,
    /// Any git request but the one that carries a push.
    GitRead,
    GitPush,
}

#[derive(Clone, Debug)]
pub struct Call {
    pub kind: Kind,
    pub method: String,
    /// With the query.
    pub path: String,
    /// Empty for git requests.
    pub body: String,
    /// The size of the request's body.
    pub bytes: usize,
}

impl Call {
    pub fn new(method: &str, path: &str, body: &[u8]) -> Self {
        let (route, bytes) = (path.split('?').next().unwrap(), body.len());
        if ["/info/refs", "/git-upload-pack", "/git-receive-pack"]
            .iter()
            .any(|end| route.ends_with(end))
        {
            let pushes = route.ends_with("/git-receive-pack");
            let kind = if pushes { Kind::GitPush } else { Kind::GitRead };
            return Self {
                kind,
                method: method.into(),
                path: path.into(),
                body: String::new(),
                bytes,
            };
        }
        let reads =
            matches!(method, "GET" | "HEAD") || route.ends_with("/graphql") && !mutates(body);
        let kind = if reads { Kind::ApiRead } else { Kind::ApiWrite };
        let body = String::from_utf8_lossy(body).into();
        Self { kind, method: method.into(), path: path.into(), body, bytes }
    }

    pub fn is_api(&self) -> bool {
        matches!(self.kind, Kind::ApiRead | Kind::ApiWrite)
    }

    pub fn is_write(&self) -> bool {
        matches!(self.kind, Kind::ApiWrite | Kind::GitPush)
    }
}

fn mutates(graphql: &[u8]) -> bool {
    let request: serde_json::Value = serde_json::from_slice(graphql).unwrap_or_default();
    let query = request["query"].as_str().unwrap_or_default();
    query.lines().any(|line| line.trim_start().starts_with("mutation"))
}

/// What becomes of one request.
#[derive(Clone, Debug)]
pub enum Fate {
    Pass,
    /// The forge never sees it, and this status comes back, with `Retry-After` seconds if given.
    Refuse(u16, Option<u64>),
    /// The forge acts on it, and the connection breaks before the reply.
    LoseReply,
    /// The forge never sees it, and the connection stays open in silence.
    NoReply,
    /// Half of the reply's body arrives, and then the connection stays open in silence.
    HalfReply,
    /// The forge never sees it, and points to this URL for good.
    Redirect(String),
}

type Before = Arc<dyn Fn(&Call) -> Fate + Send + Sync>;
type After = Arc<dyn Fn(&Call) + Send + Sync>;

#[derive(Default)]
struct Inner {
    calls: Vec<Call>,
    before: Option<Before>,
    after: Option<After>,
    clock_ahead: Duration,
    downloaded: usize,
}

#[derive(Clone, Default)]
pub struct Traffic(Arc<Mutex<Inner>>);

impl Traffic {
    pub fn calls(&self) -> Vec<Call> {
        self.0.lock().unwrap().calls.clone()
    }

    /// The bytes of all replies to git so far.
    pub fn downloaded(&self) -> usize {
        self.0.lock().unwrap().downloaded
    }

    /// Decides each request's fate from now on. The hook may block.
    pub fn before(&self, hook: impl Fn(&Call) -> Fate + Send + Sync + 'static) {
        self.0.lock().unwrap().before = Some(Arc::new(hook));
    }

    /// Runs once the forge has acted on a request, and before the binary hears of it.
    pub fn after(&self, hook: impl Fn(&Call) + Send + Sync + 'static) {
        self.0.lock().unwrap().after = Some(Arc::new(hook));
    }

    /// Removes both hooks.
    pub fn calm(&self) {
        let mut inner = self.0.lock().unwrap();
        (inner.before, inner.after) = (None, None);
    }

    /// Moves the `Date` header on, which is the clock of leases and of waits between attempts. The
    /// fakes date comments by it too, but Gitea does not: see `Forge::let_pass`.
    pub fn advance_clock(&self, by: Duration) {
        self.0.lock().unwrap().clock_ahead += by;
    }

    pub fn now(&self) -> jiff::Timestamp {
        jiff::Timestamp::now() + self.0.lock().unwrap().clock_ahead
    }

    pub(super) fn arrive(&self, call: &Call) -> Fate {
        let hook = {
            let mut inner = self.0.lock().unwrap();
            inner.calls.push(call.clone());
            inner.before.clone()
        };
        hook.map_or(Fate::Pass, |hook| hook(call))
    }

    pub(super) fn depart(&self, call: &Call, bytes: usize) {
        self.0.lock().unwrap().downloaded += if call.is_api() { 0 } else { bytes };
        let hook = self.0.lock().unwrap().after.clone();
        if let Some(hook) = hook {
            hook(call);
        }
    }
}
