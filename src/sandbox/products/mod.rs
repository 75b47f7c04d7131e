//! What builds leave in a sandbox, and having them make it afresh.

mod configured;

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use regex::bytes::Regex;

use super::{Layout, Sandbox, failure};
use crate::error::Result;
use crate::language::Runtime;
use configured::Configured;

/// How long after time zero a stale file is dated. To make, time zero means that it is missing.
pub(super) const LONG_AGO: Duration = Duration::from_secs(2);

/// What a sandbox knows of the project's builds.
pub(super) struct Builds {
    programs: Vec<PathBuf>,
    cpp_sources: Vec<Arc<str>>,
    /// The names of the sources that others include, once they have been looked for.
    included: Option<HashSet<OsString>>,
    configured: Configured,
}

impl Builds {
    pub fn new(layout: &Layout) -> Self {
        Self {
            programs: layout.programs.clone(),
            cpp_sources: layout.cpp_sources.clone(),
            included: None,
            configured: Configured::default(),
        }
    }
}

impl Sandbox {
    /// For long work on its files. Fails once the process has been told to stop.
    pub fn stop_if_signalled() -> io::Result<()> {
        super::tree::stop_if_signalled()
    }

    /// What was built in the user's tree, perhaps from files to mutate. No test may run it there.
    pub fn users_programs(&self) -> &[PathBuf] {
        match self.builds.cpp_sources.is_empty() {
            true => &[],
            false => &self.builds.programs,
        }
    }
}

/// Overwrites a file so that the next build sees it as a build from scratch would.
pub(super) fn write_to_build(sandbox: &mut Sandbox, file: &Path, bytes: &[u8]) -> Result<()> {
    let mut is_included = |name| {
        let find = || included_sources(sandbox.tree.files());
        sandbox
            .builds
            .included
            .get_or_insert_with(find)
            .contains(name)
    };
    if is_header(file) || is_cpp(file) && file.file_name().is_some_and(&mut is_included) {
        outdate(&Vec::from_iter(sandbox.tree.files())).map_err(failure)?;
    }
    sandbox.write(file, bytes)?;
    sandbox.renew_copies(file, bytes)
}

/// An object file, a program or a library.
pub(crate) fn is_binary(path: &Path) -> bool {
    let mut magic = [0; 4];
    path.is_file()
        && File::open(path).is_ok_and(|mut it| it.read_exact(&mut magic).is_ok())
        && starts_binary(&magic)
}

pub(super) fn starts_binary(bytes: &[u8]) -> bool {
    bytes.starts_with(b"\x7fELF") || bytes.starts_with(b"!<ar")
}

pub(super) fn is_precompiled(path: &Path) -> bool {
    matches!(extension(path), "gch" | "pch")
}

/// Whether it is C++ that a build compiles only where another file includes it.
pub(crate) fn is_header(path: &Path) -> bool {
    is_cpp(path) && !extension(path).starts_with(['c', 'C'])
}

/// The names of the files that are no headers by their name, and that one of `files` includes.
fn included_sources<'a>(files: impl Iterator<Item = &'a Path>) -> HashSet<OsString> {
    let pattern =
        r#"(?m)^[ \t]*#[ \t]*include[ \t]*["<](?:[^">\n]*/)?([^">/\n]+\.[cC][^">/\n]*)[">]"#;
    let include = Regex::new(pattern).expect("the pattern is valid");
    let mut names = HashSet::new();
    for text in files.filter(|it| is_cpp(it)).flat_map(std::fs::read) {
        let found = include.captures_iter(&text);
        names.extend(found.map(|it| OsStr::from_bytes(&it[1]).to_owned()));
    }
    names
}

/// Makes all that was compiled older than its sources, except where the build has recorded what it
/// includes. A makefile that was written by hand seldom names every header.
fn outdate(files: &[&Path]) -> io::Result<()> {
    let is_record = |it: &&&Path| it.ends_with(".ninja_deps") || it.ends_with("CMakeCache.txt");
    let managed =
        HashSet::<_>::from_iter(files.iter().filter(is_record).flat_map(|it| it.parent()));
    let is_recorded = |path: &Path| {
        let automake = path
            .with_file_name(".deps")
            .join(path.file_name().unwrap_or_default());
        path.ancestors().any(|it| managed.contains(it))
            || path.with_extension("d").is_file()
            || automake.with_extension("Po").is_file()
    };
    let is_compiled = |path: &&&Path| {
        let is_built = || is_precompiled(path) && path.is_file();
        !is_cpp(path)
            && !is_recorded(path)
            && (is_built() || is_binary(path))
            && path.canonicalize().is_ok_and(|it| it == **path)
    };
    let mut compiled = files.iter().filter(is_compiled);
    compiled.try_for_each(|path| File::open(path)?.set_modified(UNIX_EPOCH + LONG_AGO))
}

pub(super) fn is_cpp(path: &Path) -> bool {
    Runtime::Native.runs(path)
}

fn extension(path: &Path) -> &str {
    path.extension().and_then(OsStr::to_str).unwrap_or_default()
}
