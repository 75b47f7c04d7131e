//! Wrappers that install the project in a Python environment before they test it, as tox does.
//!
//! The install is made once in each sandbox. The tests then import the sources in place of the
//! installed copy, so that they meet each mutant with no new install.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::trial::Trial;
use crate::sandbox::Program;

/// Its path from the `site-packages` that it is in.
fn in_packages(path: &Path) -> Option<&Path> {
    let packages = path.ancestors().find(|it| it.ends_with("site-packages"))?;
    path.strip_prefix(packages).ok()
}

pub(super) fn is_installed(path: &Path) -> bool {
    in_packages(path).is_some()
}

pub(super) fn is_in_environment(path: &Path) -> bool {
    path.ancestors().any(|it| it.join("pyvenv.cfg").exists())
}

/// Whether it describes a package, which no mutant changes.
pub(super) fn is_metadata(path: &Path) -> bool {
    let text = path.to_string_lossy();
    regex::regex!(r"\.(dist-info|egg-info|egg-link)(/|$)|/_*version_*\.\w+$").is_match(&text)
}

pub(super) fn installs(program: &Program) -> bool {
    program
        .writes
        .iter()
        .any(|it| is_installed(it) && is_metadata(it))
}

/// The folders of the project that hold what was installed, from its root.
pub(super) fn import_roots(trial: &Trial) -> BTreeSet<PathBuf> {
    let mut roots = BTreeSet::new();
    let installed = Vec::from_iter(
        trial
            .writers
            .keys()
            .filter_map(|it| Some((it, in_packages(it)?))),
    );
    for (file, source) in &trial.catalog.sources {
        let file = Path::new(&**file);
        for (copy, module) in installed.iter().filter(|it| file.ends_with(it.1)) {
            let (text, marked) = (fs::read(copy), fs::read(trial.sandbox.root().join(file)));
            if text.is_ok_and(|text| text == source.bytes || marked.is_ok_and(|it| it == text)) {
                roots.extend(
                    file.ancestors()
                        .nth(module.iter().count())
                        .map(Path::to_owned),
                );
            }
        }
    }
    roots
}
