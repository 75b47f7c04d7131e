//! The files that mutgrade's own output ends up in.

use std::fs::{self, Metadata};
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::Path;
use std::sync::LazyLock;

type Identity = (u64, u64);

/// Whether standard output or standard error goes to this file, directly or through `tee`.
pub(super) fn is_own_output(file: &Metadata) -> bool {
    static OUTPUTS: LazyLock<Vec<Identity>> = LazyLock::new(outputs);
    OUTPUTS.contains(&identity(file))
}

fn identity(file: &Metadata) -> Identity {
    (file.dev(), file.ino())
}

fn outputs() -> Vec<Identity> {
    let streams = ["/proc/self/fd/1", "/proc/self/fd/2"].map(fs::metadata);
    let (pipes, mut files): (Vec<_>, Vec<_>) =
        (streams.into_iter().flatten()).partition(|it| it.file_type().is_fifo());
    if !pipes.is_empty() {
        let pipes = Vec::from_iter(pipes.iter().map(identity));
        for process in fs::read_dir("/proc").into_iter().flatten().flatten() {
            files.extend(written_by_tee(&process.path(), &pipes));
        }
    }
    files.iter().map(identity).collect()
}

/// The files that a process has open for writing, if it is a `tee` that reads one of `pipes`. Any other reader may have
/// files open that the tests need.
fn written_by_tee(process: &Path, pipes: &[Identity]) -> Vec<Metadata> {
    let is_tee = fs::read(process.join("comm")).is_ok_and(|it| it == b"tee\n");
    let reads = |input: Metadata| pipes.contains(&identity(&input));
    if !is_tee || !fs::metadata(process.join("fd/0")).is_ok_and(reads) {
        return Vec::new();
    }
    let open = fs::read_dir(process.join("fd")).into_iter().flatten();
    // A link here has the mode in which its file is open.
    let is_written = |it: &fs::DirEntry| it.metadata().is_ok_and(|it| it.mode() & 0o200 != 0);
    let written = open.flatten().filter(is_written);
    written.flat_map(|it| fs::metadata(it.path())).collect()
}
