//! Functions that return a local object, which the compiler may build in its caller's place.
//!
//! A second declaration or another `return` stops that. The object is then moved and destroyed
//! where on disk it is not, and a mutant in that code would be killed by calls that never happen.

use std::ops::Range;

use regex::bytes::regex;
use tree_sitter::Node;

use super::SwitchedMutant;
use super::text::{holds, mentions};
use super::tree;
use crate::language::syntax::SyntaxNode;

pub(super) struct Elision {
    pub function: Range<usize>,
    /// The declaration and the name of each local that is returned.
    pub locals: Vec<(Range<usize>, Range<usize>)>,
    returns: Vec<Range<usize>>,
}

impl Elision {
    /// `None` unless it returns a local that may have constructors of the project's own.
    pub fn of(function: Node, text: &[u8]) -> Option<Self> {
        let body = function.field("body")?;
        let nodes = Vec::from_iter(tree::outside_functions(body));
        let returns = Vec::from_iter(nodes.iter().filter(|it| it.kind() == "return_statement"));
        let returned = returns.iter().filter_map(|it| name(it.named_child(0)?));
        let returned = Vec::from_iter(returned.map(|it| &text[it]));
        let mut locals = Vec::new();
        for block in nodes.iter().filter(|it| tree::is_block(it)) {
            for declaration in block.parts() {
                if declaration.kind() != "declaration" || has_harmless_type(&declaration, text) {
                    continue;
                }
                let names = declaration
                    .fields("declarator")
                    .into_iter()
                    .filter_map(name);
                let names = names.filter(|it| returned.contains(&&text[it.clone()]));
                locals.extend(names.map(|it| (declaration.byte_range(), it)));
            }
        }
        (!locals.is_empty() && !has_harmless_type(&function, text)).then(|| Self {
            function: function.byte_range(),
            locals,
            returns: returns.iter().map(|it| it.byte_range()).collect(),
        })
    }

    /// Leaves `mutant` only the regions that keep the elision as it is on disk. False if none does.
    pub fn restrict(&self, mutant: &mut SwitchedMutant) -> bool {
        let edit = &mutant.edit;
        let is_touched = |it: &Range<usize>| it.start < edit.range.end && edit.range.start < it.end;
        let changes_returns =
            self.returns.iter().any(is_touched) || mentions(&edit.text, &["return"]);
        mutant.regions.retain(|it| {
            let declares = self.locals.iter().any(|local| holds(&it.range, &local.0));
            !holds(&self.function, &it.range) || !(declares || changes_returns)
        });
        !mutant.regions.is_empty()
    }
}

/// The name that an expression is, or that a declarator gives to an object.
fn name(mut node: Node) -> Option<Range<usize>> {
    loop {
        node = match node.kind() {
            "identifier" => return Some(node.byte_range()),
            "parenthesized_expression" => node.named_child(0)?,
            // `Box box(size);` reads as a function.
            "init_declarator" | "function_declarator" => node.field("declarator")?,
            _ => return None,
        };
    }
}

/// Whether moving an object of its type runs none of the project's code.
fn has_harmless_type(node: &Node, text: &[u8]) -> bool {
    let standard = regex!(
        r"(?sx-u) ^(::)?std::
        (w?string|vector|deque|list|(unordered_)?(multi)?(map|set)|(unique|shared)_ptr) (\s*<.*>)?$"
    );
    node.field("type").is_some_and(|it| {
        matches!(it.kind(), "primitive_type" | "sized_type_specifier")
            || standard.is_match(&text[it.byte_range()])
    })
}
