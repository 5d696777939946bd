//! The fake GitHub's tokens, their permissions, and its App.

use std::sync::LazyLock;

use base64::Engine as _;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::answer::{Answer, Asked, Outcome};
use super::state::NEIGHBOUR;
use super::state::{NAME, State};
use crate::support::git_http::GitAccess;
use crate::support::openssl::Keys;

pub const APP_ID: u64 = 4242;
pub const APP_LOGIN: &str = "gatekeeper[bot]";
pub const INSTALLATION: u64 = 77;

/// All that a review needs, spelled as in a workflow.
pub const FULL: &[&str] =
    &["contents: write", "pull-requests: write", "statuses: write", "issues: read"];
/// What a person's token has.
pub const EVERYTHING: &[&str] = &[
    "contents: write",
    "pull-requests: write",
    "statuses: write",
    "issues: write",
    "checks: read",
    "actions: read",
    "members: read",
];
/// What a run for a fork or for Dependabot gets.
pub const READ_ONLY: &[&str] =
    &["contents: read", "pull-requests: read", "statuses: read", "issues: read"];

/// As GitHub gives it out: PKCS #1, in PEM.
pub static APP_KEY: LazyLock<String> = LazyLock::new(|| {
    let keys = Keys::new();
    assert!(keys.run("genrsa -traditional -out app.key 2048"));
    keys.read("app.key")
});

#[derive(Clone)]
pub struct Token {
    pub login: String,
    pub permissions: Vec<String>,
    pub expires_at: Option<Timestamp>,
    /// The one repository that an installation's or a workflow's token reaches.
    pub only: Option<String>,
}

pub struct App {
    pub installed: bool,
    /// The body of each request for a token.
    pub token_requests: Vec<Value>,
}

impl Token {
    pub fn new(login: &str, permissions: &[&str]) -> Self {
        let permissions = permissions.iter().map(ToString::to_string).collect();
        let only = login.ends_with("[bot]").then(|| NAME.into());
        Self { login: login.into(), permissions, expires_at: None, only }
    }

    pub fn has(&self, permission: &str) -> bool {
        let stronger = permission.replace(": read", ": write");
        self.permissions.iter().any(|held| *held == permission || *held == stronger)
    }

    pub fn denial(&self) -> &'static str {
        if self.login.ends_with("[bot]") {
            "Resource not accessible by integration"
        } else {
            "Resource not accessible by personal access token"
        }
    }

    /// Refuses a token that has none of these.
    pub fn needs(&self, any: &[&str]) -> Outcome<()> {
        if any.iter().any(|permission| self.has(permission)) {
            return Ok(());
        }
        let accepted = any.join("; ").replace(": ", "=").replace('-', "_");
        Err(Answer::refusal(403, self.denial()).with("x-accepted-github-permissions", accepted))
    }
}

impl State {
    pub fn authenticate(&self, secret: &str) -> Outcome<Token> {
        let live = |token: &&Token| token.expires_at.is_none_or(|expiry| self.now() < expiry);
        let token = self.tokens.get(secret).filter(live);
        token.cloned().ok_or_else(|| Answer::refusal(401, "Bad credentials"))
    }

    pub fn git_access(&self, path: &str, password: &str) -> GitAccess {
        let is_neighbour = path.contains(&format!("/{NEIGHBOUR}.git"));
        match self.authenticate(password) {
            Ok(Token { only: Some(only), .. }) if (only == NEIGHBOUR) != is_neighbour => {
                GitAccess::Denied
            }
            Ok(token) if token.has("contents: write") => GitAccess::Write,
            Ok(token) if token.has("contents: read") => GitAccess::Read,
            _ => GitAccess::Denied,
        }
    }

    pub fn installation(&mut self, asked: &Asked) -> Outcome {
        self.verify_app(&asked.bearer)?;
        let slug = APP_LOGIN.trim_end_matches("[bot]");
        let granted = self.settings.app_permissions.iter().filter_map(|it| it.split_once(": "));
        let permissions: Value =
            granted.map(|(name, level)| (name.replace('-', "_"), level)).collect();
        Ok(Answer::new(
            200,
            json!({"id": INSTALLATION, "app_id": APP_ID, "app_slug": slug, "permissions": permissions}),
        ))
    }

    pub fn issue_token(&mut self, asked: &Asked) -> Outcome {
        let app = self.verify_app(&asked.bearer)?;
        if asked
            .body
            .get("repositories")
            .is_some_and(|names| *names != json!([NAME]) && *names != json!([NEIGHBOUR]))
        {
            return Err(Answer::refusal(
                422,
                "There is at least one repository that does not exist",
            ));
        }
        app.token_requests.push(asked.body.clone());
        let secret = format!("ghs_installation{}", self.next_id());
        let expiry = self.now() + SignedDuration::from_hours(1);
        let token = Token {
            expires_at: Some(expiry),
            only: asked.body["repositories"][0].as_str().map(String::from),
            ..Token::new(APP_LOGIN, self.settings.app_permissions)
        };
        self.tokens.insert(secret.clone(), token);
        Ok(Answer::new(201, json!({"token": secret, "expires_at": expiry})))
    }

    fn verify_app(&mut self, jwt: &str) -> Outcome<&mut App> {
        let refuse = |message| Answer::refusal(401, message);
        let claims = claims(jwt).ok_or_else(|| refuse("A JSON web token could not be decoded"))?;
        let now = self.now().as_second();
        if claims["iss"] != APP_ID {
            return Err(refuse("'Issuer' claim ('iss') must be an Integer"));
        }
        if claims["iat"].as_i64().is_none_or(|issued| issued > now) {
            return Err(refuse("'Issued at' claim ('iat') must be in the past"));
        }
        if claims["exp"].as_i64().is_none_or(|expiry| expiry <= now || expiry > now + 600) {
            return Err(refuse("'Expiration time' claim ('exp') must be within ten minutes"));
        }
        self.app.as_mut().filter(|app| app.installed).ok_or_else(Answer::not_found)
    }
}

/// The claims of a JWT that the App's key has signed.
fn claims(jwt: &str) -> Option<Value> {
    let decode = |part: &str| serde_json::from_slice::<Value>(&BASE64.decode(part).ok()?).ok();
    let (message, signature) = jwt.rsplit_once('.')?;
    let (header, claims) = message.split_once('.')?;
    let keys = Keys::new();
    keys.write("app.key", &*APP_KEY);
    keys.write("message", message);
    keys.write("signature", BASE64.decode(signature).ok()?);
    let signed = keys.run("dgst -sha256 -prverify app.key -signature signature message");
    (signed && decode(header)?["alg"] == "RS256").then(|| decode(claims))?
}
