//! Reads a connection URL as libpq does. It may hold a password, so no message repeats a value from it.

use std::collections::BTreeMap;
use std::error::Error as _;
use std::net::IpAddr;

use percent_encoding::percent_decode_str;
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode};

use crate::base::{Code, Error, Result, fail};

/// libpq's parameters that logitd honours, each with the variable that stands in for it.
const KNOWN: [(&str, Option<&str>); 20] = [
    ("host", Some("PGHOST")),
    ("hostaddr", Some("PGHOSTADDR")),
    ("port", Some("PGPORT")),
    ("dbname", Some("PGDATABASE")),
    ("user", Some("PGUSER")),
    ("password", Some("PGPASSWORD")),
    ("options", Some("PGOPTIONS")),
    ("application_name", Some("PGAPPNAME")),
    ("connect_timeout", Some("PGCONNECT_TIMEOUT")),
    ("target_session_attrs", Some("PGTARGETSESSIONATTRS")),
    ("channel_binding", Some("PGCHANNELBINDING")),
    ("sslmode", Some("PGSSLMODE")),
    ("sslrootcert", Some("PGSSLROOTCERT")),
    ("sslcert", Some("PGSSLCERT")),
    ("sslkey", Some("PGSSLKEY")),
    ("keepalives", None),
    ("keepalives_idle", None),
    ("keepalives_interval", None),
    ("keepalives_count", None),
    ("tcp_user_timeout", None),
];

#[derive(Default)]
pub struct Parameters(BTreeMap<String, String>);

fn malformed() -> Error {
    Error::new(
        Code::InvalidOptions,
        "--database-url must look like postgres://USER:PASSWORD@HOST/DATABASE?sslmode=verify-full, \
         with any of @ / ? & % in a value percent-encoded",
    )
}

fn decode(text: &str) -> Result<String> {
    Ok(percent_decode_str(text).decode_utf8().map_err(|_| malformed())?.into_owned())
}

impl Parameters {
    /// `variable` looks up the environment.
    pub fn parse(url: &str, variable: impl Fn(&str) -> Option<String>) -> Result<Self> {
        let rest = url.strip_prefix("postgres://").or(url.strip_prefix("postgresql://")).ok_or_else(malformed)?;
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (authority, database) = rest.split_once('/').unwrap_or((rest, ""));
        let (credentials, hosts) = authority.rsplit_once('@').unwrap_or(("", authority));
        let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));

        // What is set later wins: the variables, then the URL's own parts, then its query.
        let mut parameters = Self::default();
        for (name, stand_in) in KNOWN {
            if let Some(value) = stand_in.and_then(&variable) {
                parameters.set(name, value);
            }
        }
        parameters.set("user", decode(user)?);
        parameters.set("password", decode(password)?);
        parameters.set("dbname", decode(database)?);
        parameters.set_hosts(hosts)?;
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            let (name, value) = pair.split_once('=').ok_or_else(malformed)?;
            parameters.set_from_query(&decode(name)?, decode(value)?)?;
        }
        Ok(parameters)
    }

    fn set(&mut self, name: &str, value: String) {
        if !value.is_empty() {
            self.0.insert(name.to_owned(), value);
        }
    }

    /// From `one:5432,[::1]:5433,three`.
    fn set_hosts(&mut self, list: &str) -> Result<()> {
        let mut hosts = Vec::new();
        let mut ports = Vec::new();
        for address in list.split(',') {
            let (host, port) = match address.rsplit_once(':') {
                Some((host, port)) if !address.ends_with(']') => (host, port),
                _ => (address, ""),
            };
            if !port.bytes().all(|byte| byte.is_ascii_digit()) {
                return Err(malformed());
            }
            hosts.push(decode(host.trim_matches(['[', ']']))?);
            ports.push(port);
        }
        self.set("host", hosts.join(","));
        if ports.iter().any(|port| !port.is_empty()) {
            self.set("port", ports.join(","));
        }
        Ok(())
    }

    fn set_from_query(&mut self, name: &str, value: String) -> Result<()> {
        if name == "ssl" && value == "true" {
            // libpq takes this spelling from JDBC.
            self.set("sslmode", "require".to_owned());
        } else if KNOWN.iter().any(|(known, _)| *known == name) {
            self.set(name, value);
        } else {
            let known = KNOWN.map(|(known, _)| known).join(", ");
            fail!(InvalidOptions, "--database-url has the unknown parameter {name:?}; logitd knows {known}");
        }
        Ok(())
    }

    /// Whether no connection leaves this machine.
    pub fn are_all_hosts_local(&self) -> bool {
        let lists = ["host", "hostaddr"].into_iter().filter_map(|name| self.0.get(name));
        lists.flat_map(|list| list.split(',')).all(|host| {
            let is_socket = host.starts_with('/');
            is_socket || host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
        })
    }

    pub fn take(&mut self, name: &str) -> Option<String> {
        self.0.remove(name)
    }

    fn take_list(&mut self, name: &str) -> Vec<String> {
        self.take(name).map(|list| list.split(',').map(str::to_owned).collect()).unwrap_or_default()
    }

    /// How to connect to each host. The TLS parameters must have been taken.
    pub fn hosts(mut self, ssl_mode: SslMode) -> Result<Vec<Config>> {
        let hosts = self.take_list("host");
        let addresses = self.take_list("hostaddr");
        let ports = self.take_list("port");
        let count = hosts.len().max(addresses.len()).max(1);
        if ![0, count].contains(&hosts.len()) || ![0, count].contains(&addresses.len()) {
            fail!(InvalidOptions, "--database-url must have one hostaddr for each host");
        }
        if ![0, 1, count].contains(&ports.len()) {
            fail!(InvalidOptions, "--database-url must have one port, or one for each host");
        }
        // logitd writes, so a standby is of no use to it.
        let wanted = self.take("target_session_attrs");
        if wanted.as_deref().is_some_and(|wanted| !["any", "read-write", "primary"].contains(&wanted)) {
            fail!(InvalidOptions, "logitd writes, so target_session_attrs must be any, read-write or primary");
        }
        if count > 1 || wanted.is_some_and(|wanted| wanted != "any") {
            self.set("target_session_attrs", "read-write".to_owned());
        }
        if let Some(count) = self.take("keepalives_count") {
            self.set("keepalives_retries", count);
        }
        self.0.entry("application_name".to_owned()).or_insert("logitd".to_owned());

        let mut configs = Vec::new();
        for index in 0..count {
            let host = hosts.get(index).or(addresses.get(index)).map_or("localhost", String::as_str);
            let port = ports.get(index).or(ports.first()).map_or("", String::as_str);
            self.0.insert("host".to_owned(), host.to_owned());
            self.0.insert("port".to_owned(), port.to_owned());
            if let Some(address) = addresses.get(index) {
                self.set("hostaddr", address.clone());
            }
            let mut config = self.to_config()?;
            // A Unix socket never has TLS.
            let is_tcp = matches!(config.get_hosts(), [Host::Tcp(_)]);
            config.ssl_mode(if is_tcp { ssl_mode } else { SslMode::Disable });
            configs.push(config);
        }
        Ok(configs)
    }

    /// The driver checks the values, in libpq's `name='value'` form.
    fn to_config(&self) -> Result<Config> {
        let mut text = String::new();
        for (name, value) in &self.0 {
            let escaped = value.replace('\\', "\\\\").replace('\'', "\\'");
            text.push_str(&format!("{name}='{escaped}' "));
        }
        text.parse().map_err(|error: tokio_postgres::Error| {
            let cause = error.source().map(ToString::to_string).unwrap_or_default();
            Error::new(Code::InvalidOptions, format!("--database-url: {cause}"))
        })
    }
}

