//! How a request can fail, and the words that tell the user why and what to change.

use super::problem::{Cause, Problem};
use super::wire::Stop;
use crate::domain::finding::{Failure, FailureKind};
use crate::domain::text::clip;
use crate::policy::{AgentKind, AgentSpec, RenewedKey};

/// A placeholder key such as "x" is no secret, and hiding it would garble the server's words.
const SHORTEST_SECRET: usize = 4;

pub enum Error {
    /// The server's own error, which the caller may get round by asking differently.
    Reported(Problem),
    Unreachable(String),
    /// The reply broke off or fell silent. The text completes a sentence about the server.
    Broken(String),
    Failed(Failure),
}

/// Words the failures of one agent's server.
pub struct Wording<'a> {
    pub spec: &'a AgentSpec,
    /// Without the rest of the URL, which may hold a secret.
    pub host: &'a str,
    /// Every key and secret header value that was sent, since a server may repeat them.
    pub secrets: Vec<String>,
}

impl Wording<'_> {
    pub fn failure(&self, error: &Error) -> Failure {
        match error {
            Error::Failed(failure) => failure.clone(),
            Error::Reported(problem) => self.reported(problem),
            Error::Broken(how) => self.plain(FailureKind::CutOff, how),
            Error::Unreachable(why) => self.with_setting(
                FailureKind::Unavailable,
                &format!("could not be reached ({})", self.quote(why)),
                "check the network, and `base_url`",
            ),
        }
    }

    /// The error in a turn that stopped for this reason, if it is one.
    pub fn stopped(&self, stop: &Stop) -> Option<Error> {
        Some(Error::Failed(match stop {
            Stop::Finished | Stop::Continues(_) => return None,
            Stop::Broken => {
                return Some(Error::Broken(
                    "ended its reply before the answer was finished".into(),
                ));
            }
            Stop::OutputLimit => self.with_setting(
                FailureKind::CutOff,
                "cut the answer off at its limit of output tokens, which thinking counts against",
                "raise `max_output_tokens`, or lower `effort`,",
            ),
            Stop::ContextFull => self.too_large("ran out of context during the answer"),
            Stop::Refused(why) => self.refused(&self.quote(why)),
            Stop::Other(reason) => self.plain(
                FailureKind::Malformed,
                &format!(
                    "stopped for the reason `{}`, with no finished answer",
                    self.quote(reason)
                ),
            ),
        }))
    }

    pub fn foreign_format(&self, why: &str) -> Failure {
        let cause = format!("sent a reply that is not in its API's format ({})", self.quote(why));
        self.with_setting(FailureKind::Unavailable, &cause, "check `api` and `base_url`")
    }

    pub fn truncated(&self, counted: u64, sent: u64) -> Failure {
        self.with_setting(
            FailureKind::PromptTooLarge,
            &format!(
                "counted {counted} tokens in a prompt of at least {sent}, so the model has not \
                 read all of it"
            ),
            "raise the server's context length (OLLAMA_CONTEXT_LENGTH for Ollama, --ctx-size for \
             llama.cpp), and set `context_tokens` to it",
        )
    }

    fn reported(&self, problem: &Problem) -> Failure {
        let said = match self.quote(&problem.words) {
            words if words.is_empty() => format!("HTTP {}", problem.status),
            words => format!("HTTP {}: {words}", problem.status),
        };
        match problem.cause {
            Cause::RateLimit => {
                let when = match problem.delay.map(|delay| delay.as_secs()) {
                    Some(seconds @ 1..) => format!("in {seconds} s"),
                    _ => "later".into(),
                };
                let rest = format!(
                    "holds us to its rate limit ({said}); try again {when}, or raise the limit \
                     with the provider"
                );
                self.plain(FailureKind::RateLimited, &rest)
            }
            Cause::QuotaSpent => self.plain(
                FailureKind::QuotaSpent,
                &format!(
                    "says that the quota or balance is spent ({said}); top it up with the \
                     provider, or give this seat a `fallback`"
                ),
            ),
            Cause::Unauthorized => self.unauthorized(&said),
            Cause::PromptTooLarge => {
                self.too_large(&format!("finds the prompt too large ({said})"))
            }
            Cause::Filtered => self.refused(&said),
            Cause::Outage => self
                .plain(FailureKind::Unavailable, &format!("is failing ({said}); try again later")),
            Cause::NotFound => self.with_setting(
                FailureKind::Unavailable,
                &format!("has no such model or route ({said})"),
                "check `model` and `base_url`",
            ),
            Cause::Rejected => self.with_setting(
                FailureKind::Unavailable,
                &format!("rejected the request ({said})"),
                &format!("check {}", self.suspect_setting(problem)),
            ),
        }
    }

    fn unauthorized(&self, said: &str) -> Failure {
        let kind = FailureKind::Unauthorized;
        let refused = format!("refused the key ({said})");
        let renewed = self.spec.connection().and_then(|it| it.renewed_key.as_ref());
        let setting = match (self.spec.key_env(), renewed) {
            (Some(variable), _) => {
                let rest = format!("{refused}; set {variable} to a key that may use this model");
                return self.plain(kind, &rest);
            }
            (None, None) => {
                return self.with_setting(kind, &format!("wants a key ({said})"), "set `key_env`");
            }
            (None, Some(RenewedKey::Command { .. })) => "key_command",
            (None, Some(RenewedKey::File(_))) => "key_file",
        };
        let remedy =
            format!("check that its account may use this model, and `{setting}` and `auth`");
        self.with_setting(kind, &refused, &remedy)
    }

    /// The setting behind a field that the server names, or else all of them.
    fn suspect_setting(&self, problem: &Problem) -> &'static str {
        let AgentKind::Api { connection, max_output_tokens, .. } = &self.spec.kind else {
            return "the settings";
        };
        let names = |name: &String| problem.param == *name || problem.says(&[&name.to_lowercase()]);
        let limits =
            ["max_tokens", "max_completion_tokens", "max_output_tokens", "maxoutputtokens"];
        let suspects = [
            ("`body`", connection.body.keys().any(names)),
            ("`headers`", connection.headers.keys().any(names) || problem.says(&["header"])),
            ("`query`", connection.query.keys().any(names) || problem.says(&["api-version"])),
            ("`max_output_tokens`", max_output_tokens.is_some() && problem.says(&limits)),
        ];
        let named = suspects.into_iter().find(|(_, is_named)| *is_named);
        named.map_or("the settings", |(setting, _)| setting)
    }

    fn too_large(&self, cause: &str) -> Failure {
        let remedy = "set `context_tokens` to what the model takes";
        self.with_setting(FailureKind::PromptTooLarge, cause, remedy)
    }

    fn refused(&self, why: &str) -> Failure {
        let rest = format!(
            "refused to answer ({why}); if it keeps refusing, use another model or a `fallback`"
        );
        self.plain(FailureKind::Refused, &rest)
    }

    fn plain(&self, kind: FailureKind, rest: &str) -> Failure {
        Failure::new(kind, format!("{} {rest}", self.host))
    }

    /// A failure whose remedy lies in the agent's settings.
    fn with_setting(&self, kind: FailureKind, cause: &str, remedy: &str) -> Failure {
        self.plain(kind, &format!("{cause}; {remedy} in [agents.{}]", self.spec.name))
    }

    /// A server's words, fit to show: on one line, short, and without a secret.
    pub fn quote(&self, words: &str) -> String {
        let mut words = words.split_whitespace().collect::<Vec<_>>().join(" ");
        // Each word apart, as a server may repeat the token of `Bearer TOKEN` alone.
        let secrets = self.secrets.iter().flat_map(|secret| secret.split_whitespace());
        for secret in secrets.filter(|secret| secret.len() >= SHORTEST_SECRET) {
            words = words.replace(secret, "[key]");
        }
        clip(&words, 300).into_owned()
    }
}
