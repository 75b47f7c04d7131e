//! Which tests were written after a git revision.

use std::collections::{HashMap, HashSet};

use super::places::{Place, Places, file_of};
use super::source::TestFile;
use crate::catalog::Revision;
use crate::workspace::ListedTest;

/// For each of `tests`, whether it is new. One that was only edited or moved is not.
pub(super) fn new_tests(revision: &Revision, tests: &[ListedTest], places: &Places) -> Vec<bool> {
    let parse = |path: &str| TestFile::parse(path, revision.read(path)?).ok()?;
    let is_code = |path: &&str| crate::language::for_path(path.as_ref()).is_some();
    let changed = revision.changed_files().filter(is_code);
    let before: HashMap<_, _> = changed.filter_map(|it| Some((it, parse(it)?))).collect();
    let texts = |file| (0..TestFile::test_count(file)).map(move |it| text(file, it));
    let old_texts: HashSet<_> = before.values().flat_map(texts).collect();
    let old_classes: HashSet<_> = before.values().flat_map(|it| &it.outline.classes).collect();

    let (mut fresh, mut fresh_classes) = (HashSet::<Place>::new(), HashSet::new());
    for (index, file) in places.files.iter().enumerate() {
        if revision.is_unchanged(&file.path) {
            continue;
        }
        let mut old_titles = HashMap::<_, usize>::new();
        for test in before
            .get(&*file.path)
            .iter()
            .flat_map(|it| &it.outline.tests)
        {
            *old_titles.entry(&test.title).or_default() += 1;
        }
        // Of several namesakes, those whose text has not changed are the old ones.
        let (kept, others): (Vec<_>, Vec<_>) =
            (0..file.test_count()).partition(|it| old_texts.contains(&text(file, *it)));
        let mut was_there = |test: usize| {
            let count = old_titles.get_mut(&file.outline.tests[test].title);
            count.filter(|it| **it > 0).map(|it| *it -= 1).is_some()
        };
        kept.into_iter().for_each(|it| _ = was_there(it));
        fresh.extend(
            others
                .into_iter()
                .filter(|it| !was_there(*it))
                .map(|it| (index, it)),
        );
        let classes = file.outline.classes.iter();
        fresh_classes.extend(
            classes
                .filter(|it| !old_classes.contains(it))
                .map(|it| &**it),
        );
    }
    let is_new = |(test, candidates): (&ListedTest, &Vec<Place>)| {
        let is_in_new_file = |path| !revision.has(path);
        let name = test.name.split('[').next().unwrap_or_default();
        let class = name.rsplit(['.', ':']).filter(|it| !it.is_empty()).nth(1);
        candidates.iter().any(|it| fresh.contains(it))
            || candidates.is_empty() && file_of(test).is_some_and(is_in_new_file)
            || class.is_some_and(|it| fresh_classes.contains(it))
    };
    tests.iter().zip(&places.candidates).map(is_new).collect()
}

/// What is left of a test after a move or a reformatting.
fn text(file: &TestFile, test: usize) -> Vec<u8> {
    let mut text = file.bytes[file.outline.tests[test].span.clone()].to_vec();
    text.retain(|it| !it.is_ascii_whitespace());
    text
}
