//! Git's smart HTTP protocol, for libgit2, over the HTTP client that all our requests use.
//!
//! libgit2 runs on a blocking thread. Each of its requests becomes a task of the runtime, which
//! hands the reply back in chunks, so a pack is never held in memory.

use std::borrow::Borrow;
use std::cell::RefCell;
use std::io::{self, Cursor, Read, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use git2::transport::{Service, SmartSubtransport, SmartSubtransportStream, Transport};
use reqwest::header::{ACCEPT, CONTENT_TYPE, USER_AGENT};
use secrecy::ExposeSecret as _;
use tokio::runtime::Handle;
use tokio::sync::mpsc;
use url::Url;

use super::endpoint::Remote;
use crate::domain::fault::{Code, Fault, Result, chain};
use crate::http::sender::{self, Purpose};
use crate::http::{self, Reply, unless_stalled};

/// libgit2 is given an address of this scheme in place of the real one. So no `insteadOf` in the
/// user's git configuration can send the token elsewhere.
const SCHEME: &str = "rallygate";
/// How many chunks of a reply may wait for libgit2.
const READ_AHEAD: usize = 4;
const REFUSAL_BYTES: usize = 1 << 20;

const READ: &str = "read the repository's code (`contents: read`)";
const WRITE: &str = "push to the repository (`contents: write`; on GitLab, `write_repository`); \
    on GitHub, runs that a fork or Dependabot starts can never push, so review those from a \
    `workflow_run` or `schedule` workflow";

thread_local! {
    /// The session of the remote that this thread connects next. libgit2 can pass no value along.
    static NEXT: RefCell<Option<Session>> = const { RefCell::new(None) };
}

/// Tells libgit2 of this transport.
///
/// # Safety
///
/// No other thread may be connecting a remote.
pub(super) unsafe fn register() -> Result<(), git2::Error> {
    let connect = |remote: &git2::Remote<'_>| {
        let session = NEXT.take().ok_or_else(|| git2::Error::from_str("no session is open"))?;
        Transport::smart(remote, true, session)
    };
    // SAFETY: the caller's promise is the one that git2 asks for.
    unsafe { git2::transport::register(SCHEME, connect) }
}

/// The requests of one fetch or push.
#[derive(Clone)]
pub(super) struct Session {
    remote: Remote,
    runtime: Handle,
    /// Why a request failed, after any retries. libgit2 would keep only the text.
    failure: Arc<Mutex<Option<Fault>>>,
}

