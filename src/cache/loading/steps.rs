//! The steps that importing one file of Python takes.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use serde::{Deserialize, Serialize};
use tree_sitter::Node;

use crate::cache::digest::{Digest, digest};
use crate::language::syntax::SyntaxNode;
use crate::language::{self, Macros, Runtime};
use crate::suite::{Conventions, Loading};

/// One thing that importing a file does.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(in crate::cache) enum Step {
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
pub(in crate::cache) fn steps(name: &Path, bytes: &[u8]) -> Vec<Step> {
    let Some(python) = language::for_path(name).filter(|it| it.runtime() == Runtime::Python) else {
        return Vec::new();
    };
    let tree = python.parse(bytes, &Macros::default());
    let (Ok(source), false) = (str::from_utf8(bytes), tree.root_node().has_error()) else {
        return vec![Step::Run(digest([bytes]))];
    };
    let runners = &Conventions::of(python.family).loading;
    let file = File { source, runners };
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
struct File<'a> {
    source: &'a str,
    runners: &'static Loading,
}

impl<'a> File<'a> {
    fn text(&self, node: Node) -> &'a str {
        self.source.get(node.byte_range()).unwrap_or(self.source)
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

    /// Whether `node` holds a call or a decorator other than the runners', or binds a name in
    /// passing.
    fn calls(&self, node: Node) -> bool {
        node.subtree().any(|node| {
            let text = self.text(node).trim_start_matches('@');
            matches!(node.kind(), "call" | "decorator" | "named_expression")
                && !self
                    .runners
                    .decorators
                    .iter()
                    .any(|it| text.starts_with(it))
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
                let is_plain = |it| self.runners.bases.contains(self.text(it));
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
        name.filter(|it| !self.runners.hooks.iter().any(|hook| it.starts_with(hook)))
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
        let head = head.map(|it| self.source.get(it).unwrap_or(self.source).trim());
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
