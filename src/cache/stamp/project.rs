//! The digests of the project's own files, as the plan of a sandbox has them.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsString;
use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use rayon::prelude::*;

use super::files::{Content, FileDigests, with_mode};
use super::listing::INSTALL_RECORDS;
use super::references::{self, References};
use super::{OWN_FILE, Parts, RunInputs, lines, name_of, portable};
use crate::cache::digest::digest;
use crate::cache::loading::{Loaded, Step};
use crate::error::Result;
use crate::files::user_file;
use crate::language::{Runtime, paths};
use crate::runner;
use crate::sandbox::{Depth, Entry, FileSource, Layout, is_own_output};

/// What running the tests or git leaves behind, and what no test's result depends on.
const LEFTOVERS: [&str; 3] = [".git", ".coverage", ".nyc_output"];
/// How each JSON report of mutgrade's begins, and what its page has near the top.
const REPORT_START: &[u8] = b"{\n  \"schema\": \"mutgrade-";
const PAGE_TITLE: &str = "<title>mutgrade</title>";
/// Their effect is on the settings and on the catalog.
const OWN_FILES: [&str; 2] = [crate::config::FILE_NAME, "mutgrade-equivalents.toml"];

#[derive(Default)]
pub(super) struct Project {
    pub parts: Parts,
    pub tests: Parts,
    /// Those of `tests` that are Python's.
    pub loaded: BTreeMap<String, Loaded>,
    pub code: Vec<String>,
    /// Those of all its files and of the commands.
    pub references: References,
    /// The file names that it has, in any folder.
    pub names: HashSet<OsString>,
    /// What the sandboxes have links to.
    pub linked: Vec<PathBuf>,
    /// The git checkout or the workspace that it is part of.
    pub repository: PathBuf,
    /// The highest folder that a sandbox has a mirror of.
    pub base: PathBuf,
}

impl Project {
    pub fn read(given: RunInputs, files: &FileDigests) -> Result<Self> {
        let RunInputs { root, config, .. } = given;
        let layout = Layout::of(root, given.catalog, config, Depth::Project)?;
        let own = config.mutants.iter().chain(&config.equivalents);
        let own = own.map(|it| &**it).chain(OWN_FILES.map(Path::new));
        let own = HashSet::<_>::from_iter(own.map(|it| root.join(it)));
        let leftovers = Vec::from_iter(runner::every(|it| it.leftovers).chain(LEFTOVERS));
        let mut planned = Vec::from_iter(layout.project());
        planned.retain(|(path, _)| {
            let mut names = path.strip_prefix(root).unwrap_or(path).iter();
            !own.contains(*path) && !names.any(|name| leftovers.iter().any(|it| name == *it))
        });
        let reader = Reader::new(root, files, &planned);
        let contents = planned.par_iter().map(|(path, planned)| {
            given.cancel.check()?;
            Ok(reader.content(path, planned))
        });
        let contents = contents.collect::<Result<Vec<_>>>()?;

        let (repository, base) = layout.surroundings();
        let mut project = Self {
            repository: repository.to_owned(),
            base: base.to_owned(),
            references: References::of_line(lines(given.commands).join("\n").as_bytes()),
            ..Self::default()
        };
        let mut filled = HashSet::new();
        // A folder that is only there for reports is no more an input than they are.
        let mut for_output = HashSet::<_>::from_iter(config.report_folder.as_deref());
        // Backwards, a folder comes after all that is in it.
        for ((path, planned), content) in planned.iter().zip(contents).rev() {
            project.names.extend(path.file_name().map(OsString::from));
            let name = name_of(root, path);
            match (planned, content) {
                // One that holds something is implied, so a new file of tests may bring its own.
                (Entry::Folder { .. }, _) if filled.contains(path) => {}
                (Entry::Folder { .. }, _) if !for_output.contains(path) => {
                    project.parts.insert(name + "/", String::new());
                }
                (_, None) => {
                    for_output.extend(path.parent());
                    continue;
                }
                (Entry::Link(_) | Entry::RelocatedLink(_), Some(content)) => {
                    project.linked.push(path.to_path_buf());
                    project.parts.insert(name, content.digest);
                }
                (_, Some(content)) => project.add(name, content, reader.is_installed(path)),
            }
            filled.extend(path.parent());
        }
        // A sandbox keeps this name, since some tools take a package's from it.
        let name = root.file_name().unwrap_or_default().as_encoded_bytes();
        (project.parts).insert("the name of the project's folder".into(), digest([name]));
        Ok(project)
    }

