//! TLS settings with the meanings that PostgreSQL's and MySQL's own clients give them.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use vlake_connector::{Error, Result, SourceConfig};

use crate::Server;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TlsMode {
    Disable,
    /// Encrypt if the server offers it.
    Prefer,
    Require,
    /// Also check that a trusted CA signed the certificate.
    VerifyCa,
    /// Also check that the certificate is for the URL's host.
    VerifyFull,
}

impl TlsMode {
    pub(crate) fn of(config: &SourceConfig) -> Self {
        match config.text("tls_mode") {
            Some("disable") => Self::Disable,
            Some("prefer") => Self::Prefer,
            Some("require") => Self::Require,
            Some("verify-ca") => Self::VerifyCa,
            Some(_) => Self::VerifyFull,
            None if config.text("tls_ca").is_some() => Self::VerifyFull,
            None if config.text("tls_cert").is_some() => Self::Require,
            None => Self::Prefer,
        }
    }
}

impl Server {
    /// Reads the certificates anew, so that a renewed one is used from the next connection.
    pub fn tls_config(&self) -> Result<ClientConfig> {
        self.cluster_tls_config(Vec::new())
    }

    /// For a cluster whose nodes are reached by address. A certificate may be for that, or for one of `names`.
    pub fn cluster_tls_config(&self, names: Vec<ServerName<'static>>) -> Result<ClientConfig> {
        #[allow(
            deprecated,
            reason = "the object store's client is built on ring, and one provider is enough"
        )]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let verifier = Verifier {
            roots: self.roots()?,
            check_name: self.tls_mode == TlsMode::VerifyFull,
            other_names: names,
            algorithms: provider.signature_verification_algorithms,
        };
        let builder = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .map_err(|e| self.tls_failure(e))?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        match (self.config.text("tls_cert"), self.config.secret("tls_key")) {
            (None, None) => Ok(builder.with_no_client_auth()),
            (Some(certificate), Some(key)) => {
                let key = PrivateKeyDer::from_pem_slice(&pem("tls_key", key)?)
                    .map_err(|_| Error::config("tls_key holds no unencrypted private key in PEM form"))?;
                builder
                    .with_client_auth_cert(certificates("tls_cert", certificate)?, key)
                    .map_err(|e| Error::config(format!("tls_cert and tls_key cannot be used together: {e}")))
            }
            _ => Err(Error::config("a client certificate needs both tls_cert and tls_key")),
        }
    }

    /// The CAs to trust, or `None` to take any certificate. A CA that is given is always checked.
    fn roots(&self) -> Result<Option<RootCertStore>> {
        let trusted = match self.config.text("tls_ca") {
            Some(ca) => certificates("tls_ca", ca)?,
            None if self.tls_mode >= TlsMode::VerifyCa => rustls_native_certs::load_native_certs().certs,
            None => return Ok(None),
        };
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(trusted);
        Ok(Some(roots))
    }
}

/// No error quotes the value, which may be a key.
fn pem(option: &str, text_or_path: &str) -> Result<Vec<u8>> {
    if text_or_path.contains("-----BEGIN") {
        return Ok(text_or_path.into());
    }
    std::fs::read(text_or_path)
        .map_err(|e| Error::config(format!("the gateway cannot read the file of {option}: {e}")))
}

fn certificates(option: &str, text_or_path: &str) -> Result<Vec<CertificateDer<'static>>> {
    let found: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(&pem(option, text_or_path)?).collect();
    let found = found.ok().filter(|found| !found.is_empty());
    found.ok_or_else(|| Error::config(format!("{option} holds no certificate in PEM form")))
}

#[derive(Debug)]
struct Verifier {
    roots: Option<RootCertStore>,
    check_name: bool,
    other_names: Vec<ServerName<'static>>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if let Some(roots) = &self.roots {
            let certificate = ParsedCertificate::try_from(certificate)?;
            verify_server_cert_signed_by_trust_anchor(
                &certificate,
                roots,
                intermediates,
                now,
                self.algorithms.all,
            )?;
            let is_for = |name| verify_server_name(&certificate, name).is_ok();
            if self.check_name && !self.other_names.iter().any(is_for) {
                verify_server_name(&certificate, name)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
