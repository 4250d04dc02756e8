//! `sslmode`, `sslrootcert`, `sslcert` and `sslkey`, with the meanings that libpq gives them. Only the default is stricter.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, aws_lc_rs, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;

use super::url::Parameters;
use crate::base::{Code, Error, Result, fail};

pub struct Tls {
    pub ssl_mode: SslMode,
    pub connector: MakeRustlsConnect,
}

/// The value of `sslmode`.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    Disable,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

impl Mode {
    fn parse(text: &str) -> Result<Self> {
        match text {
            "disable" => Ok(Self::Disable),
            // `allow` accepts either, as `prefer` does.
            "allow" | "prefer" => Ok(Self::Prefer),
            "require" => Ok(Self::Require),
            "verify-ca" => Ok(Self::VerifyCa),
            "verify-full" => Ok(Self::VerifyFull),
            _ => fail!(InvalidOptions, "sslmode must be disable, allow, prefer, require, verify-ca or verify-full"),
        }
    }
}

impl Tls {
    /// Takes the parameters that are about TLS.
    pub fn new(parameters: &mut Parameters) -> Result<Self> {
        let root = parameters.take("sslrootcert");
        let mode = match parameters.take("sslmode") {
            Some(text) => Mode::parse(&text)?,
            None if parameters.are_all_hosts_local() && root.as_deref() != Some("system") => Mode::Prefer,
            None => Mode::VerifyFull,
        };
        let provider = aws_lc_rs::default_provider();
        let verifier = Verifier {
            roots: roots(mode, root)?,
            checks_name: mode == Mode::VerifyFull,
            algorithms: provider.signature_verification_algorithms,
        };
        let builder = ClientConfig::builder_with_provider(Arc::new(provider))
            .with_safe_default_protocol_versions()
            .map_err(Error::internal)?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));

        let certificate = file_or_default(parameters.take("sslcert"), "postgresql.crt");
        let key = file_or_default(parameters.take("sslkey"), "postgresql.key");
        let config = match (certificate, key) {
            (Some(certificate), Some(key)) => {
                let secret = PrivateKeyDer::from_pem_file(&key).map_err(|cause| unreadable("sslkey", &key, cause))?;
                let chain = read_certificates("sslcert", &certificate)?;
                builder.with_client_auth_cert(chain, secret).map_err(|cause| unreadable("sslkey", &key, cause))?
            }
            (Some(_), None) => fail!(InvalidOptions, "sslcert needs sslkey, the file of its private key"),
            (None, _) => builder.with_no_client_auth(),
        };
        let ssl_mode = match mode {
            Mode::Disable => SslMode::Disable,
            Mode::Prefer => SslMode::Prefer,
            Mode::Require | Mode::VerifyCa | Mode::VerifyFull => SslMode::Require,
        };
        Ok(Self { ssl_mode, connector: MakeRustlsConnect::new(config) })
    }
}

/// The file that the URL names, or else the one of that name in `~/.postgresql`, if there is one.
fn file_or_default(given: Option<String>, name: &str) -> Option<PathBuf> {
    if let Some(path) = given {
        return Some(path.into());
    }
    let path = std::env::home_dir()?.join(".postgresql").join(name);
    path.exists().then_some(path)
}

fn unreadable(parameter: &str, path: &Path, cause: impl Display) -> Error {
    Error::new(Code::InvalidOptions, format!("cannot use {} as {parameter}: {cause}", path.display()))
}

fn read_certificates(parameter: &str, path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let found: Result<Vec<_>, _> = CertificateDer::pem_file_iter(path).and_then(Iterator::collect);
    match found {
        Ok(certificates) if certificates.is_empty() => Err(unreadable(parameter, path, "it has no PEM certificate")),
        Ok(certificates) => Ok(certificates),
        Err(cause) => Err(unreadable(parameter, path, cause)),
    }
}

/// Whom to trust. A file of roots replaces the system's, and is checked against in every mode.
fn roots(mode: Mode, given: Option<String>) -> Result<Option<Roots>> {
    let system = || Roots::new(rustls_native_certs::load_native_certs().certs);
    if given.as_deref() == Some("system") {
        if mode != Mode::VerifyFull {
            fail!(InvalidOptions, "anyone can get a certificate from a public root, so use sslmode=verify-full");
        }
        return Ok(Some(system()));
    }
    match (mode, file_or_default(given, "root.crt")) {
        (Mode::Disable, _) | (Mode::Prefer | Mode::Require, None) => Ok(None),
        (_, Some(path)) => Ok(Some(Roots::new(read_certificates("sslrootcert", &path)?))),
        (Mode::VerifyCa, None) => fail!(InvalidOptions, "sslmode=verify-ca needs sslrootcert=FILE; or use verify-full"),
        (Mode::VerifyFull, None) => Ok(Some(system())),
    }
}

#[derive(Debug)]
struct Roots {
    anchors: RootCertStore,
    certificates: Vec<CertificateDer<'static>>,
}

impl Roots {
    fn new(certificates: Vec<CertificateDer<'static>>) -> Self {
        let mut anchors = RootCertStore::empty();
        anchors.add_parsable_certificates(certificates.iter().cloned());
        Self { anchors, certificates }
    }
}

#[derive(Debug)]
struct Verifier {
    /// With none, the connection is encrypted but the server is not identified.
    roots: Option<Roots>,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let Some(roots) = &self.roots else { return Ok(ServerCertVerified::assertion()) };
        let parsed = ParsedCertificate::try_from(certificate)?;
        let is_a_root = roots.certificates.iter().any(|root| root == certificate);
        match verify_server_cert_signed_by_trust_anchor(
            &parsed,
            &roots.anchors,
            intermediates,
            now,
            self.algorithms.all,
        ) {
            // rustls refuses an authority's certificate as a server's, which is what `openssl req -x509` makes.
            Err(rustls::Error::InvalidCertificate(CertificateError::Other(_))) if is_a_root => {}
            outcome => outcome?,
        }
        if self.checks_name {
            verify_server_name(&parsed, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
