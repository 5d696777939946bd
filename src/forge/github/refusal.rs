//! Reads GitHub's refusals: rate limits, missing permissions and failed validations.

use std::time::Duration;

use jiff::Timestamp;
use reqwest::StatusCode;
use serde::Deserialize;
use serde_json::Value;

use crate::domain::fault::{Code, Fault};
use crate::forge::rest::{Purpose, quote};
use crate::http::Reply;

/// The wait that GitHub's documentation asks for when a rate limit names no time.
const DEFAULT_WAIT: Duration = Duration::from_secs(60);
pub const SINGLE_SIGN_ON: &str = "authorise the token for the organisation's single sign-on";

#[derive(Default, Deserialize)]
#[serde(default)]
struct ErrorBody {
    message: String,
    /// A string, a list of strings or a list of objects, depending on the route.
    errors: Value,
}

impl ErrorBody {
    fn of(reply: &Reply) -> Self {
        serde_json::from_slice(&reply.body).unwrap_or_default()
    }

    fn errors(&self) -> &[Value] {
        self.errors.as_array().map_or(std::slice::from_ref(&self.errors), Vec::as_slice)
    }

    fn details(&self) -> impl Iterator<Item = &str> {
        self.errors().iter().filter_map(|error| error.as_str().or(error["message"].as_str()))
    }

    fn reports_rate_limit(&self) -> bool {
        let phrases = ["rate limit", "abuse detection", "submitted too quickly"];
        let mut types = self.errors().iter().filter_map(|error| error["type"].as_str());
        let mut texts = self.details().chain([self.message.as_str()]).map(str::to_lowercase);
        types.any(|kind| kind.starts_with("RATE_LIMIT"))
            || texts.any(|text| phrases.iter().any(|phrase| text.contains(phrase)))
    }
}

/// How long a reply that reports a primary or secondary rate limit asks us to wait.
///
/// The headers alone do not tell: the last request within the quota also says that none remain,
/// and GraphQL refuses with status 200.
pub fn rate_limit(reply: &Reply) -> Option<Duration> {
    let limited = match reply.status.as_u16() {
        429 => true,
        403 if reply.retry_after().is_some() => true,
        200 | 403 | 422 => ErrorBody::of(reply).reports_rate_limit(),
        _ => false,
    };
    limited.then(|| reply.retry_after().or_else(|| until_reset(reply)).unwrap_or(DEFAULT_WAIT))
}

fn until_reset(reply: &Reply) -> Option<Duration> {
    reply.header("x-ratelimit-remaining").filter(|left| *left == "0")?;
    let reset = Timestamp::from_second(reply.header("x-ratelimit-reset")?.parse().ok()?).ok()?;
    let wait = reset.duration_since(reply.date().unwrap_or_else(Timestamp::now));
    // Both times are in whole seconds.
    Some(Duration::try_from(wait).unwrap_or_default() + Duration::from_secs(1))
}

/// Adds the details in GitHub's reply to the fault for a refusal, and picks a better hint.
pub fn explain(mut fault: Fault, purpose: Purpose<'_>, reply: &Reply) -> Fault {
    let body = ErrorBody::of(reply);
    let details = body.details().collect::<Vec<_>>().join("; ");
    if !details.is_empty() {
        fault.message = format!("{} ({})", fault.message, quote(&details));
    }
    if reply.status == StatusCode::FORBIDDEN {
        if reply.header("x-github-sso").is_some() {
            fault.hint = SINGLE_SIGN_ON.into();
        } else if body.message.contains("archived") || body.message.contains("locked") {
            fault.code = Code::Conflict;
            fault.hint = "unarchive the repository or unlock the conversation".into();
        } else {
            let accepted = reply.header("x-accepted-github-permissions").and_then(permissions);
            let needed = accepted.unwrap_or_else(|| format!("`{}`", purpose.permission));
            fault.hint = permission_hint(&needed);
        }
    } else if details.contains("maximum number of statuses") {
        fault.hint = "push a new commit: GitHub keeps 1000 statuses for each".into();
    }
    fault
}

/// The next step for a token that lacks `needed`.
pub fn permission_hint(needed: &str) -> String {
    let remedy = format!("give the token the permission {needed}");
    if !needed.contains("write") {
        return remedy;
    }
    format!(
        "{remedy}; runs that a fork or Dependabot starts get a read-only token and no secrets, \
         so review those from a `workflow_run` or `schedule` workflow"
    )
}

/// Turns the header `a=write,b=read; c=write`, which lists alternative sets of permissions, into
/// the `a: write` spelling of workflows.
fn permissions(header: &str) -> Option<String> {
    let spell = |entry: &str| {
        let (name, level) = entry.trim().split_once('=')?;
        Some(format!("`{}: {level}`", name.replace('_', "-")))
    };
    let sets = header.split(';').map(|set| {
        set.split(',').map(spell).collect::<Option<Vec<_>>>().map(|names| names.join(" and "))
    });
    sets.collect::<Option<Vec<_>>>().map(|sets| sets.join(" or "))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const SPENT: [(&str, &str); 3] = [
        ("date", "Thu, 01 Jan 1970 00:01:40 GMT"),
        ("x-ratelimit-remaining", "0"),
        ("x-ratelimit-reset", "130"),
    ];

    fn reply(status: u16, headers: &[(&str, &str)], body: Value) -> Reply {
        let pair = |(name, value): &(&str, &str)| (name.parse().unwrap(), value.parse().unwrap());
        Reply {
            status: status.try_into().unwrap(),
            headers: headers.iter().map(pair).collect::<reqwest::header::HeaderMap>(),
            body: body.to_string().into(),
        }
    }

    fn wait(status: u16, headers: &[(&str, &str)], body: Value) -> Option<u64> {
        rate_limit(&reply(status, headers, body)).map(|wait| wait.as_secs())
    }

    #[test]
    fn a_spent_quota_is_waited_out_by_the_servers_clock() {
        assert_eq!(wait(403, &SPENT, json!({"message": "API rate limit exceeded"})), Some(31));
        assert_eq!(wait(429, &SPENT, json!({})), Some(31));
        for kind in ["RATE_LIMITED", "RATE_LIMIT"] {
            assert_eq!(wait(200, &SPENT, json!({"errors": [{"type": kind}]})), Some(31));
        }
    }

    #[test]
    fn a_secondary_limit_waits_as_told_or_a_minute() {
        let body = json!({"message": "You have exceeded a secondary rate limit."});
        assert_eq!(wait(403, &[("retry-after", "7")], body.clone()), Some(7));
        assert_eq!(wait(403, &[("x-ratelimit-remaining", "9"), SPENT[2]], body), Some(60));
        let hasty = json!({"errors": [{"message": "was submitted too quickly"}]});
        assert_eq!(wait(422, &[], hasty), Some(60));
    }

    #[test]
    fn the_last_reply_within_the_quota_is_no_limit_whatever_people_wrote() {
        assert_eq!(wait(200, &SPENT, json!({"data": {"body": "rate limit"}})), None);
        assert_eq!(wait(200, &SPENT, json!([{"description": "rate limit"}])), None);
        assert_eq!(wait(403, &SPENT, json!({"message": "Resource not accessible"})), None);
    }

    #[test]
    fn accepted_permissions_are_spelled_as_in_a_workflow() {
        assert_eq!(
            permissions("issues=write; pull_requests=write,contents=read").unwrap(),
            "`issues: write` or `pull-requests: write` and `contents: read`"
        );
        assert_eq!(permissions(""), None);
    }
}
