//! What a sandbox's processes may touch, and the record of what they were refused. A back end in
//! `os/` enforces it.
//!
//! Any process may write only in its sandbox and where `allow_write` says. Beyond that, a mutant
//! may make only the [contacts](Contact) that the unmutated project has made or a setting allows.

mod allowlist;
mod baseline;
mod contact;
mod refusals;
mod scope;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::secrets::masked;
pub(crate) use allowlist::Allowlist;
pub(crate) use baseline::{Accesses, BaselineAccess, RefusedWrite};
pub(crate) use contact::{Contact, FileChange, NO_SIGNAL, Protocol};
pub(crate) use refusals::{MutantRefusals, Refusal, RefusalLog};
pub(crate) use scope::{WatchScope, tells_of_eintr};

/// The rules of one sandbox.
pub(crate) struct Policy {
    /// The folder that holds all of the sandbox.
    pub folder: Arc<Path>,
    /// That folder, and what `allow_write` lists.
    pub writable: Vec<PathBuf>,
    pub allowed: Allowlist,
    pub scope: WatchScope,
    pub refusals: Arc<RefusalLog>,
}

impl Policy {
    /// Whether a process may make `contact`. `command` gives the process ID under which the
    /// launcher started the command that it belongs to.
    pub fn admits(&self, contact: &Contact, command: impl FnOnce() -> Option<i32>) -> bool {
        let is_admitted = self.allowed.covers(contact) || self.refusals.admits(contact, command);
        if !is_admitted {
            tracing::info!("confinement refused {}", masked(&contact.describe()));
        }
        is_admitted
    }
}
