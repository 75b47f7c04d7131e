//! The functions of the mutated files, numbered, each with an ID that lasts until it is edited.
//!
//! A function's *own text* is its body without the bodies of the functions inside it. So a signature,
//! a decorator or a docstring, which counts even if the function never runs, belongs to the code
//! around it. The top level of a file counts as a function.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use bstr::ByteSlice;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use tree_sitter::Node;

use super::{Catalog, Mutant, Source};
use crate::language::Runtime;
use crate::language::syntax::SyntaxNode;

/// The numbers start at 1. Those of the top levels come first, which keeps a trace short.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Functions {
    pub files: BTreeMap<Arc<str>, FileFunctions>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct FileFunctions {
    /// The top level, and then the others by the start of their bodies.
    pub all: Vec<Function>,
    /// A digest of the lines on which they start and end.
    pub lines: u64,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Function {
    pub number: usize,
    /// A digest of its own text, of the ID of the function around it, and of its place in that.
    pub id: u64,
    /// The offset of its definition.
    #[serde(skip)]
    pub start: usize,
    #[serde(skip)]
    pub body: Range<usize>,
    /// The indexes in [`FileFunctions::all`] of the function around it, and of those directly in it.
    #[serde(skip)]
    pub parent: usize,
    #[serde(skip)]
    children: Vec<usize>,
    /// A Python function that yields does not start when it is called.
    #[serde(skip)]
    yields: bool,
}

impl Functions {
    pub const NONE: &Self = &Self {
        files: BTreeMap::new(),
    };

    /// Those of the files that `mutants` are in.
    pub fn of(catalog: &Catalog, mutants: &[&Mutant]) -> Self {
        let names = Vec::from_iter(
            mutants
                .chunk_by(|a, b| a.file == b.file)
                .map(|it| &it[0].file),
        );
        let read = |name: &&Arc<str>| {
            (
                (*name).clone(),
                FileFunctions::of(name, &catalog.sources[*name]),
            )
        };
        let mut files: BTreeMap<_, _> = names.par_iter().map(read).collect();
        let mut next = files.len() + 1;
        for (index, file) in files.values_mut().enumerate() {
            file.all[0].number = index + 1;
            for function in &mut file.all[1..] {
                function.number = next;
                next += 1;
            }
        }
        Self { files }
    }

    /// One more than the highest number.
    pub fn end(&self) -> usize {
        1 + self.files.values().map(|it| it.all.len()).sum::<usize>()
    }

    /// The numbers of the functions that hold the mutant, and of those inside the innermost of them
    /// that it may have copied or moved.
    pub fn around(&self, mutant: &Mutant) -> Vec<usize> {
        let Some(file) = self.files.get(&mutant.file) else {
            return Vec::new();
        };
        let start = mutant.start_byte.min(mutant.context.start);
        let end = mutant.end_byte.max(mutant.context.end);
        let (mut numbers, mut pending) = (Vec::new(), vec![0]);
        while let Some(at) = pending.pop() {
            let Function {
                number, children, ..
            } = &file.all[at];
            let first = children.partition_point(|it| file.all[*it].body.end < start);
            pending.extend(
                children[first..]
                    .iter()
                    .take_while(|it| file.all[**it].body.start <= end),
            );
            numbers.push(*number);
        }
        numbers
    }

    /// A digest of where the mutant is. It stays the same while the functions around it do.
    pub fn place(&self, mutant: &Mutant) -> u64 {
        let (all, start) = (&self.files[&mutant.file].all, mutant.start_byte);
        let mut function = &all[0];
        loop {
            let children = &function.children;
            let before = children.partition_point(|it| all[*it].body.end <= start);
            match children.get(before).map(|it| &all[*it]) {
                Some(inner) if inner.body.start < start => function = inner,
                _ => {
                    let last = before.checked_sub(1).map(|it| all[children[it]].body.end);
                    let offset = start - last.unwrap_or(function.body.start);
                    return hash(&[function.id, before as u64, offset as u64], []);
                }
            }
        }
    }
}

impl FileFunctions {
    fn of(name: &str, source: &Source) -> Self {
        let text = &source.bytes[..];
        let top = Function {
            id: hash(&[], [name.as_bytes()]),
            body: 0..text.len(),
            ..Function::default()
        };
        let mut all = vec![top];
        all.extend(inner_functions(source));
        all[1..].sort_by_key(|it| it.body.start);
        for at in 1..all.len() {
            let mut parent = at - 1;
            while parent > 0 && all[parent].body.end < all[at].body.end {
                parent = all[parent].parent;
            }
            all[at].parent = parent;
            all[parent].children.push(at);
        }
        for at in 0..all.len() {
            let Function {
                id, body, children, ..
            } = &all[at];
            let bodies = children.iter().map(|it| &all[*it].body);
            let starts = [body.start]
                .into_iter()
                .chain(bodies.clone().map(|it| it.end));
            let ends = bodies.map(|it| it.start).chain([body.end]);
            let mut facts = vec![*id];
            facts.extend(children.iter().map(|it| u64::from(all[*it].yields)));
            let id = hash(
                &facts,
                starts.zip(ends).map(|(start, end)| &text[start..end]),
            );
            all[at].id = id;
            for (place, child) in all[at].children.clone().into_iter().enumerate() {
                all[child].id = hash(&[id, place as u64], []);
            }
        }
        let breaks = Vec::from_iter(text.find_iter("\n"));
        let bounds = all.iter().flat_map(|it| [it.body.start, it.body.end]);
        let lines = bounds.map(|offset| breaks.partition_point(|it| *it < offset) as u64);
        let lines = hash(&Vec::from_iter(lines), []);
        Self { all, lines }
    }

    pub fn numbers(&self) -> impl Iterator<Item = usize> {
        self.all.iter().map(|it| it.number)
    }
}

/// There are none in a file that is compiled first, or that does not parse.
fn inner_functions(
    Source {
        language, bytes, ..
    }: &Source,
) -> Vec<Function> {
    if language.is_compiled() || language.is_component() {
        return Vec::new();
    }
    let tree = language.parse_script(bytes, None);
    let kinds = &language.family.groups["function"];
    let is_python = language.runtime() == Runtime::Python;
    let function = |node: Node| {
        let body = node.field("body")?;
        let docstring = body.parts().next().filter(|it| is_python && is_text(*it));
        // A comment before the first statement is no part of the block.
        let colon = node
            .children(&mut node.walk())
            .find(|it| is_python && it.kind() == ":");
        Some(Function {
            start: node.start_byte(),
            body: docstring
                .or(colon)
                .map_or(body.start_byte(), |it| it.end_byte())..body.end_byte(),
            yields: is_python && yields(body),
            ..Function::default()
        })
    };
    // No statement fits into a lambda, so nothing can show that it ran.
    let is_function = |it: &Node| {
        it.is_named() && it.kind() != "lambda" && kinds.iter().any(|kind| kind == it.kind())
    };
    let root = Some(tree.root_node()).filter(|it| !it.has_error());
    let nodes = root.into_iter().flat_map(|it| it.subtree());
    nodes.filter(is_function).filter_map(function).collect()
}

fn is_text(statement: Node) -> bool {
    let value = statement
        .parts()
        .next()
        .filter(|_| statement.kind() == "expression_statement");
    value.is_some_and(|it| it.without_parentheses().kind().ends_with("string"))
}

fn yields(body: Node) -> bool {
    let mut own = body.descendants(|it| !matches!(it.kind(), "function_definition" | "lambda"));
    own.any(|it| it.kind() == "yield")
}

fn hash<'a>(numbers: &[u64], texts: impl IntoIterator<Item = &'a [u8]>) -> u64 {
    let mut hasher = blake3::Hasher::new();
    for number in numbers {
        hasher.update(&number.to_le_bytes());
    }
    for text in texts {
        hasher.update(&text.len().to_le_bytes()).update(text);
    }
    let bytes = hasher.finalize();
    u64::from_le_bytes(*bytes.as_bytes().first_chunk().expect("a hash has 32 bytes"))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Which functions, from the top level on, keep their IDs when `old` is replaced by `new`.
    fn kept(name: &str, text: &str, old: &str, new: &str) -> Vec<bool> {
        let ids = |text: &str| {
            let language = crate::language::for_path(name.as_ref()).unwrap();
            let source = Source::new(language, text.into(), Arc::default());
            Vec::from_iter(FileFunctions::of(name, &source).all.iter().map(|it| it.id))
        };
        let after = ids(&text.replacen(old, new, 1));
        ids(text).iter().map(|it| after.contains(it)).collect()
    }

    #[test]
    fn an_edit_to_a_body_changes_that_function_and_those_inside_it() {
        let text =
            "def f(a):\n    def g():\n        return 1\n    return 2\ndef h():\n    return 3\n";
        assert_eq!(
            kept("a.py", text, "1", "10\n        pass"),
            [true, true, false, true]
        );
        assert_eq!(kept("a.py", text, "2", "20"), [true, false, false, true]);
        assert_eq!(
            kept("a.py", text, "    return 3", "    # Why.\n    return 3"),
            [true, true, true, false]
        );
        let text = "const f = (a = () => 1) => 2;\nclass A { g() { return () => 3; } }";
        assert_eq!(
            kept("a.js", text, "1", "10"),
            [true, false, true, true, true]
        );
        assert_eq!(
            kept("a.js", text, "3", "30"),
            [true, true, true, true, false]
        );
    }

    #[test]
    fn what_counts_without_a_call_belongs_to_the_code_around() {
        let text = "def f(a=1):\n    'Doc.'\n    return 2\ndef g():\n    return 3\n";
        for (old, new) in [
            ("a=1", "a=5"),
            ("Doc", "Text"),
            ("return 2", "yield 2"),
            ("return 3", "'Doc.'"),
        ] {
            assert_eq!(kept("a.py", text, old, new), [false; 3], "{new}");
        }
    }
}
