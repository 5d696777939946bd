//! Acts as a GitHub App: signs its requests, and keeps a fresh token for one repository.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use base64::Engine as _;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use jiff::{SignedDuration, Timestamp};
use reqwest::StatusCode;
use ring::signature::{RSA_PKCS1_SHA256, RsaKeyPair};
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject as _;
use secrecy::{ExposeSecret as _, SecretString};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::Mutex;
use url::Url;

use super::address::Address;
use super::transport::{Request, Transport};
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::ids::Login;
use crate::forge::rest::{Purpose, append_segments};
use crate::git::Password;

/// A token lasts an hour. One with less than this left might not outlast a large fetch.
const RENEW_BEFORE: SignedDuration = SignedDuration::from_mins(10);

pub struct App {
    pub id: Option<i64>,
    /// What the installation was granted, such as `pull_requests` and `write`.
    pub permissions: BTreeMap<String, String>,
    signer: Signer,
    slug: String,
    /// What its tokens are limited to.
    scope: Value,
    tokens_url: Url,
    token: Mutex<Option<InstallationToken>>,
}

struct InstallationToken {
    secret: SecretString,
    expires_at: Timestamp,
}

impl App {
    /// Finds the App's installation on the repository or, without one, on the organisation.
    pub async fn find(
        transport: Arc<Transport>,
        address: &Address,
        id: &str,
        key: &SecretString,
    ) -> Result<Self> {
        #[derive(Deserialize)]
        struct Installation {
            id: u64,
            app_id: Option<i64>,
            app_slug: String,
            #[serde(default)]
            permissions: BTreeMap<String, String>,
        }
        // Older servers accept an App's id only as a number. A client id, which also works, is
        // text.
        let issuer = id.trim().parse::<u64>().map_or_else(|_| id.trim().into(), Value::from);
        let signer = Signer { transport, issuer, key: parse_key(key)? };
        let action = format!("find the App's installation on {}", address.path());
        let (url, scope) = match address.name.as_str() {
            "" => (
                append_segments(&address.rest, ["orgs", &address.owner, "installation"]),
                json!({ "permissions": { "metadata": "read" } }),
            ),
            name => (address.route(&["installation"]), json!({ "repositories": [name] })),
        };
        let request = Request::get(as_app(&action), url);
        let Installation { id, app_id, app_slug, permissions } = signer.send(&request).await?;
        Ok(Self {
            id: app_id,
            permissions,
            signer,
            slug: app_slug,
            scope,
            tokens_url: append_segments(
                &address.rest,
                ["app", "installations", &id.to_string(), "access_tokens"],
            ),
            token: Mutex::default(),
        })
    }

    pub fn login(&self) -> Login {
        Login::new(format!("{}[bot]", self.slug))
    }

    /// Drops a token that GitHub has refused, unless another request has replaced it already.
    pub async fn discard(&self, refused: &SecretString) {
        let mut cached = self.token.lock().await;
        cached.take_if(|token| token.secret.expose_secret() == refused.expose_secret());
    }
}

#[async_trait]
impl Password for App {
    async fn get(&self) -> Result<SecretString> {
        #[derive(Deserialize)]
        struct Issued {
            token: String,
            expires_at: Timestamp,
        }
        let mut cached = self.token.lock().await;
        if let Some(token) = &*cached
            && token.expires_at.duration_since(self.signer.transport.rest.now()) > RENEW_BEFORE
        {
            return Ok(token.secret.clone());
        }

        let request = Request::post(
            as_app("get a token for the App"),
            self.tokens_url.clone(),
            self.scope.clone(),
        );
        let issued: Issued = self.signer.send(&request).await?;
        let token =
            InstallationToken { secret: issued.token.into(), expires_at: issued.expires_at };
        Ok(cached.insert(token).secret.clone())
    }
}

fn as_app(action: &str) -> Purpose<'_> {
    Purpose { action, permission: "metadata: read", repeatable: true }
}

struct Signer {
    transport: Arc<Transport>,
    issuer: Value,
    key: RsaKeyPair,
}

impl Signer {
    async fn send<T: DeserializeOwned>(&self, request: &Request<'_>) -> Result<T> {
        let mut reply = self.transport.exchange(request, &self.jwt()?).await?;
        if reply.status == StatusCode::UNAUTHORIZED {
            // Our clock may have been wrong. That reply has told us GitHub's time, so sign again.
            reply = self.transport.exchange(request, &self.jwt()?).await?;
        }
        let hint = match reply.status.as_u16() {
            401 => Some("check that the App's id and private key belong together"),
            403 | 404 | 422 => {
                Some("install the App on this repository, and check that it is not suspended")
            }
            _ => None,
        };
        let reply = self.transport.accept(request.purpose, reply).map_err(|fault| match hint {
            Some(hint) => Fault { code: Code::Unauthorized, hint: hint.into(), ..fault },
            None => fault,
        })?;
        self.transport.rest.json(request.purpose, &reply)
    }

    /// GitHub refuses a JWT from the future, and one that lasts over ten minutes.
    fn jwt(&self) -> Result<SecretString> {
        let now = self.transport.rest.now().as_second();
        let claims = json!({ "iat": now - 60, "exp": now + 8 * 60, "iss": self.issuer });
        let header = BASE64.encode(r#"{"alg":"RS256","typ":"JWT"}"#);
        let message = format!("{header}.{}", BASE64.encode(claims.to_string()));
        let mut signature = vec![0; self.key.public().modulus_len()];
        let random = ring::rand::SystemRandom::new();
        self.key
            .sign(&RSA_PKCS1_SHA256, &random, message.as_bytes(), &mut signature)
            .map_err(|_| bad_key("it cannot sign"))?;
        Ok(format!("{message}.{}", BASE64.encode(signature)).into())
    }
}

/// Takes PKCS#1, as GitHub issues it, or PKCS#8. Secret stores often spell line ends as `\n`.
fn parse_key(pem: &SecretString) -> Result<RsaKeyPair> {
    let pem = SecretString::from(pem.expose_secret().trim().replace("\\n", "\n"));
    let pair = match PrivateKeyDer::from_pem_slice(pem.expose_secret().as_bytes()) {
        Ok(PrivateKeyDer::Pkcs1(der)) => RsaKeyPair::from_der(der.secret_pkcs1_der()),
        Ok(PrivateKeyDer::Pkcs8(der)) => RsaKeyPair::from_pkcs8(der.secret_pkcs8_der()),
        // The parser's error would quote the key.
        _ => return Err(bad_key("it is not an RSA key in PEM form")),
    };
    pair.map_err(|rejected| bad_key(&format!("it is not a usable RSA key ({rejected})")))
}

fn bad_key(why: &str) -> Fault {
    Fault::new(
        Code::InvalidInput,
        format!("cannot use the App's private key: {why}"),
        "give the whole .pem file from the App's settings, with its BEGIN and END lines",
    )
}
