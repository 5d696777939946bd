//! Real git over HTTP for the fake forges: bare repositories behind `git http-backend`.

use std::io::Write as _;
use std::ops::Range;
use std::os::unix::fs::PermissionsExt as _;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use axum::Router;
use axum::body::{Bytes, to_bytes};
use axum::extract::Request;
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use axum::middleware::{Next, from_fn};
use axum::response::{IntoResponse as _, Response};
use base64::Engine as _;
use tempfile::TempDir;

use super::checkout::{fast_import, git, isolated};

/// Starting one of git's programs directly saves a process on every request.
static GIT_PROGRAMS: LazyLock<PathBuf> =
    LazyLock::new(|| git(Path::new("/"), &["--exec-path"]).into());

/// A push would otherwise start `git maintenance`, and wait for the disk.
const LEAN_CONFIG: &str = "[receive]\nautogc = false\nadvertisePushOptions = true\n[uploadpack]\nallowFilter = true\n[core]\nfsync = none\n";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GitAccess {
    /// Unknown credentials: 401.
    Denied,
    /// A push gets 403.
    Read,
    Write,
}

/// A folder of bare repositories, each at `<path>.git`.
#[derive(Clone)]
pub struct GitHost {
    root: Arc<TempDir>,
    is_public: Arc<AtomicBool>,
}

impl GitHost {
    pub fn new() -> Self {
        Self { root: Arc::new(TempDir::new().unwrap()), is_public: Arc::default() }
    }

    /// Lets anyone list the references, and still refuses a download without a token, as GitHub does
    /// when it throttles those.
    pub fn make_public(&self) {
        self.is_public.store(true, Ordering::SeqCst);
    }

    /// The folder of the repository `owner/name`. Users may push to it directly.
    pub fn dir(&self, path: &str) -> PathBuf {
        self.root.path().join(format!("{path}.git"))
    }

    /// Makes an empty repository whose default branch is `main`.
    pub fn create(&self, path: &str) -> PathBuf {
        let dir = self.dir(path);
        std::fs::create_dir_all(&dir).unwrap();
        git(&dir, &["init", "--quiet", "--bare", "--template=", "--initial-branch=main"]);
        let mut config = std::fs::File::options().append(true).open(dir.join("config")).unwrap();
        config.write_all(LEAN_CONFIG.as_bytes()).unwrap();
        dir
    }

    /// One that gives out any commit by its id, as GitHub and GitLab do.
    pub fn create_with_commits_by_id(&self, path: &str) -> PathBuf {
        let dir = self.create(path);
        git(&dir, &["config", "uploadpack.allowReachableSHA1InWant", "true"]);
        dir
    }

    /// Answers git's requests ahead of `api`. `access` is given the request's path, the user name and the password.
    /// `pushed` is given each branch that a push names, before the pusher hears back.
    pub fn serve(
        &self,
        api: Router,
        access: impl Fn(&str, &str, &str) -> GitAccess + Send + Sync + 'static,
        pushed: impl Fn(&str) + Send + Sync + 'static,
    ) -> Router {
        let (host, access, pushed) = (self.clone(), Arc::new(access), Arc::new(pushed));
        api.layer(from_fn(move |request: Request, next: Next| {
            let (host, access, pushed) = (host.clone(), access.clone(), pushed.clone());
            async move {
                if !request.uri().path().contains(".git/") {
                    return next.run(request).await;
                }
                let (parts, body) = request.into_parts();
                let pushes = parts.uri.to_string().ends_with("git-receive-pack");
                let is_open = host.is_public.load(Ordering::SeqCst) && parts.method == "GET";
                let anonymous = if is_open { GitAccess::Read } else { GitAccess::Denied };
                match basic_auth(&parts)
                    .map_or(anonymous, |(u, p)| access(parts.uri.path(), &u, &p))
                {
                    GitAccess::Denied => {
                        let challenge = [(header::WWW_AUTHENTICATE, "Basic realm=\"git\"")];
                        (StatusCode::UNAUTHORIZED, challenge).into_response()
                    }
                    GitAccess::Read if pushes => StatusCode::FORBIDDEN.into_response(),
                    GitAccess::Read | GitAccess::Write => {
                        let body = to_bytes(body, usize::MAX).await.unwrap();
                        let answer = move || {
                            let response = host.backend(&parts, &body);
                            if pushes {
                                named_branches(&body).for_each(|branch| pushed(&branch));
                            }
                            response
                        };
                        tokio::task::spawn_blocking(answer).await.unwrap()
                    }
                }
            }
        }))
    }

