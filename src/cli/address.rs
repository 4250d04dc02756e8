//! The address that the server listens on, and that its health check asks.

use std::net::{IpAddr, SocketAddr, ToSocketAddrs};

const USUAL_PORT: u16 = 8080;

/// Reads `--listen`. An IP address alone takes its port from `PORT`, which hosting platforms set.
pub fn parse(text: &str) -> Result<SocketAddr, &'static str> {
    if let Ok(ip) = text.trim_matches(['[', ']']).parse::<IpAddr>() {
        return Ok(SocketAddr::new(ip, port()?));
    }
    let preferring_ipv4 = text.to_socket_addrs().ok().and_then(|found| found.min_by_key(SocketAddr::is_ipv6));
    preferring_ipv4.ok_or("give a host and a port, such as 127.0.0.1:8080")
}

fn port() -> Result<u16, &'static str> {
    match std::env::var("PORT") {
        Ok(port) if !port.is_empty() => port.parse().or(Err("its port comes from PORT, which must be 0 to 65535")),
        _ => Ok(USUAL_PORT),
    }
}
