//! What Python's test files do as they are imported.
//!
//! Every file is imported before the first test runs, and the survey cannot say which file changed
//! what by then. So a change to anything that runs at import counts as a change to every test.
//! The one exception is a definition that nothing uses at import.

mod steps;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::digest::Digest;
use crate::language::{self, Runtime};
use crate::suite::Conventions;
pub(super) use steps::{Step, steps};

/// A file of tests at one time.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Loaded {
    pub digest: Digest,
    pub steps: Vec<Step>,
}

/// What runs, in order, as a runner imports `tests`. A module runs only the first time.
///
/// `code` is the project's other files, which `read` gives the steps of.
pub(super) fn sequence(
    tests: &BTreeMap<String, Loaded>,
    code: &[String],
    read: &mut dyn FnMut(&str) -> Vec<Step>,
) -> Vec<String> {
    let files = tests.keys().chain(code).map(|it| &**it);
    let modules = Modules::new(files.filter(|it| Runtime::Python.runs(it)).collect());
    let mut order = Vec::from_iter(tests.keys().map(|it| &**it));
    order.sort_by_key(|it| Path::new(*it));
    let mut left = Vec::from_iter(order.into_iter().rev().map(Work::Load));
    let conventions = language::families().iter().map(Conventions::of);
    let mut seen = HashSet::<_>::from_iter(conventions.flat_map(|it| it.loading.imports.clone()));
    let mut sequence = Vec::new();
    while let Some(work) = left.pop() {
        match work {
            Work::Load(file) if seen.insert(file.to_owned()) => {
                let steps = tests.get(file).map(|it| it.steps.clone());
                let steps = steps.unwrap_or_else(|| read(file)).into_iter();
                let work = steps.flat_map(|step| match step {
                    Step::Run(code) => vec![Work::Note(format!("{file} {code}"))],
                    Step::Import(module, names) => modules.work(file, &module, &names, tests),
                });
                left.extend(Vec::from_iter(work).into_iter().rev());
            }
            Work::Installed(name) if seen.insert(name.clone()) => sequence.push(name),
            Work::Note(note) => sequence.push(note),
            _ => {}
        }
    }
    sequence
}

enum Work<'a> {
    Load(&'a str),
    Installed(String),
    Note(String),
}

/// The project's files of Python, by the paths without `.py` under which they can be imported.
struct Modules<'a> {
    from_root: HashMap<&'a str, &'a str>,
    from_top_package: HashMap<&'a str, Vec<&'a str>>,
}

impl<'a> Modules<'a> {
    fn new(files: HashSet<&'a str>) -> Self {
        let (mut from_root, mut from_top_package) = (HashMap::new(), HashMap::<_, Vec<_>>::new());
        for &file in &files {
            let path = file.trim_end_matches(".py").trim_end_matches("/__init__");
            from_root.insert(path, file);
            let is_package =
                |end: &usize| files.contains(&*format!("{}/__init__.py", &path[..*end]));
            let outside = path
                .rmatch_indices('/')
                .map(|it| it.0)
                .find(|it| !is_package(it));
            let name = &path[outside.map_or(0, |it| it + 1)..];
            from_top_package.entry(name).or_default().push(file);
        }
        Self {
            from_root,
            from_top_package,
        }
    }

