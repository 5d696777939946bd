//! A company network on loopback: a proxy that leads to a server behind TLS with a private CA.

use std::io;
use std::path::Path;
use std::sync::Arc;

use openssl::asn1::Asn1Time;
use openssl::bn::BigNum;
use openssl::hash::MessageDigest;
use openssl::pkey::{PKey, Private};
use openssl::x509::extension::{BasicConstraints, SubjectAlternativeName};
use openssl::x509::{X509, X509Name};
use rustls::pki_types::PrivateKeyDer;
use tempfile::NamedTempFile;
use tokio::io::{AsyncReadExt as _, AsyncWriteExt as _};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::{Builder, Runtime};
use tokio_rustls::TlsAcceptor;

use super::auth::rsa_key;

pub struct Tunnel {
    /// The server's HTTPS root. A direct connection to it is closed at once.
    pub url: String,
    pub proxy: String,
    authority: NamedTempFile,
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
        let (authority, tls) = private_tls();
        let (url, proxy_url) =
            (format!("https://{host}"), format!("http://{}", proxy.local_addr().unwrap()));
        runtime.spawn(async move { while wall.accept().await.is_ok() {} });
        runtime.spawn(async move {
            while let Ok((client, _)) = proxy.accept().await {
                tokio::spawn(relay(client, host.clone(), tls.clone(), backend.clone()));
            }
        });
        Self { url, proxy: proxy_url, authority, _runtime: runtime }
    }

    /// A PEM file with the CA's certificate.
    pub fn authority(&self) -> &Path {
        self.authority.path()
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

fn private_tls() -> (NamedTempFile, TlsAcceptor) {
    let (authority_key, server_key) = (rsa_key(), rsa_key());
    let authority = certificate("Test CA", &authority_key, None);
    let server = certificate("localhost", &server_key, Some((&authority, &authority_key)));
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, authority.to_pem().unwrap()).unwrap();
    let key = PrivateKeyDer::Pkcs8(server_key.private_key_to_pkcs8().unwrap().into());
    #[expect(deprecated, reason = "the binary uses the same provider")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let config = rustls::ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![server.to_der().unwrap().into()], key)
        .unwrap();
    (file, Arc::new(config).into())
}

/// The certificate of a new CA that has signed nothing, as PEM.
pub fn unused_authority() -> Vec<u8> {
    certificate("Unused CA", &rsa_key(), None).to_pem().unwrap()
}

/// A host's certificate or, without an issuer, a CA's own.
fn certificate(name: &str, key: &PKey<Private>, issuer: Option<(&X509, &PKey<Private>)>) -> X509 {
    let build = || {
        let mut subject = X509Name::builder()?;
        subject.append_entry_by_text("CN", name)?;
        let subject = subject.build();
        let mut it = X509::builder()?;
        it.set_version(2)?;
        it.set_serial_number(&*BigNum::from_u32(1)?.to_asn1_integer()?)?;
        it.set_subject_name(&subject)?;
        it.set_issuer_name(issuer.map_or(&*subject, |(issuer, _)| issuer.subject_name()))?;
        it.set_not_before(&*Asn1Time::days_from_now(0)?)?;
        it.set_not_after(&*Asn1Time::days_from_now(1)?)?;
        it.set_pubkey(key)?;
        let extension = match issuer {
            Some(_) => {
                SubjectAlternativeName::new().dns(name).build(&it.x509v3_context(None, None))?
            }
            None => BasicConstraints::new().critical().ca().build()?,
        };
        it.append_extension(extension)?;
        it.sign(issuer.map_or(key, |(_, key)| key), MessageDigest::sha256())?;
        Ok::<_, openssl::error::ErrorStack>(it.build())
    };
    build().unwrap()
}