/// The version of git's protocol that a request is in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Protocol {
    V0,
    V2,
}

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Session {
    pub fn new(remote: &Remote) -> Self {
        Self { remote: remote.clone(), runtime: Handle::current(), failure: Arc::default() }
    }

    /// A remote that connects through this session. It must connect on this thread.
    pub fn remote<'r>(&self, repo: &'r git2::Repository) -> Result<git2::Remote<'r>, git2::Error> {
        NEXT.set(Some(self.clone()));
        repo.remote_anonymous(&format!("{SCHEME}://remote"))
    }

    pub fn url(&self) -> &Url {
        &self.remote.url
    }

    /// Why a request failed. `None` if none did, or if a reply broke off after it had begun.
    pub fn failure(&self) -> Option<Fault> {
        lock(&self.failure).clone()
    }

    /// The reply to a request, which is sent at the first read. For a blocking thread.
    pub fn request(
        &self,
        service: Service,
        protocol: Protocol,
        body: Vec<u8>,
    ) -> impl Read + Write + use<> {
        let (session, chunk) = (self.clone(), Cursor::default());
        Exchange { session, service, protocol, body, chunks: None, chunk }
    }

    /// Sends a request, and gives a reply that has begun as git's replies do.
    async fn send(
        &self,
        service: Service,
        protocol: Protocol,
        body: Vec<u8>,
    ) -> Result<reqwest::Response> {
        let (program, verb, permission) = match service {
            Service::UploadPackLs | Service::UploadPack => ("git-upload-pack", "fetch from", READ),
            Service::ReceivePackLs | Service::ReceivePack => ("git-receive-pack", "push to", WRITE),
        };
        let action = format!("{verb} {}", self.url().path().trim_start_matches('/'));
        let repeatable = service != Service::ReceivePack;
        let purpose = Purpose { action: &action, permission, repeatable };

        let (client, url) = (sender::client()?, lock(&self.remote.location).clone());
        let is_listing = matches!(service, Service::UploadPackLs | Service::ReceivePackLs);
        let kind = if is_listing { "advertisement" } else { "result" };
        let expected = format!("application/x-{program}-{kind}");
        let password = self.remote.password.get().await?;
        let request = || {
            let request = if is_listing {
                client.get(format!("{url}/info/refs?service={program}"))
            } else {
                let request = client.post(format!("{url}/{program}")).body(body.clone());
                request.header(CONTENT_TYPE, format!("application/x-{program}-request"))
            };
            let request = request
                .header(ACCEPT, &expected)
                // Some servers and proxies route a request to git only by this prefix.
                .header(USER_AGENT, format!("git/2.0 ({})", http::USER_AGENT));
            let request = match protocol {
                Protocol::V0 => request,
                Protocol::V2 => request.header("git-protocol", "version=2"),
            };
            match password.expose_secret() {
                "" => request,
                password => request.basic_auth(&self.remote.username, Some(password)),
            }
        };
        let Begun { reply, rest } =
            self.remote.sender.exchange(purpose, || begin(request())).await?;

        let Some(response) = rest else { return Err(self.refusal(purpose, &reply)) };
        if reply.header("content-type").is_none_or(|it| !it.starts_with(&expected)) {
            let message = format!("cannot {action}: {} did not answer as git does", self.url());
            let hint = "check the address, and that no login page or proxy answers in its place";
            return Err(Fault::new(Code::Unavailable, message, hint));
        }
        // A redirect would turn the next request into a GET, so that goes to the new address.
        if let Some(path) = response.url().path().strip_suffix("/info/refs") {
            lock(&self.remote.location).set_path(path);
        }
        Ok(response)
    }

    fn refusal(&self, purpose: Purpose<'_>, reply: &Reply) -> Fault {
        let (fault, permission) = (self.remote.sender.refusal(purpose, reply), purpose.permission);
        let hint = match reply.status.as_u16() {
            401 | 403 => format!("use a token that can {permission}"),
            404 => format!("check the repository, and that the token can {permission}"),
            _ => return fault,
        };
        Fault { hint, ..fault }
    }

    /// Sends a request, and passes its reply on for as long as libgit2 reads it.
    async fn relay(
        self,
        service: Service,
        protocol: Protocol,
        body: Vec<u8>,
        chunks: mpsc::Sender<Chunk>,
    ) {
        let mut response = match self.send(service, protocol, body).await {
            Ok(response) => response,
            Err(fault) => return *lock(&self.failure) = Some(fault),
        };
        while let Some(chunk) = unless_stalled(response.chunk()).await.transpose() {
            let is_broken = chunk.is_err();
            if chunks.send(chunk.map(Vec::from)).await.is_err() || is_broken {
                break;
            }
        }
    }
}

type Chunk = Result<Vec<u8>, http::Error>;

/// A reply's head, and its body still to be read. A refusal has been read whole, and has no `rest`.
struct Begun {
    reply: Reply,
    rest: Option<reqwest::Response>,
}

impl Borrow<Reply> for Begun {
    fn borrow(&self) -> &Reply {
        &self.reply
    }
}

async fn begin(request: reqwest::RequestBuilder) -> Result<Begun, http::Error> {
    let response = unless_stalled(request.send()).await?;
    if !response.status().is_success() {
        return Ok(Begun {
            reply: unless_stalled(Reply::read(response, REFUSAL_BYTES)).await?,
            rest: None,
        });
    }
    let reply =
        Reply { status: response.status(), headers: response.headers().clone(), body: Vec::new() };
    Ok(Begun { reply, rest: Some(response) })
}

impl SmartSubtransport for Session {
    fn action(
        &self,
        _: &str,
        service: Service,
    ) -> Result<Box<dyn SmartSubtransportStream>, git2::Error> {
        Ok(Box::new(self.request(service, Protocol::V0, Vec::new())))
    }

    fn close(&self) -> Result<(), git2::Error> {
        Ok(())
    }
}

/// One request and its reply. libgit2 writes the whole request, and its first read sends it.
struct Exchange {
    session: Session,
    service: Service,
    protocol: Protocol,
    body: Vec<u8>,
    chunks: Option<mpsc::Receiver<Chunk>>,
    /// The one that is being read.
    chunk: Cursor<Vec<u8>>,
}

impl Write for Exchange {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.body.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Read for Exchange {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let chunks = self.chunks.get_or_insert_with(|| {
            let ((sender, receiver), body) =
                (mpsc::channel(READ_AHEAD), std::mem::take(&mut self.body));
            self.session.runtime.spawn(self.session.clone().relay(
                self.service,
                self.protocol,
                body,
                sender,
            ));
            receiver
        });
        loop {
            match self.chunk.read(buffer)? {
                0 => {}
                count => return Ok(count),
            }
            // Git's replies mark their own end, so libgit2 reads this far only in one that is cut off.
            let chunk =
                chunks.blocking_recv().ok_or_else(|| io::Error::other("the reply ends early"))?;
            let chunk = chunk.map_err(|error| io::Error::other(chain(&error)))?;
            self.chunk = Cursor::new(chunk);
        }
    }
}
