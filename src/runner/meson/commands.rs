//! The commands that configure, build and test a Meson project.

use std::collections::HashSet;
use std::path::Path;

use regex::regex;

use crate::runner::build_setup::{BuildChoice, build_folder, is_main_test_option};
use crate::runner::{Detected, text_of};
use crate::shell::quoted;

const RECORD: &str = "meson-private/coredata.dat";

/// `None` if the project has no Meson files.
pub(in crate::runner) fn commands(root: &Path, choice: &BuildChoice) -> Option<Detected> {
    let text = text_of(&root.join("meson.build"));
    let project = regex!(r"(?m)^\W*project\s*\((?:\s|#.*)*'?([^',]*)").captures(&text)?;
    let folder = choice.folder.as_deref();
    let folder = folder.unwrap_or_else(|| build_folder(root, Some(RECORD)));
    let verb = if root.join(folder).join(RECORD).exists() {
        "configure"
    } else {
        "setup"
    };
    let files = ["meson.options", "meson_options.txt"].map(|it| text_of(&root.join(it)));
    let (folder, options) = (quoted(folder), test_options(&files.join("\n"), &project[1]));
    Some(Detected {
        configure: (verb == "setup" || !options.is_empty())
            .then(|| format!("meson {verb} {folder}{options}")),
        build: Some(format!("meson compile -C {folder}")),
        test: format!("meson test -C {folder} --print-errorlogs"),
        evidence: "meson.build".into(),
    })
}

/// False only if every `meson.build` is read, and none declares a test.
pub(super) fn has_tests(root: &Path) -> bool {
    let (mut open, mut seen) = (vec![root.to_owned()], HashSet::new());
    while let Some(folder) = open.pop() {
        let text = text_of(&folder.join("meson.build"));
        let call = regex!(r"(?m)^[^#\n]*?\b(?:test\s*\(|subdir\s*\((?:\s*'([^']+)'\s*[,)])?)");
        for found in call.captures_iter(&text) {
            let Some(name) = found.get(1) else {
                return true;
            };
            let inner = folder.join(name.as_str()).canonicalize().ok();
            open.extend(inner.filter(|it| seen.insert(it.clone())));
        }
    }
    false
}

/// The arguments that turn on the tests, where the project's options have them off.
fn test_options(text: &str, project: &str) -> String {
    let code = regex!(r"(?m)^\s*#.*").replace_all(text, "");
    let declarations = regex!(r"(?m)^\W*option\s*\(").split(&code);
    let argument = |declaration: &str| {
        let name = regex!(r"^\s*'([\w-]+)'")
            .captures(declaration)?
            .extract::<1>()
            .1[0];
        let value = match &regex!(r"\bvalue\s*:\s*'?(false|disabled)\b").captures(declaration)?[1] {
            "false" => "true",
            _ => "enabled",
        };
        is_main_test_option(name, project).then(|| format!(" -D{name}={value}"))
    };
    declarations.filter_map(argument).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn tests_are_looked_for_in_each_folder_of_the_build() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path();
        std::fs::create_dir(root.join("t")).unwrap();
        std::fs::write(root.join("t/meson.build"), "test('a', a)").unwrap();
        for (text, expected) in [
            ("library('a')\n# test('a', a)\nsubdir('.')", false),
            ("subdir('t')", true),
            ("subdir(name)", true),
        ] {
            std::fs::write(root.join("meson.build"), text).unwrap();
            assert_eq!(super::has_tests(root), expected, "{text}");
        }
    }
}
