//! What Python's test files do as they are imported.
//!
//! Every file is imported before the first test runs, and the survey cannot say which file changed
//! what by then. So all that runs at import counts, but for a definition that nothing uses there.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use serde::{Deserialize, Serialize};
use tree_sitter::Node;

use super::digest::{Digest, digest};
use crate::language::syntax::SyntaxNode;
use crate::language::{self, Macros, Runtime};
use crate::suite::{Conventions, Loading};

/// One thing that importing a file does.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) enum Step {
    /// A module, with any dots that make it relative, and the names that are taken from it.
    Import(String, Vec<String>),
    /// Code that may have any effect.
    Run(Digest),
}

/// A statement at the top of a file.
struct Statement<'a> {
    node: Node<'a>,
    /// The name that it binds, if that is all that it does.
    defines: Option<&'a str>,
}

/// The steps of a file of Python. Any other has none.
pub(super) fn steps(name: &Path, bytes: &[u8]) -> Vec<Step> {
    let Some(python) = language::for_path(name).filter(|it| it.runtime() == Runtime::Python) else {
        return Vec::new();
    };
    let tree = python.parse(bytes, &Macros::default());
    let (Ok(text), false) = (str::from_utf8(bytes), tree.root_node().has_error()) else {
        return vec![Step::Run(digest([bytes]))];
    };
    let file = File(text, &Conventions::of(python.family).loading);
    let nodes = tree.root_node().parts();
    let statements = nodes.filter(|it| !file.is_idle(*it)).map(|node| Statement {
        node,
        defines: file.defined_by(node),
    });
    let statements = Vec::from_iter(statements);
    let used = file.used(&statements);
    let steps = statements.iter().flat_map(|it| {
        let name = it.defines.or_else(|| file.class_name(it.node));
        match file.imports(it.node) {
            // Under another name, an import changes what the code after it means.
            Some(imports) => {
                let text = file.text(it.node);
                let is_used = words(text).any(|it| used.contains(it));
                let meaning = is_used.then(|| Step::Run(digest([text])));
                imports.into_iter().chain(meaning).collect()
            }
            None if name.is_some_and(|it| used.contains(it)) => {
                vec![Step::Run(digest([file.text(it.node)]))]
            }
            None if it.defines.is_some() => Vec::new(),
            None => vec![Step::Run(digest(file.running_parts(it.node)))],
        }
    });
    steps.collect()
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|it: char| !it.is_alphanumeric() && it != '_');
    words.filter(|it| !["", "import", "from", "as"].contains(it))
}

/// The text of a file, and what is known of the runners' own code.
struct File<'a>(&'a str, &'static Loading);