    fn add(
        &mut self,
        name: String,
        Content {
            digest,
            mut references,
        }: Content,
        is_installed: bool,
    ) {
        let mut steps = std::mem::take(&mut references.loading);
        self.references.add(references);
        if !is_installed && references::is_test_file(Path::new(&name)) {
            if Runtime::Python.runs(&name) {
                // A file of tests imports something at least, unless it was too large to read.
                steps.extend(steps.is_empty().then(|| Step::Run(digest.clone())));
                let digest = digest.clone();
                self.loaded.insert(name.clone(), Loaded { digest, steps });
            }
            self.tests.insert(name, digest);
            return;
        } else if !is_installed && references::is_script(Path::new(&name)) {
            self.code.push(name.clone());
        }
        let tag = if is_installed { "" } else { OWN_FILE };
        self.parts.insert(name, format!("{tag}{digest}"));
    }

    /// Whether the name of one of its files, tests included, is `wanted`.
    pub fn has(&self, wanted: impl Fn(&String) -> bool) -> bool {
        self.parts.keys().chain(self.tests.keys()).any(wanted)
    }
}

struct Reader<'a> {
    root: &'a Path,
    files: &'a FileDigests,
    /// The virtual environments and `node_modules`, whose code is not the project's.
    installed: HashSet<&'a Path>,
}

impl<'a> Reader<'a> {
    fn new(root: &'a Path, files: &'a FileDigests, planned: &[(&'a Path, &Entry)]) -> Self {
        let installed = planned.iter().filter_map(|&(path, _)| match path {
            _ if path.ends_with("node_modules") => Some(path),
            _ => path.parent().filter(|_| path.ends_with("pyvenv.cfg")),
        });
        Self {
            root,
            files,
            installed: installed.filter(|it| *it != root).collect(),
        }
    }

    fn is_installed(&self, path: &Path) -> bool {
        path.ancestors().any(|it| self.installed.contains(it))
    }

    /// `None` for a folder, for what mutgrade, an editor or an installer notes down, and for a file that has gone.
    fn content(&self, path: &Path, planned: &Entry) -> Option<Content> {
        let name = path.strip_prefix(self.root).ok()?;
        let is_record = INSTALL_RECORDS.iter().any(|it| name.ends_with(it));
        if is_editor_file(name) || is_record && self.is_installed(path) {
            return None;
        }
        let (source, mode) = match planned {
            Entry::Folder { .. } => return None,
            Entry::Link(target) | Entry::RelocatedLink(target) => {
                let target = portable(self.root, target.as_os_str().as_encoded_bytes());
                return Some(digest([b"link", &target[..]]).into());
            }
            Entry::File { content, mode, .. } => (content, *mode),
        };
        let mut content = match source {
            FileSource::Exact(bytes) => self.files.content_of(name, bytes),
            FileSource::Relocated(text) => digest([portable(self.root, text)]).into(),
            FileSource::Copy(_) | FileSource::Program(_) => {
                let found = fs::metadata(path).ok();
                let found = found.filter(|it| !self.is_output(name, it))?;
                match found.len() > references::MAX_BYTES || self.is_installed(path) {
                    true => self.files.digest(path, &found).ok()?.into(),
                    false => self.files.content(path, name, &found).ok()?,
                }
            }
        };
        content.digest = with_mode(&content.digest, mode);
        Some(content)
    }

    fn is_output(&self, name: &Path, found: &Metadata) -> bool {
        let start = || user_file::head(self.root.join(name), 1024);
        let is_report = match name.extension().and_then(|it| it.to_str()) {
            _ if paths::is_test(name) => false,
            Some("json") => start().starts_with(REPORT_START),
            Some("html") => start().contains_str(PAGE_TITLE),
            _ => false,
        };
        is_report || is_own_output(found)
    }
}

/// What Vim or Emacs keeps beside a file while it is open.
fn is_editor_file(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    let is_swap = name.starts_with(b".") && (name.ends_with(b".swp") || name.ends_with(b".swo"));
    is_swap || name.starts_with(b".#")
}
