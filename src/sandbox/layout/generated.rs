//! Looking into a file that a build may have written, for what would lead back to the user's tree.

use std::fs::{self, DirEntry, Metadata};
use std::io::{self, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use bstr::ByteSlice;

use super::build_folder::RECORDS;
use super::{FolderKind, Layout};
use crate::sandbox::builds::{self, LONG_AGO};
use crate::sandbox::relocation::{self, Relocation};
use crate::sandbox::tree::{Entry, FileSource};

/// Larger text is data, and a larger program is taken to name the project without being read.
const MAX_READ_BYTES: u64 = 64 << 20;
const HEAD_BYTES: u64 = 512;

impl Layout {
    /// `None` for a file that the build is to make afresh.
    pub(super) fn inspect(
        &mut self,
        child: &DirEntry,
        kind: FolderKind,
    ) -> io::Result<Option<Entry>> {
        let (path, found) = (child.path(), child.metadata()?);
        let (mut file, mut bytes) = (fs::File::open(&path)?, Vec::new());
        file.by_ref().take(HEAD_BYTES).read_to_end(&mut bytes)?;
        let is_compiled = builds::starts_binary(&bytes) || builds::is_precompiled(&path);
        let is_log = path.ends_with(".ninja_log") || path.ends_with(".ninja_deps");
        let is_program = is_compiled && is_program(&path, &found);
        self.programs.extend(is_program.then(|| path.clone()));
        if kind == FolderKind::Build && (is_log || is_compiled && is_target(&path)) {
            return Ok(None);
        }
        let is_text = !bytes.contains(&0) || relocation::may_be_pickle(&bytes);
        let is_read = (is_compiled || is_log || is_text) && found.len() <= MAX_READ_BYTES;
        if is_read {
            file.read_to_end(&mut bytes)?;
        }
        let names = |folder: &PathBuf| relocation::is_mentioned(folder, &bytes);
        let names_project = is_read && self.copied.iter().chain(&self.aliases).any(names);
        // An alias comes from a build folder, so a path in the project's own code is not taken for one.
        let is_code = crate::language::for_path(&path).is_some();
        let mut places = (self.copied.iter().map(|it| (it, &self.root)))
            .chain(self.aliases.iter().filter(|_| !is_code).map(|it| (it, it)));
        let mut is_true_mention = || {
            places.any(|(folder, root)| names(folder) && self.is_true_mention(root, &path, &bytes))
        };
        if names_project && is_log {
            return Ok(None);
        } else if names_project && !is_compiled && (kind == FolderKind::Build || is_true_mention())
        {
            let text = self.aliases.iter().fold(bytes, |text, alias| {
                Relocation::between(alias, &self.root).file(&text)
            });
            return Ok(Some(Entry::file(
                FileSource::Relocated(text.into()),
                &found,
            )));
        }
        self.bytes += found.len();
        let content = match is_program {
            true => FileSource::Program(path),
            false => FileSource::Copy(path),
        };
        let mut entry = Entry::file(content, &found);
        // It may hold the path of the user's libraries. It is kept, as no rule may make it again.
        if let Entry::File { modified, .. } = &mut entry
            && is_compiled
            && (names_project || !is_read || *modified > SystemTime::now())
        {
            *modified = SystemTime::UNIX_EPOCH + LONG_AGO;
        }
        Ok(Some(entry))
    }

    /// A root such as `/src` or `/app` may be in a file by chance, unless one of its entries follows.
    fn is_true_mention(&self, root: &Path, path: &Path, text: &[u8]) -> bool {
        let entries = || fs::read_dir(&self.root).into_iter().flatten().flatten();
        let names = |entry: DirEntry| {
            text.contains_str(root.join(entry.file_name()).as_os_str().as_encoded_bytes())
        };
        root.iter().count() > 2
            || RECORDS.iter().any(|it| path.ends_with(it))
            || entries().any(names)
    }
}

/// Whether a compiled file is one that is run or loaded.
fn is_program(path: &Path, found: &Metadata) -> bool {
    found.permissions().mode() & 0o100 != 0 || path.extension().is_some_and(|it| it == "so")
}

/// Whether CMake's or Meson's own rules make it. A package manager may fill their folders too.
fn is_target(path: &Path) -> bool {
    let has_objects =
        |it: &Path| it.ends_with("CMakeFiles") || it.extension() == Some("p".as_ref());
    let mut objects = path.as_os_str().to_owned();
    objects.push(".p");
    path.ancestors().skip(1).any(has_objects)
        || path.with_file_name("CMakeFiles").is_dir()
        || Path::new(&objects).is_dir()
}
