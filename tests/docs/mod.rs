//! The manual: its commands run, its reference is current, and its links and quotations hold.

mod links;
mod messages;
mod reference;
mod sessions;

use std::path::{Path, PathBuf};

use crate::support::repository;

/// The files under `folder`, as paths from the repository's root.
fn files(folder: &str) -> Vec<PathBuf> {
    let root = repository();
    let entries = walkdir::WalkDir::new(root.join(folder)).into_iter();
    let files = entries.map(Result::unwrap).filter(|it| it.path().is_file());
    Vec::from_iter(files.map(|it| it.path().strip_prefix(&root).unwrap().to_owned()))
}

fn pages() -> Vec<PathBuf> {
    let top = ["README.md", "CHANGELOG.md", "CONTRIBUTING.md"].map(PathBuf::from);
    let folders = ["docs", "benches", "grammars"].map(files).concat();
    let all = [top.into(), folders].concat();
    Vec::from_iter(all.into_iter().filter(|it| is_page(it)))
}

fn is_page(path: &Path) -> bool {
    path.extension().is_some_and(|it| it == "md")
}

fn read(path: impl AsRef<Path>) -> String {
    String::from_utf8_lossy(&std::fs::read(repository().join(path)).unwrap()).into_owned()
}
