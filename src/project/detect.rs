//! Finding how a project runs its tests when nobody has said.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use regex::Regex;

use super::package::Package;
use crate::catalog::Catalog;
use crate::error::{Error, Result};
use crate::shell::quoted;

/// Commands that were found, and the file that showed them.
#[derive(Default)]
pub(super) struct Detected {
    pub configure: Option<String>,
    pub build: Option<String>,
    pub test: String,
    pub evidence: String,
}

/// Looks for a way to test each language of the catalog, and joins them.
pub(super) fn commands(root: &Path, catalog: &Catalog) -> Result<Detected> {
    let mut families: BTreeMap<&str, usize> = BTreeMap::new();
    for source in catalog.sources.values() {
        let family = source.language.replace("typescript", "javascript");
        let known = ["javascript", "python", "cpp"]
            .into_iter()
            .find(|it| *it == family);
        *families.entry(known.unwrap_or_default()).or_default() += 1;
    }
    let mut found = Vec::new();
    for family in families.keys() {
        found.extend(match *family {
            "javascript" => javascript(root)?,
            "python" => python(root),
            "cpp" => cmake(root).or_else(|| make(root)),
            _ => None,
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
            "found no way to run the tests: no `test` script in package.json, no Python test \
             file, no CMakeLists.txt and no `test` or `check` target in a Makefile",
            "give the command with `--test`, or as `test` in mutgrade.toml",
        )
    })
}

fn tested_by(test: impl Into<String>, evidence: impl Into<String>) -> Option<Detected> {
    Some(Detected {
        test: test.into(),
        evidence: evidence.into(),
        ..Detected::default()
    })
}

fn javascript(root: &Path) -> Result<Option<Detected>> {
    let package = Package::read(root)?.unwrap_or_default();
    // The script that `npm init` writes only fails.
    let script = package.script("test");
    if script.is_some_and(|it| !it.contains("no test specified")) {
        let managers = [("pnpm-lock.yaml", "pnpm"), ("yarn.lock", "yarn")];
        let used =
            |(lock, name): &(&str, &str)| root.join(lock).exists() && on_path(name).is_some();
        let manager = managers.into_iter().find(used).map_or("npm", |it| it.1);
        return Ok(tested_by(format!("{manager} test"), "package.json"));
    }
    for (runner, line) in [
        ("vitest", "vitest run"),
        ("jest", "jest"),
        ("mocha", "mocha"),
    ] {
        if root.join("node_modules/.bin").join(runner).exists() {
            return Ok(tested_by(format!("npx {line}"), "node_modules"));
        }
    }
    let extensions = ["js", "mjs", "cjs", "ts", "mts", "cts"];
    let mut files = test_files(root, &extensions);
    let uses_node = files.find(|it| text_of(&root.join(it)).contains("node:test"));
    Ok(uses_node.and_then(|file| tested_by("node --test", file.to_string_lossy())))
}

fn python(root: &Path) -> Option<Detected> {
    let files: Vec<_> = test_files(root, &["py"]).collect();
    let python = interpreter(root);
    let settings = ["pytest.ini", ".pytest.ini", "pytest.toml", "conftest.py"];
    let shared = ["pyproject.toml", "setup.cfg", "tox.ini"];
    let configured = (settings.into_iter().find(|it| root.join(it).exists())).or_else(|| {
        shared
            .into_iter()
            .find(|it| text_of(&root.join(it)).contains("pytest"))
    });
    let first = files.first().map(|it| it.to_string_lossy());
    let evidence = configured.or(first.as_deref())?;
    match discovery(root, &files).filter(|_| configured.is_none()) {
        Some(command) => tested_by(format!("{python} -m unittest {command}"), evidence),
        None => tested_by(format!("{python} -m pytest"), evidence),
    }
}

/// The arguments with which unittest finds every test of these files, if there are such.
fn discovery(root: &Path, files: &[PathBuf]) -> Option<String> {
    let for_pytest = Regex::new(r"(?mR)pytest|^(async )?def test|^class Test\w*(\((object)?\))?:");
    let for_pytest = for_pytest.expect("the pattern is valid");
    let mut tests = Vec::new();
    let mut uses_unittest = false;
    for file in files {
        let (text, name) = (text_of(&root.join(file)), file.file_name()?.to_str()?);
        if for_pytest.is_match(&text) {
            return None;
        }
        uses_unittest |= text.contains("unittest");
        if name.starts_with("test") || name.ends_with("_test.py") {
            tests.push((file.parent()?, name));
        }
    }
    let pattern = if !uses_unittest {
        return None;
    } else if tests.iter().all(|(_, name)| name.starts_with("test")) {
        ""
    } else {
        " -p '*test*.py'"
    };
    // Discovery enters only packages, so a plain folder of tests has to be named.
    let is_package = |it: &Path| it != "" && root.join(it).join("__init__.py").exists();
    let mut starts = tests
        .iter()
        .map(|(folder, _)| folder.ancestors().find(|it| !is_package(it)));
    let start = starts.next()??;
    starts
        .all(|it| it == Some(start))
        .then(|| match start.to_string_lossy() {
            folder if folder.is_empty() => format!("discover{pattern}"),
            folder => format!("discover -s {}{pattern}", quoted(&folder)),
        })
}

/// The project's own virtual environment before the one that is active.
fn interpreter(root: &Path) -> String {
    let venvs = [".venv", "venv", "env", ".env"];
    let own = venvs
        .iter()
        .find(|it| root.join(it).join("pyvenv.cfg").exists());
    match own {
        Some(venv) => format!("{venv}/bin/python"),
        None if on_path("python3").is_none() && on_path("python").is_some() => "python".into(),
        None => "python3".into(),
    }
}

fn cmake(root: &Path) -> Option<Detected> {
    root.join("CMakeLists.txt").exists().then(|| Detected {
        configure: Some("cmake -S . -B build".into()),
        build: Some("cmake --build build".into()),
        test: "ctest --test-dir build --no-tests=error --output-on-failure".into(),
        evidence: "CMakeLists.txt".into(),
    })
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
    tested_by(format!("make {target}"), file)
}

/// Files with one of these extensions that are named or placed like tests, from the root.
fn test_files<'a>(root: &'a Path, extensions: &'a [&str]) -> impl Iterator<Item = PathBuf> + 'a {
    let installed =
        |path: &Path| path.ends_with("node_modules") || path.join("pyvenv.cfg").exists();
    let mut walk = ignore::WalkBuilder::new(root);
    // The walker would wait for ever on a named pipe.
    let rules = root.join(".gitignore");
    walk.ignore(false)
        .git_ignore(rules.is_file() || !rules.exists());
    walk.sort_by_file_name(Ord::cmp);
    walk.filter_entry(move |entry| !installed(entry.path()));
    walk.build().flatten().filter_map(move |entry| {
        let path = entry.path().strip_prefix(root).ok()?;
        let wanted = extensions.contains(&path.extension()?.to_str()?);
        let stem = path.file_stem()?.to_str()?;
        let named = stem.starts_with("test") || stem.ends_with("test");
        let placed = path.starts_with("test") || path.starts_with("tests");
        (wanted && (named || placed)).then(|| path.to_owned())
    })
}

/// Empty for a file that cannot be read, which then shows nothing.
fn text_of(path: &Path) -> String {
    String::from_utf8_lossy(&crate::files::user_file::bytes(path).unwrap_or_default()).into_owned()
}

fn on_path(program: &str) -> Option<PathBuf> {
    let path = std::env::var_os("PATH")?;
    std::env::split_paths(&path)
        .map(|it| it.join(program))
        .find(|it| it.is_file())
}