impl<'a> File<'a> {
    fn text(&self, node: Node) -> &'a str {
        self.0.get(node.byte_range()).unwrap_or(self.0)
    }

    fn field(&self, node: Node, name: &str) -> Option<&'a str> {
        Some(self.text(node.field(name)?))
    }

    /// Whether it does nothing at import: `pass`, a docstring, or code that runs only in a script.
    fn is_idle(&self, node: Node) -> bool {
        match node.kind() {
            "pass_statement" => true,
            "expression_statement" => {
                node.parts().all(|it| it.kind() == "string") && !self.calls(node)
            }
            "if_statement" => {
                let condition = self.field(node, "condition").unwrap_or_default();
                condition.replace('\'', "\"") == "__name__ == \"__main__\""
                    && node.field("alternative").is_none()
            }
            _ => false,
        }
    }

    /// Whether `node` holds a call or a decorator other than the runners', or binds a name in passing.
    fn calls(&self, node: Node) -> bool {
        node.subtree().any(|node| {
            let text = self.text(node).trim_start_matches('@');
            matches!(node.kind(), "call" | "decorator" | "named_expression")
                && !self.1.decorators.iter().any(|it| text.starts_with(it))
        })
    }

    fn defined_by(&self, node: Node) -> Option<&'a str> {
        let body = node.field("body");
        let name = match node.kind() {
            "decorated_definition" => {
                let definition = node.field("definition")?;
                let mut decorators = node.parts().filter(|it| *it != definition);
                (self.defined_by(definition)).filter(|_| !decorators.any(|it| self.calls(it)))
            }
            "function_definition" => {
                let mut head = node.parts().filter(|it| Some(*it) != body);
                (self.field(node, "name")).filter(|_| !head.any(|it| self.calls(it)))
            }
            "class_definition" => {
                let bases = node.field("superclasses").into_iter();
                let mut bases = bases.flat_map(Node::parts);
                let is_plain = |it| self.1.bases.contains(self.text(it));
                let is_inert = |it| self.is_idle(it) || self.defined_by(it).is_some();
                let is_inert = bases.all(is_plain) && body?.parts().all(is_inert);
                self.field(node, "name").filter(|_| is_inert)
            }
            "expression_statement" => {
                let assignment = node.named_child(0).filter(|it| it.kind() == "assignment")?;
                let target = assignment.field("left")?;
                let value = assignment.field("right");
                let is_plain = target.kind() == "identifier"
                    && value.is_none_or(|it| it.kind() != "assignment")
                    && !self.calls(node);
                is_plain.then(|| self.text(target))
            }
            _ => None,
        };
        // The runners look for these by name.
        name.filter(|it| !self.1.hooks.iter().any(|hook| it.starts_with(hook)))
    }

    fn class_name(&self, node: Node) -> Option<&'a str> {
        let class = node.field("definition").unwrap_or(node);
        (self.field(class, "name")).filter(|_| class.kind() == "class_definition")
    }

    /// The text of a statement that runs, without a class's name and the tests that it defines.
    fn running_parts(&self, node: Node) -> Vec<&'a str> {
        let class = node.field("definition").unwrap_or(node);
        let parts = ["name", "body"].map(|it| class.field(it));
        let ([Some(name), Some(body)], "class_definition") = (parts, class.kind()) else {
            return vec![self.text(node)];
        };
        let is_test = |it: &Node| {
            it.kind().ends_with("definition")
                && self
                    .defined_by(*it)
                    .is_some_and(|it| it.starts_with("test"))
        };
        let members = body.parts();
        let members = members.filter(|it| !self.is_idle(*it) && !is_test(it));
        let head = [
            node.start_byte()..name.start_byte(),
            name.end_byte()..body.start_byte(),
        ];
        let head = head.map(|it| self.0.get(it).unwrap_or(self.0).trim());
        head.into_iter()
            .chain(members.map(|it| self.text(it)))
            .collect()
    }

    /// The names in the code that runs, and in each definition that it names in turn.
    fn used(&self, statements: &[Statement]) -> HashSet<&'a str> {
        let (mut definitions, mut left) = (HashMap::<_, Vec<_>>::new(), Vec::new());
        for Statement { node, defines } in statements {
            if let Some(name) = defines.or_else(|| self.class_name(*node)) {
                definitions.entry(name).or_default().push(self.text(*node));
            }
            if defines.is_none() && self.imports(*node).is_none() {
                left.extend(self.running_parts(*node));
            }
        }
        let mut used = HashSet::new();
        while let Some(text) = left.pop() {
            for word in words(text).filter(|it| used.insert(*it)) {
                left.extend(definitions.get(word).into_iter().flatten());
            }
        }
        used
    }

    fn imports(&self, node: Node) -> Option<Vec<Step>> {
        let names = node.fields("name").into_iter();
        let names = names.map(|it| self.field(it, "name").unwrap_or(self.text(it)).to_owned());
        match node.kind() {
            "future_import_statement" => Some(Vec::new()),
            "import_statement" => Some(names.map(|it| Step::Import(it, Vec::new())).collect()),
            // A star does not show which names it binds.
            "import_from_statement" if !self.text(node).ends_with('*') => {
                let module = self.field(node, "module_name")?.to_owned();
                Some(vec![Step::Import(module, names.collect())])
            }
            _ => None,
        }
    }
}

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

/// What one file of tests takes from another may be any of its definitions.
fn load<'a>(file: &'a str, tests: &BTreeMap<String, Loaded>) -> Vec<Work<'a>> {
    let whole = tests.get(file).map(|it| Work::Note(it.digest.clone()));
    [Work::Load(file)].into_iter().chain(whole).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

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
