//! Where a sandbox's processes may write, which Landlock holds them to.

mod calls;
mod lookout;
mod refusals;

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
use lookout::Lookout;
pub(crate) use refusals::{Denied, Refusals, Refused, Usual};

/// Later versions count device controls and socket connections as writes, and those stay free.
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
    "/dev/pts",
    "/dev/shm",
];

/// The rules of one sandbox, as the kernel holds them.
pub(crate) struct Fence {
    rules: OwnedFd,
    lookout: Option<Lookout>,
}

impl Fence {
    /// What this system lacks for confinement, in words for the user.
    pub fn shortcoming() -> Option<&'static str> {
        if !has_landlock() {
            Some(
                "confinement: none, because this system lacks Landlock as of Linux 5.19; \
                 the tests may write wherever you may",
            )
        } else if !Lookout::is_available() {
            Some(
                "confinement: this system has no seccomp listener to spare, so a test that \
                 fails on a refused write counts as a kill",
            )
        } else {
            None
        }
    }

    /// `None` where nothing would be refused.
    pub(super) fn new(
        home: &Path,
        confinement: &Confinement,
        refusals: &Arc<Refusals>,
    ) -> io::Result<Option<Self>> {
        let allowed = &confinement.writable;
        if !has_landlock() || allowed.iter().any(|it| it == "/") {
            return Ok(None);
        }
        let devices = DEVICES.iter().flat_map(|it| Path::new(it).canonicalize());
        let writable = [home.into()].into_iter().chain(devices);
        let writable: Vec<PathBuf> = writable.chain(allowed.iter().cloned()).collect();
        let rules = path_beneath_rules(&writable, AccessFs::from_write(RIGHTS));
        let ruleset = ruleset().and_then(|it| it.add_rules(rules));
        let rules: Option<OwnedFd> = ruleset.map_err(io::Error::other)?.into();
        let refusals = Arc::clone(refusals);
        let note = move |write: calls::Write| {
            if let Some(refused) = Refused::of(&write, &writable) {
                refusals.add(refused);
            }
        };
        Ok(Some(Self {
            rules: rules.ok_or(io::ErrorKind::Unsupported)?,
            lookout: (Lookout::is_available().then(|| Lookout::post(note))).transpose()?,
        }))
    }

    /// The rules, for a new process to take on.
    pub(super) fn rules(&self) -> BorrowedFd<'_> {
        self.rules.as_fd()
    }

    /// Starts `command` where the writes that it tries are seen.
    pub(super) fn start(&self, mut command: Command) -> io::Result<Child> {
        match &self.lookout {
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
