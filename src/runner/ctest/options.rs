//! Finding the options that a project needs for its tests to be built.

use std::collections::BTreeMap;
use std::path::Path;

use regex::regex;

use super::lists::{Lists, Outline, Program};
use crate::runner::build_setup::is_main_test_option;

/// How many options are tried one by one.
const MAX_TRIES: usize = 40;
/// How many switches for all tests may lie one behind another.
const MAX_LEVELS: usize = 3;

pub(super) type Settings = BTreeMap<String, String>;

/// The fewest options to set beside `given`, and the project's outline with them.
pub(super) fn for_tests(top: &Path, given: &Settings) -> (Settings, Outline) {
    let mut lists = Lists::new(top);
    let mut read =
        |more: &Settings| lists.outline(given.iter().chain(more).map(|it| (&**it.0, &**it.1)));
    let (mut chosen, mut outline) = (Settings::new(), read(&Settings::new()));
    let doubtful = Vec::from_iter(
        outline
            .options
            .iter()
            .filter(|it| it.1.is_none())
            .map(|it| it.0.clone()),
    );
    for _ in 0..MAX_LEVELS {
        let is_main =
            |it: &&(String, _)| it.1 != Some(true) && is_main_test_option(&it.0, &outline.name);
        for option in Vec::from_iter(outline.options.iter().filter(is_main).map(flipped)) {
            let tried = Settings::from_iter(chosen.clone().into_iter().chain([option]));
            let other = read(&tried);
            // A name such as `DONT_BUILD_TESTS` has the same shape.
            if size(&other) >= size(&outline) {
                (chosen, outline) = (tried, other);
            }
        }
    }
    if outline.tests.is_empty() {
        let has_programs = !test_programs(&outline).is_empty();
        let is_for_tests = |name: &str| name.to_ascii_lowercase().contains("test");
        let mut others = outline.options.clone();
        others.retain(|it| !chosen.contains_key(&it.0) && !is_special(&it.0));
        others.retain(|it| is_for_tests(&it.0) || !has_programs);
        others.sort_by_key(|it| (!is_for_tests(&it.0), it.0.len()));
        for option in others.iter().take(MAX_TRIES) {
            let tried = Settings::from_iter(chosen.clone().into_iter().chain([flipped(option)]));
            let other = read(&tried);
            if !other.tests.is_empty() || !has_programs && !test_programs(&other).is_empty() {
                (chosen, outline) = (tried, other);
                break;
            }
        }
    }
    for name in Vec::from_iter(chosen.keys().filter(|it| !doubtful.contains(it)).cloned()) {
        let mut fewer = chosen.clone();
        fewer.remove(&name);
        let other = read(&fewer);
        let is_surely_needless = other
            .options
            .iter()
            .all(|it| it.0 != name || it.1.is_some());
        if is_surely_needless && size(&other) == size(&outline) {
            (chosen, outline) = (fewer, other);
        }
    }
    (chosen, outline)
}

fn size(outline: &Outline) -> (usize, usize, bool) {
    (
        outline.tests.len(),
        test_programs(outline).len(),
        !outline.enabled.is_empty(),
    )
}

fn flipped((name, is_on): &(String, Option<bool>)) -> (String, String) {
    (
        name.clone(),
        if *is_on == Some(true) { "OFF" } else { "ON" }.into(),
    )
}

/// Whether the name is of something that is not among the usual tests, whatever else it says.
fn is_special(name: &str) -> bool {
    let kinds = regex!(
        r"(?i)bench|fuzz|perf($|[^e])|speed|stress|demo|helper|valgrind|coverage|sanitiz|install|cuda"
    );
    kinds.is_match(name)
}

/// The programs that are named, placed or linked like tests. Those that only some machines build
/// count if there are no others.
pub(super) fn test_programs(outline: &Outline) -> Vec<&Program> {
    let test = regex!(r"(?i:(^|[^a-z]|unit|run|self|all)test|[^aehnorst]test|tests)|Test");
    let is_test = |it: &&Program| {
        let path = it.folder.join(&it.target);
        let path = path.to_string_lossy();
        (it.has_framework || test.is_match(&path))
            && !is_special(&path)
            && !path.contains("example")
    };
    let mut programs = Vec::from_iter(outline.programs.iter().filter(is_test));
    if programs.iter().any(|it| it.has_framework) {
        programs.retain(|it| it.has_framework);
    }
    if programs.iter().any(|it| it.is_certain) {
        programs.retain(|it| it.is_certain);
    }
    programs.dedup_by_key(|it| &it.target);
    programs
}
