//! What in a command's output is a sanitizer's report, and what is the machine's fault.

use std::path::Path;
use std::sync::LazyLock;

use bstr::ByteSlice;
use regex::Regex;

use crate::error::Error;
use crate::files::user_file;
use crate::sandbox::is_binary;
use crate::suite::sanitizer_lines;

fn compile(any: &[&str]) -> Regex {
    Regex::new(&format!("(?m){}", any.join("|"))).expect("valid")
}

static NO_RUNTIME: LazyLock<Regex> = LazyLock::new(|| {
    compile(&[
        r"(cannot find|cannot open|unable to find library) \S*(-l|lib)(a|t|ub|l|hwa)san.*",
        r"(cannot find|cannot open|no such file or directory:) \S*libclang_rt\..*",
        r"error while loading shared libraries: lib((a|t|ub|l|hwa)san|clang_rt)\..*",
    ])
});

static NO_START: LazyLock<Regex> = LazyLock::new(|| {
    compile(&[
        r"Sanitizer: (unexpected memory mapping|unsupported VMA range|memory layout is incompatible).*",
        r"Sanitizer: CHECK failed: .*personality.*|Shadow memory range interleaves.*",
        r"ASan runtime does not come first.*|LeakSanitizer has encountered a fatal error.*",
        r"Sanitizer failed to allocate .*\n.*ReserveShadowMemoryRange failed.*",
    ])
});

/// Captures the place.
static RUNTIME_ERROR: LazyLock<Regex> =
    LazyLock::new(|| compile(&[r"(\S+:[0-9]+(?::[0-9]+)?): runtime error: .*"]));

static NO_ROOM: LazyLock<Regex> = LazyLock::new(|| {
    compile(&[r"No space left on device|Disk quota exceeded|Killed signal terminated program.*"])
});

pub(super) const INSTALL_RUNTIME: &str =
    "install the compiler and its sanitizer libraries, such as libtsan or libclang-rt-dev";

/// The line that tells most about a sanitizer's report: its summary, or else its first.
pub(super) fn report(output: &str) -> Option<&str> {
    let lines: Vec<_> = sanitizer_lines(output).collect();
    let summary = lines.iter().find_map(|it| it.strip_prefix("SUMMARY: "));
    // UBSan's summary has only the place, and the line before it has the cause.
    let is_summed_up = |it: &regex::Captures| summary.is_some_and(|line| line.contains(&it[1]));
    let cause = RUNTIME_ERROR.captures_iter(output).find(is_summed_up);
    let cause = cause.map(|it| it.get_match().as_str());
    cause.or(summary).or(lines.first().copied())
}

/// A line of UBSan's that has no summary, because `command` or a script sets options of its own.
/// Without that and UBSan built in, such a line is the program's.
pub(super) fn bare_report<'a>(output: &'a str, command: &[String], root: &Path) -> Option<&'a str> {
    let line = RUNTIME_ERROR.find(output)?.as_str();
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
pub(super) fn machine_fault(output: &str) -> Option<Error> {
    let kinds = [
        (
            &NO_RUNTIME,
            "a sanitizer's runtime is missing",
            INSTALL_RUNTIME,
        ),
        (
            &NO_START,
            "a sanitizer cannot run here",
            "use a newer compiler, or run mutgrade under `setarch -R` with no debugger, preload or `ulimit -v`",
        ),
        (
            &NO_ROOM,
            "the machine ran out of room",
            "free some, or use fewer `--jobs`",
        ),
    ];
    kinds.into_iter().find_map(|(pattern, cause, fix)| {
        let line = pattern.find(output)?.as_str();
        Some(Error::cannot_judge(format!("{cause}: {line}"), fix))
    })
}
