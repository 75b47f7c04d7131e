//! A mutant's *twin*: a rewrite of its place that changes the text and the compiled form, but not
//! what the code does. A test that fails on it looks at the code, and not at its behaviour.
//!
//! The tokens get more space, and the mutated lines are added as comments. A compiler undoes both, so
//! in Python and JavaScript the nearest values also take a detour: `x` becomes `[x, "…"][0]`.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use bstr::ByteSlice;
use regex::bytes::regex;
use tree_sitter::Node;

use crate::catalog::{Mutant, Source};
use crate::language::Edit;
use crate::language::syntax::SyntaxNode;
use crate::workspace::baseline::trust;

/// In a node whose kind has one of these words, a space may mean something.
const VERBATIM: [&str; 7] = [
    "string",
    "template_",
    "literal",
    "regex",
    "jsx",
    "preproc",
    "comment",
];
/// The most bytes of a mutant's text that a detour holds.
const MAX_DECOY: usize = 200;

/// `source` with the twin of each of these mutants of it, on the same lines.
pub(super) fn of(source: &Source, mutants: &[&Mutant]) -> Vec<u8> {
    let (bytes, tree, mut gaps) = (&source.bytes, source.parse(), BTreeSet::new());
    let mut comments = Vec::new();
    for mutant in mutants {
        add_gaps(tree.root_node(), mutant, &mut gaps);
        let before = bytes[..mutant.start_byte].rsplit(|it| *it == b'\n').next();
        let after = bytes[mutant.end_byte..].split(|it| *it == b'\n').next();
        let replacement = mutant.replacement_bytes();
        let lines = [
            before.unwrap_or_default(),
            &replacement,
            after.unwrap_or_default(),
        ]
        .concat();
        for line in lines.split(|it| b"\r\n".contains(it)) {
            // The full stop keeps a backslash from joining lines.
            let line = format!("{}.", String::from_utf8_lossy(line));
            comments.extend(format!("\n{}", trust::comment(source, &line)).bytes());
        }
    }
    let mut edits = Vec::from_iter(gaps.into_iter().map(|it| Edit::insert(it, " ")));
    // A component's compiler depends on the form of the code.
    if !source.language.is_compiled() && !source.language.is_component() {
        edits.extend(detours(tree.root_node(), bytes, mutants));
    }
    comments.push(b'\n');
    (source.language).with_lines(&Edit::apply_all(bytes, edits), &comments)
}

fn is_verbatim(node: Node) -> bool {
    node.is_error() || VERBATIM.iter().any(|it| node.kind().contains(it))
}

/// Adds the places in and beside the mutant where one node follows another on the same line.
fn add_gaps(root: Node, mutant: &Mutant, places: &mut BTreeSet<usize>) {
    let touches =
        |node: &Node| node.start_byte() <= mutant.end_byte && mutant.start_byte <= node.end_byte();
    let mut open = vec![root];
    while let Some(node) = open.pop() {
        if is_verbatim(node) {
            continue;
        }
        let children = Vec::from_iter(node.children(&mut node.walk()));
        for pair in children.windows(2) {
            let is_one_line = pair[0].end_position().row == pair[1].start_position().row;
            let is_near =
                pair[0].end_byte() <= mutant.end_byte && mutant.start_byte <= pair[1].start_byte();
            if is_one_line && is_near && pair.iter().all(|it| !it.byte_range().is_empty()) {
                places.insert(pair[1].start_byte());
            }
        }
        open.extend(children.into_iter().filter(touches));
    }
}

