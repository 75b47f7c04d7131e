//! The plan of a sandbox: which of the user's files are copied, linked, rewritten or left out.

mod build_folder;
mod generated;
mod installed;
mod kinds;

use std::collections::BTreeMap;
use std::fs::{self, DirEntry};
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use globset::{Glob, GlobSet, GlobSetBuilder};

use super::tree::{Entry, FileSource};
use super::{builds, os};
use crate::catalog::{Catalog, Source};
use crate::config::Config;
use crate::error::{Error, Result};
use crate::language::Runtime;
use build_folder::Record;
use kinds::{FolderKind, Treatment};

const MAX_ENTRIES: usize = 1_000_000;
const MAX_BYTES: u64 = 20 << 30;
/// A parent with more entries than this is a general folder such as /tmp, not a part of the project.
const MAX_NEIGHBOURS: usize = 500;

/// How much of the user's tree a sandbox copies.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Depth {
    /// The project. Installed packages and the rest of the repository are links.
    Project,
    /// The whole repository with its `node_modules`, for when a link leads back to the sources.
    Repository,
}

/// What every sandbox of a run starts as. Paths are the user's own, absolute.
pub(crate) struct Layout {
    pub(super) root: PathBuf,
    pub(super) base: PathBuf,
    pub(super) copied: Vec<PathBuf>,
    pub(super) entries: BTreeMap<PathBuf, Entry>,
    /// The compiled programs and libraries among the user's files, which no test may run in place.
    pub(super) programs: Vec<PathBuf>,
    /// The C++ files to mutate, from the root.
    pub(super) cpp_sources: Vec<Arc<str>>,
    /// Other paths by which build folders know the root.
    aliases: Vec<PathBuf>,
    depth: Depth,
    no_copy: GlobSet,
    bytes: u64,
}

impl Layout {
    /// Reads the project at `root`, which is a canonical path.
    pub fn of(root: &Path, catalog: &Catalog, config: &Config, depth: Depth) -> Result<Self> {
        let repository = repository_of(root);
        let top = match depth {
            Depth::Project => root,
            Depth::Repository => repository,
        };
        let parent = root.parent().filter(|parent| {
            fs::read_dir(parent).is_ok_and(|mut entries| entries.nth(MAX_NEIGHBOURS).is_none())
        });
        let mut base = parent.filter(|_| repository == root).unwrap_or(repository);
        let is_native = |it: &(_, &Source)| it.1.language.is_compiled();
        let cpp_sources = catalog.sources.iter().filter(is_native);
        let cpp_sources = Vec::from_iter(cpp_sources.map(|it| it.0.clone()));
        let (mut tops, mut kind) = (vec![top.to_owned()], FolderKind::Project);
        // A patch that is graded comes with no catalog, and may be C++ as well.
        if !cpp_sources.is_empty() || catalog.sources.is_empty() {
            let lines = [&config.configure, &config.build, &config.test];
            let lines = Vec::from_iter(lines.into_iter().flat_map(Option::as_deref));
            tops.extend(build_folder::outside(root, top, &lines));
            kind = FolderKind::Native;
        }
        // Node looks for packages above a checkout too, as from a worktree inside another.
        let is_script = |it: &Source| it.language.runtime() == Runtime::Node;
        let packages = root.ancestors().find(|it| it.join("node_modules").is_dir());
        if catalog.sources.values().any(is_script) {
            base = packages.filter(|it| base.starts_with(it)).unwrap_or(base);
        }
        while !tops.iter().all(|it| it.starts_with(base)) {
            base = base.parent().unwrap_or(Path::new("/"));
        }
        let mut layout = Self {
            root: root.to_owned(),
            base: base.to_owned(),
            copied: tops.clone(),
            entries: BTreeMap::new(),
            programs: Vec::new(),
            cpp_sources,
            aliases: Vec::new(),
            depth,
            no_copy: globs(&config.no_copy)?,
            bytes: 0,
        };
        layout.add_folders(&tops, kind, repository)?;
        layout.add_sources(catalog)?;
        layout.add_overlay(catalog);
        Ok(layout)
    }

    /// What each path below the project's root is in a sandbox, folders before what is in them.
    pub fn project(&self) -> impl Iterator<Item = (&Path, &Entry)> {
        let from_root = self.entries.range(self.root.clone()..).skip(1);
        let inside = from_root.take_while(|it| it.0.starts_with(&self.root));
        inside.map(|(path, entry)| (&**path, entry))
    }

    /// The checkout or workspace that the project is in, and the highest folder that is mirrored.
    pub fn surroundings(&self) -> (&Path, &Path) {
        (repository_of(&self.root), &self.base)
    }

