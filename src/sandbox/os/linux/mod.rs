//! The Linux back end: Landlock confines writes, a seccomp listener confines the rest, a subreaper
//! ends each command's processes, and inotify watches files.

mod inotify;
mod launcher;
mod outputs;
mod seccomp;
mod supervisor;

use std::fs::{self, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use super::{Backend, ChangeWatcher, Counted, Launcher, UseWatcher};
use crate::sandbox::policy::Policy;

pub(super) struct Linux;

impl Backend for Linux {
    fn shortcoming(&self) -> Option<&'static str> {
        launcher::shortcoming()
    }

    fn launcher(&self, policy: Option<Policy>) -> io::Result<Box<dyn Launcher>> {
        let confined = policy.map(launcher::LinuxLauncher::new).transpose()?;
        Ok(Box::new(confined.unwrap_or_default()))
    }

    fn watch_changes(&self) -> Box<dyn ChangeWatcher> {
        Box::new(inotify::Changes::new())
    }

    fn watch_uses(&self, paths: &[PathBuf], counted: Counted) -> io::Result<UseWatcher> {
        inotify::watch_uses(paths, counted)
    }

    fn watch_advice(&self) -> &'static str {
        "raise the sysctl settings fs.inotify.max_user_watches and max_user_instances"
    }

    fn is_own_output(&self, file: &Metadata) -> bool {
        outputs::is_own_output(file)
    }

    fn boot_id(&self) -> Vec<u8> {
        fs::read("/proc/sys/kernel/random/boot_id").unwrap_or_default()
    }

    fn is_virtual(&self, path: &Path) -> bool {
        let folders = ["/dev", "/proc", "/sys"];
        folders.iter().any(|it| path.starts_with(it))
    }

    fn package_records(&self) -> &'static [&'static str] {
        &[
            "/var/lib/dpkg/status",
            "/var/lib/rpm/rpmdb.sqlite",
            "/lib/apk/db/installed",
            "/etc/ld.so.cache",
        ]
    }
}
