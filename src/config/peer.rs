//! An entry of `allow_connect`.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::path::PathBuf;

use serde::Deserialize;

/// What a mutant may connect or send to.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub(crate) enum Peer {
    Any,
    /// With no port, any port.
    Inet(Host, Option<u16>),
    /// A Unix socket, or a folder of them.
    Socket(PathBuf),
    /// A Unix socket with no file, by `@` and its name.
    Abstract(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Host {
    Any,
    Loopback,
    Ip(IpAddr),
    Name(String),
}

impl TryFrom<String> for Peer {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Self::parse(&text).ok_or_else(|| {
            format!(
                "{text:?} in `allow_connect` is no address; give HOST:PORT with `*` for any of \
                 either, as in \"localhost:5432\" or \"[::1]:*\", or a Unix socket, as in \
                 \"./db.sock\" or \"@name\""
            )
        })
    }
}

impl Peer {
    fn parse(text: &str) -> Option<Self> {
        if text == "*" {
            return Some(Self::Any);
        } else if text.starts_with('@') {
            return Some(Self::Abstract(text.into()));
        } else if let Some((start, _)) = text.split_once('/') {
            // A URL and a range of addresses have a slash too.
            let is_path = !start.contains(':') && start.parse::<Ipv4Addr>().is_err();
            return is_path.then(|| Self::Socket(text.into()));
        }
        let (host, port) = text.rsplit_once(':')?;
        let port = match port {
            "*" => None,
            digits => Some(digits.parse().ok().filter(|it| *it > 0)?),
        };
        Some(Self::Inet(Host::parse(host)?, port))
    }
}

impl Host {
    fn parse(text: &str) -> Option<Self> {
        let is_name = |it: char| it.is_ascii_alphanumeric() || "-._".contains(it);
        if text == "*" {
            Some(Self::Any)
        } else if text.eq_ignore_ascii_case("localhost") {
            Some(Self::Loopback)
        } else if let Some(six) = text.strip_prefix('[') {
            let six: Ipv6Addr = six.strip_suffix(']')?.parse().ok()?;
            Some(Self::Ip(six.into()))
        } else if text.contains(char::is_alphabetic) {
            text.chars().all(is_name).then(|| Self::Name(text.into()))
        } else {
            Some(Self::Ip(text.parse::<Ipv4Addr>().ok()?.into()))
        }
    }
}
