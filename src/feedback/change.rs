//! What an agent or a candidate does to a file.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

const MAX_BYTES: u64 = 2 << 20;

/// By path from the root.
pub(super) type FileChanges = BTreeMap<String, FileChange>;

#[derive(Debug, PartialEq)]
pub(super) enum FileChange {
    Written(Arc<[u8]>),
    Removed,
    /// A program, an object file or other binary data.
    Binary,
    /// No patch can carry it. The text says why, and follows the file's path in a message.
    Unpatchable(&'static str),
}

impl FileChange {
    pub fn read(path: &Path) -> Self {
        let mut bytes = Vec::new();
        match File::open(path).and_then(|it| it.take(MAX_BYTES + 1).read_to_end(&mut bytes)) {
            Ok(_) => Self::of(&bytes),
            Err(_) => Self::Unpatchable("cannot be read"),
        }
    }

    pub fn of(bytes: &[u8]) -> Self {
        if bytes.contains(&0) {
            Self::Binary
        } else if bytes.len() as u64 > MAX_BYTES {
            Self::Unpatchable("is over 2 MiB")
        } else {
            Self::Written(bytes.into())
        }
    }
}
