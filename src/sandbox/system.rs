//! What the rest of the crate needs to know of the operating system.

use std::path::Path;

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

/// The bytes that are free where the sandboxes are.
pub(crate) fn free_bytes() -> Option<u64> {
    let disk = rustix::fs::statvfs(std::env::temp_dir()).ok()?;
    Some(disk.f_bavail.saturating_mul(disk.f_frsize))
}

/// Whether the kernel makes up what is at this path.
pub(crate) fn is_kernels(path: &Path) -> bool {
    let folders = ["/dev", "/proc", "/sys"];
    folders.iter().any(|it| path.starts_with(it))
}
