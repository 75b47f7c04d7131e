//! Finding the tests in a makefile that was written by hand.

mod rules;

use std::path::Path;

use regex::regex;

use super::Detected;
use crate::shell::quoted;
use rules::{Makefile, Rule, Work};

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
    let makefile = Makefile::read(root, file);
    Detected::tested_by(format!("make {}", running_target(&makefile)?), file)
}

pub(super) fn target_in(folder: &Path, file: &str) -> Option<&'static str> {
    let makefile = Makefile::read(folder, file);
    running_target(&makefile).or_else(|| targets(&makefile).next())
}

fn targets(makefile: &Makefile) -> impl Iterator<Item = &'static str> {
    TARGETS.into_iter().filter(|it| makefile.rule(it).is_some())
}

fn running_target(makefile: &Makefile) -> Option<&'static str> {
    targets(makefile).find(|it| makefile.work(it) == Work::Runs)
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
    let (build, test) = match running_target(&makefile) {
        Some(target) => {
            let needs_build =
                makefile.rule("all").is_some() && !makes_its_own(&makefile, makefile.rule(target)?);
            (
                needs_build.then(|| format!("{make} all")),
                format!("{make} {target}"),
            )
        }
        // The target only builds programs, so they are run here.
        None => {
            let (target, programs) = targets(&makefile).find_map(|it| match makefile.work(it) {
                Work::Links(programs) => Some((it, programs)),
                _ => None,
            })?;
            let start = |program: &String| match name {
                "" => quoted(&format!("./{program}")),
                _ => format!("(cd {name} && {})", quoted(&format!("./{program}"))),
            };
            let line = Vec::from_iter(programs.iter().map(start)).join(" && ");
            (Some(format!("{make} {target}")), line)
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
fn makes_its_own(makefile: &Makefile, rule: &Rule) -> bool {
    let calls_make_here = regex!(r"^(\$[({]MAKE[)}]|make) [^-]");
    !rule.prerequisites.is_empty()
        || rule
            .recipe
            .iter()
            .any(|it| makefile.compiles(it) || calls_make_here.is_match(it))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_target_that_runs_nothing_is_not_the_test_command() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path();
        for file in ["a.c", "b.c"] {
            std::fs::write(root.join(file), "").unwrap();
        }
        for (text, expected) in [
            (
                "T = t_a t_b\ntests: $(T)\nt_%: %.c\n\t$(CC) -o $@ $^",
                "./t_a && ./t_b",
            ),
            ("tests: a b\nb: b.o", "./a && ./b"),
            (
                "C = gcc-12\ntest: a.c\n\t$(C) -o $@ $^\n\t@printf 'a; b'",
                "./test",
            ),
            ("test: x/a\nx/a: a.c\n\tcc -o $(@F) $^ && echo done", "./a"),
            (
                "check:\n\tcppcheck .\nrun-tests:\n\tcc a.c && ./a.out",
                "make run-tests",
            ),
            ("test: run-a\nrun-%: %.c\n\tcc $<\n\t./a.out", "make test"),
            ("test: $(addprefix run-,a)\nrun-%:\n\t./$*", "make test"),
            (
                "tests: $(basename $(wildcard *.c))\n%: %.c\n\tcc -o $@ $<",
                "",
            ),
        ] {
            std::fs::write(root.join("Makefile"), text).unwrap();
            let found = super::detect(root).or_else(|| super::test_target(root));
            assert_eq!(
                found.map(|it| it.test).unwrap_or_default(),
                expected,
                "{text}"
            );
        }
    }
}
