//! Reads JUnit XML, in the dialects that test runners write.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use crate::error::{Error, Result};
use crate::runner;
use crate::suite::{TestId, TestStatus};

const MAX_BYTES: u64 = 256 << 20;
const MAX_DEPTH: usize = 100;

/// A test that a runner has reported.
#[derive(Clone, Debug)]
pub(crate) struct Case {
    /// With the names of the suites around it.
    pub name: TestId,
    pub outcome: TestStatus,
    /// The values of its `requirement` properties.
    pub tags: Vec<String>,
}

impl Case {
    pub fn new(name: TestId, outcome: TestStatus) -> Self {
        let tags = Vec::new();
        Self {
            name,
            outcome,
            tags,
        }
    }
}

/// The file at `path` from `root`, or the `.xml` files of that folder.
pub(crate) fn files(root: &Path, path: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in walkdir::WalkDir::new(root.join(path)).sort_by_file_name() {
        let entry = entry.map_err(|it| it.into_io_error().unwrap_or(ErrorKind::Other.into()));
        let entry = entry.map_err(|cause| Error::unreadable(path, &cause))?;
        let extension = entry.path().extension();
        let is_xml = extension.is_some_and(|it| it.eq_ignore_ascii_case("xml"));
        if !entry.path().is_dir() && (is_xml || entry.depth() == 0) {
            files.push(entry.into_path());
        }
    }
    if files.is_empty() {
        let message = format!("{} holds no .xml file", path.display());
        return Err(Error::usage(
            message,
            "run the tests with a JUnit reporter first",
        ));
    }
    Ok(files)
}

/// The tests in these files, which messages name from `root`.
pub(crate) fn read(root: &Path, files: &[PathBuf]) -> Result<Vec<Case>> {
    let mut cases = Vec::new();
    for file in files {
        let shown = file.strip_prefix(root).unwrap_or(file);
        let bytes = super::read_bounded(file, shown, MAX_BYTES)?;
        cases.extend(
            parse(&String::from_utf8_lossy(&bytes)).map_err(|(line, cause)| {
                Error::usage(
                    format!("{}:{line}: this is not JUnit XML: {cause}", shown.display()),
                    "give the file that the runner's JUnit reporter wrote, after the run has ended",
                )
            })?,
        );
    }
    Ok(cases)
}

/// An error gives the line and the cause.
fn parse(xml: &str) -> Result<Vec<Case>, (usize, String)> {
    let xml = xml.trim_start_matches('\u{feff}');
    let (mut reader, mut tree) = (Reader::from_str(xml), Tree::default());
    reader.config_mut().expand_empty_elements = true;
    reader.config_mut().allow_dangling_amp = true;
    let cause = loop {
        match reader.read_event() {
            Ok(Event::Start(_)) if tree.open.len() == MAX_DEPTH => {
                break format!("it nests more than {MAX_DEPTH} elements");
            }
            Ok(Event::Start(element)) => tree.enter(&element),
            Ok(Event::End(_)) => tree.leave(),
            Ok(Event::Eof) if !tree.open.is_empty() => break "it ends inside an element".into(),
            Ok(Event::Eof) if !tree.has_suite => break "it has no <testsuite>".into(),
            Ok(Event::Eof) => return Ok(tree.cases),
            Ok(_) => {}
            Err(cause) => break cause.to_string(),
        }
    };
    let read = xml.bytes().take(reader.buffer_position() as usize);
    Err((1 + read.filter(|it| *it == b'\n').count(), cause))
}

#[derive(Default)]
struct Tree {
    cases: Vec<Case>,
    open: Vec<Element>,
    has_suite: bool,
}

enum Element {
    Suite(Suite),
    Case(Marks),
    Other,
}

struct Suite {
    name: String,
    /// How many tests it says that it has, and how many are directly in it.
    declared: Option<usize>,
    found: usize,
    /// Those that passed in no time at all, by their index.
    instant: Vec<usize>,
}

#[derive(Default)]
struct Marks {
    failed: bool,
    skipped: bool,
    /// It is allowed or expected to fail.
    todo: bool,
    not_run: bool,
    instant: bool,
}

fn attribute(element: &BytesStart, name: &str) -> String {
    let Ok(Some(found)) = element.try_get_attribute(name) else {
        return String::new();
    };
    let value = found.normalized_value(XmlVersion::Implicit1_0);
    value
        .unwrap_or_else(|_| found.value.clone())
        .trim()
        .to_owned()
}

