//! What to do with each kind of folder that points back at the user's tree or is costly to copy.

use std::fs::DirEntry;
use std::path::Path;

use super::Depth;

/// A launcher script is a few lines. Anything larger in a `bin` folder is a compiled program.
const MAX_SCRIPT_BYTES: u64 = 64 << 10;

/// The kind of folder that an entry is in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Zone {
    /// A folder above the project.
    Around,
    Project,
    /// `node_modules`, or a scope in it. A workspace's links must lead to the sandbox's packages.
    NodeModules,
    /// Launcher scripts, which name their interpreter and libraries by absolute path.
    Launchers,
    /// A virtual environment, down to `site-packages`.
    Venv,
    /// Editable installs are `.pth` files and finders that name the project by absolute path.
    SitePackages,
    Git,
    /// Where compilers run, so that any file may be a build's and name the user's tree.
    Native,
    /// The same, in a folder that holds only the project's build. That is made again.
    Build,
}

pub(super) enum Treatment {
    Skip,
    Enter(Zone),
    Copy,
    /// Copy, with the user's paths in its text turned into the sandbox's.
    Relocate,
    /// What it holds decides.
    Inspect,
    /// It is a link: make one like it.
    CopyLink,
    /// Make a link to it.
    Link,
    /// A git object store: make an empty one that reads through to it.
    BorrowObjects,
}

pub(super) fn treatment(entry: &DirEntry, zone: Zone, depth: Depth) -> Treatment {
    let (name, path) = (entry.file_name(), entry.path());
    let name = &*name.to_string_lossy();
    match entry.file_type() {
        // Another run is writing its report, and this will be gone in a moment.
        _ if name.starts_with(crate::files::own_folder::DRAFT) => Treatment::Skip,
        Ok(kind) if kind.is_symlink() && name == "node_modules" && path.is_dir() => {
            Treatment::Enter(Zone::NodeModules)
        }
        Ok(kind) if kind.is_symlink() => Treatment::CopyLink,
        Ok(kind) if kind.is_dir() => of_folder(name, &path, zone, depth),
        Ok(kind) if kind.is_file() => of_file(name, entry, zone),
        _ => Treatment::Skip,
    }
}

fn of_folder(name: &str, path: &Path, zone: Zone, depth: Depth) -> Treatment {
    use Treatment::{BorrowObjects, Enter, Link, Skip};
    let holds = |file| path.join(file).exists();
    match (zone, name) {
        (Zone::SitePackages, "__pycache__") => Skip,
        (Zone::SitePackages | Zone::Launchers, _) => Link,
        (Zone::Venv, "site-packages") => Enter(Zone::SitePackages),
        (Zone::Venv, "bin") | (Zone::NodeModules, ".bin") => Enter(Zone::Launchers),
        (Zone::Venv, "src" | "share" | "include") => Link,
        (Zone::Venv, _) => Enter(Zone::Venv),
        (Zone::NodeModules, ".cache" | ".vite" | ".vite-temp" | ".vitest" | ".tmp") => Skip,
        (Zone::NodeModules, _) if name.starts_with('@') => Enter(Zone::NodeModules),
        (Zone::NodeModules, _) if depth == Depth::Project => Link,
        (Zone::Git, "objects") if holds("../HEAD") => BorrowObjects,
        (Zone::Git, "lfs" | "worktrees") => Skip,
        (Zone::Git, _) | (_, ".git") => Enter(Zone::Git),
        (_, ".mutgrade" | "__pycache__" | ".mypy_cache" | ".ruff_cache") => Skip,
        (_, "node_modules") => Enter(Zone::NodeModules),
        _ if holds("pyvenv.cfg") => Enter(Zone::Venv),
        (Zone::Around, _) => Link,
        _ if holds("conda-meta") => Link,
        (Zone::Native | Zone::Build, _) => Enter(zone),
        _ => Enter(Zone::Project),
    }
}

fn of_file(name: &str, entry: &DirEntry, zone: Zone) -> Treatment {
    use Treatment::{Copy, Inspect, Link, Relocate};
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    let bytes = entry.metadata().map_or(0, |it| it.len());
    match zone {
        Zone::Around if bytes > MAX_SCRIPT_BYTES => Link,
        Zone::Launchers if bytes > MAX_SCRIPT_BYTES && name.starts_with("python") => Copy,
        Zone::Launchers if bytes > MAX_SCRIPT_BYTES => Link,
        Zone::Launchers if is_script(&entry.path()) || name.starts_with("activate") => Relocate,
        Zone::SitePackages if matches!(extension, "pth" | "egg-link") => Relocate,
        Zone::SitePackages if name.contains("editable") && extension == "py" => Relocate,
        Zone::SitePackages => Link,
        Zone::Git if name == "config" => Relocate,
        Zone::Native | Zone::Build => Inspect,
        // A compiler's list of the headers that an object file depends on.
        Zone::Project if extension == "d" && bytes <= 16 * MAX_SCRIPT_BYTES => Relocate,
        _ => Copy,
    }
}

fn is_script(path: &Path) -> bool {
    std::fs::read(path).is_ok_and(|bytes| bytes.starts_with(b"#!"))
}
