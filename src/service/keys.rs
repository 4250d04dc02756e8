//! The server's keys, and the caller that each stands for.

mod session;

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arc_swap::ArcSwap;
pub use session::SESSION_LENGTH;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use super::{Caller, Role};
use crate::base::{Result, fail, quoted};
use crate::cell::trim;
use crate::store::Scope;

const SHORTEST_KEY: usize = 16;

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Keys")]
pub struct KeyOptions {
    /// A key that may do anything, as KEY or label:KEY, of 16 or more characters. Repeat it, or separate several with commas.
    #[arg(long, env = "LOGITD_ADMIN_KEY", hide_env_values = true, value_delimiter = ',', value_name = "KEY")]
    admin_key: Vec<String>,
    /// A key that may read, upload, fit, revise and import. It never promotes or deletes.
    #[arg(long, env = "LOGITD_FIT_KEY", hide_env_values = true, value_delimiter = ',', value_name = "KEY")]
    fit_key: Vec<String>,
    /// A key that may score, evaluate, and read all but the decision log and the server's history.
    #[arg(long, env = "LOGITD_READ_KEY", hide_env_values = true, value_delimiter = ',', value_name = "KEY")]
    read_key: Vec<String>,
    /// A key that may only score, and read a model's schema.
    #[arg(long, env = "LOGITD_SCORE_KEY", hide_env_values = true, value_delimiter = ',', value_name = "KEY")]
    score_key: Vec<String>,
    /// A file of admin keys, one on each line. A change to a key file takes effect within seconds.
    #[arg(long, env = "LOGITD_ADMIN_KEY_FILE", value_name = "FILE")]
    admin_key_file: Vec<PathBuf>,
    /// A file of fit keys.
    #[arg(long, env = "LOGITD_FIT_KEY_FILE", value_name = "FILE")]
    fit_key_file: Vec<PathBuf>,
    /// A file of read keys.
    #[arg(long, env = "LOGITD_READ_KEY_FILE", value_name = "FILE")]
    read_key_file: Vec<PathBuf>,
    /// A file of score keys.
    #[arg(long, env = "LOGITD_SCORE_KEY_FILE", value_name = "FILE")]
    score_key_file: Vec<PathBuf>,
    /// Holds the keys with this label to the models and datasets whose names match, as in cards=cards-*. Repeatable.
    #[arg(long, env = "LOGITD_SCOPE", value_delimiter = ',', value_name = "LABEL=PATTERN")]
    scope: Vec<String>,
    /// Without keys, serve any address and host name, and not only loopback.
    #[arg(long, env = "LOGITD_NO_AUTH", value_parser = clap::builder::BoolishValueParser::new())]
    no_auth: bool,
}

pub struct Keys {
    options: KeyOptions,
    keys: ArcSwap<Vec<Key>>,
    /// This never changes, since a key file that has become empty is refused.
    are_required: bool,
    anonymous: &'static Caller,
}

struct Key {
    digest: KeyDigest,
    caller: &'static Caller,
}

/// Digests all have one length, so the time that a comparison takes tells nothing about a key's.
type KeyDigest = [u64; 4];

fn digest(secret: &[u8]) -> KeyDigest {
    bytemuck::pod_read_unaligned(&Sha256::digest(secret))
}

impl Keys {
    pub fn new(options: KeyOptions, listen: SocketAddr) -> Result<Self> {
        let keys = read_keys(&options, &[])?;
        // A misspelt label would leave its keys free to reach everything.
        for label in read_scopes(&options)?.into_keys() {
            if keys.iter().all(|key| key.caller.actor() != Some(label)) {
                fail!(InvalidOptions, "--scope: no key has the label {}; give its keys as LABEL:KEY", quoted(label));
            }
        }
        let are_required = !keys.is_empty();
        if !are_required && !options.no_auth && !listen.ip().to_canonical().is_loopback() {
            fail!(
                InvalidOptions,
                "anyone who can reach {listen} could read and delete the data; give --admin-key, or --no-auth if something else guards it"
            );
        }
        let anonymous = Caller::new(if are_required { Role::Public } else { Role::Admin }, None, Scope::default());
        Ok(Self { options, keys: ArcSwap::from_pointee(keys), are_required, anonymous })
    }

    /// Reads the key files again. If that changes the keys, it returns how many there now are. On any error they stay as they were.
    pub fn reload(&self) -> Result<Option<usize>> {
        let earlier = self.keys.load_full();
        let keys = read_keys(&self.options, &earlier)?;
        let count = keys.len();
        let is_same = |(a, b): (&Key, &Key)| std::ptr::eq(a.caller, b.caller);
        if count == earlier.len() && keys.iter().zip(earlier.iter()).all(is_same) {
            return Ok(None);
        }
        self.keys.store(Arc::new(keys));
        Ok(Some(count))
    }