    /// Whether a sandbox of `root` has only a link for `path`, which a deeper one would copy.
    pub fn only_links(root: &Path, path: &Path) -> bool {
        let is_package = |inside: &Path| inside.iter().any(|it| it == "node_modules");
        path.starts_with(repository_of(root)) && path.strip_prefix(root).map_or(true, is_package)
    }

    /// The CMake build folders in the project, from its root, without those nested in another.
    pub fn cmake_folders(&self) -> Vec<&Path> {
        let all = builds::cmake_folders(self.entries.keys().map(|it| &**it));
        let all = Vec::from_iter(all.flat_map(|it| it.strip_prefix(&self.root)));
        let nested = |it: &Path| it.ancestors().skip(1).any(|outer| all.contains(&outer));
        all.iter().copied().filter(|it| !nested(it)).collect()
    }

    /// Each of `tops` is copied as `inner`, and the folders that lead to them hold links.
    fn add_folders(&mut self, tops: &[PathBuf], inner: FolderKind, repo: &Path) -> Result<()> {
        let mut pending = vec![(self.base.clone(), FolderKind::Around)];
        while let Some((folder, kind)) = pending.pop() {
            let kind = self.kind_of(&folder, if tops.contains(&folder) { inner } else { kind });
            let mode = fs::metadata(&folder).map_or(0o755, |it| it.permissions().mode());
            self.entries.insert(folder.clone(), Entry::folder(mode));
            // What the user cannot read, the user's tests cannot need.
            let children = fs::read_dir(&folder).into_iter().flatten().flatten();
            let own = (kind == FolderKind::SitePackages)
                .then(|| installed::from_project(&folder, &self.root));
            for child in children {
                let path = child.path();
                let leads_to_top = tops.iter().any(|it| it.starts_with(&path));
                let treatment = if leads_to_top {
                    Treatment::Enter(FolderKind::Around)
                } else if kind == FolderKind::Around && !path.starts_with(repo) {
                    Treatment::Link
                } else if self.is_left_out(&path) {
                    Treatment::Skip
                } else if own.as_ref().is_some_and(|it| it.contains(&path)) {
                    kinds::of_own_package(&child, self.depth)
                } else {
                    kinds::treatment(&child, kind, self.depth)
                };
                match treatment {
                    Treatment::Enter(inner) => {
                        if kind == FolderKind::Around && !leads_to_top {
                            self.copied.push(path.clone());
                        }
                        pending.push((path, inner));
                    }
                    other => self.add(&child, other, kind),
                }
            }
            self.check_size(&folder)?;
        }
        Ok(())
    }

    /// A build folder is of another kind, and may know the project by another path.
    fn kind_of(&mut self, folder: &Path, kind: FolderKind) -> FolderKind {
        let may_build = matches!(
            kind,
            FolderKind::Project | FolderKind::Native | FolderKind::Build
        );
        let Some(record) = may_build.then(|| Record::of(folder)).flatten() else {
            return kind;
        };
        let alias = record.alias(folder, &self.root);
        let new = alias.filter(|it| !self.aliases.contains(it));
        self.aliases.extend(new);
        match record.is_only_for(folder, &self.root) {
            true => FolderKind::Build,
            false => FolderKind::Native,
        }
    }

    fn is_left_out(&self, path: &Path) -> bool {
        let inside = path.strip_prefix(&self.root);
        inside.is_ok_and(|inside| self.no_copy.is_match(inside))
    }

    fn add(&mut self, child: &DirEntry, treatment: Treatment, kind: FolderKind) {
        let path = child.path();
        let file = |content| Some(Entry::file(content, &child.metadata().ok()?));
        let entry = match treatment {
            Treatment::Skip | Treatment::Enter(_) => None,
            Treatment::Link => Some(Entry::Link(path.clone())),
            Treatment::CopyLink => self.copied_link(&path),
            Treatment::Copy if os::may_read(&path) => {
                self.bytes += child.metadata().map_or(0, |it| it.len());
                file(FileSource::Copy(path.clone()))
            }
            Treatment::Copy => None,
            Treatment::Inspect => self.inspect(child, kind).ok().flatten(),
            Treatment::Relocate => fs::read(&path)
                .ok()
                .and_then(|text| file(FileSource::Relocated(text.into()))),
            Treatment::BorrowObjects => {
                let info = path.join("info");
                let line = Arc::from(path.as_os_str().as_encoded_bytes());
                let alternates = Entry::new_file(line, 0o644);
                self.entries.insert(info.join("alternates"), alternates);
                self.entries.insert(info, Entry::folder(0o755));
                Some(Entry::folder(0o755))
            }
        };
        self.entries.extend(entry.map(|entry| (path, entry)));
    }

