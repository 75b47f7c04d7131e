//! Keeps gcc's object files between runs, so that only what has changed is compiled again.
//!
//! `compile.sh` names each object by a digest of the compiler, its arguments and the preprocessed
//! source. Those hold the sandbox's path, so the sandbox that builds has the same one each time.

use std::path::{Path, PathBuf};
use std::{fs, io};

use super::{Sandbox, folder};

/// No more is kept than this.
const MAX_BYTES: u64 = 1 << 30;

impl Sandbox {
    /// Has its builds use the objects in `store`, and note those that they use or make.
    pub fn lend_objects(&mut self, store: &Path) -> io::Result<()> {
        let own = folder(self.scratch()).join("objects");
        for part in ["old", "used"] {
            fs::create_dir_all(own.join(part))?;
        }
        for (path, name) in objects_in(store) {
            // Another run may be replacing them.
            let Ok(bytes) = fs::read(path) else { continue };
            if let Some((object, seal)) = bytes.split_last_chunk()
                && blake3::hash(object) == *seal
            {
                fs::write(own.join("old").join(name), object)?;
            }
        }
        self.env.set("COMPILER_PATH", folder(&self.scratch));
        self.env.set("MUTGRADE_OBJECTS", own);
        Ok(())
    }

    /// Leaves in `store` just the objects that its builds have used or made, each with its digest.
    pub fn return_objects(&self, store: &Path) -> io::Result<()> {
        let (used, mut total) = (folder(self.scratch()).join("objects/used"), 0);
        for (path, name) in objects_in(store) {
            if !used.join(name).exists() {
                fs::remove_file(path)?;
            }
        }
        for (path, name) in objects_in(&used) {
            total += path.metadata()?.len();
            let target = store.join(name);
            if total <= MAX_BYTES {
                let mut bytes = fs::read(path)?;
                bytes.extend(blake3::hash(&bytes).as_bytes());
                let mut draft = tempfile::NamedTempFile::new_in(store)?;
                io::Write::write_all(&mut draft, &bytes)?;
                draft.persist(target)?;
            }
        }
        Ok(())
    }
}

/// The path and the name of each.
fn objects_in(folder: &Path) -> impl Iterator<Item = (PathBuf, String)> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let files = entries.filter(|it| it.file_type().is_ok_and(|it| it.is_file()));
    let named = files.filter_map(|it| Some((it.path(), it.file_name().into_string().ok()?)));
    named.filter(|it| regex::regex!("^[0-9a-f]{64}$").is_match(&it.1))
}
