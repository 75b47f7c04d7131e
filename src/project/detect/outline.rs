//! Where the projects and the tests under one top are.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::files::walk;
use crate::language::Runtime;
use crate::language::paths::{self, SkipReason};

/// The files that make a folder a project of its own.
const MANIFESTS: [(Runtime, &str); 3] = [
    (Runtime::Node, "package.json"),
    (
        Runtime::Python,
        "pyproject.toml setup.py setup.cfg tox.ini pytest.ini manage.py requirements.txt Pipfile",
    ),
    (Runtime::Native, "CMakeLists.txt meson.build Makefile"),
];

/// Every path is from the top. Examples, docs, fixtures and what git ignores are left out.
#[derive(Default)]
pub(super) struct Outline {
    parts: BTreeMap<Runtime, BTreeSet<PathBuf>>,
    /// The test files, by the nearest project around them, or the top.
    tests: BTreeMap<(Runtime, PathBuf), Vec<PathBuf>>,
    /// Those that are the nearest around a source. The catalog's sources would give each shard or
    /// sample another command.
    with_sources: BTreeSet<(Runtime, PathBuf)>,
}

impl Outline {
    pub fn of(root: &Path) -> Self {
        let top = root.to_owned();
        let keep = move |entry: &ignore::DirEntry| {
            let path = entry.path().strip_prefix(&top).unwrap_or(entry.path());
            !entry.file_type().is_some_and(|it| it.is_dir())
                || paths::of_folder(&top, path).is_none_or(|it| it == SkipReason::Test)
        };
        let entries = walk::entries(
            root,
            |it| {
                let own_rules = it.standard_filters(false).git_ignore(true);
                own_rules.require_git(false).hidden(true)
            },
            keep,
        );
        let (mut outline, mut files) = (Self::default(), Vec::new());
        for entry in entries.filter(|it| it.file_type().is_some_and(|it| !it.is_dir())) {
            let file = entry.path().strip_prefix(root).unwrap_or(entry.path());
            let folder = file.parent().unwrap_or(file);
            for (runtime, names) in MANIFESTS {
                if names.split(' ').any(|it| file.ends_with(it))
                    && is_project(root, folder, runtime)
                {
                    outline
                        .parts
                        .entry(runtime)
                        .or_default()
                        .insert(folder.into());
                }
            }
            let language = crate::language::for_path(file);
            files.extend(language.map(|it| (it.runtime(), file.to_owned())));
        }
        for (runtime, file) in files {
            let is_part = |it: &&Path| {
                outline
                    .parts
                    .get(&runtime)
                    .is_some_and(|all| all.contains(*it))
            };
            let owner = file.ancestors().find(is_part).unwrap_or(Path::new(""));
            let (key, is_test) = ((runtime, owner.to_owned()), paths::is_test_in(root, &file));
            if is_test && !paths::supports_tests(&file) {
                outline.tests.entry(key).or_default().push(file);
            } else if !is_test && paths::of_file(&file).is_none() {
                outline.with_sources.insert(key);
            }
        }
        outline
    }

    /// The projects below the top, each before those inside it.
    pub fn parts(&self, runtime: Runtime) -> Vec<PathBuf> {
        Vec::from_iter(self.parts.get(&runtime).into_iter().flatten().cloned())
    }

    /// Whether this project, or one inside it, has a source file.
    pub fn has_sources(&self, runtime: Runtime, folder: &Path) -> bool {
        let next = self
            .with_sources
            .range((runtime, folder.to_owned())..)
            .next();
        next.is_some_and(|it| it.0 == runtime && it.1.starts_with(folder))
    }

    /// The test files of this project, or of the top, that are in no project inside it.
    pub fn own_tests(&self, runtime: Runtime, folder: &Path) -> &[PathBuf] {
        self.tests
            .get(&(runtime, folder.into()))
            .map_or(&[], |it| it)
    }

    pub fn has_own_tests(&self, runtime: Runtime, folder: &Path) -> bool {
        !self.own_tests(runtime, folder).is_empty()
    }
}

/// A manifest among tests is a fixture's, but a workspace may have a package that is called `tests`.
fn is_project(root: &Path, folder: &Path, runtime: Runtime) -> bool {
    let is_tests = |it: &Path| paths::of_folder(root, it).is_some();
    let may_be_tests = runtime == Runtime::Node && folder.components().count() > 1;
    let mut folders = folder.ancestors().skip(may_be_tests.into());
    !super::is_top(folder) && !folders.any(is_tests)
}