    /// The link for the sandbox. It leads to the copy of its target if there is one, else to the target.
    fn copied_link(&self, link: &Path) -> Option<Entry> {
        let target = fs::read_link(link).ok()?;
        let mut absolute = link.parent()?.to_owned();
        let mut stays_in_mirror = target.is_relative();
        for part in target.components() {
            match part {
                Component::ParentDir => drop(absolute.pop()),
                other => absolute.push(other),
            }
            stays_in_mirror &= absolute.starts_with(&self.base);
        }
        if stays_in_mirror {
            return Some(Entry::Link(target));
        }
        // The target may name the project by way of another link.
        let real = absolute.canonicalize().ok();
        let real = real.filter(|it| it.starts_with(&self.root));
        Some(Entry::RelocatedLink(real.unwrap_or(absolute)))
    }

    /// The sources are the bytes that were catalogued, and newer than anything built from them.
    fn add_sources(&mut self, catalog: &Catalog) -> Result<()> {
        let sources = catalog.sources.iter();
        for (file, source) in sources.filter(|it| !catalog.overlay.contains_key(&**it.0)) {
            let path = self.root.join(&**file);
            let Some(&Entry::File { mode, .. }) = self.entries.get(&path) else {
                return Err(Error::usage(
                    format!("{file} is to be mutated, but the sandboxes hold no copy of it"),
                    "mutate only the project's own files: none behind a link, \
                     in an installed package or matched by `no_copy`",
                ));
            };
            let entry = Entry::new_file(source.bytes.as_slice().into(), mode);
            self.entries.insert(path, entry);
        }
        Ok(())
    }

    fn add_overlay(&mut self, catalog: &Catalog) {
        for (file, bytes) in &catalog.overlay {
            let path = self.root.join(file);
            let before = self.entries.remove(&path);
            let Some(bytes) = bytes else { continue };
            for folder in path.ancestors().skip(1).take_while(|it| *it != self.root) {
                let entry = self.entries.entry(folder.to_owned());
                entry.or_insert(Entry::folder(0o755));
            }
            let mode = match before {
                Some(Entry::File { mode, .. }) => mode,
                _ => 0o644,
            };
            self.entries
                .insert(path, Entry::new_file(bytes.clone(), mode));
        }
    }

    /// Whether a sandbox of `other` would hold the same files.
    pub fn is_like(&self, other: &Self) -> bool {
        let is_same =
            |(own, other): ((_, &Entry), (_, &Entry))| own.0 == other.0 && own.1.is_like(other.1);
        let [own, others] = [self, other].map(|it| Vec::from_iter(it.without_neighbours()));
        (&self.base, own.len()) == (&other.base, others.len())
            && own.into_iter().zip(others).all(is_same)
    }

    /// The entries without the links to what lies beside the repository, which comes and goes.
    fn without_neighbours(&self) -> impl Iterator<Item = (&PathBuf, &Entry)> {
        let repository = repository_of(&self.root);
        self.entries.iter().filter(move |(path, entry)| {
            path.starts_with(repository) || !matches!(entry, Entry::Link(to) if to == *path)
        })
    }

    fn check_size(&self, folder: &Path) -> Result<()> {
        if self.entries.len() <= MAX_ENTRIES && self.bytes <= MAX_BYTES {
            return Ok(());
        }
        Err(Error::usage(
            format!(
                "the project is too large to copy: past {MAX_ENTRIES} files or {} GiB at {}",
                MAX_BYTES >> 30,
                folder.display()
            ),
            "list what the tests do not need under `no_copy` in mutgrade.toml",
        ))
    }
}

/// The folder whose files the project may depend on: its git checkout, or the workspace above it.
fn repository_of(root: &Path) -> &Path {
    let holding = |name| root.ancestors().filter(move |it| it.join(name).exists());
    let workspace = || holding("node_modules").last();
    holding(".git").next().or_else(workspace).unwrap_or(root)
}

fn globs(patterns: &[String]) -> Result<GlobSet> {
    let wrong = |cause| Error::usage(format!("`no_copy`: {cause}"), "correct it in mutgrade.toml");
    let mut set = GlobSetBuilder::new();
    for pattern in patterns {
        let pattern = pattern.trim_start_matches("./").trim_end_matches('/');
        set.add(Glob::new(pattern).map_err(wrong)?);
    }
    set.build().map_err(wrong)
}
