//! A request to the fake GitHub, and its reply.

use axum::Json;
use axum::http::StatusCode;
use axum::response::{AppendHeaders, IntoResponse, Response};
use serde_json::{Value, json};

pub struct Asked {
    pub method: String,
    /// Below the API's root, still escaped.
    pub path: String,
    pub query: String,
    pub body: Value,
    pub bearer: String,
}

impl Asked {
    pub fn parameter(&self, name: &str) -> Option<usize> {
        self.text(name)?.parse().ok()
    }

    pub fn text(&self, name: &str) -> Option<String> {
        let mut pairs = url::form_urlencoded::parse(self.query.as_bytes());
        Some(pairs.find(|(key, _)| key == name)?.1.into())
    }
}

pub struct Answer {
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    pub body: Value,
}

/// `Err` is a refusal.
pub type Outcome<T = Answer> = Result<T, Answer>;

impl Answer {
    pub fn new(status: u16, body: Value) -> Self {
        Self { status, headers: Vec::new(), body }
    }

    pub fn refusal(status: u16, message: &str) -> Self {
        Self::new(
            status,
            json!({"message": message, "documentation_url": "https://docs.github.com/rest"}),
        )
    }

    pub fn not_found() -> Self {
        Self::refusal(404, "Not Found")
    }

    pub fn invalid(field: &str, message: &str) -> Self {
        let mut answer = Self::refusal(422, "Validation Failed");
        answer.body["errors"] = json!([{"code": "custom", "field": field, "message": message}]);
        answer
    }

    pub fn with(mut self, name: &'static str, value: impl ToString) -> Self {
        self.headers.push((name, value.to_string()));
        self
    }

    /// One page of a REST list: 30 entries unless asked otherwise, and never more than 100.
    pub fn page(asked: &Asked, root: &str, all: Vec<Value>) -> Self {
        let size = asked.parameter("per_page").unwrap_or(30).clamp(1, 100);
        let page = asked.parameter("page").unwrap_or(1).max(1);
        let last = all.len().div_ceil(size);
        let link = |(to, relation): (usize, &str)| {
            format!("<{root}{}?per_page={size}&page={to}>; rel=\"{relation}\"", asked.path)
        };
        let earlier = [(page - 1, "prev"), (1, "first")].into_iter().filter(|_| page > 1);
        let later = [(page + 1, "next"), (last, "last")].into_iter().filter(|_| page < last);
        let links: Vec<_> = earlier.chain(later).map(link).collect();
        let answer = Self::new(200, all.into_iter().skip((page - 1) * size).take(size).collect());
        if links.is_empty() { answer } else { answer.with("link", links.join(", ")) }
    }
}

impl IntoResponse for Answer {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.status).unwrap();
        (status, AppendHeaders(self.headers), Json(self.body)).into_response()
    }
}
