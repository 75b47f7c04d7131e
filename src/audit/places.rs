//! Where the tests that ran are written.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use regex::Regex;

use super::source::{ANY, INSIDE, TestFile};
use crate::catalog::{self, Catalog};
use crate::language;
use crate::language::Runtime;
use crate::language::paths::{self, Reason};
use crate::workspace::ListedTest;

/// A file, and a test among those written in it.
pub(super) type Place = (usize, usize);

pub(super) struct Places {
    pub files: Vec<TestFile>,
    /// For each test that ran, the definitions that fit it best. Nearly always there is one.
    pub candidates: Vec<Vec<Place>>,
}

/// The titles that are written in some files.
#[derive(Default)]
struct Titles<'a> {
    /// By their last part.
    fixed: HashMap<&'a str, Vec<(&'a str, Place)>>,
    /// Each with the length of its fixed parts.
    open: Vec<(Regex, usize, Place)>,
}

impl Places {
    /// A file that cannot be read is passed to `warn`, and its tests have no place.
    pub fn find(root: &Path, catalog: &Catalog, tests: &[ListedTest], warn: &dyn Fn(&str)) -> Self {
        let mut paths: BTreeSet<_> = tests
            .iter()
            .filter_map(file_of)
            .map(str::to_owned)
            .collect();
        let is_compiled = catalog.sources.values().any(|it| it.language.is_compiled());
        if is_compiled {
            paths.extend(compiled_tests(root));
        }
        let read = |path: &String| {
            let file = catalog::read_source(root, path).and_then(|it| TestFile::parse(path, it));
            let complain = |error: &crate::Error| {
                warn(&format!(
                    "its assertions are not audited: {}",
                    error.message()
                ));
            };
            file.inspect_err(complain).ok()?
        };
        paths.retain(|it| language::for_path(Path::new(it)).is_some() && root.join(it).is_file());
        let files: Vec<_> = paths.iter().filter_map(read).collect();
        let by_path: HashMap<_, _> = files.iter().map(|it| &*it.path).zip(0..).collect();
        let mut titles = HashMap::new();
        let mut locate = |test: &ListedTest| {
            let file = file_of(test).and_then(|it| by_path.get(it).copied());
            match (file, test.line) {
                (Some(file), Some(line)) => {
                    let found: Option<usize> = TestFile::test_on_line(&files[file], line);
                    Vec::from_iter(found.map(|it| (file, it)))
                }
                (None, _) if !is_compiled => Vec::new(),
                _ => {
                    let within = file.map_or(0..files.len(), |it| it..it + 1);
                    let titles = titles
                        .entry(file)
                        .or_insert_with(|| Titles::of(&files, within));
                    let found = titles.fitting(&test.name);
                    match found.is_empty() && file.is_none() {
                        true => program(&files, titles, &test.name),
                        false => found,
                    }
                }
            }
        };
        let candidates = tests.iter().map(&mut locate).collect();
        Self { files, candidates }
    }

    pub fn of(&self, test: usize) -> Option<Place> {
        match self.candidates[test][..] {
            [only] => Some(only),
            _ => None,
        }
    }
}

/// The file that the runner gives, or the one that the name starts with.
pub(super) fn file_of(test: &ListedTest) -> Option<&str> {
    let in_name = || Some(test.name.split_once(INSIDE)?.0);
    test.file.as_deref().or_else(in_name)
}

/// The `main` of the file that is named like a program which is itself the test.
fn program(files: &[TestFile], titles: &Titles, name: &str) -> Vec<Place> {
    let mut mains = titles.fitting("main");
    mains.retain(|it| Path::new(&files[it.0].path).file_stem() == Some(name.as_ref()));
    mains
}

/// A test program does not say where its tests are, so these are the files that may hold them.
fn compiled_tests(root: &Path) -> Vec<String> {
    let top = root.to_owned();
    let mut walk = ignore::WalkBuilder::new(root);
    walk.require_git(false).filter_entry(move |entry| {
        let path = entry.path().strip_prefix(&top).unwrap_or(entry.path());
        let is_folder = entry.file_type().is_some_and(|it| it.is_dir());
        !is_folder || matches!(paths::of_folder(&top, path), None | Some(Reason::Test))
    });
    let found = walk.build().flatten().filter_map(|entry| {
        let path = entry.path().strip_prefix(root).ok()?;
        let is_wanted = Runtime::Native.runs(path) && paths::is_test(path);
        Some(path.to_str().filter(|_| is_wanted)?.to_owned())
    });
    found.collect()
}

fn last_part(title: &str) -> &str {
    title.rsplit(INSIDE).next().unwrap_or(title)
}

impl<'a> Titles<'a> {
    fn of(files: &'a [TestFile], within: std::ops::Range<usize>) -> Self {
        let mut titles = Self::default();
        for file in within {
            for (at, test) in files[file].outline.tests.iter().enumerate() {
                let (title, place) = (&*test.title, (file, at));
                if !title.contains(ANY) {
                    let namesakes = titles.fixed.entry(last_part(title)).or_default();
                    namesakes.push((title, place));
                    continue;
                }
                let parts = Vec::from_iter(title.split(ANY).map(regex::escape));
                let pattern = Regex::new(&format!("(?s)(^|{INSIDE}){}$", parts.join(".*")));
                let length = title.len() - title.matches(ANY).count();
                titles
                    .open
                    .extend(pattern.ok().map(|it| (it, length, place)));
            }
        }
        titles
    }

    /// A name may start with more than is written around its test, and end in the number of a namesake.
    fn fitting(&self, name: &str) -> Vec<Place> {
        let numbered = name.rsplit_once(" #");
        let numbered = numbered.and_then(|(bare, number)| Some((bare, number.parse().ok()?)));
        let (bare, number): (_, usize) = match numbered {
            Some(numbered) if !self.fixed.contains_key(last_part(name)) => numbered,
            _ => (name, 1),
        };
        let fixed = self.fixed.get(last_part(bare)).into_iter().flatten();
        let is_end = |title| {
            bare.strip_suffix(title)
                .is_some_and(|it| it.is_empty() || it.ends_with(INSIDE))
        };
        let fixed = best(fixed.filter(|it| is_end(it.0)).map(|it| (it.0.len(), it.1)));
        let is_one_file = fixed.windows(2).all(|it| it[0].0 == it[1].0);
        match fixed.get(number.saturating_sub(1)) {
            Some(place) if is_one_file => vec![*place],
            _ if !fixed.is_empty() => fixed,
            _ => {
                let open = self
                    .open
                    .iter()
                    .filter(|it| it.0.is_match(name) || it.0.is_match(bare));
                best(open.map(|it| (it.1, it.2)))
            }
        }
    }
}

fn best(scored: impl Iterator<Item = (usize, Place)>) -> Vec<Place> {
    let scored = Vec::from_iter(scored);
    let top = scored.iter().map(|it| it.0).max();
    let winners = scored.into_iter().filter(|it| Some(it.0) == top);
    winners.map(|it| it.1).collect()
}
