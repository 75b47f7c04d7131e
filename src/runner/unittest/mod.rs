//! Python's own unittest.

use std::path::{Path, PathBuf};

use super::detection::test_files;
use super::python::{self, Declared, TestCall};
use super::{About, Detected, Launch, Narrowing, Output, Runner, Target, Worker, pytest, text_of};
use crate::language::Runtime;
use crate::shell::{Invocation, ShellCommand};

static ABOUT: About = About {
    output: Output {
        failed_test: r"^(?:FAIL|ERROR|UNEXPECTED SUCCESS): [^ \n]+ \(([^ \n]+)\)",
        not_a_test: r"_FailedTest",
        none_ran: r"^Ran 0 tests in ",
        some_ran: r"^Ran [1-9][0-9]* tests? in ",
        some_failed: r"^FAILED \(",
        assertion: r"^FAIL: ",
        load: r"Failed to import test module",
        failure_start: r"^={70}$",
        ..Output::NONE
    },
    value_flags: "-k",
    ..About::new("unittest", "unittest", Runtime::Python)
};

pub(super) struct Unittest;

impl Runner for Unittest {
    fn about(&self) -> &'static About {
        &ABOUT
    }

    fn recognise(&self, words: &[String]) -> Option<usize> {
        python::arguments_of("unittest", words)
    }

    fn detect(&self, root: &Path) -> Option<Detected> {
        if let Some(declared) = Declared::find(root) {
            (declared.runner != Some("pytest")).then_some(())?;
            return declared.detected(root, None);
        }
        (pytest::settings_in(root).is_none() && !python::is_only_tooling(root)).then_some(())?;
        let files = Vec::from_iter(test_files(root, &["py"]));
        let mut call = TestCall::new(["-m", "unittest", "discover"]);
        call.words.extend(discovery(root, &files)?);
        call.detected(root, None, &files[0])
    }

    fn select_files(&self, narrowing: &mut Narrowing, files: &[&str]) -> Option<()> {
        without_discovery(narrowing.command, narrowing.arguments);
        narrowing.run_only(files);
        Some(())
    }

    fn select_target(&self, narrowing: &mut Narrowing, target: Target) -> Option<()> {
        let patterns = match target.file {
            None => vec![target.text.to_owned()],
            Some(file) => {
                // What comes before a module's name depends on the folder that discovery starts from.
                let module = Path::new(file).file_stem()?.to_str()?;
                let name = module.to_owned() + &target.text[file.len()..].replace("::", ".");
                let name = name.replace('[', "[[]");
                // Without a star, the pattern would match any part of a name.
                vec![
                    format!("{name}.*"),
                    format!("*.{name}.*"),
                    format!("*{name}"),
                ]
            }
        };
        (narrowing.command).add(patterns.iter().flat_map(|it| ["-k", it]));
        Some(())
    }

    fn with_reporter(&self, test: &Invocation, folder: &Path) -> Option<Invocation> {
        let mut command = test.clone();
        // The module's name may share a word with `-m`.
        let module = &mut command.argv[self.recognise(&test.argv)? - 1];
        *module = module.strip_suffix(ABOUT.name)?.to_owned() + "mutgrade_unittest_reporter";
        Some(python::with_path(
            command,
            folder,
            &["python/shared", "unittest/reporter"],
        ))
    }

    fn worker(&self) -> Option<&dyn Worker> {
        Some(self)
    }
}

impl Worker for Unittest {
    fn launch(&self, test: &Invocation, folder: &Path) -> Result<Launch, String> {
        python::launch(ABOUT.name, test, folder)
    }
}

/// The arguments with which unittest finds every test of these files, if there are such.
fn discovery(root: &Path, files: &[PathBuf]) -> Option<Vec<String>> {
    let mut tests = Vec::new();
    let mut uses_unittest = false;
    for file in files {
        let (text, name) = (text_of(&root.join(file)), file.file_name()?.to_str()?);
        if pytest::is_needed_by(&text) {
            return None;
        }
        uses_unittest |= text.contains("unittest");
        if name.starts_with("test") || name.ends_with("_test.py") {
            tests.push((file.parent()?, name));
        }
    }
    uses_unittest.then_some(())?;
    // Discovery enters only packages, so a plain folder of tests has to be named.
    let is_package = |it: &Path| it != "" && root.join(it).join("__init__.py").exists();
    let mut starts = tests
        .iter()
        .map(|(folder, _)| folder.ancestors().find(|it| !is_package(it)));
    let start = starts.next()??;
    starts.all(|it| it == Some(start)).then_some(())?;
    let mut arguments = Vec::new();
    if start != "" {
        arguments.extend(["-s".into(), start.to_string_lossy().into_owned()]);
    }
    if !tests.iter().all(|(_, name)| name.starts_with("test")) {
        arguments.extend(["-p", "*test*.py"].map(String::from));
    }
    Some(arguments)
}

/// Takes out the words that choose unittest's tests. The tests still find what discovery would
/// have let them import.
fn without_discovery(command: &mut ShellCommand, arguments: usize) {
    let is_discovery = command.has("discover");
    let mut words = command.words.split_off(arguments).into_iter();
    let (mut start, mut top) = (None, None);
    while let Some(word) = words.next() {
        let (flag, value) = word
            .split_once('=')
            .map_or((&*word, None), |it| (it.0, Some(it.1)));
        let mut value = || value.map(str::to_owned).or_else(|| words.next());
        match flag {
            "discover" => {}
            "-s" | "--start-directory" => start = value(),
            "-t" | "--top-level-directory" => top = value(),
            "-p" | "--pattern" => drop(value()),
            "-k" | "--durations" => command
                .words
                .extend([flag.to_owned()].into_iter().chain(value())),
            _ if flag.starts_with('-') => command.words.push(word.clone()),
            _ if is_discovery => start = start.or(Some(word.clone())),
            _ => {}
        }
    }
    let path = |folder| format!("PYTHONPATH=\"$PWD\"/{folder}\"${{PYTHONPATH:+:$PYTHONPATH}}\"");
    command.assignments.extend(top.or(start).map(path));
}
