//! The contacts that a mutant may make by the user's settings.

use std::net::{SocketAddr, ToSocketAddrs};
use std::path::Path;

use super::contact::{Contact, NAME_SERVER};
use crate::config::{Config, Host, Peer, at_home};

/// Where the C library asks who a user is. These answer questions and change nothing.
const USER_DATABASES: [&str; 3] = [
    "/var/run/nscd/socket",
    "/run/systemd/userdb",
    "/var/lib/sss/pipes/nss",
];

/// `allow_connect` and `allow_signal`.
#[derive(Clone, Default)]
pub(crate) struct Allowlist {
    peers: Vec<Peer>,
    programs: Vec<String>,
}

impl Allowlist {
    pub fn new(root: &Path, config: &Config) -> Self {
        let anchored = |peer: &Peer| match peer {
            Peer::Socket(path) => Peer::Socket(root.join(at_home(path.clone()))),
            other => other.clone(),
        };
        let databases = USER_DATABASES.map(|it| Peer::Socket(it.into()));
        let peers = config.allow_connect.iter().map(anchored);
        Self {
            peers: peers.chain(databases).collect(),
            programs: config.allow_signal.clone(),
        }
    }

    pub(super) fn covers(&self, contact: &Contact) -> bool {
        let Contact::Signal {
            process, program, ..
        } = contact
        else {
            return self.peers.iter().any(|it| matches(it, contact));
        };
        // The kernel keeps only the first 15 bytes of a program's name.
        let fits = |name: &String| name.bytes().take(15).eq(program.bytes()) || name == "*";
        *process as u32 != std::process::id() && self.programs.iter().any(fits)
    }
}

fn matches(peer: &Peer, contact: &Contact) -> bool {
    match (peer, contact) {
        (Peer::Any, Contact::Address(..) | Contact::Socket(_) | Contact::Abstract(_)) => true,
        (Peer::Inet(host, port), Contact::Address(_, address)) => {
            // A name is of no use to a mutant that may not look it up.
            matches!(host, Host::Name(_)) && address.port() == NAME_SERVER
                || port.is_none_or(|it| it == address.port()) && is_at(host, address)
        }
        (Peer::Socket(place), Contact::Socket(path)) => {
            place.canonicalize().is_ok_and(|it| path.starts_with(it))
        }
        (Peer::Abstract(name), Contact::Abstract(other)) => name == other,
        _ => false,
    }
}

fn is_at(host: &Host, address: &SocketAddr) -> bool {
    match host {
        Host::Any => true,
        Host::Loopback => address.ip().is_loopback(),
        Host::Ip(ip) => ip.to_canonical() == address.ip(),
        Host::Name(name) => {
            let mut all = (name.as_str(), 0).to_socket_addrs().into_iter().flatten();
            all.any(|it| it.ip().to_canonical() == address.ip())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::contact::Protocol;
    use super::*;

    fn allowed(setting: &str) -> Allowlist {
        Allowlist::new("/".as_ref(), &toml::from_str(setting).unwrap())
    }

    fn address(text: &str) -> Contact {
        Contact::Address(Protocol::Tcp, text.parse().unwrap())
    }

    fn signal(process: u32) -> Contact {
        Contact::Signal {
            signal: 15,
            process: process as i32,
            program: "a-long-daemon-n".into(),
        }
    }

    #[test]
    fn the_setting_in_a_message_allows_its_contact_and_no_other() {
        let contacts = [
            address("127.0.0.1:80"),
            address("127.0.0.1:81"),
            address("[::1]:80"),
            address("127.0.0.1:53"),
            Contact::Abstract("@a \"name\"".into()),
            signal(0),
        ];
        for contact in &contacts {
            let allowed = allowed(&contact.setting());
            let covered = Vec::from_iter(contacts.iter().filter(|it| allowed.covers(it)));
            assert_eq!(covered, [contact]);
        }
    }

    #[test]
    fn a_star_stands_for_any_host_or_port() {
        let allowed = allowed("allow_connect = ['localhost:*', '*:443']");
        let covers = |it| allowed.covers(&address(it));
        assert!(covers("[::1]:9") && covers("192.0.2.1:443"));
        assert!(!covers("192.0.2.1:80") && !covers("192.0.2.1:53"));
    }

    #[test]
    fn no_program_name_allows_a_signal_to_mutgrade_or_to_everyone() {
        for name in ["*", "a-long-daemon-name"] {
            let allowed = allowed(&format!("allow_signal = ['{name}']"));
            assert!(allowed.covers(&signal(0)));
            let ours = [Contact::Everyone, Contact::Supervisor(9)];
            assert!(!ours.iter().any(|it| allowed.covers(it)));
            assert!(!allowed.covers(&signal(std::process::id())));
        }
    }
}
