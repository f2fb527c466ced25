//! TLS to Redis.

use std::io;
use std::sync::Arc;

use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;
use tokio_rustls::rustls::crypto::aws_lc_rs;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use tokio_rustls::rustls::{self, ClientConfig, RootCertStore};

use super::Credentials;
use super::address::Endpoint;
use crate::storage::store::Fault;
use crate::{Error, Result};

pub(super) struct Tls(TlsConnector);

impl Tls {
    pub fn new(given: &Credentials) -> Result<Self> {
        let mut roots = RootCertStore::empty();
        let trusted = match &given.ca {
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
        let config = match &given.identity {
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
        Ok(Self(Arc::new(config).into()))
    }

    /// The certificate must be for `name`.
    pub async fn wrap(
        &self,
        at: &Endpoint,
        name: &str,
        stream: TcpStream,
    ) -> Result<TlsStream<TcpStream>, Fault> {
        let name = ServerName::try_from(name.to_owned()).map_err(io::Error::other);
        async { self.0.connect(name?, stream).await }.await.map_err(|error| refusal(at, &error))
    }
}

fn certificates(field: &str, pem: &[u8]) -> Result<Vec<CertificateDer<'static>>> {
    let found: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(pem).collect();
    let found = found.ok().filter(|found| !found.is_empty());
    found.ok_or_else(|| Error::invalid(field, "must hold certificates in PEM"))
}

/// Why a handshake failed. No waiting mends a certificate that is not trusted.
fn refusal(at: &Endpoint, error: &io::Error) -> Fault {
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
