//! TLS to Redis, for connections that are made here and for those that the pool makes.

use std::io;
use std::sync::Arc;

use redis::{ClientTlsConfig, ConnectionAddr, ConnectionInfo, RedisResult, TlsCertificates};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;
use tokio_rustls::rustls::crypto::aws_lc_rs;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use tokio_rustls::rustls::{self, ClientConfig, RootCertStore};

use super::Settings;
use super::address::Endpoint;
use crate::storage::store::Fault;
use crate::{Error, Result};

#[derive(Clone)]
pub(super) struct Tls {
    connector: TlsConnector,
    certificates: TlsCertificates,
}

impl Tls {
    pub fn new(settings: &Settings) -> Result<Self> {
        // The pool's connections use the process's provider. One that is already there stays.
        let _ = aws_lc_rs::default_provider().install_default();
        let mut roots = RootCertStore::empty();
        let trusted = match &settings.ca {
            Some(pem) => certificates("redis_ca_file", pem)?,
            None => rustls_native_certs::load_native_certs().certs,
        };
        if roots.add_parsable_certificates(trusted).0 == 0 {
            let problem = "must name the certificate of the authority that signed Redis's";
            return Err(Error::invalid("redis_ca_file", problem));
        }
        let config = ClientConfig::builder_with_provider(aws_lc_rs::default_provider().into())
            .with_safe_default_protocol_versions()
            .expect("the provider speaks the default versions")
            .with_root_certificates(roots);
        let config = match &settings.identity {
            Some((chain, key)) => {
                let unusable = |problem| Error::invalid("redis_key_file", problem);
                let key = PrivateKeyDer::from_pem_slice(key)
                    .map_err(|_| unusable("must hold an unencrypted private key in PEM"))?;
                config.with_client_auth_cert(certificates("redis_cert_file", chain)?, key).map_err(
                    |_| unusable("does not go with a version 3 certificate in --redis-cert-file"),
                )?
            }
            None => config.with_no_client_auth(),
        };
        let client_tls = settings.identity.clone();
        let client_tls =
            client_tls.map(|(client_cert, client_key)| ClientTlsConfig { client_cert, client_key });
        Ok(Self {
            connector: Arc::new(config).into(),
            certificates: TlsCertificates { client_tls, root_cert: settings.ca.clone() },
        })
    }

    pub async fn wrap(&self, host: &str, stream: TcpStream) -> io::Result<TlsStream<TcpStream>> {
        let name = ServerName::try_from(host.to_owned()).map_err(io::Error::other)?;
        self.connector.connect(name, stream).await
    }

    pub fn for_pool(&self, info: ConnectionInfo, at: &Endpoint) -> RedisResult<ConnectionInfo> {
        let (host, port) = (at.host.clone(), at.port);
        let info =
            info.set_addr(ConnectionAddr::TcpTls { host, port, insecure: false, tls_params: None });
        let client = redis::Client::build_with_tls(info, self.certificates.clone())?;
        Ok(client.get_connection_info().clone())
    }
}

fn certificates(field: &str, pem: &[u8]) -> Result<Vec<CertificateDer<'static>>> {
    let found: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(pem).collect();
    let found = found.ok().filter(|found| !found.is_empty());
    found.ok_or_else(|| Error::invalid(field, "must hold certificates in PEM"))
}

/// Why a handshake failed. No waiting mends a certificate that is not trusted.
pub(super) fn refusal(at: &Endpoint, error: &io::Error) -> Fault {
    match error.get_ref().and_then(|cause| cause.downcast_ref()) {
        Some(rustls::Error::InvalidCertificate(why)) => {
            let remedy = match why.to_string() {
                why if why.contains("CaUsedAsEndEntity") => {
                    "it is an authority's own; issue one with CA:FALSE"
                }
                why if why.contains("UnsupportedCertVersion") => {
                    "issue one of version 3, with a subjectAltName"
                }
                _ => "it must name that host, and --redis-ca-file its authority",
            };
            Fault::Misconfigured(format!(
                "the certificate of Redis at {at} is not trusted ({why}); {remedy}"
            ))
        }
        _ => Fault::Unreachable(format!("no TLS handshake with Redis at {at}: {error}")),
    }
}
