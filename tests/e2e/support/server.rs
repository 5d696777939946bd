//! Serves an axum router on loopback, in the background, and logs its traffic.

use axum::body::{Body, Bytes, HttpBody as _, to_bytes};
use axum::extract::{DefaultBodyLimit, Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse as _, Response};
use axum::{Json, Router};
use futures_util::StreamExt as _;
use tokio::runtime::{Builder, Runtime};
use tokio::task::spawn_blocking;

use super::traffic::{Call, Fate, Traffic};

/// Stops when dropped.
pub struct Server {
    /// The web root, with the prefix and without a final slash.
    pub url: String,
    pub traffic: Traffic,
    runtime: Option<Runtime>,
}

impl Server {
    /// A path that may stand before that of any git request, for a redirect to lead to.
    pub const ALIAS: &str = "/moved";

    /// `prefix` is empty or like `/gitlab`; routes do not include it. `routes` is given the web root.
    pub fn start(prefix: &str, routes: impl FnOnce(&str) -> Router) -> Self {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let url = format!("http://{}{prefix}", listener.local_addr().unwrap());
        let traffic = Traffic::default();
        let router = match prefix {
            "" => routes(&url),
            _ => Router::new().nest_service(prefix, routes(&url)),
        };
        let router = router
            .layer(DefaultBodyLimit::disable())
            .layer(from_fn_with_state(traffic.clone(), intercept));
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        runtime.spawn(async move {
            use axum::serve::ListenerExt as _;
            let listener = tokio::net::TcpListener::from_std(listener).unwrap();
            let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
            axum::serve(listener, router).await.unwrap();
        });
        Self { url, traffic, runtime: Some(runtime) }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.traffic.calm();
        self.runtime.take().unwrap().shutdown_background();
    }
}

async fn intercept(State(traffic): State<Traffic>, request: Request, next: Next) -> Response {
    let (mut parts, body) = request.into_parts();
    let Ok(body) = to_bytes(body, usize::MAX).await else {
        return StatusCode::BAD_REQUEST.into_response();
    };
    let call = Call::new(parts.method.as_str(), &parts.uri.to_string(), &body);
    let (log, seen) = (traffic.clone(), call.clone());
    let fate = spawn_blocking(move || log.arrive(&seen)).await.unwrap();
    match &fate {
        Fate::NoReply => return std::future::pending().await,
        Fate::Redirect(url) => {
            return (StatusCode::MOVED_PERMANENTLY, [(header::LOCATION, url)]).into_response();
        }
        _ => {}
    }
    if let Some(path) = call.path.strip_prefix(Server::ALIAS) {
        parts.uri = path.parse().unwrap();
    }
    let mut response = if let Fate::Refuse(status, retry_after) = fate {
        let status = StatusCode::from_u16(status).unwrap();
        let wait = retry_after.map(|seconds| [(header::RETRY_AFTER, seconds)]);
        (status, wait, Json(serde_json::json!({"message": status.canonical_reason()})))
            .into_response()
    } else {
        let response = next.run(Request::from_parts(parts, body.into())).await;
        let (log, bytes) = (traffic.clone(), response.body().size_hint().lower() as usize);
        spawn_blocking(move || log.depart(&call, bytes)).await.unwrap();
        response
    };
    if matches!(fate, Fate::LoseReply) {
        let broken = futures_util::stream::iter([Err::<Bytes, _>("the reply is lost")]);
        return Body::from_stream(broken).into_response();
    }
    if matches!(fate, Fate::HalfReply) {
        let (parts, body) = response.into_parts();
        let whole = to_bytes(body, usize::MAX).await.unwrap();
        let half = futures_util::stream::iter([Ok::<_, &str>(whole.slice(..whole.len() / 2))]);
        let silence = futures_util::stream::pending();
        return Response::from_parts(parts, Body::from_stream(half.chain(silence)));
    }
    let date =
        jiff::fmt::rfc2822::DateTimePrinter::new().timestamp_to_rfc9110_string(&traffic.now());
    response.headers_mut().insert(header::DATE, date.unwrap().parse().unwrap());
    response
}
