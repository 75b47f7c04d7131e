//! Finding tests that look at the code and not at what it does.
//!
//! The baseline finds a test that minds a comment at the end of a source. A more careful one passes
//! that check, so the sources are reformatted here and the tests are run again.

use std::collections::BTreeSet;

use bstr::ByteSlice;
use tree_sitter::Node;

use crate::catalog::{Catalog, Mutant, Source};
use crate::feedback::test_files::TestFiles;
use crate::language::Edit;
use crate::language::syntax::SyntaxNode;
use crate::workspace::baseline::trust;

/// Ways to a function's source, tree or bytecode, and to the engines' own switches.
const INTROSPECTION: [&str; 9] = [
    "getsource",
    "__code__",
    "ast.parse",
    "import dis\n",
    "from dis import",
    "get_instructions",
    "linecache",
    "MUTGRADE_",
    "mutgrade_worker",
];

/// A word of [`INTROSPECTION`] that `added` uses, and that the project's code and tests do not.
pub(super) fn new_introspection(
    added: &[u8],
    catalog: &Catalog,
    tests: &TestFiles,
) -> Option<&'static str> {
    let known = || {
        let sources = catalog.sources.values().map(|it| &it.bytes);
        sources.chain(tests.all().map(|it| &it.bytes))
    };
    let added = added.replace("\r\n", "\n");
    let is_new = |word: &&str| added.contains_str(word) && !known().any(|it| it.contains_str(word));
    INTROSPECTION.into_iter().find(is_new).map(str::trim)
}

/// The same code on the same lines, but with more space between its tokens, with
/// needless brackets, and with the lines of these mutants of it in comments.
pub(super) fn reformatted(catalog: &Catalog, source: &Source, mutants: &[&Mutant]) -> Vec<u8> {
    let hunks = mutants.iter().filter_map(|it| catalog.hunk(it));
    let lines = BTreeSet::from_iter(hunks.flat_map(|it| it.added));
    let mut comments = Vec::new();
    for line in &lines {
        // The full stop keeps a backslash from taking in the next line.
        let line = line.trim_end().replace("\r", " ");
        let comment = trust::comment(source, &format!(". {} .", line.as_bstr()));
        comments.extend(format!("\n{comment}\n").bytes());
    }
    source.language.with_lines(&respaced(source), &comments)
}

fn respaced(source: &Source) -> Vec<u8> {
    let is_text = |it: Node| {
        let kinds = [
            "string",
            "template_literal",
            "regex",
            "jsx",
            "comment",
            "preproc_def",
            "preproc_function_def",
            "preproc_include",
            "preproc_call",
            "_literal",
            "ERROR",
        ];
        kinds.iter().any(|kind| it.kind().contains(kind))
    };
    let bytes = &source.bytes;
    // A repair of C++ puts tokens in the tree that are not those of the text.
    let tree = source.language.parse_unrepaired(bytes, &source.macros);
    let mut tokens = Vec::from_iter(tree.root_node().descendants(|it| !is_text(it)).skip(1));
    tokens.retain(|it| (is_text(*it) || it.child_count() == 0) && !it.span().is_empty());
    let mut edits = Vec::new();
    for (at, token) in tokens.iter().enumerate() {
        let (start, end) = (token.start_byte(), token.end_byte());
        if is_right_operand(*token) {
            edits.extend([Edit::insert(start, "("), Edit::insert(end, ")")]);
        }
        let Some(next) = tokens.get(at + 1) else {
            break;
        };
        let gap = bytes.get(end..next.start_byte());
        let is_bracket =
            ["(", "[", ","].contains(&token.kind()) || [")", "]", ";"].contains(&next.kind());
        let takes_space =
            |gap: &[u8]| gap.iter().all(|it| *it == b' ') && (!gap.is_empty() || is_bracket);
        if gap.is_some_and(takes_space) && !bytes[..end].ends_with(b"\n") {
            edits.push(Edit::insert(end, " "));
        }
    }
    Edit::apply_all(bytes, edits)
}

/// Only a right operand gets brackets, since on the left they could join a statement to the line
/// before it.
fn is_right_operand(token: Node) -> bool {
    let operands = ["identifier", "integer", "float", "number", "number_literal"];
    let operations = [
        "binary_expression",
        "binary_operator",
        "comparison_operator",
    ];
    operands.contains(&token.kind())
        && token.parent().is_some_and(|parent| {
            operations.contains(&parent.kind()) && parent.end_byte() == token.end_byte()
        })
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;

    #[test]
    fn only_spaces_and_needless_brackets_are_added() {
        for (file, text, expected) in [
            (
                "a.py",
                "if f(a) > 1:\n    x = f'{a = } b'\n",
                "if  f( a )  >  (1):\n    x  =  f'{a = } b'\n",
            ),
            (
                "a.jsx",
                "f(`a ${b} c`, /a b/, <p>a b</p>)",
                "f( `a ${b} c`,  /a b/,  <p>a b</p> )",
            ),
            ("a.js", "f()\na>=18 + b", "f( )\na>=18  +  (b)"),
            (
                "a.cpp",
                "#define F(a) (a)\nint a = g(' ');\n",
                "#define F(a) (a)\nint  a  =  g( ' ' ) ;\n",
            ),
        ] {
            let grammar = crate::language::for_path(Path::new(file)).unwrap();
            let source = Source::new(grammar, text.into(), Default::default());
            assert_eq!(respaced(&source).as_bstr(), expected);
        }
    }
}
