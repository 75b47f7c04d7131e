//! What the rest of the crate needs to know of the operating system.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use libc::{SIGABRT, SIGBUS, SIGFPE, SIGHUP, SIGILL, SIGKILL, SIGSEGV, SIGTERM};

/// What to do when [`Openings`](super::Openings) cannot watch.
pub(crate) const MORE_WATCHES: &str =
    "raise the sysctl settings fs.inotify.max_user_watches and max_user_instances";

/// Whether a shell's exit code tells of a signal that a program brings on itself.
pub(crate) fn is_crash(code: i32) -> bool {
    matches!(code - 128, SIGABRT | SIGBUS | SIGFPE | SIGILL | SIGSEGV)
}

/// Whether it tells of a signal that somebody else sent.
pub(crate) fn is_from_outside(code: i32) -> bool {
    matches!(code - 128, SIGKILL | SIGTERM | SIGHUP)
}

static CHOSEN_TEMP_DIR: OnceLock<PathBuf> = OnceLock::new();

/// Where the sandboxes are. An empty `TMPDIR` counts as unset, as it does for other programs.
pub(crate) fn temp_dir() -> PathBuf {
    let given = || std::path::absolute(std::env::temp_dir()).unwrap_or_else(|_| "/tmp".into());
    CHOSEN_TEMP_DIR.get().cloned().unwrap_or_else(given)
}

/// The real path of the folder for the sandboxes of the project at `root`, which is not in it.
pub(super) fn choose_temp_dir(root: &Path) -> std::io::Result<PathBuf> {
    let given = temp_dir().canonicalize()?;
    let usual = ["/tmp", "/var/tmp"].map(|it| Path::new(it).canonicalize());
    let mut all = [given.clone()]
        .into_iter()
        .chain(usual.into_iter().flatten());
    // Only a project at the top of the file system holds them all.
    let chosen = all.find(|it| !it.starts_with(root)).unwrap_or(given);
    CHOSEN_TEMP_DIR.get_or_init(|| chosen.clone());
    Ok(chosen)
}

/// The bytes that are free where the sandboxes are.
pub(crate) fn free_bytes() -> Option<u64> {
    let disk = rustix::fs::statvfs(temp_dir()).ok()?;
    Some(disk.f_bavail.saturating_mul(disk.f_frsize))
}

/// Whether the kernel makes up what is at this path.
pub(crate) fn is_kernels(path: &Path) -> bool {
    let folders = ["/dev", "/proc", "/sys"];
    folders.iter().any(|it| path.starts_with(it))
}
