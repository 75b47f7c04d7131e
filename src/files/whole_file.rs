//! Writes a file so that its reader never sees half of it.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use tempfile::NamedTempFile;

use crate::files::own_folder::DRAFT;
use crate::files::unsaved::Unsaved;

/// Replaces a file. A link, or a device such as /dev/stdout, is written to and not replaced.
pub(crate) fn write(
    path: &Path,
    content: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    if path.symlink_metadata().is_ok_and(|it| !it.is_file()) {
        return fill(&File::create(path)?, content);
    }
    let _unsaved = Unsaved::new();
    Ok(draft(path, content)?.persist(path).map(drop)?)
}

/// A file beside `path` that is ready to take its place, with the permissions of the one there.
pub(crate) fn draft(
    path: &Path,
    content: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<NamedTempFile> {
    let path = std::path::absolute(path)?;
    let folder = path.parent().unwrap_or(&path);
    fs::create_dir_all(folder)?;
    let draft = tempfile::Builder::new()
        .prefix(DRAFT)
        .permissions(PermissionsExt::from_mode(0o666))
        .tempfile_in(folder)?;
    if let Some(old) = path.symlink_metadata().ok().filter(|it| it.is_file()) {
        // Some file systems have no permissions, and refuse to set any.
        let _ = draft.as_file().set_permissions(old.permissions());
    }
    fill(draft.as_file(), content)?;
    Ok(draft)
}

fn fill(file: &File, content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut out = BufWriter::new(file);
    content(&mut out)?;
    out.flush()
}
