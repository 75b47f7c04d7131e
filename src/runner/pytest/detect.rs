//! The command for a project that pytest tests, or that no other runner has claimed.

use std::path::{Path, PathBuf};

use regex::regex;

use super::ABOUT;
use crate::runner::detection::test_files;
use crate::runner::python::{Declared, Environment, TestCall, children, is_only_tooling};
use crate::runner::{Detected, text_of};

const MODULE: Option<&str> = Some("pytest");
const SHARED_SETTINGS: [&str; 3] = ["pyproject.toml", "setup.cfg", "tox.ini"];

pub(super) fn command(root: &Path) -> Option<Detected> {
    if let Some(declared) = Declared::find(root) {
        return declared.detected(root, MODULE);
    }
    (!is_only_tooling(root)).then_some(())?;
    let (call, settings) = (TestCall::new(["-m", "pytest"]), settings_in(root));
    let Some(first) = test_files(root, &["py"]).next() else {
        let by_settings = || call.detected(root, MODULE, settings?.as_ref());
        return doctests(root).or_else(by_settings);
    };
    call.detected(root, MODULE, &settings.map_or(first, PathBuf::from))
}

/// The file in `root` that has settings for pytest.
pub(in crate::runner) fn settings_in(root: &Path) -> Option<&'static str> {
    let own = (ABOUT.settings.iter().copied()).find(|it| root.join(it).exists());
    let mut shared = SHARED_SETTINGS.into_iter();
    own.or_else(|| shared.find(|it| text_of(&root.join(it)).contains("pytest")))
}

/// Whether a test file with this text uses pytest, or has tests that only pytest finds.
pub(in crate::runner) fn is_needed_by(text: &str) -> bool {
    regex!(r"(?mR)pytest|^(async )?def test|^class Test\w*(\((object)?\))?:").is_match(text)
}

/// For a project whose only tests are the examples in its docstrings and its README.
fn doctests(root: &Path) -> Option<Detected> {
    let has_examples = |it: &PathBuf| regex!(r"(?m)^\s*>>> ").is_match(&text_of(&root.join(it)));
    let relative = |it: PathBuf| Some(it.strip_prefix(root).ok()?.to_owned());
    let is_wanted = |it: &Path| {
        let name = it.file_name().unwrap_or_default().to_string_lossy();
        !regex!(r"^(\.|(node_modules|build|docs?|__pycache__|setup\.py)$)").is_match(&name)
            && !["pyvenv.cfg", "conda-meta"]
                .iter()
                .any(|mark| it.join(mark).exists())
            && !it.is_symlink()
    };
    let (mut open, mut files) = (vec![root.to_owned()], Vec::new());
    while let Some(folder) = open.pop() {
        for path in children(&folder).into_iter().filter(|it| is_wanted(it)) {
            match path.extension().is_some_and(|it| it == "py") {
                true => files.extend(relative(path).filter(has_examples)),
                false => open.extend(path.is_dir().then_some(path)),
            }
        }
    }
    files.sort();
    if files.is_empty() {
        // In Markdown the fence after an example would count as its output.
        files.extend(
            ["README.rst", "README.txt"]
                .map(PathBuf::from)
                .into_iter()
                .filter(has_examples),
        );
    }
    let (first, environment) = (files.first()?, Environment::of(root, MODULE));
    // Python's own doctest imports a file by its name alone, which suits no module of a package.
    let is_in_package = |it: &PathBuf| root.join(it).with_file_name("__init__.py").exists();
    let mut call = match environment.has("pytest") || files.iter().any(is_in_package) {
        true => TestCall::new(["-m", "pytest", "--doctest-modules"]),
        false => TestCall::new(["-m", "doctest"]),
    };
    call.words.extend(
        files
            .iter()
            .map(|it| crate::runner::as_operand(&it.to_string_lossy())),
    );
    Detected::tested_by(call.line(root, &environment), first.to_string_lossy())
}
