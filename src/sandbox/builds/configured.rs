//! The copies that `configure` makes of C++ sources, which no build brings up to date.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use bstr::ByteSlice;

use super::{cmake_folders, is_cpp};
use crate::error::Result;
use crate::files::user_file;
use crate::sandbox::{Openings, Sandbox, compilers, disk, failure};

/// A shorter line of code may be in any file.
const MIN_LINE_BYTES: usize = 8;
const LIMIT: Duration = Duration::from_secs(3600);

#[derive(Default)]
pub(super) struct Configured {
    line: String,
    /// The outermost of the files and folders that it created.
    created: Vec<PathBuf>,
    /// By source, the files that hold its code, each with whether it is the same byte for byte.
    copies: HashMap<PathBuf, BTreeMap<PathBuf, bool>>,
}

impl Sandbox {
    /// Has `run` carry out and accept the `configure` line, and finds the copies that it makes.
    pub fn configure<T>(
        &mut self,
        line: Option<&str>,
        run: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let sources = self.builds.cpp_sources.iter();
        let sources = Vec::from_iter(sources.map(|it| self.root.join(&**it)));
        if sources.is_empty() {
            return run(self);
        }
        let before = self.checkpoint();
        let openings = Openings::watch(sources.iter().map(|it| (it.clone(), it.clone())));
        let (openings, result) = (openings.map_err(failure)?, run(self)?);
        let (opened, written) = (openings.opened(), self.tree.differences(&before));
        let new = HashSet::<_>::from_iter(written.iter().filter(|it| !it.1).map(|it| &*it.0));
        let is_outermost = |it: &&&Path| it.parent().is_some_and(|it| !new.contains(it));
        let mut configured = Configured {
            line: line.unwrap_or_default().to_owned(),
            created: Vec::from_iter(new.iter().filter(is_outermost).map(|it| it.to_path_buf())),
            copies: HashMap::new(),
        };
        let files = written.iter().map(|it| &*it.0);
        configured.find_code(&opened, files.filter(|it| self.tree.is_file(it)));
        configured.find_identical(&sources, &self.in_cmake_folders());
        self.builds.configured = configured;
        disk::remove(&compilers::log(self.scratch())).map_err(failure)?;
        Ok(result)
    }

    /// The files in which `configure` has put the code of a source.
    pub fn copies_of(&self, file: impl AsRef<Path>) -> impl Iterator<Item = &PathBuf> {
        let copies = self.builds.configured.copies.get(&self.root.join(file));
        copies.into_iter().flat_map(BTreeMap::keys)
    }

    /// Makes its copies what `configure` would make of the source, which now holds `bytes`.
    pub(super) fn renew_copies(&mut self, file: &Path, bytes: &[u8]) -> Result<()> {
        let copies = self.builds.configured.copies.get(&self.root.join(file));
        let mut copies = copies.cloned().unwrap_or_default();
        copies.retain(|path, _| self.tree.is_file(path));
        let texts = match copies.values().all(|is_same| *is_same) {
            true => vec![Some(bytes.to_vec()); copies.len()],
            false => self.configure_aside(&Vec::from_iter(copies.keys().cloned()))?,
        };
        for (path, text) in copies.keys().zip(texts) {
            // The build then fails, as `configure` has.
            let text = text.unwrap_or_else(|| b"#error the configure command fails\n".into());
            self.write(path, &text)?;
        }
        Ok(())
    }

    /// Gives what `configure` writes to `files` now. All that it made before is out of its way
    /// meanwhile, as a command such as `mkdir build` passes only once.
    fn configure_aside(&self, files: &[PathBuf]) -> Result<Vec<Option<Vec<u8>>>> {
        let Configured { line, created, .. } = &self.builds.configured;
        let is_older = |file: &&PathBuf| !created.iter().any(|it| file.starts_with(it));
        let places = created.iter().chain(files.iter().filter(is_older));
        let places = places.filter(|it| it.symlink_metadata().is_ok()).zip(0..);
        let aside = |number: usize| self.scratch().join(format!("aside-{number}"));
        let moves = Vec::from_iter(places.map(|(path, number)| (path, aside(number))));
        for (path, aside) in &moves {
            fs::rename(path, aside).map_err(failure)?;
        }
        let has_passed = self.run(self.shell(line), LIMIT)?.passed();
        let read = |file| user_file::bytes(file).ok().filter(|_| has_passed);
        let texts = files.iter().map(read).collect();
        let put_back = |(path, aside): &(&PathBuf, PathBuf)| -> io::Result<()> {
            disk::remove(path)?;
            fs::rename(aside, path)
        };
        moves.iter().try_for_each(put_back).map_err(failure)?;
        Ok(texts)
    }

    /// The C++ files in CMake's build folders. CMake does not copy one again if it looks up to date.
    fn in_cmake_folders(&self) -> Vec<&Path> {
        let folders = cmake_folders(self.tree.files());
        let folders = folders.filter(|it| !it.join("CMakeLists.txt").exists());
        let folders = HashSet::<_>::from_iter(folders);
        let is_inside = |file: &&Path| file.ancestors().any(|it| folders.contains(it));
        Vec::from_iter(self.tree.files().filter(|it| is_cpp(it)).filter(is_inside))
    }
}

impl Configured {
    /// Notes each of `files` that has a line of code from one of `sources`.
    fn find_code<'a>(
        &mut self,
        sources: &BTreeSet<PathBuf>,
        files: impl Iterator<Item = &'a Path>,
    ) {
        let texts = Vec::from_iter(sources.iter().flat_map(|it| Some((it, fs::read(it).ok()?))));
        let mut holders: HashMap<&[u8], BTreeSet<usize>> = HashMap::new();
        for (index, (_, text)) in texts.iter().enumerate() {
            for line in code_lines(text) {
                holders.entry(line).or_default().insert(index);
            }
        }
        for file in files.filter(|it| !holders.is_empty() && !sources.contains(*it)) {
            let text = fs::read(file).unwrap_or_default();
            let found = code_lines(&text).filter_map(|it| holders.get(it)).flatten();
            let found =
                Vec::from_iter(BTreeSet::from_iter(found).into_iter().map(|it| &texts[*it]));
            // Other sources only share a line with the one that it is a copy of.
            let is_identical = found.iter().any(|it| it.1 == text);
            for (source, _) in found.iter().filter(|it| !is_identical || it.1 == text) {
                let copies = self.copies.entry(source.to_path_buf()).or_default();
                copies.insert(file.to_owned(), is_identical);
            }
        }
    }

    /// Notes each of `files` that has the name and the bytes of one of `sources`.
    fn find_identical(&mut self, sources: &[PathBuf], files: &[&Path]) {
        let mut by_name: HashMap<_, Vec<_>> = HashMap::new();
        for source in sources {
            by_name.entry(source.file_name()).or_default().push(source);
        }
        for &file in files {
            for &source in by_name.get(&file.file_name()).into_iter().flatten() {
                if source != file && fs::read(source).ok() == fs::read(file).ok() {
                    let copies = self.copies.entry(source.clone()).or_default();
                    copies.insert(file.to_owned(), true);
                }
            }
        }
    }
}

fn code_lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let lines = text.lines().map(<[u8]>::trim_ascii);
    lines.filter(|it| it.len() >= MIN_LINE_BYTES && it.contains(&b';') && !b"/*#".contains(&it[0]))
}