#[cfg(test)]
mod tests {
    use tokio_postgres::config::TargetSessionAttrs;

    use super::*;

    fn hosts(url: &str) -> Result<Vec<Config>> {
        let variable = |name: &str| (name == "PGPASSWORD").then(|| "from the variable".to_owned());
        Parameters::parse(url, variable)?.hosts(SslMode::Prefer)
    }

    #[test]
    fn each_host_has_its_port_and_must_take_writes() {
        let found = hosts("postgresql://me:it%27s%5C%40@one:1,[::1]:2,three/books?application_name=a%20b").unwrap();
        let expected = [("one", 1), ("::1", 2), ("three", 5432)];
        assert_eq!(found.len(), expected.len());
        for (config, (host, port)) in found.iter().zip(expected) {
            assert_eq!(config.get_hosts(), [Host::Tcp(host.into())]);
            assert_eq!(config.get_ports(), [port]);
            assert_eq!(config.get_password(), Some(&b"it's\\@"[..]));
            assert_eq!(config.get_dbname(), Some("books"));
            assert_eq!(config.get_application_name(), Some("a b"));
            assert_eq!(config.get_target_session_attrs(), TargetSessionAttrs::ReadWrite);
        }
    }

    #[test]
    fn the_query_wins_over_the_url_and_the_url_over_a_variable() {
        let found = hosts("postgres://me@one:1/books?port=7&host=two").unwrap();
        assert_eq!(found[0].get_hosts(), [Host::Tcp("two".into())]);
        assert_eq!(found[0].get_ports(), [7]);
        assert_eq!(found[0].get_password(), Some(&b"from the variable"[..]));
    }

    #[test]
    fn a_url_is_local_only_if_all_of_its_hosts_are() {
        for (hosts, is_local) in [
            ("/books", true),
            ("localhost,[::1]:2,127.0.0.2/books", true),
            ("%2Frun%2Fpostgresql/books", true),
            ("localhost,db/books", false),
            ("192.0.2.1/books", false),
            ("localhost/books?hostaddr=192.0.2.1", false),
        ] {
            let parameters = Parameters::parse(&format!("postgres://{hosts}"), |_| None).unwrap();
            assert_eq!(parameters.are_all_hosts_local(), is_local, "{hosts}");
        }
    }

    #[test]
    fn a_bad_url_is_refused_without_its_password() {
        for (url, words) in [
            ("postgres://me:secret@one/books?sslmod=require", "\"sslmod\""),
            ("postgres://me:secret@one/books?connect_timeout=soon", "connect_timeout"),
            ("postgres://me:secret@one/books?target_session_attrs=standby", "logitd writes"),
            ("postgres://me:secret?secret=@one/books", "percent-encoded"),
            ("mysql://me:secret@one/books", "must look like"),
        ] {
            let detail = hosts(url).unwrap_err().detail;
            assert!(detail.contains(words) && !detail.contains("secret"), "{detail}");
        }
    }
}
