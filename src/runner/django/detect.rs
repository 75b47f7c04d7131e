//! The command for a Django project, or for a reusable app with settings for its tests.

use std::path::{Path, PathBuf};

use regex::regex;

use super::{ABOUT, runs_tests};
use crate::runner::detection::test_files;
use crate::runner::python::{Declared, Environment, TestCall, children};
use crate::runner::{Detected, pytest, text_of};

const MODULE: Option<&str> = Some("django");
const SCRIPTS: [&str; 5] = [
    "runtests.py",
    "run_tests.py",
    "tests/runtests.py",
    "tests/run_tests.py",
    "quicktest.py",
];
const TEST_SETTINGS: [&str; 4] = [
    "tests/settings.py",
    "tests/test_settings.py",
    "test_settings.py",
    "testproject/settings.py",
];
/// A `manage.py` in one of these belongs to a demonstration.
const EXAMPLES: [&str; 5] = ["example", "demo", "doc", "sample", "sandbox"];

pub(super) fn command(root: &Path) -> Option<Detected> {
    if let Some(declared) = Declared::find(root) {
        (declared.runner == Some(ABOUT.name)).then_some(())?;
        return declared.detected(root, MODULE);
    }
    let (call, evidence) = by_script(root)
        .or_else(|| by_manage(root))
        .or_else(|| by_settings(root))?;
    if prefers_pytest(root) {
        let call = TestCall::new(["-m", "pytest", "--ds", &settings_for_pytest(root)?]);
        return call.detected(root, Some("pytest"), &evidence);
    }
    call.detected(root, MODULE, &evidence)
}

/// The module of settings that pytest-django has to be told, where only `manage.py` names it.
fn settings_for_pytest(root: &Path) -> Option<String> {
    let named = regex!(r#"DJANGO_SETTINGS_MODULE["']\s*,\s*["']([\w.]+)["']"#);
    let module = named.captures(&text_of(&root.join("manage.py")))?[1].to_owned();
    let is_told =
        is_set_up_for_pytest(root) || std::env::var_os("DJANGO_SETTINGS_MODULE").is_some();
    (!is_told && Environment::of(root, Some("pytest")).has("pytest_django")).then_some(module)
}

fn by_script(root: &Path) -> Option<(TestCall, PathBuf)> {
    let script = SCRIPTS
        .into_iter()
        .find(|it| runs_tests(&text_of(&root.join(it))))?;
    Some((TestCall::new([script]), script.into()))
}

/// Django looks for tests from the folder where it starts.
fn by_manage(root: &Path) -> Option<(TestCall, PathBuf)> {
    let has_manage = |it: &PathBuf| text_of(&root.join(it).join("manage.py")).contains("django");
    let inner = children(root)
        .into_iter()
        .filter_map(|it| Some(PathBuf::from(it.file_name()?)));
    let is_example = |it: &PathBuf| {
        EXAMPLES
            .iter()
            .any(|name| it.to_string_lossy().starts_with(name))
    };
    let holds_the_tests = |it: &PathBuf| test_files(root, &["py"]).all(|file| file.starts_with(it));
    let folder = Some(PathBuf::new()).filter(has_manage);
    let folder = folder.or_else(|| {
        inner
            .filter(|it| !is_example(it) && has_manage(it))
            .find(holds_the_tests)
    })?;
    let (mut call, evidence) = (
        TestCall::new(["manage.py", "test"]),
        folder.join("manage.py"),
    );
    call.folder = folder;
    Some((call, evidence))
}

fn by_settings(root: &Path) -> Option<(TestCall, PathBuf)> {
    let file = TEST_SETTINGS
        .into_iter()
        .find(|it| text_of(&root.join(it)).contains("INSTALLED_APPS"))?;
    let module = file.trim_end_matches(".py").replace('/', ".");
    Some((
        TestCall::new(["-m", "django", "test", "--settings", &module]),
        file.into(),
    ))
}

fn prefers_pytest(root: &Path) -> bool {
    let needs_it = regex!(r"(?m)^\s*(import|from) pytest|^(async )?def test_");
    let texts = Vec::from_iter(test_files(root, &["py"]).map(|it| text_of(&root.join(it))));
    let found = |pattern: &'static regex::Regex| {
        let all = texts.iter().flat_map(|it| pattern.captures_iter(it));
        all.filter_map(|it| Some(it.get(1)?.as_str()))
    };
    // A class with no base is pytest's, unless it is mixed into another.
    let bases = found(regex!(r"(?m)^\s*class \w+\(([^)]*)\)"));
    let bases = bases.flat_map(|it| it.split([',', '.']).map(str::trim));
    let bases = std::collections::HashSet::<_>::from_iter(bases);
    is_set_up_for_pytest(root)
        || texts.iter().any(|it| needs_it.is_match(it))
        || found(regex!(r"(?m)^class (Test\w*):")).any(|it| !bases.contains(it))
}

fn is_set_up_for_pytest(root: &Path) -> bool {
    let in_settings = regex!(
        r"(?mi)^\[(tool[.:])?pytest.*\n(([^\[\n].*)?\n)*([^\[#\n].*)?(DJANGO_SETTINGS_MODULE|--ds\b)"
    );
    let in_conftest = regex!(r"DJANGO_SETTINGS_MODULE|settings\.configure\(");
    let files =
        pytest::settings_in(root)
            .into_iter()
            .chain(["pyproject.toml", "setup.cfg", "tox.ini"]);
    files
        .into_iter()
        .any(|it| in_settings.is_match(text_of(&root.join(it)).trim_start_matches('\u{feff}')))
        || ["conftest.py", "tests/conftest.py"]
            .iter()
            .any(|it| in_conftest.is_match(&text_of(&root.join(it))))
}
