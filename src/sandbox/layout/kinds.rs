//! What to do with each kind of folder that points back at the user's tree or is costly to copy.

use std::fs::DirEntry;
use std::path::Path;

use super::Depth;
use crate::files::{own_folder, user_file};

/// A launcher script is a few lines. Anything larger in a `bin` folder is a compiled program.
const MAX_SCRIPT_BYTES: u64 = 64 << 10;

/// The kind of folder that an entry is in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum FolderKind {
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
    /// Like `Native`, in a folder that holds only the project's build, which is made again.
    Build,
}

pub(super) enum Treatment {
    Skip,
    Enter(FolderKind),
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

pub(super) fn treatment(entry: &DirEntry, kind: FolderKind, depth: Depth) -> Treatment {
    let (name, path) = (entry.file_name(), entry.path());
    let name = &*name.to_string_lossy();
    match entry.file_type() {
        // Another run is writing its report, and this will be gone in a moment.
        _ if name.starts_with(own_folder::DRAFT) => Treatment::Skip,
        Ok(found) if found.is_symlink() && name == "node_modules" && path.is_dir() => {
            Treatment::Enter(FolderKind::NodeModules)
        }
        Ok(found) if found.is_symlink() => Treatment::CopyLink,
        Ok(found) if found.is_dir() => of_folder(name, &path, kind, depth),
        Ok(found) if found.is_file() => of_file(name, entry, kind),
        _ => Treatment::Skip,
    }
}

/// For an entry of `site-packages` that was installed from the project.
pub(super) fn of_own_package(entry: &DirEntry, depth: Depth) -> Treatment {
    match treatment(entry, FolderKind::SitePackages, depth) {
        Treatment::Link => treatment(entry, FolderKind::Project, depth),
        other => other,
    }
}

fn of_folder(name: &str, path: &Path, kind: FolderKind, depth: Depth) -> Treatment {
    use Treatment::{BorrowObjects, Enter, Link, Skip};
    let holds = |file| path.join(file).exists();
    match (kind, name) {
        (FolderKind::SitePackages, "__pycache__") => Skip,
        (FolderKind::SitePackages | FolderKind::Launchers, _) => Link,
        (FolderKind::Venv, "site-packages") => Enter(FolderKind::SitePackages),
        (FolderKind::Venv, "bin") | (FolderKind::NodeModules, ".bin") => {
            Enter(FolderKind::Launchers)
        }
        (FolderKind::Venv, "src" | "share" | "include") => Link,
        (FolderKind::Venv, _) => Enter(FolderKind::Venv),
        (FolderKind::NodeModules, ".cache" | ".vite" | ".vite-temp" | ".vitest" | ".tmp") => Skip,
        (FolderKind::NodeModules, _) if is_tools_own(name, path) => Enter(FolderKind::Project),
        (FolderKind::NodeModules, _) if name.starts_with('@') => Enter(FolderKind::NodeModules),
        (FolderKind::NodeModules, _) if depth == Depth::Project => Link,
        (FolderKind::Git, "objects") if holds("../HEAD") => BorrowObjects,
        (FolderKind::Git, "lfs" | "worktrees") => Skip,
        (FolderKind::Git, _) | (_, ".git") => Enter(FolderKind::Git),
        (_, ".mutgrade" | "__pycache__" | ".mypy_cache" | ".ruff_cache" | ".turbo") => Skip,
        (_, "node_modules") => Enter(FolderKind::NodeModules),
        _ if holds("pyvenv.cfg") => Enter(FolderKind::Venv),
        (FolderKind::Around, _) => Link,
        _ if holds("conda-meta") => Link,
        (FolderKind::Native | FolderKind::Build, _) => Enter(kind),
        _ => Enter(FolderKind::Project),
    }
}

fn of_file(name: &str, entry: &DirEntry, kind: FolderKind) -> Treatment {
    use Treatment::{Copy, Inspect, Link, Relocate};
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    let bytes = entry.metadata().map_or(0, |it| it.len());
    match kind {
        FolderKind::Around if bytes > MAX_SCRIPT_BYTES => Link,
        FolderKind::Launchers if bytes > MAX_SCRIPT_BYTES && name.starts_with("python") => Copy,
        FolderKind::Launchers if bytes > MAX_SCRIPT_BYTES => Link,
        FolderKind::Launchers if is_script(&entry.path()) || name.starts_with("activate") => {
            Relocate
        }
        FolderKind::SitePackages if matches!(extension, "pth" | "egg-link") => Relocate,
        FolderKind::SitePackages if name.contains("editable") && extension == "py" => Relocate,
        FolderKind::SitePackages => Link,
        FolderKind::Git if name == "config" => Relocate,
        FolderKind::Native | FolderKind::Build => Inspect,
        // A compiler's list of the headers that an object file depends on.
        FolderKind::Project if extension == "d" && bytes <= 16 * MAX_SCRIPT_BYTES => Relocate,
        _ => Copy,
    }
}

/// Whether a folder in `node_modules` is one that a tool writes to, and no package or store of them.
fn is_tools_own(name: &str, path: &Path) -> bool {
    let is_store = matches!(name, ".pnpm" | ".bun" | ".deno" | ".store" | ".ignored");
    name.starts_with('.') && !is_store && !path.join("node_modules").exists()
}

fn is_script(path: &Path) -> bool {
    user_file::head(path, 2) == b"#!"
}
