//! Finding the tests in a makefile that was written by hand.

mod rules;

use std::path::Path;

use regex::regex;

use super::Detected;
use crate::shell::quoted;
use rules::{Makefile, Rule};

const FILES: [&str; 3] = ["GNUmakefile", "makefile", "Makefile"];
const TARGETS: [&str; 9] = [
    "test",
    "check",
    "tests",
    "run-tests",
    "run_tests",
    "runtests",
    "unittest",
    "unit-test",
    "unit_test",
];

fn file_in(folder: &Path) -> Option<&'static str> {
    FILES.into_iter().find(|it| folder.join(it).is_file())
}

/// The target that runs the tests, in a project of any language.
pub(crate) fn test_target(root: &Path) -> Option<Detected> {
    let file = file_in(root)?;
    Detected::tested_by(format!("make {}", target_in(root, file)?), file)
}

pub(super) fn target_in(folder: &Path, file: &str) -> Option<&'static str> {
    let makefile = Makefile::read(folder, file);
    TARGETS.into_iter().find(|it| makefile.rule(it).is_some())
}

/// Whether there is no makefile, or one that needs a `configure` script to run first.
pub(super) fn is_incomplete(root: &Path) -> bool {
    file_in(root)
        .is_none_or(|it| Makefile::read(root, it).lacks_include || target_in(root, it).is_none())
}

/// The commands for compiled code, from the root's makefile or else from one among the tests.
pub(crate) fn detect(root: &Path) -> Option<Detected> {
    in_folder(root, "").or_else(|| {
        let found = ["test", "tests"]
            .into_iter()
            .find_map(|it| in_folder(root, it))?;
        // The tests' makefile may expect the library to be there.
        let builds = [file_in(root).map(|_| "make".to_owned()), found.build];
        Some(Detected {
            build: builds
                .into_iter()
                .flatten()
                .reduce(|a, b| format!("{a} && {b}")),
            ..found
        })
    })
}

fn in_folder(root: &Path, name: &str) -> Option<Detected> {
    let (folder, make) = match name {
        "" => (root.to_owned(), "make".to_owned()),
        _ => (root.join(name), format!("make -C {name}")),
    };
    let file = file_in(&folder)?;
    let makefile = Makefile::read(&folder, file);
    let mut targets = TARGETS
        .into_iter()
        .filter_map(|it| Some((it, makefile.rule(it)?)));
    let running = targets
        .clone()
        .find(|(_, rule)| makefile.runs_something(rule));
    let (build, test) = match running {
        Some((target, rule)) => {
            let needs_build = makefile.rule("all").is_some() && !makes_its_own(rule);
            (
                needs_build.then(|| format!("{make} all")),
                format!("{make} {target}"),
            )
        }
        // The target only builds programs, so they are run here.
        None => {
            let (target, rule) = targets.next()?;
            let start = |program: &String| match name {
                "" => quoted(&format!("./{program}")),
                _ => format!("(cd {name} && {})", quoted(&format!("./{program}"))),
            };
            match Vec::from_iter(makefile.programs(target, rule).iter().map(start)).join(" && ") {
                line if line.is_empty() => (None, format!("{make} {target}")),
                line => (Some(format!("{make} {target}")), line),
            }
        }
    };
    Some(Detected {
        configure: None,
        build,
        test,
        evidence: Path::new(name).join(file).to_string_lossy().into(),
    })
}

/// Whether the rule sees to it that what it runs is built.
fn makes_its_own(rule: &Rule) -> bool {
    let calls_make_here = regex!(r"^(\$[({]MAKE[)}]|make) [^-]");
    !rule.prerequisites.is_empty()
        || rule
            .recipe
            .iter()
            .any(|it| rules::compiles(it) || calls_make_here.is_match(it))
}
