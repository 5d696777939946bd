//! A company network on loopback: a proxy that leads to a server behind TLS with a private CA.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use rustls::pki_types::pem::PemObject as _;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio::io::{AsyncReadExt as _, AsyncWriteExt as _};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::{Builder, Runtime};
use tokio_rustls::TlsAcceptor;

use super::openssl::Keys;

pub struct Tunnel {
    /// The server's HTTPS root. A direct connection to it is closed at once.
    pub url: String,
    pub proxy: String,
    keys: Keys,
    connections: Arc<AtomicUsize>,
    _runtime: Runtime,
}

impl Tunnel {
    /// `backend` is the root of a plain HTTP server. The proxy leads nowhere else.
    pub fn to(backend: &str) -> Self {
        let backend = backend.trim_start_matches("http://").to_owned();
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let [wall, proxy] =
            [(); 2].map(|()| runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap());
        let host = format!("localhost:{}", wall.local_addr().unwrap().port());
        let (keys, tls) = private_tls();
        let (url, proxy_url) =
            (format!("https://{host}"), format!("http://{}", proxy.local_addr().unwrap()));
        runtime.spawn(async move { while wall.accept().await.is_ok() {} });
        let connections = Arc::<AtomicUsize>::default();
        let counted = connections.clone();
        runtime.spawn(async move {
            while let Ok((client, _)) = proxy.accept().await {
                counted.fetch_add(1, Ordering::SeqCst);
                tokio::spawn(relay(client, host.clone(), tls.clone(), backend.clone()));
            }
        });
        Self { url, proxy: proxy_url, keys, connections, _runtime: runtime }
    }

    /// A PEM file with the CA's certificate.
    pub fn authority(&self) -> PathBuf {
        self.keys.path("ca.pem")
    }

    /// How many the proxy has accepted.
    pub fn connections(&self) -> usize {
        self.connections.load(Ordering::SeqCst)
    }
}

async fn relay(
    mut client: TcpStream,
    host: String,
    tls: TlsAcceptor,
    backend: String,
) -> io::Result<()> {
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        head.push(client.read_u8().await?);
    }
    if !head.starts_with(format!("CONNECT {host} ").as_bytes()) {
        return client.write_all(b"HTTP/1.1 403 Forbidden\r\n\r\n").await;
    }
    client.write_all(b"HTTP/1.1 200 Connection established\r\n\r\n").await?;
    client.set_nodelay(true)?;
    let (mut client, mut server) = (tls.accept(client).await?, TcpStream::connect(backend).await?);
    tokio::io::copy_bidirectional(&mut client, &mut server).await.map(drop)
}

fn private_tls() -> (Keys, TlsAcceptor) {
    let keys = Keys::with_authority();
    let extensions =
        "-addext subjectAltName=DNS:localhost -addext basicConstraints=critical,CA:FALSE";
    keys.certify("localhost", &format!("-CA ca.pem -CAkey ca.key {extensions}"));
    let certificate = CertificateDer::from_pem_file(keys.path("localhost.pem")).unwrap();
    let key = PrivateKeyDer::from_pem_file(keys.path("localhost.key")).unwrap();
    #[expect(deprecated, reason = "the binary uses the same provider")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let config = rustls::ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![certificate], key)
        .unwrap();
    (keys, Arc::new(config).into())
}
