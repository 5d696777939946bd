//! Real git over HTTP for the fake forges: bare repositories behind `git http-backend`.

use std::io::Write as _;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Arc;

use axum::Router;
use axum::body::{Bytes, to_bytes};
use axum::extract::Request;
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use axum::middleware::{Next, from_fn};
use axum::response::{IntoResponse as _, Response};
use base64::Engine as _;
use tempfile::TempDir;

use super::checkout::{git, git_command};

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
pub struct GitHost(Arc<TempDir>);

impl GitHost {
    pub fn new() -> Self {
        Self(Arc::new(TempDir::new().unwrap()))
    }

    /// The folder of the repository `owner/name`. Users may push to it directly.
    pub fn dir(&self, path: &str) -> PathBuf {
        self.0.path().join(format!("{path}.git"))
    }

    /// Makes an empty repository whose default branch is `main`.
    pub fn create(&self, path: &str) -> PathBuf {
        let dir = self.dir(path);
        std::fs::create_dir_all(&dir).unwrap();
        git(&dir, &["init", "--quiet", "--bare", "--template=", "--initial-branch=main"]);
        dir
    }

    /// Answers git's requests ahead of `api`. `access` is given the user name and the password.
    pub fn serve(
        &self,
        api: Router,
        access: impl Fn(&str, &str) -> GitAccess + Send + Sync + 'static,
    ) -> Router {
        let (host, access) = (self.clone(), Arc::new(access));
        api.layer(from_fn(move |request: Request, next: Next| {
            let (host, access) = (host.clone(), access.clone());
            async move {
                if !request.uri().path().contains(".git/") {
                    return next.run(request).await;
                }
                let (parts, body) = request.into_parts();
                let pushes = parts.uri.to_string().ends_with("git-receive-pack");
                match basic_auth(&parts).map_or(GitAccess::Denied, |(u, p)| access(&u, &p)) {
                    GitAccess::Denied => {
                        let challenge = [(header::WWW_AUTHENTICATE, "Basic realm=\"git\"")];
                        (StatusCode::UNAUTHORIZED, challenge).into_response()
                    }
                    GitAccess::Read if pushes => StatusCode::FORBIDDEN.into_response(),
                    GitAccess::Read | GitAccess::Write => {
                        let body = to_bytes(body, usize::MAX).await.unwrap();
                        let answer = move || host.backend(&parts, &body);
                        tokio::task::spawn_blocking(answer).await.unwrap()
                    }
                }
            }
        }))
    }

    fn backend(&self, request: &Parts, body: &Bytes) -> Response {
        let header = |name| request.headers.get(name).map_or("", |value| value.to_str().unwrap());
        let mut child = git_command(self.0.path())
            .arg("http-backend")
            .env("GIT_PROJECT_ROOT", self.0.path())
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
