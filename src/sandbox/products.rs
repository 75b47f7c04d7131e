//! What builds leave in a sandbox, and having them make it afresh.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

/// An object file, a program or a library.
pub(crate) fn is_binary(path: &Path) -> bool {
    let mut magic = [0; 4];
    path.is_file()
        && File::open(path).is_ok_and(|mut it| it.read_exact(&mut magic).is_ok())
        && matches!(&magic, b"\x7fELF" | b"!<ar")
}

/// Whether it is C++ that a build compiles only where another file includes it.
pub(crate) fn is_header(path: &Path) -> bool {
    let is_cpp = crate::language::for_path(path).is_some_and(|it| it.name == "cpp");
    is_cpp && !extension(path).starts_with(['c', 'C'])
}

/// Makes all that was compiled older than its sources, unless the build records which file includes
/// which. A makefile that was written by hand seldom names every header.
pub(super) fn outdate(files: &[&Path]) -> io::Result<()> {
    let records_includes = |path: &&Path| {
        matches!(extension(path), "d" | "Po" | "Plo")
            || path.ends_with(".ninja_deps")
            || path.ends_with("CMakeCache.txt")
    };
    if files.iter().any(records_includes) {
        return Ok(());
    }
    let is_compiled = |path: &&&Path| {
        let is_built = matches!(extension(path), "gch" | "pch") && path.is_file();
        (is_built || is_binary(path)) && path.canonicalize().is_ok_and(|it| it == **path)
    };
    // To make, time zero means that a file is missing.
    let long_ago = UNIX_EPOCH + Duration::from_secs(2);
    let mut compiled = files.iter().filter(is_compiled);
    compiled.try_for_each(|path| File::open(path)?.set_modified(long_ago))
}

fn extension(path: &Path) -> &str {
    path.extension().and_then(OsStr::to_str).unwrap_or_default()
}
