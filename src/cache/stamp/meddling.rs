//! The statements of a test file that can change what the tests of other files meet.

use std::collections::HashSet;
use std::path::Path;

use bstr::ByteSlice;
use tree_sitter::Node;

use crate::cache::digest::{Digest, digest};
use crate::language::{self, Macros};

/// Objects that every file shares without importing them, beside those with a capital letter.
const GLOBALS: [&str; 5] = ["global", "globalThis", "window", "process", "console"];
/// The calls that do no more than declare tests.
const DECLARERS: [&str; 6] = ["describe", "it", "test", "suite", "context", "specify"];
/// The first words of the decorators and calls that register nothing where other tests could look.
const HARMLESS: [&str; 17] = [
    "require",
    "import",
    "pytest",
    "unittest",
    "mark",
    "fixture",
    "mock",
    "patch",
    "skip",
    "skipIf",
    "given",
    "settings",
    "example",
    "dataclass",
    "dataclasses",
    "functools",
    "contextmanager",
];

/// `None` if there is no such statement.
pub(super) fn digest_of(name: &Path, text: &[u8]) -> Option<Digest> {
    let tree = language::for_path(name)?.parse(text, &Macros::default());
    let root = tree.root_node();
    let file = File { text };
    let mut nodes = vec![root];
    for next in 0.. {
        let Some(&node) = nodes.get(next) else { break };
        nodes.extend(children(node));
    }
    let imported = nodes.iter().filter_map(|&it| file.imported_by(it));
    let words = imported.flat_map(|it| it.split(|byte| !language::is_word(*byte)));
    let shared = HashSet::<_>::from_iter(words.chain(GLOBALS.map(str::as_bytes)));
    let is_shared = |target: Node| {
        let name = file.first_word(target);
        let is_member = matches!(
            target.kind(),
            "attribute" | "subscript" | "member_expression" | "subscript_expression"
        );
        is_member && (shared.contains(name) || name.first().is_some_and(u8::is_ascii_uppercase))
    };
    let assignments = nodes.iter().copied().filter(|node| {
        node.kind().contains("assignment")
            && node.child_by_field_name("left").is_some_and(is_shared)
    });
    let at_top = children(root).into_iter().filter(|&it| !file.is_inert(it));
    let found = Vec::from_iter(at_top.chain(assignments).map(|it| file.text(it)));
    (!found.is_empty()).then(|| digest(found))
}

fn children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).collect()
}

struct File<'a> {
    text: &'a [u8],
}

impl<'a> File<'a> {
    fn text(&self, node: Node) -> &'a [u8] {
        &self.text[node.byte_range()]
    }

    fn first_word(&self, node: Node) -> &'a [u8] {
        let mut words = self.text(node).split(|byte| !language::is_word(*byte));
        words.find(|it| !it.is_empty()).unwrap_or_default()
    }

    /// The text that holds the names which `node` imports.
    fn imported_by(&self, node: Node) -> Option<&'a [u8]> {
        match node.kind() {
            "import_statement" | "import_from_statement" => Some(self.text(node)),
            "variable_declarator" => {
                let value = self.text(node.child_by_field_name("value")?);
                (value.starts_with(b"require(") || value.starts_with(b"await import("))
                    .then_some(self.text(node.child_by_field_name("name")?))
            }
            _ => None,
        }
    }

    /// Whether loading `node` runs code that may be the project's: by a call, a decorator or a base
    /// class.
    fn runs_unknown_code(&self, node: Node) -> bool {
        let mut left = vec![node];
        while let Some(node) = left.pop() {
            let kind = node.kind();
            let runs = match kind {
                "call" | "call_expression" | "new_expression" | "decorator" => {
                    !HARMLESS.map(str::as_bytes).contains(&self.first_word(node))
                }
                "class_definition" => node
                    .child_by_field_name("superclasses")
                    .is_some_and(|it| !self.text(it).contains_str("Test")),
                _ => false,
            };
            if runs {
                return true;
            } else if !["function", "lambda", "method", "class_definition"]
                .iter()
                .any(|it| kind.contains(it))
            {
                left.extend(children(node));
            }
        }
        false
    }

    /// Whether a statement at the top of the file only names things or declares tests.
    fn is_inert(&self, node: Node) -> bool {
        let text = self.text(node);
        match node.kind() {
            // `import 'x'` is there for its effect.
            "import_statement" => node.named_child(0).is_none_or(|it| it.kind() != "string"),
            // Such a fixture may outlast its file.
            "decorated_definition" => {
                !text.contains_str("autouse") && !self.runs_unknown_code(node)
            }
            "if_statement" => text.starts_with(b"if __name__"),
            "expression_statement" => node.named_child(0).is_some_and(|it| match it.kind() {
                "string" => true,
                "assignment" => {
                    self.first_word(it) != b"pytest_plugins" && !self.runs_unknown_code(it)
                }
                "call_expression" => DECLARERS.map(str::as_bytes).contains(&self.first_word(it)),
                _ => false,
            }),
            kind => {
                let endings = ["comment", "definition", "declaration"];
                let only_names =
                    kind.contains("import") || endings.iter().any(|it| kind.ends_with(it));
                only_names && !self.runs_unknown_code(node)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn meddles(name: &str, text: &str) -> bool {
        digest_of(Path::new(name), text.as_bytes()).is_some()
    }

    #[test]
    fn python_that_reaches_beyond_its_file_is_found() {
        let head = "'''Doc.'''\nimport os, calc\nfrom calc import box\nCASES = [1]\n";
        let meddles = |rest: &str| meddles("test_a.py", &format!("{head}{rest}\n"));
        for inert in [
            "@mark\ndef test_a():\n    own = {}\n    own['a'] = calc.f()",
            "class T:\n    def setUp(self):\n        self.a = 1",
            "if __name__ == '__main__':\n    main()",
        ] {
            assert!(!meddles(inert), "{inert}");
        }
        for meddling in [
            "calc.configure()",
            "calc.f = abs",
            "def test_a():\n    os.environ['A'] = '1'",
            "def test_a():\n    box.items.count += 1",
            "@fixture(autouse=True, scope='session')\ndef f(): pass",
            "pytest_plugins = ['x']",
            "@calc.case\ndef one(): return 3",
            "SET_UP = calc.configure()",
            "class Plugin(calc.Registered): pass",
        ] {
            assert!(meddles(meddling), "{meddling}");
        }
    }

    #[test]
    fn javascript_that_reaches_beyond_its_file_is_found() {
        let head = "'use strict';\nimport calc from './calc';\nconst { box } = require('./box');\n";
        let meddles = |rest: &str| meddles("a.test.ts", &format!("{head}{rest}\n"));
        for inert in [
            "describe.each([1])('a', () => { beforeEach(f); const own = {}; own.a = 1; });",
            "const later = () => calc.f();",
            "interface A {}\nfunction f() {} // a",
        ] {
            assert!(!meddles(inert), "{inert}");
        }
        for meddling in [
            "beforeEach(f);",
            "const stub = sinon.stub(calc, 'f');",
            "import './patch';",
            "it('a', () => { calc.f = g; });",
            "it('a', () => { box['a'] += 1; });",
            "it('a', () => { Array.prototype.a = process; });",
            "it('a', () => { process.env.A = '1'; });",
        ] {
            assert!(meddles(meddling), "{meddling}");
        }
    }
}