    /// The one file that `name` can mean in `importer`.
    fn find(&self, importer: &str, name: &str) -> Option<&'a str> {
        let rest = name.trim_start_matches('.');
        let path = rest.replace('.', "/");
        if let dots @ 1.. = name.len() - rest.len() {
            let path = Path::new(importer).ancestors().nth(dots)?.join(path);
            return self
                .from_root
                .get(path.to_str()?.trim_end_matches('/'))
                .copied();
        }
        match self.from_top_package.get(&*path).map(Vec::as_slice) {
            Some([only]) => Some(only),
            Some(_) => None,
            None => self.from_root.get(&*path).copied(),
        }
    }

    /// What importing `names` from `module` sets off.
    fn work(
        &self,
        importer: &str,
        module: &str,
        names: &[String],
        tests: &BTreeMap<String, Loaded>,
    ) -> Vec<Work<'a>> {
        let dot = if module.ends_with('.') { "" } else { "." };
        let inner = names.iter().map(|it| format!("{module}{dot}{it}"));
        if self.find(importer, module).is_none() {
            // Any of the names may be a module too. A file of the project's may hide behind them.
            let all = [module.to_owned()].into_iter().chain(inner);
            let work = all.map(|name| {
                let file = self.find(importer, &name);
                file.map_or_else(|| vec![Work::Installed(name)], |it| load(it, tests))
            });
            return work.flatten().collect();
        }
        let outer = module
            .match_indices('.')
            .map(|it| module[..it.0].to_owned());
        let outer = outer.filter(|it| !it.is_empty() && !it.ends_with('.'));
        let all = outer.chain([module.to_owned()]).chain(inner);
        let files = all.filter_map(|it| self.find(importer, &it));
        files.flat_map(|it| load(it, tests)).collect()
    }
}

/// A file of tests that another imports counts with all its text, since any definition may be used.
fn load<'a>(file: &'a str, tests: &BTreeMap<String, Loaded>) -> Vec<Work<'a>> {
    let whole = tests.get(file).map(|it| Work::Note(it.digest.clone()));
    [Work::Load(file)].into_iter().chain(whole).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cache::digest::digest;

    const CODE: [(&str, &str); 5] = [
        ("calc.py", "def f(): pass"),
        ("spare.py", "import calc\ndef g(): pass"),
        ("lax.py", "import calc\ncalc.strict = False"),
        ("pack/__init__.py", ""),
        ("pack/lax.py", "from . import other\nother.relax()"),
    ];

    fn sequence_of(text: &str) -> Vec<String> {
        let steps_of = |file: &str, text: &str| steps(Path::new(file), text.as_bytes());
        let loaded = Loaded {
            digest: digest([text]),
            steps: steps_of("test_a.py", text),
        };
        let (tests, code) = ([("test_a.py".into(), loaded)], HashMap::from(CODE));
        let names = CODE.map(|it| it.0.to_owned());
        sequence(&tests.into(), &names, &mut |it| steps_of(it, code[it]))
    }

    #[test]
    fn a_definition_that_nothing_uses_at_import_changes_nothing() {
        let head = "import os, pytest, calc\nclass Mixed(calc.Base):\n    def test_a(self): pass\n";
        for inert in [
            "    def test_b(self): calc.relax()",
            "# A remark.\nCASES = [1, calc.EDGE]\nimport os, spare",
            "@pytest.mark.parametrize('n', [1, 2])\ndef test_b(n): calc.relax()",
            "class Case(unittest.TestCase):\n    def setUp(self): self.a = calc.f()",
            "if __name__ == '__main__':\n    main()",
        ] {
            let edited = format!("{head}{inert}\n");
            assert_eq!(sequence_of(&edited), sequence_of(head), "{inert}");
        }
    }

    #[test]
    fn anything_else_at_import_counts() {
        for (before, after) in [
            ("", "calc.relax()"),
            ("", "calc.strict = False"),
            ("", "a = calc.strict = False"),
            ("", "SET_UP = calc.relax()"),
            ("", "def test_a(n=calc.relax()): pass"),
            ("", "@calc.case\ndef one(): pass"),
            (
                "",
                "@pytest.mark.skipif(calc.relax(), reason='')\ndef test_a(): pass",
            ),
            ("", "class Case:\n    calc.relax()"),
            ("", "class Plugin(calc.Registered): pass"),
            ("", "pytest_plugins = ['x']"),
            ("", "import lax"),
            ("", "import installed"),
            ("import pack", "from pack import lax"),
            ("import installed", "from installed import patches"),
            ("import lax, installed", "import installed, lax"),
            ("A = 1\nB = A\ncalc.set(B)", "A = 2\nB = A\ncalc.set(B)"),
            ("def f(): pass\nf()", "def f(): calc.relax()\nf()"),
            (
                "from calc import a as f\nf()",
                "from calc import b as f\nf()",
            ),
        ] {
            assert_ne!(sequence_of(before), sequence_of(after), "{after}");
        }
    }
}
