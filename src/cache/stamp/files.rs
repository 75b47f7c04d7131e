//! The digests of files, each read only when the file system says that it has changed.

use std::collections::HashMap;
use std::fs::{self, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Mutex;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::references::{self, References};
use crate::cache::digest::{Digest, digest, finish};
use crate::cache::loading;
use crate::files::user_file;

/// On a file system with a coarse clock, a file this new can change again and keep its times.
const SETTLING: Duration = Duration::from_secs(2);

/// What a file holds.
#[derive(Clone, Serialize, Deserialize)]
pub(in crate::cache) struct Content {
    pub digest: Digest,
    #[serde(default, skip_serializing_if = "References::is_empty")]
    pub(super) references: References,
}

impl From<Digest> for Content {
    fn from(digest: Digest) -> Self {
        let references = References::default();
        Self { digest, references }
    }
}

/// The contents of files, by their path, inode, size and times.
pub(in crate::cache) type Memo = HashMap<Digest, Content>;

#[derive(Default)]
pub(in crate::cache) struct FileDigests {
    known: Memo,
    used: Mutex<Memo>,
    /// The digest of mutgrade itself. Another build may find other references in a file.
    reader: Digest,
    /// Only the references to other places are wanted, and no digest.
    skips_digests: bool,
}

impl FileDigests {
    pub fn new(known: Memo) -> Self {
        Self {
            known,
            ..Self::default()
        }
    }

    pub(super) fn without_digests() -> Self {
        Self {
            skips_digests: true,
            ..Self::default()
        }
    }

    /// Gives the digest of mutgrade's own `program`, and from now on trusts only what that read.
    pub(super) fn read_as(&mut self, program: &Path) -> io::Result<Digest> {
        self.reader = self.digest(program, &fs::metadata(program)?)?;
        Ok(self.reader.clone())
    }

    pub(super) fn digest(&self, path: &Path, found: &Metadata) -> io::Result<Digest> {
        if self.skips_digests {
            return Ok(Digest::new());
        }
        let content = self.memoized("bytes", path, found, || {
            let mut hasher = blake3::Hasher::new();
            hasher.update_reader(user_file::open(path)?)?;
            Ok(Content::from(finish(&hasher)))
        });
        Ok(content?.digest)
    }

    /// The digest and the references of the project's file that is `name` from the root.
    pub(super) fn content(
        &self,
        path: &Path,
        name: &Path,
        found: &Metadata,
    ) -> io::Result<Content> {
        let read = || Ok(self.content_of(name, &user_file::bytes(path)?));
        self.memoized("references", path, found, read)
    }

    pub(super) fn content_of(&self, name: &Path, bytes: &[u8]) -> Content {
        let (mut digest, mut references) = (Digest::new(), References::of(name, bytes));
        if !self.skips_digests {
            digest = finish(blake3::Hasher::new().update(bytes));
            if references::is_test_file(name) {
                references.loading = loading::steps(name, bytes);
            }
        }
        Content { digest, references }
    }

    fn memoized(
        &self,
        kind: &str,
        path: &Path,
        found: &Metadata,
        read: impl FnOnce() -> io::Result<Content>,
    ) -> io::Result<Content> {
        let key = digest([
            kind.as_bytes(),
            self.reader.as_bytes(),
            path.as_os_str().as_encoded_bytes(),
            &found.ino().to_le_bytes(),
            times(found).as_bytes(),
        ]);
        let used = || self.used.lock().expect("no worker panicked");
        if let Some(content) = used().get(&key) {
            return Ok(content.clone());
        }
        let changed =
            SystemTime::UNIX_EPOCH + Duration::from_secs(found.ctime().unsigned_abs() + 1);
        let is_settled = changed.elapsed().is_ok_and(|age| age > SETTLING);
        let content = self.known.get(&key).cloned().map_or_else(read, Ok)?;
        if is_settled {
            used().insert(key, content.clone());
        }
        Ok(content)
    }

    /// What to add to the stored memo, and the keys of what no longer serves.
    pub fn memo_changes(&mut self) -> (Memo, Vec<Digest>) {
        let (known, used) = (&self.known, self.used.get_mut());
        let used = used.expect("no worker panicked");
        let new = used.iter().filter(|it| !known.contains_key(it.0));
        let stale = known.keys().filter(|it| !used.contains_key(*it));
        (
            new.map(|it| (it.0.clone(), it.1.clone())).collect(),
            stale.cloned().collect(),
        )
    }
}

/// Any write changes this, even one that puts the modification time back.
pub(super) fn times(found: &Metadata) -> String {
    let modified = (found.mtime(), found.mtime_nsec());
    let changed = (found.ctime(), found.ctime_nsec());
    format!("{} {modified:?} {changed:?}", found.len())
}

/// `digest` with the one permission that git keeps. The others follow the umask of a checkout.
pub(super) fn with_mode(digest: &str, mode: u32) -> Digest {
    format!("{digest}{}", if mode & 0o100 == 0 { "" } else { "x" })
}

pub(super) fn is_program(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|it| it.is_file() && it.mode() & 0o111 != 0)
}
