//! What only the whole project says of a C file: whether a `.h` is one, and whether it is merely
//! part of a Python or Node package.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use rayon::prelude::*;

use super::walk::{self, Start};
use crate::error::Result;
use crate::language::headers::{self, Includer};
use crate::language::paths::{self, SkipReason};
use crate::language::{Language, Runtime};

/// With one of these and tests in C or C++, a folder builds and tests its C by itself.
const BUILD_FILES: [&str; 8] = [
    "CMakeLists.txt",
    "meson.build",
    "configure",
    "configure.ac",
    "Makefile",
    "makefile",
    "GNUmakefile",
    "Makefile.am",
];

#[derive(Default)]
pub(super) struct CFiles {
    headers: HashSet<String>,
    /// The folders of Python and Node packages that have no build and tests of their own for C.
    packages: Vec<String>,
}

impl CFiles {
    pub fn may_be_c(path: &str) -> bool {
        headers::is_c_source(path) || headers::is_header(path)
    }

    pub fn of(root: &Path) -> Result<Self> {
        let mut found = walk::source_files(root, Start::Root(Vec::new()))?;
        let tests = found.iter().filter(|it| *it.1 == Some(SkipReason::Test));
        for folder in Vec::from_iter(tests.map(|it| it.0.clone())) {
            let inner = walk::source_files(root, Start::Tests(Path::new(&folder)))?;
            found.extend(inner.into_keys().map(|it| (it, Some(SkipReason::Test))));
        }
        found.retain(|path, _| !path.ends_with('/'));
        for (path, reason) in &mut found {
            *reason = reason.or_else(|| paths::of_file(Path::new(path)));
        }
        let native = Vec::from_iter(found.iter().filter(|it| Runtime::Native.runs(it.0)));
        let has_c = native.iter().any(|it| headers::is_c_source(it.0));
        let includers: Vec<_> = (native.par_iter().filter(|_| has_c))
            .map(|(path, reason)| {
                let text = super::read(root, path).unwrap_or_default();
                Includer::new(path, reason.is_none(), &text)
            })
            .collect();

        let is_script = |path| Runtime::of(path).is_some_and(|it| it != Runtime::Native);
        let scripts = found.iter().filter(|it| it.1.is_none() && is_script(it.0));
        let mut packages = BTreeSet::from_iter(scripts.flat_map(|it| folders(it.0)));
        // Tests deeper down may be those of a library that the package only bundles.
        let is_test = |it: &(&String, &Option<SkipReason>)| *it.1 == Some(SkipReason::Test);
        let tests = native.iter().filter(|it| is_test(it));
        let tested = HashSet::<_>::from_iter(tests.filter_map(|it| tested_folder(it.0)));
        let has_script_tests = found.iter().any(|it| is_test(&it) && is_script(it.0));
        let builds = |folder| (BUILD_FILES.iter()).any(|it| root.join(folder).join(it).exists());
        packages.retain(|it| match is_package(&root.join(it)) {
            true => !(tested.contains(it) && builds(*it)),
            false => it.is_empty() && has_script_tests && tested.is_empty() && !builds(*it),
        });
        Ok(Self {
            headers: headers::of_c(&includers)
                .into_iter()
                .map(Into::into)
                .collect(),
            packages: packages.into_iter().map(Into::into).collect(),
        })
    }

    /// C, if this file is in it.
    pub fn language(&self, path: &str) -> Option<&'static Language> {
        (headers::is_c_source(path) || self.headers.contains(path)).then(headers::c)
    }

    /// Whether this is C in a Python or Node package. Its tests load an extension that was built
    /// when the package was installed, and so would see no mutant.
    pub fn is_extension(&self, path: &str) -> bool {
        let is_package = |folder: &str| self.packages.iter().any(|it| it == folder);
        self.language(path).is_some() && folders(path).any(is_package)
    }
}

/// A project in any language may have a `pyproject.toml` for its tools' settings.
fn is_package(folder: &Path) -> bool {
    let table = regex::regex!(r"(?m)^\W*\[(project|build-system|tool\.(poetry|flit))\b");
    let settings = super::read(folder, "pyproject.toml").unwrap_or_default();
    table.is_match(&String::from_utf8_lossy(&settings))
        || ["package.json", "setup.py"]
            .iter()
            .any(|it| folder.join(it).exists())
}

/// The folder that holds this test, or the outermost folder of tests around it.
fn tested_folder(test: &str) -> Option<&str> {
    folders(test).find(|it| !paths::is_test(&Path::new(it).join("_")))
}

/// The folders above a file, from its own up to the root, whose path is empty.
fn folders(path: &str) -> impl Iterator<Item = &str> {
    let ends = path.rmatch_indices('/').map(|it| it.0).chain([0]);
    ends.map(|end| &path[..end])
}
