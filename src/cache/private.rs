//! Where verdicts are kept for work in which an agent has a hand: outside the project, and out of
//! the tests' reach.

use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::digest::digest;

/// Beside the present project's, the files that were used last are kept up to these totals.
const MAX_FILES: usize = 32;
const MAX_BYTES: u64 = 512 << 20;

/// The file for the project at `root`. The tests may write below each of `writable`.
pub(super) fn file(root: &Path, writable: &[PathBuf]) -> io::Result<PathBuf> {
    let named = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
    let home = || Some(std::env::home_dir()?.join(".cache"));
    let caches = named.filter(|it| it.is_absolute()).or_else(home);
    let folder = caches.ok_or(io::ErrorKind::NotFound)?.join("mutgrade");
    let is_exposed = |folder: &Path| {
        folder.starts_with(root) || writable.iter().any(|it| folder.starts_with(it))
    };
    if !is_exposed(&folder) {
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&folder)?;
    }
    let real = folder.canonicalize().ok().filter(|it| !is_exposed(it));
    let folder = real
        .ok_or_else(|| io::Error::other(format!("the tests could write {}", folder.display())))?;
    let file = folder.join(digest([root.as_os_str().as_encoded_bytes()]) + ".sqlite");
    prune(&folder, &file, MAX_FILES, MAX_BYTES);
    Ok(file)
}

fn prune(folder: &Path, own: &Path, max_files: usize, max_bytes: u64) {
    let paths = fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .map(|it| it.path());
    let others = paths.filter(|it| it != own && it.extension().is_some_and(|it| it == "sqlite"));
    let mut others = Vec::from_iter(others.filter_map(|it| Some((it.metadata().ok()?, it))));
    others.sort_by_key(|it| std::cmp::Reverse(it.0.modified().unwrap_or(SystemTime::UNIX_EPOCH)));
    let mut total = 0;
    for (rank, (found, path)) in others.iter().enumerate() {
        total += found.len();
        if rank >= max_files || total > max_bytes {
            // Another run may be removing them too.
            let _ = [path.clone(), path.with_extension("sqlite-journal")].map(fs::remove_file);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn the_files_that_were_used_longest_ago_go_first() {
        let folder = tempfile::tempdir().unwrap();
        let paths = [0, 1, 2, 3].map(|age| {
            let path = folder.path().join(format!("{age}.sqlite"));
            let file = fs::File::create(&path).unwrap();
            file.set_len(10).unwrap();
            file.set_modified(SystemTime::now() - Duration::from_secs(age))
                .unwrap();
            path
        });
        prune(folder.path(), &paths[3], 2, 100);
        assert_eq!(
            paths.each_ref().map(|it| it.exists()),
            [true, true, false, true]
        );
        prune(folder.path(), &paths[3], 2, 15);
        assert_eq!(
            paths.each_ref().map(|it| it.exists()),
            [true, false, false, true]
        );
    }
}