    #[inline]
    pub fn are_required(&self) -> bool {
        self.are_required
    }

    /// Whether a server without keys answers under any host name.
    pub fn allow_any_host(&self) -> bool {
        self.options.no_auth
    }

    /// Whoever sends no key. On a server without keys, that caller may do anything.
    #[inline]
    pub fn anonymous(&self) -> &'static Caller {
        self.anonymous
    }

    /// Whether a key with another label may queue fits.
    pub fn has_other_fitter(&self, caller: &Caller) -> bool {
        self.keys.load().iter().any(|key| key.caller.role >= Role::Fit && key.caller.label != caller.label)
    }

    /// Compares with every key, so that the time taken does not show which one matched.
    pub fn find(&self, secret: &[u8]) -> Option<&'static Caller> {
        let sent = digest(secret);
        let mut found = None;
        for key in self.keys.load().iter() {
            if key.digest.ct_eq(&sent).into() {
                found = Some(key.caller);
            }
        }
        found
    }
}

/// Where one role's keys come from.
struct Source<'a> {
    role: Role,
    name: &'static str,
    given: &'a [String],
    files: &'a [PathBuf],
}

/// A key that is among the `earlier` ones stays the same caller, so that what it holds still counts against it.
fn read_keys(options: &KeyOptions, earlier: &[Key]) -> Result<Vec<Key>> {
    let sources = [
        Source { role: Role::Admin, name: "admin", given: &options.admin_key, files: &options.admin_key_file },
        Source { role: Role::Fit, name: "fit", given: &options.fit_key, files: &options.fit_key_file },
        Source { role: Role::Read, name: "read", given: &options.read_key, files: &options.read_key_file },
        Source { role: Role::Score, name: "score", given: &options.score_key, files: &options.score_key_file },
    ];
    let scopes = read_scopes(options)?;
    let mut keys: Vec<Key> = Vec::new();
    for Source { role, name, given, files } in sources {
        let mut entries = given.to_vec();
        for path in files {
            entries.extend(read_key_file(path, name)?);
        }
        for entry in &entries {
            let (label, secret) = entry.split_once(':').unwrap_or((name, entry));
            let label = label.trim();
            let secret = secret.trim();
            check_secret(secret, name)?;
            let digest = digest(secret.as_bytes());
            let scope = scopes.get(label).cloned().unwrap_or_default();
            if let Some(twin) = keys.iter().find(|key| key.digest == digest) {
                if twin.caller.role != role || twin.caller.scope != scope {
                    fail!(InvalidOptions, "--{name}-key: one key is given for two roles or scopes; give each its own");
                }
                continue;
            }
            let is_same =
                |key: &&Key| key.digest == digest && key.caller.role == role && key.caller.actor() == Some(label);
            let caller = match earlier.iter().find(is_same) {
                Some(key) => key.caller,
                None => Caller::new(role, Some(label.into()), scope),
            };
            keys.push(Key { digest, caller });
        }
    }
    Ok(keys)
}

/// By label.
fn read_scopes(options: &KeyOptions) -> Result<BTreeMap<&str, Scope>> {
    let mut scopes: BTreeMap<&str, Scope> = BTreeMap::new();
    for given in &options.scope {
        let Some((label, pattern)) = given.split_once('=') else {
            fail!(
                InvalidOptions,
                "--scope: give LABEL=PATTERN, such as cards=cards-*, and repeat it for more patterns"
            );
        };
        scopes.entry(label.trim()).or_default().add(pattern.trim())?;
    }
    Ok(scopes)
}

fn read_key_file(path: &Path, role: &str) -> Result<Vec<String>> {
    let text = match std::fs::read_to_string(path) {
        Ok(text) => text,
        Err(error) => fail!(InvalidOptions, "--{role}-key-file: cannot read {}: {error}", path.display()),
    };
    let lines = text.lines().map(trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
    let entries: Vec<_> = lines.map(String::from).collect();
    if entries.is_empty() {
        fail!(InvalidOptions, "--{role}-key-file: {} holds no key", path.display());
    }
    Ok(entries)
}

fn check_secret(secret: &str, role: &str) -> Result<()> {
    const REMEDY: &str = "make one with `openssl rand -hex 32`";
    if secret.is_empty() || !secret.bytes().all(|byte| byte.is_ascii_graphic()) {
        fail!(InvalidOptions, "--{role}-key: a key is empty or has a space or other than ASCII; {REMEDY}");
    }
    if secret.len() < SHORTEST_KEY {
        fail!(InvalidOptions, "--{role}-key: a key needs at least {SHORTEST_KEY} characters after its label; {REMEDY}");
    }
    Ok(())
}
