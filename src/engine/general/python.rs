//! Probes for a Python source on disk. Each is a statement, so no expression changes its meaning.

use std::collections::{BTreeMap, BTreeSet};

use bstr::ByteSlice;
use regex::bytes::regex;
use tree_sitter::Node;

use crate::catalog::{Mutant, Source};
use crate::engine::inserts::{FIRST_SITE, Inserts, LOAD_SITE, Place, Subject};
use crate::language::Edit;
use crate::language::syntax::{SyntaxNode, path_down};
use crate::text::lines::bom_length;

/// `None` if the source is not understood in full, or has no code.
pub(super) fn inserts(subject: &Subject, source: &Source) -> Option<Inserts> {
    let (tree, name) = (source.parse(), subject.name);
    let root = Some(tree.root_node()).filter(|it| !it.has_error())?;
    let start = first_action(root)?.start_byte();
    if indentation(subject.source, start) != Some("") {
        return None;
    }
    let bodies = root
        .subtree()
        .filter(|it| it.kind() == "function_definition");
    let mut sites = BTreeSet::from_iter(
        bodies.filter_map(|it| Some(first_action(it.field("body")?)?.start_byte())),
    );
    let found = Vec::from_iter(subject.mutants.iter().map(|it| statement_of(root, it.1)));
    sites.extend(found.iter().flatten());
    let numbers = BTreeMap::from_iter(sites.into_iter().zip(FIRST_SITE..));

    let mut edits = vec![Edit::insert(start, format!("{name}.hit({LOAD_SITE})\n"))];
    for (&at, number) in &numbers {
        let end = indentation(subject.source, at).map_or("; ".into(), |it| format!("\n{it}"));
        edits.push(Edit::insert(at, format!("{name}.hit({number}){end}")));
    }
    let loaded = format!("\n{name}.loaded()\n");
    edits.push(Edit::insert(subject.source.len(), loaded));
    let place = |statement: Option<usize>| Place {
        site: statement.map_or(LOAD_SITE, |it| numbers[&it]),
        has_switch: false,
    };
    Some(Inserts {
        start,
        edits,
        places: found.into_iter().map(place).map(Ok).collect(),
        sites: FIRST_SITE + numbers.len(),
        keeps_state: true,
    })
}

/// The first statement that is no docstring and no import from the future, which must stay first.
fn first_action(block: Node<'_>) -> Option<Node<'_>> {
    let is_text = |it: Node| it.without_parentheses().kind().ends_with("string");
    block.parts().find(|it| match it.kind() {
        "expression_statement" => !it.parts().all(is_text),
        kind => kind != "future_import_statement" && !is_text(*it),
    })
}

/// What stands before `at` on its line, if that starts there.
fn indentation(source: &[u8], at: usize) -> Option<&str> {
    let line = source[..at].rfind_byte(b'\n');
    let start = line.map_or(bom_length(source), |it| it + 1);
    let is_continued = source[..start].trim_ascii_end().ends_with(b"\\");
    let before = source.get(start..at)?.to_str().ok()?;
    let is_in_comment = || {
        let last = source[..start].trim_ascii_end().lines().next_back();
        last.is_some_and(|it| it.trim_ascii_start().starts_with(b"#"))
    };
    (before.trim_ascii().is_empty() && (!is_continued || is_in_comment())).then_some(before)
}

/// Where the innermost statement starts that has to run before `mutant` can have any effect.
fn statement_of(root: Node, mutant: &Mutant) -> Option<usize> {
    // These words change what a whole function is, or whether the file compiles.
    let acts_from_afar = regex!(r"\b(async|await|global|import|nonlocal|yield)\b");
    let count = |text: &str| acts_from_afar.find_iter(text.as_bytes()).count();
    if count(&mutant.original) != count(&mutant.replacement) {
        return None;
    }
    let (start, end) = (mutant.start_byte, mutant.end_byte);
    let innermost = root.descendant_for_byte_range(start, start + 1)?;
    let path = Vec::from_iter(path_down(root, innermost));
    let mut pairs = path.windows(2).rev().map(|it| (it[0], it[1]));
    let (_, statement) = pairs.find(|&(block, node)| {
        let is_statement = node.is_named() && !node.is_extra() && node.kind() != "case_clause";
        block.kind() == "block"
            && is_statement
            && end <= block.end_byte()
            && first_action(block).is_some_and(|it| it.start_byte() <= node.start_byte())
    })?;
    Some(statement.start_byte())
}
