//! Tells from a command's output whether a sanitizer reported, or the machine itself failed.

use std::path::Path;

use bstr::ByteSlice;

use crate::error::Error;
use crate::files::user_file;
use crate::runner::patterns;
use crate::sandbox::is_binary;
use crate::suite::runtime_error_line;

patterns! {
    NO_RUNTIME = [
        r"(cannot find|cannot open|unable to find library) \S*(-l|lib)(a|t|ub|l|hwa)san.*",
        r"(cannot find|cannot open|no such file or directory:) \S*libclang_rt\..*",
        r"error while loading shared libraries: lib((a|t|ub|l|hwa)san|clang_rt)\..*",
    ];
    NO_START = [
        r"Sanitizer: (unexpected memory mapping|unsupported VMA range|memory layout is incompatible).*",
        r"Sanitizer: CHECK failed: .*personality.*|Shadow memory range interleaves.*",
        r"ASan runtime does not come first.*|LeakSanitizer has encountered a fatal error.*",
        r"Sanitizer failed to allocate .*\r?\n.*ReserveShadowMemoryRange failed.*",
    ];
    NO_ROOM = [r"No space left on device|Disk quota exceeded|Killed signal terminated program.*"];
}

pub(super) const INSTALL_RUNTIME: &str =
    "install the compiler and its sanitizer libraries, such as libtsan or libclang-rt-dev";
const LET_START: &str = "use a newer compiler, or run mutgrade under `setarch -R` with no debugger, preload or `ulimit -v`";
const MAKE_ROOM: &str = "free some, or use fewer `--jobs`";

/// A line of UBSan's that has no summary, because `command` or a script sets options of its own.
/// Unless that is so and a program has UBSan built in, such a line is the program's own.
pub(super) fn bare_report<'a>(output: &'a str, command: &[String], root: &Path) -> Option<&'a str> {
    let line = runtime_error_line(output)?;
    let sets_options =
        |text: &[u8]| text.contains_str("UBSAN_OPTIONS") || text.contains_str("env -i");
    let (mut is_built_in, mut has_options) = (false, sets_options(command.join(" ").as_bytes()));
    for file in walkdir::WalkDir::new(root).into_iter().flatten() {
        let bytes = user_file::bytes(file.path()).unwrap_or_default();
        match is_binary(file.path()) {
            true => is_built_in |= bytes.contains_str("__ubsan_handle_"),
            false => has_options |= sets_options(&bytes),
        }
    }
    (is_built_in && has_options).then_some(line)
}

/// Whether a sanitizer could not map its shadow memory, as under a limit on data.
pub(super) fn lacks_address_space(output: &str) -> bool {
    output.contains("Sanitizer failed to allocate") || output.contains("Sanitizer can not mmap")
}

/// Why a command that failed with this output says nothing about the patch, if that is so.
pub(super) fn machine_error(output: &str) -> Option<Error> {
    let explain = |pattern: &regex::Regex, cause: &str, fix: &str| {
        let line = pattern.find(output)?.as_str();
        Some(Error::cannot_judge(format!("{cause}: {line}"), fix))
    };
    explain(
        &NO_RUNTIME,
        "a sanitizer's runtime is missing",
        INSTALL_RUNTIME,
    )
    .or_else(|| explain(&NO_START, "a sanitizer cannot run here", LET_START))
    .or_else(|| explain(&NO_ROOM, "the machine ran out of room", MAKE_ROOM))
}