/// The string in a detour is the mutated code, for a test that demands its absence.
fn detours(root: Node, bytes: &[u8], mutants: &[&Mutant]) -> Vec<Edit> {
    let places = mutants.iter().filter_map(|mutant| {
        let node = root.named_descendant_for_byte_range(mutant.start_byte, mutant.end_byte)?;
        let is_token = node.named_child_count() == 0 || is_verbatim(node);
        let place = node.parent().filter(|_| is_token).unwrap_or(node);
        may_rewrite(place, bytes).then_some((mutant, place))
    });
    let places = Vec::from_iter(places);
    let mut values = BTreeMap::<_, (Node, String)>::new();
    for (mutant, place) in &places {
        let mutated = mutant.edit().apply_within(bytes, &place.span());
        // That would give back what a test may look for at another of the places.
        let is_decoy = mutated.len() <= MAX_DECOY
            && !(places.iter()).any(|it| mutated.contains_str(it.1.bytes_in(bytes)));
        let inner = place.descendants(|it| !is_verbatim(it) && !is_unevaluated(it));
        let mut found = Vec::from_iter(inner.filter(|it| takes_detour(*it, bytes)));
        if found.is_empty() {
            let outer = place.ancestors().take_while(|it| !is_function(*it));
            found.extend(outer.filter(|it| takes_detour(*it, bytes)).take(1));
        }
        for (rank, value) in found.into_iter().enumerate() {
            let Range { start, end } = value.span();
            let (_, decoy) = values.entry((start, end)).or_insert((value, String::new()));
            let letters = mutated.chars().filter(char::is_ascii);
            decoy.extend(letters.filter(|_| is_decoy && rank == 0));
        }
    }
    let edits = values.into_values().flat_map(|(value, decoy)| {
        let ending = format!(", {}][0]", serde_json::Value::from(decoy));
        // A number would still be among the function's constants.
        let text = value.text_in(bytes);
        match text.parse::<u32>().ok().filter(|it| it.to_string() == text) {
            Some(number) => {
                let step = if number == 7 { 5 } else { 7 };
                let sum = format!("([{}{ending} - {step})", u64::from(number) + step);
                vec![Edit::new(value.span(), sum)]
            }
            None => vec![
                Edit::insert(value.start_byte(), "["),
                Edit::insert(value.end_byte(), ending),
            ],
        }
    });
    edits.collect()
}

fn is_function(node: Node) -> bool {
    regex!("^(generator_|arrow_)?function|^method_definition$|^lambda$")
        .is_match(node.kind().as_bytes())
}

/// Types, patterns and decorators are read by tools, or allow only some expressions.
fn is_unevaluated(node: Node) -> bool {
    regex!("^type$|^type_|_type$|pattern|decorator|^enum_").is_match(node.kind().as_bytes())
}

/// Tools read the code outside functions, and a just-in-time compiler takes only some expressions.
fn may_rewrite(place: Node, bytes: &[u8]) -> bool {
    let compilers = regex!(r"jit|script|vectori[sz]e|kernel|compile|\.function");
    let is_compiled = |node: Node| {
        let mut decorators = node.parts().filter(|it| it.kind() == "decorator");
        decorators.any(|it| compilers.is_match(it.bytes_in(bytes)))
    };
    let mut outward = place.outward();
    place.outward().any(is_function)
        && !outward.any(|it| is_verbatim(it) || is_unevaluated(it) || is_compiled(it))
}

/// Whether `node` is a plain value in a place where only its value counts.
fn takes_detour(node: Node, bytes: &[u8]) -> bool {
    let kinds = regex!(
        "^(identifier|integer|float|number|string|true|false|none|null|attribute|member_expression|call(_expression)?|subscript(_expression)?|(binary|boolean|comparison|not|unary)_(operator|expression))$"
    );
    let Some(parent) = node
        .parent()
        .filter(|_| kinds.is_match(node.kind().as_bytes()))
    else {
        return false;
    };
    let is_last = parent.end_byte() == node.end_byte() && parent.start_byte() < node.start_byte();
    let is_place = match parent.kind() {
        "binary_operator"
        | "binary_expression"
        | "boolean_operator"
        | "comparison_operator"
        | "assignment"
        | "augmented_assignment"
        | "assignment_expression"
        | "augmented_assignment_expression"
        | "variable_declarator" => is_last,
        "return_statement" => true,
        "if_statement" | "elif_clause" | "while_statement" => node.fills("condition"),
        "parenthesized_expression" => parent.fills("condition"),
        // A bundler or a mocking library may need a string or a call there to stay as it is.
        "argument_list" | "arguments" => ["identifier", "integer", "number"].contains(&node.kind()),
        _ => false,
    };
    // Svelte's runes start with `$`, and must stand where they are.
    is_place && !node.bytes_in(bytes).starts_with(b"$")
}
