//! What a sandbox's processes may touch. Landlock holds their writes, and a seccomp listener the rest.

mod action;
mod allowed;
mod caller;
mod calls;
mod contact;
mod guard;
mod lookout;
mod processes;
mod refusals;
mod scope;
mod sockets;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::sync::{Arc, LazyLock};

use landlock::{
    ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreated,
    RulesetCreatedAttr, RulesetError, path_beneath_rules,
};

use super::Confinement;
pub(crate) use allowed::Allowed;
pub(super) use calls::UNREPORTED;
use guard::Guard;
use lookout::Lookout;
pub(crate) use refusals::{Denial, Denied, Refusals, Refused, Usual};
pub(crate) use scope::{Scope, tells_of_eintr};

/// Later versions count device controls and socket connections as writes, and the guard decides on those.
const RIGHTS: ABI = ABI::V3;
/// Under the first version no file can move between folders, which would change verdicts.
const OLDEST: ABI = ABI::V2;

/// What ordinary programs write to: sinks, terminals, shared memory and semaphores.
const DEVICES: [&str; 9] = [
    "/dev/null",
    "/dev/zero",
    "/dev/full",
    "/dev/random",
    "/dev/urandom",
    "/dev/tty",
    "/dev/ptmx",
    guard::TERMINALS,
    guard::SHARED_MEMORY,
];

/// The rules of one sandbox, as the kernel holds them.
pub(crate) struct Fence {
    rules: Option<OwnedFd>,
    lookout: Option<Lookout>,
    /// It takes the other's place while reads are noted, so that no mutant pays for that.
    lookout_for_reads: Option<Lookout>,
    guard: Arc<Guard>,
}

impl Drop for Fence {
    fn drop(&mut self) {
        self.guard.clean_up();
    }
}

impl Fence {
    /// What this system lacks for confinement, in words for the user.
    pub fn shortcoming() -> Option<&'static str> {
        match (has_landlock(), Lookout::is_available()) {
            (true, true) => None,
            (true, false) => Some(
                "confinement: writes only, because this system has no seccomp listener to spare; \
                 a mutant may reach any server and signal any process, and a test that fails on \
                 a refused write counts as a kill",
            ),
            (false, true) => Some(
                "confinement: none for writes, because this system lacks Landlock; the tests may \
                 write wherever you may",
            ),
            (false, false) => Some(
                "confinement: none, because this system lacks Landlock as of Linux 5.19; \
                 the tests may do whatever you may",
            ),
        }
    }

    /// `None` where nothing would be refused.
    pub(super) fn new(
        home: &Path,
        confinement: &Confinement,
        refusals: &Arc<Refusals>,
    ) -> io::Result<Option<Self>> {
        let allowed = &confinement.writable;
        if !has_landlock() && !Lookout::is_available() || allowed.iter().any(|it| it == "/") {
            return Ok(None);
        }
        let own = Vec::from_iter([home.into()].into_iter().chain(allowed.iter().cloned()));
        let devices = DEVICES.iter().flat_map(|it| Path::new(it).canonicalize());
        let writable = has_landlock().then(|| Vec::from_iter(devices.chain(own.clone())));
        let rules = writable.as_deref().map(rules).transpose()?;
        let allowed = confinement.allowed.clone();
        let guard = Arc::new(Guard::new(home, own, writable, allowed, refusals));
        let lookout = post(&guard, confinement.scope)?;
        if let Some(lookout) = &lookout {
            refusals.keepers.get_or_init(|| lookout.keepers);
        }
        Ok(Some(Self {
            rules,
            lookout,
            lookout_for_reads: None,
            guard,
        }))
    }

    pub(super) fn sees_sockets(&self) -> bool {
        self.lookout.is_some()
    }

    /// Landlock's rules, for a new process to take on.
    pub(super) fn rules(&self) -> Option<BorrowedFd<'_>> {
        self.rules.as_ref().map(AsFd::as_fd)
    }

    /// Notes what the processes that start from now on open for reading, until `take_reads`.
    pub(super) fn note_reads(&mut self) -> io::Result<()> {
        self.lookout_for_reads = post(&self.guard, Scope::Reads)?;
        Ok(())
    }

    pub(super) fn take_reads(&mut self) -> BTreeSet<PathBuf> {
        self.lookout_for_reads = None;
        self.guard.take_reads()
    }

    /// Starts `command` where its calls are seen.
    pub(super) fn start(&self, mut command: Command) -> io::Result<Child> {
        match self.lookout_for_reads.as_ref().or(self.lookout.as_ref()) {
            Some(lookout) => lookout.start(command),
            None => command.spawn(),
        }
    }

    /// Keeps tools from their caches in the home folder, which they could not write.
    pub(super) fn variables(scratch: &Path) -> [(OsString, OsString); 6] {
        let cache = |name| scratch.join("caches").join(name).into();
        [
            ("npm_config_cache", cache("npm")),
            // With an empty cache, npm would ask the registry for news of itself.
            ("npm_config_update_notifier", "false".into()),
            ("UV_CACHE_DIR", cache("uv")),
            ("CCACHE_TEMPDIR", cache("ccache")),
            ("CCACHE_READONLY", "1".into()),
            ("CCACHE_NOSTATS", "1".into()),
        ]
        .map(|(name, value)| (name.into(), value))
    }
}

fn post(guard: &Arc<Guard>, scope: Scope) -> io::Result<Option<Lookout>> {
    let guard = Arc::clone(guard);
    let decide = move |does, caller: &_, keepers| guard.answer(does, caller, keepers);
    let lookout = Lookout::is_available().then(|| Lookout::post(scope, decide));
    lookout.transpose()
}

fn rules(writable: &[PathBuf]) -> io::Result<OwnedFd> {
    let rules = path_beneath_rules(writable, AccessFs::from_write(RIGHTS));
    let ruleset = ruleset().and_then(|it| it.add_rules(rules));
    let rules: Option<OwnedFd> = ruleset.map_err(io::Error::other)?.into();
    Ok(rules.ok_or(io::ErrorKind::Unsupported)?)
}

fn has_landlock() -> bool {
    static ANSWER: LazyLock<bool> = LazyLock::new(|| ruleset().is_ok());
    *ANSWER
}

fn ruleset() -> Result<RulesetCreated, RulesetError> {
    Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_write(OLDEST))?
        .set_compatibility(CompatLevel::BestEffort)
        .handle_access(AccessFs::from_write(RIGHTS))?
        .create()
}
