//! Runs GraphQL operations, and reads their connections (lists) page by page. A reply with an error
//! is a failure, whatever its status and however much data came with it.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::api::Api;
use super::refusal::permission_hint;
use super::transport::Request;
use crate::domain::fault::{Code, Fault, Result};
use crate::forge::rest::{Purpose, check_list_size, quote};

/// The text of the named operation in `queries/`, followed by the named fragments.
macro_rules! operation {
    ($($name:literal),+) => {
        concat!($(include_str!(concat!("queries/", $name, ".graphql"))),+)
    };
}
pub(super) use operation;

#[derive(Deserialize)]
struct Envelope {
    #[serde(default)]
    data: Value,
    errors: Option<Vec<Problem>>,
}

#[derive(Deserialize)]
struct Problem {
    #[serde(rename = "type")]
    kind: Option<String>,
    message: String,
    path: Option<Vec<Value>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Page<T> {
    nodes: Vec<T>,
    page_info: PageInfo,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PageInfo {
    has_next_page: bool,
    end_cursor: Option<String>,
}

/// A connection that cannot outgrow one page.
#[derive(Deserialize)]
pub struct SinglePage<T> {
    pub nodes: Vec<T>,
}

/// A connection that an operation pages with its variable `$after`.
pub struct PagedQuery<'a> {
    pub purpose: Purpose<'a>,
    pub operation: &'static str,
    pub variables: Value,
    /// A JSON pointer to the connection within the reply's data.
    pub at: &'static str,
}

impl Api {
    /// The part of the reply's data at the JSON pointer `at`. An operation that declares `$owner`
    /// and `$name` gets the repository's.
    pub async fn query<T: DeserializeOwned>(
        &self,
        purpose: Purpose<'_>,
        operation: &str,
        variables: Value,
        at: &str,
    ) -> Result<T> {
        Ok(self.sized_query(purpose, operation, variables, at).await?.0)
    }

    async fn sized_query<T: DeserializeOwned>(
        &self,
        purpose: Purpose<'_>,
        operation: &str,
        mut variables: Value,
        at: &str,
    ) -> Result<(T, usize)> {
        if operation.contains("$owner") {
            variables["owner"] = self.address.owner.as_str().into();
            variables["name"] = self.address.name.as_str().into();
        }
        let body = json!({ "query": operation, "variables": variables });
        let request = Request::post(purpose, self.address.graphql.clone(), body);
        let reply = if operation.starts_with("mutation") {
            self.write(&request).await?
        } else {
            self.exchange(&request).await?
        };
        let bytes = reply.body.len();
        let Envelope { mut data, errors } = self.parse(purpose, reply)?;
        if let Some(problem) = errors.iter().flatten().find(|problem| !problem.is_hidden_team()) {
            return Err(problem.fault(purpose));
        }
        let part = data.pointer_mut(at).map(Value::take).unwrap_or_default();
        let value = serde_json::from_value(part)
            .map_err(|error| unexpected(purpose, &error).caused_by(error))?;
        Ok((value, bytes))
    }

    /// Reads a connection to its end.
    pub async fn all<T: DeserializeOwned>(&self, list: PagedQuery<'_>) -> Result<Vec<T>> {
        self.read_pages(list, None, |_| false).await
    }

    /// Like [`Self::all`]. `None` if there is no such connection, or this server's schema lacks it.
    pub async fn all_if_exists<T: DeserializeOwned>(
        &self,
        list: PagedQuery<'_>,
    ) -> Result<Option<Vec<T>>> {
        match self.query(list.purpose, list.operation, list.variables.clone(), list.at).await {
            Ok(None) => Ok(None),
            Err(fault) if fault.code == Code::InvalidInput => Ok(None),
            first => self.read_pages(list, first?, |_| false).await.map(Some),
        }
    }

    /// Reads a connection until it ends, or `enough` accepts the nodes so far. `first` is its first
    /// page, if that came with another reply.
    pub async fn read_pages<T: DeserializeOwned>(
        &self,
        list: PagedQuery<'_>,
        mut first: Option<Page<T>>,
        enough: impl Fn(&[T]) -> bool,
    ) -> Result<Vec<T>> {
        let PagedQuery { purpose, operation, mut variables, at } = list;
        let (mut all, mut bytes) = (Vec::new(), 0);
        loop {
            let (page, size) = match first.take() {
                Some(page) => (page, 0),
                None => self.sized_query(purpose, operation, variables.clone(), at).await?,
            };
            all.extend(page.nodes);
            bytes += size;
            check_list_size(purpose, all.len(), bytes)?;
            if !page.page_info.has_next_page || enough(&all) {
                return Ok(all);
            }
            match page.page_info.end_cursor {
                Some(cursor) if variables["after"] != cursor => variables["after"] = cursor.into(),
                _ => return Err(unexpected(purpose, &"its pages do not advance")),
            }
        }
    }
}

impl Problem {
    /// Whether the error only says that our token may not see a team that was asked for a review.
    /// We read only the people who were asked, so that loses nothing.
    fn is_hidden_team(&self) -> bool {
        let field = self.path.as_ref().and_then(|path| path.last());
        self.kind.as_deref() == Some("FORBIDDEN")
            && field.is_some_and(|it| it == "requestedReviewer")
    }

    fn fault(&self, purpose: Purpose<'_>) -> Fault {
        let needed = format!("`{}`", purpose.permission);
        let (code, hint) = match self.kind.as_deref() {
            Some("NOT_FOUND") => (
                Code::NotFound,
                format!("check the repository and the target, and that the token has {needed}"),
            ),
            Some("FORBIDDEN" | "INSUFFICIENT_SCOPES") => {
                (Code::Unauthorized, permission_hint(&needed))
            }
            Some("UNPROCESSABLE") => (Code::Conflict, "see to that, then run again".into()),
            _ if self.message.contains("doesn't exist on type") => (
                Code::InvalidInput,
                "upgrade GitHub Enterprise Server to a supported release".into(),
            ),
            _ => (Code::Unavailable, "run again when GitHub has recovered".into()),
        };
        let message =
            format!("cannot {}: GitHub answered: {}", purpose.action, quote(&self.message));
        Fault::new(code, message, hint)
    }
}

fn unexpected(purpose: Purpose<'_>, why: &dyn std::fmt::Display) -> Fault {
    let why = quote(why.to_string());
    let message = format!("cannot {}: GitHub sent an unexpected reply: {why}", purpose.action);
    Fault::new(Code::Unavailable, message, "run again when GitHub has recovered")
}
