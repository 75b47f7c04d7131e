//! Finding how a project runs its tests when nobody has said.

use std::collections::BTreeSet;
use std::path::Path;

use super::package::Package;
use crate::catalog::Catalog;
use crate::error::{Error, Result};
use crate::language::Runtime;
use crate::runner::{self, Detected, on_path, text_of};

/// Looks for a way to test each language of the catalog, and joins them.
pub(super) fn commands(root: &Path, catalog: &Catalog) -> Result<Detected> {
    let mut found = Vec::new();
    for runtime in BTreeSet::from_iter(catalog.sources.values().map(|it| it.language.runtime())) {
        let by_runner = || runner::of(runtime).find_map(|it| it.detect(root));
        found.extend(match runtime {
            Runtime::Native => by_runner().or_else(|| make(root)),
            Runtime::Node => package_script(root)?.or_else(by_runner),
            Runtime::Python => by_runner(),
        });
    }
    let joined = found.into_iter().reduce(|first, next| Detected {
        configure: first.configure.or(next.configure),
        build: first.build.or(next.build),
        test: format!("{} && {}", first.test, next.test),
        evidence: format!("{} and {}", first.evidence, next.evidence),
    });
    joined.or_else(|| make(root)).ok_or_else(|| {
        Error::usage(
            "found no way to run the tests: no `test` script in package.json, no known runner \
             in node_modules, no test file for Python or Node, no CMakeLists.txt and no `test` or \
             `check` target in a Makefile",
            "give the command with `--test`, or as `test` in mutgrade.toml",
        )
    })
}

fn package_script(root: &Path) -> Result<Option<Detected>> {
    let package = Package::read(root)?.unwrap_or_default();
    // The script that `npm init` writes only fails.
    let script = package.script("test");
    if script.is_some_and(|it| !it.contains("no test specified")) {
        let managers = [("pnpm-lock.yaml", "pnpm"), ("yarn.lock", "yarn")];
        let used =
            |(lock, name): &(&str, &str)| root.join(lock).exists() && on_path(name).is_some();
        let manager = managers.into_iter().find(used).map_or("npm", |it| it.1);
        return Ok(Detected::tested_by(
            format!("{manager} test"),
            "package.json",
        ));
    }
    Ok(None)
}

fn make(root: &Path) -> Option<Detected> {
    let names = ["GNUmakefile", "makefile", "Makefile"];
    let file = names.into_iter().find(|it| root.join(it).exists())?;
    let text = text_of(&root.join(file));
    let rules = text.lines().filter_map(|line| line.split_once(':'));
    let rules = rules.filter(|(head, rest)| !head.starts_with('\t') && !rest.starts_with('='));
    let targets: Vec<_> = rules
        .flat_map(|(head, _)| head.split_whitespace())
        .collect();
    let target = ["test", "check", "tests"]
        .into_iter()
        .find(|it| targets.contains(it))?;
    // The target builds what it needs, and a compile error is told from a failure by its text.
    Detected::tested_by(format!("make {target}"), file)
}