    fn backend(&self, request: &Parts, body: &Bytes) -> Response {
        let header = |name| request.headers.get(name).map_or("", |value| value.to_str().unwrap());
        let mut child = Command::new(GIT_PROGRAMS.join("git-http-backend"))
            .env_clear()
            .envs(isolated())
            .env("GIT_EXEC_PATH", &*GIT_PROGRAMS)
            .env("GIT_PROJECT_ROOT", self.root.path())
            .envs([
                ("GIT_HTTP_EXPORT_ALL", "1"),
                ("REMOTE_USER", "git"),
                ("REQUEST_METHOD", request.method.as_str()),
                ("PATH_INFO", request.uri.path()),
                ("QUERY_STRING", request.uri.query().unwrap_or_default()),
                ("CONTENT_TYPE", header("content-type")),
                ("HTTP_CONTENT_ENCODING", header("content-encoding")),
                ("HTTP_GIT_PROTOCOL", header("git-protocol")),
            ])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let mut stdin = child.stdin.take().unwrap();
        let output = std::thread::scope(|scope| {
            // The backend may refuse a request without reading it.
            scope.spawn(move || stdin.write_all(body).is_ok());
            child.wait_with_output().unwrap().stdout
        });
        let end = output.windows(4).position(|bytes| bytes == b"\r\n\r\n").unwrap();
        let mut response = Response::builder();
        for line in std::str::from_utf8(&output[..end]).unwrap().lines() {
            response = match line.split_once(": ").unwrap() {
                ("Status", status) => response.status(&status[..3]),
                (name, value) => response.header(name, value),
            };
        }
        response.body(output[end + 4..].to_vec().into()).unwrap()
    }
}

fn basic_auth(request: &Parts) -> Option<(String, String)> {
    let encoded =
        request.headers.get(header::AUTHORIZATION)?.to_str().ok()?.strip_prefix("Basic ")?;
    let pair = base64::engine::general_purpose::STANDARD.decode(encoded).ok()?;
    let (user, password) = std::str::from_utf8(&pair).ok()?.split_once(':')?;
    Some((user.into(), password.into()))
}

/// The branches in the commands that open a push.
fn named_branches(mut body: &[u8]) -> impl Iterator<Item = String> {
    let lines = std::iter::from_fn(move || {
        let length = usize::from_str_radix(std::str::from_utf8(body.get(..4)?).ok()?, 16).ok()?;
        let line = String::from_utf8_lossy(body.get(4..length)?);
        body = &body[length..];
        Some(line)
    });
    lines.filter_map(|line| {
        Some(line.split(['\0', '\n']).next()?.split_once(" refs/heads/")?.1.into())
    })
}

/// Makes the bare repository refuse pushes to the branch, as a forge's protection does.
pub fn forbid_pushes(dir: &Path, branch: &str) {
    const HOOK: &str = r#"#!/bin/sh
git config --get-all forge.protected | grep -qxF "$1" || exit 0
echo "error: protected branch update failed for $1" >&2
exit 1
"#;
    git(dir, &["config", "--add", "forge.protected", &format!("refs/heads/{branch}")]);
    install_hook(dir, "update", HOOK);
}

/// Makes the bare repository refuse a push over HTTP unless each new commit's message has this
/// prefix. The last such push's first option is kept in the file `push-option`.
pub fn require_prefix(dir: &Path, prefix: &str) {
    const HOOK: &str = r#"#!/bin/sh
[ -n "$REMOTE_USER" ] || exit 0
printf %s "$GIT_PUSH_OPTION_0" >push-option
while read -r _ new _; do
  git log --format=%s "$new" --not --all | grep -qv "^$(git config forge.prefix)" || continue
  echo "Commit message does not follow the pattern" >&2
  exit 1
done
"#;
    git(dir, &["config", "forge.prefix", prefix]);
    install_hook(dir, "pre-receive", HOOK);
}

fn install_hook(dir: &Path, name: &str, script: &str) {
    let hook = dir.join("hooks").join(name);
    std::fs::create_dir_all(dir.join("hooks")).unwrap();
    std::fs::write(&hook, script).unwrap();
    std::fs::set_permissions(&hook, std::fs::Permissions::from_mode(0o755)).unwrap();
}

/// Makes a branch `seed-N` on `base` for each number, with a file of its own and with the ref
/// `<pull_refs>N/head`, by one git process. Gives their heads.
pub fn seed_branches(dir: &Path, base: &str, numbers: Range<u64>, pull_refs: &str) -> Vec<String> {
    let commit = |n| {
        format!(
            "commit refs/heads/seed-{n}\nmark :{n}\ncommitter bob <bob@example.com> 0 +0000\n\
             data <<END\nAdd note {n}\nEND\nfrom {base}\n\
             M 100644 inline note-{n}.txt\ndata <<END\nnote {n}\nEND\n\n\
             reset {pull_refs}{n}/head\nfrom :{n}\n\nget-mark :{n}\n"
        )
    };
    let heads = fast_import(dir, &numbers.map(commit).collect::<String>());
    git(dir, &["pack-refs", "--all"]);
    heads.lines().map(String::from).collect()
}
