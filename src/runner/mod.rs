//! All that is known of each test runner, in one folder a runner.
//!
//! A folder holds the runner's [`Runner`] and the code that runs inside it. `javascript/` and
//! `python/` hold what the runners of one language share, and `probes/` what runs under any of them.

mod autotools;
mod ava;
mod bun;
mod catch2;
mod ctest;
mod django;
mod doctest;
mod googletest;
mod jasmine;
mod jest;
pub(crate) mod make;
mod meson;
mod mocha;
mod node_test;
mod pytest;
mod tap;
mod tape;
mod unittest;
mod uvu;
mod vitest;

mod build_failure;
mod build_setup;
mod build_steps;
mod detection;
mod interface;
mod javascript;
mod narrowing;
mod output;
mod programs;
mod python;

use std::path::Path;
use std::{fs, io};

use include_dir::{Dir, DirEntry, include_dir};

use crate::language::Runtime;
pub(crate) use build_failure::{Lack, lack_in};
pub(crate) use build_steps::{after_configure, before_test};
pub(crate) use detection::{Detected, on_path, text_of};
pub(crate) use interface::{About, Launch, Plugin, Runner, Worker};
pub(crate) use javascript::NODE_VALUE_FLAGS;
pub(crate) use narrowing::{Narrowing, Target, as_operand, is_path_operand};
pub(crate) use output::{Output, any_of, patterns};
pub(crate) use programs::{Announced, Ending, Framework, PassRule, TestProgram};
pub(crate) use python::{active_in_copy, lack as python_lack};

/// Where several could be detected in a project, the first is taken.
const RUNNERS: &[&dyn Runner] = &[
    &vitest::Vitest,
    &jest::Jest,
    &mocha::Mocha,
    &ava::Ava,
    &jasmine::Jasmine,
    &tap::Tap,
    &bun::Bun,
    &node_test::NodeTest,
    &uvu::Uvu,
    &tape::Tape,
    &django::Django,
    &unittest::Unittest,
    &pytest::Pytest,
    &ctest::CTest,
    &meson::Meson,
    &autotools::Autotools,
    &googletest::GoogleTest,
    &catch2::Catch2,
    &doctest::Doctest,
];

/// The file in the unpacked folder to which reporters append, as `workspace/test_run/results.rs` describes.
pub(crate) const RESULTS_FILE: &str = "test-results.jsonl";

/// A runner that a command starts.
#[derive(Clone, Copy)]
pub(crate) struct Recognised {
    pub runner: &'static dyn Runner,
    /// The index of its first argument among the command's words.
    pub arguments: usize,
}

pub(crate) fn all() -> impl Iterator<Item = &'static dyn Runner> + Clone {
    RUNNERS.iter().copied()
}

pub(crate) fn of(runtime: Runtime) -> impl Iterator<Item = &'static dyn Runner> {
    all().filter(move |it| it.about().runtime == runtime)
}

/// The runner that a command of these words starts.
pub(crate) fn recognise(words: &[String]) -> Option<Recognised> {
    words.first()?;
    all().find_map(|runner| {
        let arguments = runner.recognise(words)?;
        Some(Recognised { runner, arguments })
    })
}

/// The same for a command that starts in `folder`, where a script may show what it ends in.
pub(crate) fn recognise_in(words: &[String], folder: &Path) -> Option<Recognised> {
    recognise(words).or_else(|| {
        all().find_map(|runner| {
            let arguments = runner.recognise_script(words, folder)?;
            Some(Recognised { runner, arguments })
        })
    })
}

/// Whether a package of Node installs a runner under this name.
pub(crate) fn is_node_program(name: &str) -> bool {
    of(Runtime::Node).any(|it| it.about().programs.contains(&name))
}

/// The entries of one list of [`About`], from every runner.
pub(crate) fn every<T: Copy>(list: fn(&About) -> &'static [T]) -> impl Iterator<Item = T> + Clone {
    all().flat_map(move |it| list(it.about()).iter().copied())
}

/// The titles of the runners that `wanted` picks, for a message.
pub(crate) fn titles(wanted: impl Fn(&dyn Runner) -> bool) -> String {
    Vec::from_iter(all().filter(|it| wanted(*it)).map(|it| it.about().title)).join(", ")
}

/// Writes the code that runs inside the runners to `folder`, laid out as it is here.
/// A second call does nothing.
pub(crate) fn unpack(folder: &Path) -> io::Result<()> {
    static FILES: Dir = include_dir!("$CARGO_MANIFEST_DIR/src/runner");
    fn write(files: &Dir, folder: &Path) -> io::Result<()> {
        fs::create_dir_all(folder.join(files.path()))?;
        files.entries().iter().try_for_each(|entry| match entry {
            DirEntry::Dir(inner) => write(inner, folder),
            DirEntry::File(_) if entry.path().extension().is_some_and(|it| it == "rs") => Ok(()),
            DirEntry::File(file) => fs::write(folder.join(file.path()), file.contents()),
        })
    }
    let done = folder.join("unpacked");
    match done.exists() {
        true => Ok(()),
        false => write(&FILES, folder).and_then(|()| fs::write(done, "")),
    }
}

/// A path in the unpacked folder, as a word of a command.
fn path_in(folder: &Path, file: &str) -> String {
    folder.join(file).to_string_lossy().into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::shell::Invocation;

    #[test]
    fn each_way_to_start_a_runner_is_recognised() {
        for (line, expected) in [
            ("pytest-3 -q", Some(("pytest", 1))),
            (".venv/bin/python -B -m pytest -m slow", Some(("pytest", 4))),
            ("python3 -munittest discover", Some(("unittest", 2))),
            ("python3 /env/bin/pytest -q", Some(("pytest", 2))),
            ("coverage run --branch -m pytest", Some(("pytest", 5))),
            ("python -m coverage run -m unittest", Some(("unittest", 6))),
            ("./manage.py test loans", Some(("django", 2))),
            ("python -Wa -m django test", Some(("django", 5))),
            ("python manage.py migrate", None),
            ("tsx --test", Some(("node:test", 1))),
            (
                "node --expose-gc node_modules/jest/bin/jest.js",
                Some(("jest", 3)),
            ),
            ("node node_modules/.bin/_mocha", Some(("mocha", 2))),
            (
                "node node_modules/ava/entrypoints/cli.mjs",
                Some(("ava", 2)),
            ),
            ("bun --smol test", Some(("bun", 3))),
            ("bun run test", None),
            ("vitest run", Some(("vitest", 1))),
            ("meson test -C build", Some(("meson", 2))),
            ("meson compile", None),
            ("node jest.js", None),
            ("python run.py -m pytest", None),
            ("pytest-watch", None),
            ("node", None),
        ] {
            let found = recognise(&Invocation::from(line).argv);
            let found = found.map(|it| (it.runner.about().name, it.arguments));
            assert_eq!(found, expected, "{line}");
        }
    }
}
