//! Writing the shell line that runs a project's tests in its environment.

use std::path::{Path, PathBuf};

use regex::regex;

use super::Environment;
use super::environment::children;
use crate::runner::detection::test_files;
use crate::runner::{Detected, text_of};
use crate::shell::quoted;

/// Stands for the project's root in a variable or an argument.
pub(super) const ROOT: char = '\u{1}';

/// One call of the project's interpreter.
#[derive(Clone, Debug, Default, PartialEq)]
pub(in crate::runner) struct TestCall {
    /// Where it starts, from the root.
    pub folder: PathBuf,
    pub variables: Vec<(String, String)>,
    /// The interpreter's arguments.
    pub words: Vec<String>,
}

impl TestCall {
    pub fn new(words: impl IntoIterator<Item: Into<String>>) -> Self {
        let words = words.into_iter().map(Into::into).collect();
        Self {
            words,
            ..Self::default()
        }
    }

    /// The command for a project with no other call, in an environment that has `module`.
    pub fn detected(self, root: &Path, module: Option<&str>, evidence: &Path) -> Option<Detected> {
        let line = self.line(root, &Environment::of(root, module));
        Detected::tested_by(line, evidence.to_string_lossy())
    }

    pub fn line(&self, root: &Path, environment: &Environment) -> String {
        let up = PathBuf::from_iter(self.folder.iter().map(|_| ".."));
        let is_at_root = up == Path::new("");
        let starts_elsewhere = !is_at_root || self.words.iter().take(1).any(|it| it.contains('/'));
        let mut variables = self.variables.clone();
        if let Some(folder) =
            import_folder(root, starts_elsewhere).filter(|_| !environment.follows_the_project())
        {
            prepend(&mut variables, "PYTHONPATH", folder);
        }
        let mut words = assignments(&variables, &up);
        words.extend(with_programs(environment, &up).filter(|_| starts_programs(root)));
        words.push(environment.python(&up));
        let top = if is_at_root {
            ".".into()
        } else {
            up.to_string_lossy()
        };
        for (before, word) in [&String::new()]
            .into_iter()
            .chain(&self.words)
            .zip(&self.words)
        {
            let word = word.replace(ROOT, &top);
            let is_glob = regex!(r"^[\w./*][\w./*-]*/[\w./*-]*$").is_match(&word)
                && !before.starts_with("--");
            words.push(if is_glob { word } else { quoted(&word) });
        }
        match is_at_root {
            true => words.join(" "),
            false => format!(
                "(cd {} && {})",
                quoted(&self.folder.to_string_lossy()),
                words.join(" ")
            ),
        }
    }
}

/// The assignment that puts an environment's programs on PATH, as its activation would.
pub(super) fn with_programs(environment: &Environment, up: &Path) -> Option<String> {
    let folder = Path::new(&ROOT.to_string()).join(environment.programs()?);
    let variable = ("PATH".into(), folder.to_string_lossy().into_owned());
    Some(assignments(&[variable], up).concat() + ":\"$PATH\"")
}

fn prepend(variables: &mut Vec<(String, String)>, name: &str, entry: String) {
    match variables.iter_mut().rfind(|it| it.0 == name) {
        Some((_, value)) if value.split(':').any(|it| it == entry) => {}
        Some((_, value)) => *value = format!("{entry}:{value}"),
        None if std::env::var_os(name).is_some_and(|it| !it.is_empty()) => {
            variables.push((name.into(), format!("{entry}:{INHERITED}")));
        }
        None => variables.push((name.into(), entry)),
    }
}

/// Stands for the value that a variable has already.
const INHERITED: char = '\u{2}';

fn assignments(variables: &[(String, String)], up: &Path) -> Vec<String> {
    let root = String::from_iter(["\"$PWD\""].into_iter().chain(up.iter().map(|_| "/..")));
    let assignment = |(name, value): &(String, String)| {
        let text =
            regex!(r"[^\x01\x02]+").replace_all(value, |it: &regex::Captures| quoted(&it[0]));
        let text = text
            .replace(ROOT, &root)
            .replace(INHERITED, &format!("\"${name}\""));
        format!("{name}={text}")
    };
    variables.iter().map(assignment).collect()
}

/// Where Python must look so as to import a package's sources, rather than an installed copy or
/// nothing. It looks in the folder where it starts by itself.
fn import_folder(root: &Path, starts_elsewhere: bool) -> Option<String> {
    let is_package = ["pyproject.toml", "setup.py", "setup.cfg"]
        .iter()
        .any(|it| root.join(it).exists());
    let is_module = |it: &PathBuf| it.extension().is_some_and(|it| it == "py");
    let holds_code = |it: &PathBuf| is_module(it) || children(it).iter().any(is_module);
    let source = root.join("src");
    match is_package {
        true if !source.join("__init__.py").exists()
            && children(&source).iter().any(holds_code) =>
        {
            Some(format!("{ROOT}/src"))
        }
        true if starts_elsewhere => Some(ROOT.into()),
        _ => None,
    }
}

/// Whether the tests may look for a program, such as the project's own, on PATH.
fn starts_programs(root: &Path) -> bool {
    let sign = regex!(r"subprocess|os\.system|which\(|script_runner|pexpect");
    test_files(root, &["py"]).any(|it| sign.is_match(&text_of(&root.join(it))))
}
