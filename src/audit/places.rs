//! Where the tests that ran are written.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use crate::catalog::{self, Catalog};
use crate::error::Error;
use crate::files::walk;
use crate::language::paths::{self, SkipReason};
use crate::language::{self, Runtime};
use crate::suite::{Place, TestFile, TestId, Titles};
use crate::workspace::ListedTest;

pub(super) struct Places {
    pub files: Vec<TestFile>,
    /// For each test that ran, the definitions that fit it best. Nearly always there is one.
    pub candidates: Vec<Vec<Place>>,
}

impl Places {
    /// A file that cannot be read is passed to `warn`, and its tests have no place.
    pub fn find(root: &Path, catalog: &Catalog, tests: &[ListedTest], warn: &dyn Fn(&str)) -> Self {
        let named = tests.iter().filter_map(file_of);
        let mut paths = BTreeSet::from_iter(named.map(str::to_owned));
        let is_compiled = catalog.sources.values().any(|it| it.language.is_compiled());
        if is_compiled {
            paths.extend(compiled_tests(root));
        }
        paths.retain(|it| is_code(it) && root.join(it).is_file());
        let complain =
            |it: &Error| warn(&format!("its assertions are not audited: {}", it.message()));
        let read = |path: &String| {
            let bytes = catalog::read_source(root, path)
                .inspect_err(complain)
                .ok()?;
            TestFile::new(path, bytes).filter(|it| it.error().map(complain).is_none())
        };
        let files = Vec::from_iter(paths.iter().filter_map(read));
        let by_path: HashMap<_, _> = files.iter().map(|it| &*it.path).zip(0usize..).collect();
        let mut titles = HashMap::new();
        let locate = |test: &ListedTest| {
            let file = file_of(test).and_then(|it| by_path.get(it).copied());
            if let (Some(file), Some(line)) = (file, test.line) {
                return Vec::from_iter(files[file].test_on_line(line).map(|it| (file, it)));
            } else if file.is_none() && !is_compiled {
                return Vec::new();
            }
            let titles = titles
                .entry(file)
                .or_insert_with(|| titles_in(&files, file));
            let mut found = titles.fitting(&test.name);
            if found.is_empty() && file.is_none() {
                // A whole program may be the test. It is then named like the file with its `main`.
                let name = Some((*test.name).as_ref());
                found = titles.fitting(&TestId::new("main"));
                found.retain(|it| Path::new(&files[it.0].path).file_stem() == name);
            }
            found
        };
        let candidates = tests.iter().map(locate).collect();
        Self { files, candidates }
    }

    /// The file and the line of a test that ran, if just one definition fits it.
    pub fn of(&self, test: usize) -> Option<(&str, usize)> {
        let [(file, test)] = self.candidates[test][..] else {
            return None;
        };
        let file = &self.files[file];
        Some((
            &file.path,
            file.line_of(file.outline().tests[test].span.start),
        ))
    }
}

fn is_code(path: &str) -> bool {
    language::for_path(Path::new(path)).is_some()
}

/// The file that the runner gives, or the one that the name starts with.
pub(super) fn file_of(test: &ListedTest) -> Option<&str> {
    test.file.as_deref().or_else(|| test.name.file(is_code))
}

/// The titles in the file with this index, or in all of `files`.
fn titles_in(files: &[TestFile], only: Option<usize>) -> Titles<'_> {
    let mut titles = Titles::default();
    for file in only.map_or(0..files.len(), |it| it..it + 1) {
        for (at, test) in files[file].outline().tests.iter().enumerate() {
            titles.add(&test.title, (file, at));
        }
    }
    titles
}

/// A test program does not say where its tests are, so these are the files that may hold them.
fn compiled_tests(root: &Path) -> Vec<String> {
    let top = root.to_owned();
    let is_own = move |entry: &ignore::DirEntry| {
        let path = entry.path().strip_prefix(&top).unwrap_or(entry.path());
        let is_folder = entry.file_type().is_some_and(|it| it.is_dir());
        !is_folder || matches!(paths::of_folder(&top, path), None | Some(SkipReason::Test))
    };
    let found = walk::entries(root, |it| it.require_git(false), is_own).filter_map(|entry| {
        let path = entry.path().strip_prefix(root).ok()?;
        let is_wanted = Runtime::Native.runs(path) && paths::is_test(path);
        Some(path.to_str().filter(|_| is_wanted)?.to_owned())
    });
    found.collect()
}
