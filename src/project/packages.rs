//! The packages of a repository that has several.

use std::collections::BTreeSet;
use std::path::Path;

use crate::catalog::Catalog;

/// The files that make their folder a package.
const MANIFESTS: [&str; 5] = [
    "package.json",
    "pyproject.toml",
    "setup.py",
    "setup.cfg",
    "manage.py",
];

/// The folders, from `root`, of the packages that hold sources, unless all are in one.
/// `.` is the root, and takes the sources that are in no other.
pub(crate) fn packages(root: &Path, catalog: &Catalog) -> BTreeSet<String> {
    let folders = catalog
        .sources
        .keys()
        .filter_map(|it| Path::new(&**it).parent());
    let is_package = |folder: &&Path| {
        MANIFESTS
            .iter()
            .any(|it| root.join(folder).join(it).is_file())
    };
    let package_of =
        |folder: &Path| match folder.ancestors().find(is_package).and_then(Path::to_str) {
            None | Some("") => ".".to_owned(),
            Some(package) => package.to_owned(),
        };
    let all = BTreeSet::from_iter(BTreeSet::from_iter(folders).into_iter().map(package_of));
    if all.len() > 1 { all } else { BTreeSet::new() }
}
