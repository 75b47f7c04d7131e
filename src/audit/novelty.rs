//! Which tests were written after a git revision.

use std::collections::{HashMap, HashSet};

use super::places::{Places, file_of};
use crate::catalog::Revision;
use crate::suite::{Definition, Place, TestFile};
use crate::workspace::ListedTest;

/// For each of `tests`, whether it is new. One that was only edited or moved is not.
pub(super) fn new_tests(revision: &Revision, tests: &[ListedTest], places: &Places) -> Vec<bool> {
    let is_code = |path: &&str| crate::language::for_path(path.as_ref()).is_some();
    let read = |path| Some((path, TestFile::new(path, revision.read(path)?)?));
    let changed = revision.changed_files().filter(is_code);
    let before: HashMap<_, _> = changed.filter_map(read).collect();
    let (mut old_texts, mut old_classes) = (HashSet::new(), HashSet::new());
    for file in before.values() {
        old_texts.extend(file.outline().tests.iter().map(|it| bare_text(file, it)));
        old_classes.extend(file.outline().classes.iter().map(|it| &*it.label));
    }

    let (mut new_places, mut new_classes) = (HashSet::<Place>::new(), HashSet::new());
    let files = places.files.iter().enumerate();
    for (index, file) in files.filter(|it| !revision.is_unchanged(&it.1.path)) {
        let mut old_titles = HashMap::<_, usize>::new();
        let old = before.get(&*file.path).map(TestFile::outline);
        for test in old.iter().flat_map(|it| &it.tests) {
            *old_titles.entry(&test.title).or_default() += 1;
        }
        let tests = &file.outline().tests;
        let mut was_there = |test: usize| {
            let count = old_titles.get_mut(&tests[test].title);
            count.filter(|it| **it > 0).map(|it| *it -= 1).is_some()
        };
        // Of several namesakes, those whose text has not changed are the old ones.
        let (kept, others): (Vec<_>, Vec<_>) =
            (0..tests.len()).partition(|it| old_texts.contains(&bare_text(file, &tests[*it])));
        kept.into_iter().for_each(|it| _ = was_there(it));
        let added = others.into_iter().filter(|it| !was_there(*it));
        new_places.extend(added.map(|it| (index, it)));
        let classes = file.outline().classes.iter().map(|it| &*it.label);
        new_classes.extend(classes.filter(|it| !old_classes.contains(it)));
    }
    let is_new = |(test, candidates): (&ListedTest, &Vec<Place>)| {
        candidates.iter().any(|it| new_places.contains(it))
            || candidates.is_empty() && file_of(test).is_some_and(|it| !revision.has(it))
            || test.name.class().is_some_and(|it| new_classes.contains(it))
    };
    tests.iter().zip(&places.candidates).map(is_new).collect()
}

/// The text of a test without its spaces, which a move or a reformatting leaves as it is.
fn bare_text(file: &TestFile, test: &Definition) -> Vec<u8> {
    let mut text = file.text(&test.span).to_vec();
    text.retain(|it| !it.is_ascii_whitespace());
    text
}
