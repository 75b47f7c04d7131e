//! What a process can touch outside its sandbox that Landlock does not guard, and how to say it.

use std::net::SocketAddr;
use std::path::PathBuf;

/// A mutant may make only the contacts that the unmutated project has made.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Contact {
    Address(Protocol, SocketAddr),
    /// A Unix socket, by its real path.
    Socket(PathBuf),
    /// A Unix socket with no file, by `@` and its name.
    Abstract(String),
    Signal {
        signal: i32,
        process: i32,
        program: String,
    },
    /// This signal to the keeper of a command, which has another ID each time.
    Keeper(i32),
    Everyone,
    /// A change to the file at this real path.
    File(PathBuf, Aspect),
    /// A server or a process of another sandbox, in words. Judged alone, the mutant would not meet it.
    Worker(String),
    /// Something that no setting names, in words.
    Other(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Protocol {
    Tcp,
    Udp,
    Other,
}

/// What is changed of a file. A mode or an owner counts with its new value, so that a mutant
/// cannot open a file to all because the tests keep it private.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Aspect {
    Content,
    Mode(i32),
    Owner(i32, i32),
    Times,
    Attributes,
}

impl Contact {
    /// The error that a refused call gets.
    pub fn error(&self) -> i32 {
        match self {
            Self::Signal { .. } | Self::Keeper(_) | Self::Everyone => libc::EPERM,
            _ => libc::EACCES,
        }
    }

    /// It as the object of "confinement refused".
    pub fn in_words(&self) -> String {
        match self {
            Self::Address(_, address) if address.port() == NAME_SERVER => {
                format!("a name lookup at {address}")
            }
            Self::Address(Protocol::Tcp, address) => format!("a connection to {address}"),
            Self::Address(_, address) => format!("a packet to {address}"),
            Self::Socket(path) => format!("a connection to {}", path.display()),
            Self::Abstract(name) => format!("a connection to {name}"),
            Self::Signal {
                signal: NO_SIGNAL,
                process,
                program,
            } => format!("a change to the priority or limits of process {process} ({program})"),
            Self::Signal {
                process, program, ..
            } => format!("a signal to process {process} ({program})"),
            Self::Keeper(_) => "a signal to mutgrade".into(),
            Self::Everyone => "a signal to every process".into(),
            Self::File(path, aspect) => {
                let change = match aspect {
                    Aspect::Content => "a write to",
                    Aspect::Mode(_) => "a change to the mode of",
                    Aspect::Owner(..) => "a change to the owner of",
                    Aspect::Times => "a change to the times of",
                    Aspect::Attributes => "a change to the attributes of",
                };
                format!("{change} {}", path.display())
            }
            Self::Worker(words) | Self::Other(words) => words.clone(),
        }
    }

    /// The line of `mutgrade.toml` that allows it.
    pub fn setting(&self) -> String {
        let (key, value) = match self {
            // Each machine has its own name server.
            Self::Address(_, address) if address.port() == NAME_SERVER => {
                ("allow_connect", format!("*:{NAME_SERVER}"))
            }
            Self::Address(_, address) => ("allow_connect", address.to_string()),
            Self::Socket(path) => ("allow_connect", path.display().to_string()),
            Self::Abstract(name) => ("allow_connect", name.clone()),
            Self::Signal {
                process, program, ..
            } if *process as u32 != std::process::id() => ("allow_signal", program.clone()),
            Self::File(path, _) => ("allow_write", path.display().to_string()),
            Self::Worker(_) => return "jobs = 1".into(),
            _ => ("allow_write", "/".into()),
        };
        format!("{key} = {}", toml::Value::from(vec![value]))
    }
}

/// A change to a process's priority or limits counts as this signal, which is never sent.
pub(super) const NO_SIGNAL: i32 = 0;

/// The port of DNS.
pub(super) const NAME_SERVER: u16 = 53;