impl Tree {
    fn enter(&mut self, element: &BytesStart) {
        let get = |name| attribute(element, name);
        let tag = element.local_name();
        self.has_suite |= matches!(tag.as_ref(), "testsuite" | "testsuites");
        let entered = match tag.as_ref() {
            "testsuite" => Element::Suite(Suite {
                name: get("name"),
                declared: get("tests").parse().ok(),
                found: 0,
                instant: Vec::new(),
            }),
            "testcase" => {
                let name = self.full_name(&get("classname"), &get("name"));
                self.cases.push(Case::new(name, TestStatus::Passed));
                let status = get("status").to_lowercase();
                Element::Case(Marks {
                    failed: matches!(&*status, "fail" | "failed" | "error"),
                    skipped: matches!(&*status, "disabled" | "skipped" | "notrun"),
                    todo: false,
                    not_run: status == "notrun",
                    instant: get("time") == "0",
                })
            }
            tag => {
                self.mark(tag, &get);
                Element::Other
            }
        };
        self.open.push(entered);
    }

    /// Notes what an element says of the test that it is in.
    fn mark(&mut self, tag: &str, get: &dyn Fn(&'static str) -> String) {
        let marks = self.open.iter_mut().rev().find_map(|it| match it {
            Element::Case(marks) => Some(marks),
            _ => None,
        });
        let (Some(marks), Some(case)) = (marks, self.cases.last_mut()) else {
            return;
        };
        match tag {
            "failure" | "error" => marks.failed = true,
            "skipped" => {
                marks.skipped = true;
                marks.todo |= get("type") == "todo";
                // A test program that could not start has failed, though it is written as skipped.
                let reason = get("message");
                let is_meant =
                    reason.is_empty() || reason.starts_with("SKIP_") || reason == "Disabled";
                marks.failed |= marks.not_run && !is_meant;
            }
            "property" => match &*get("name").to_lowercase() {
                "requirement" | "requirements" => case.tags.push(get("value")),
                // Playwright's `test.fail`, which passes by failing.
                "fail" => marks.skipped = true,
                _ => {}
            },
            _ => {}
        }
    }

    fn leave(&mut self) {
        match self.open.pop() {
            Some(Element::Case(marks)) => {
                let index = self.cases.len() - 1;
                let outcome = match (marks.failed && !marks.todo, marks.skipped) {
                    (true, _) => TestStatus::Failed,
                    (_, true) => TestStatus::Skipped,
                    _ => TestStatus::Passed,
                };
                self.cases[index].outcome = outcome;
                if let Some(Element::Suite(suite)) = self.open.last_mut() {
                    suite.found += 1;
                    if marks.instant && outcome == TestStatus::Passed {
                        suite.instant.push(index);
                    }
                }
            }
            // One reporter writes a todo as a pass in no time, and leaves it out of the count.
            Some(Element::Suite(suite)) => {
                let todo = suite
                    .declared
                    .map_or(0, |it| suite.found.saturating_sub(it));
                let outcome = match suite.instant.len() > todo {
                    true => TestStatus::Unclear,
                    false => TestStatus::Skipped,
                };
                for index in suite.instant.into_iter().filter(|_| todo > 0) {
                    self.cases[index].outcome = outcome;
                }
            }
            _ => {}
        }
    }

    /// Runners repeat a suite's name in the class's or in the test's own name. Here it is given
    /// once.
    fn full_name(&self, class: &str, name: &str) -> TestId {
        let placeholders = runner::every(|it| it.junit_placeholders).chain([""]);
        let suites = self.open.iter().filter_map(|it| match it {
            Element::Suite(suite) => Some(&*suite.name),
            _ => None,
        });
        let mut parts = Vec::from_iter(suites.chain([class]));
        parts.retain(|part| !placeholders.clone().any(|it| it == *part));
        parts.push(name);
        parts.dedup_by(|inner, outer| {
            let rest = inner.strip_prefix(*outer);
            let repeats = rest.is_some_and(|it| it.is_empty() || it.starts_with(' '));
            if repeats {
                *outer = *inner;
            }
            repeats
        });
        TestId::from_parts(&parts)
    }
}
