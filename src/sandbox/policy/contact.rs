//! What a process can touch outside its sandbox, other than by an ordinary write.

use std::net::SocketAddr;
use std::path::PathBuf;

/// One connection, signal or change that reaches outside a sandbox.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Contact {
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
    /// This signal to the supervisor of a command, which has another ID each time.
    Supervisor(i32),
    Everyone,
    /// A change to the file at this real path.
    File(PathBuf, FileChange),
    /// A server or a process of another sandbox, in words. Judged alone, the mutant would not meet it.
    Worker(String),
    /// Something that no setting names, in words.
    Other(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Protocol {
    Tcp,
    Udp,
    Other,
}

/// What is changed of a file. A mode or an owner counts with its new value, so that a mutant
/// cannot open a file to all because the tests keep it private.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum FileChange {
    FileSource,
    Mode(i32),
    Owner(i32, i32),
    Times,
    Attributes,
}

impl Contact {
    /// The words that follow "confinement refused" in a message.
    pub fn describe(&self) -> String {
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
            Self::Supervisor(_) => "a signal to mutgrade".into(),
            Self::Everyone => "a signal to every process".into(),
            Self::File(path, change) => {
                let change = match change {
                    FileChange::FileSource => "a write to",
                    FileChange::Mode(_) => "a change to the mode of",
                    FileChange::Owner(..) => "a change to the owner of",
                    FileChange::Times => "a change to the times of",
                    FileChange::Attributes => "a change to the attributes of",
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
pub(crate) const NO_SIGNAL: i32 = 0;

/// The port of DNS.
pub(super) const NAME_SERVER: u16 = 53;
