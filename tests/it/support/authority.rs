//! A private certificate authority, and one certificate of its signing.

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use tempfile::TempDir;

/// Its files are `ca`, `cert` and `key`. The certificate serves both a server and a client.
pub struct Authority(TempDir);

impl Authority {
    pub fn for_host(host: &str) -> Self {
        let mut own = CertificateParams::default();
        own.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        own.distinguished_name.push(DnType::CommonName, "A test's authority");
        let issuer = CertifiedIssuer::self_signed(own, KeyPair::generate().unwrap()).unwrap();
        let key = KeyPair::generate().unwrap();
        let cert =
            CertificateParams::new([host.to_owned()]).unwrap().signed_by(&key, &issuer).unwrap();
        let authority = Self(tempfile::tempdir().unwrap());
        for (name, pem) in
            [("ca", issuer.pem()), ("cert", cert.pem()), ("key", key.serialize_pem())]
        {
            std::fs::write(authority.file(name), pem).unwrap();
        }
        authority
    }

    pub fn file(&self, name: &str) -> String {
        self.0.path().join(name).display().to_string()
    }

    /// For a Redis that wants a client certificate, and speaks TLS to its peers too.
    pub fn server_options(&self, port: u16) -> Vec<String> {
        let options = [
            ("--tls-port", port.to_string()),
            ("--tls-ca-cert-file", self.file("ca")),
            ("--tls-cert-file", self.file("cert")),
            ("--tls-key-file", self.file("key")),
            ("--tls-replication", "yes".into()),
            ("--tls-cluster", "yes".into()),
        ];
        options.into_iter().flat_map(|(name, value)| [name.into(), value]).collect()
    }
}
