//! Functions that return a local object, which the compiler may build in its caller's place.
//!
//! A second declaration or another `return` stops that. The object is then moved and destroyed
//! where on disk it is not, and a mutant in that code would be killed by calls that never happen.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;
use tree_sitter::Node;

use super::Carried;
use super::text::{holds, mentions};
use super::tree;

/// Moving one of these runs none of the project's code.
static STANDARD: LazyLock<Regex> = LazyLock::new(|| {
    let names = "w?string|vector|deque|list|(unordered_)?(multi)?(map|set)|(unique|shared)_ptr";
    Regex::new(&format!(r"(?s-u)^(::)?std::({names})(\s*<.*>)?$")).expect("the pattern is valid")
});

pub(super) struct Elision {
    pub function: Range<usize>,
    /// The declaration and the name of each local that is returned.
    pub locals: Vec<(Range<usize>, Range<usize>)>,
    returns: Vec<Range<usize>>,
}

impl Elision {
    /// `None` unless it returns a local that may have constructors of the project's own.
    pub fn of(function: Node, text: &[u8]) -> Option<Self> {
        let body = function.child_by_field_name("body")?;
        let nodes = tree::walk(body, |it| !tree::is_function(it));
        let returns = Vec::from_iter(nodes.iter().filter(|it| it.kind() == "return_statement"));
        let returned = returns.iter().filter_map(|it| name(it.named_child(0)?));
        let returned = Vec::from_iter(returned.map(|it| &text[it]));
        let mut locals = Vec::new();
        for block in nodes.iter().filter(|it| tree::is_block(it)) {
            for declaration in block.named_children(&mut block.walk()) {
                if declaration.kind() != "declaration" || has_harmless_type(&declaration, text) {
                    continue;
                }
                let mut cursor = declaration.walk();
                let declarators = declaration.children_by_field_name("declarator", &mut cursor);
                let names = declarators.filter_map(name);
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

    /// Leaves `mutant` only the carriers that keep the elision as it is on disk. False if none does.
    pub fn restrict(&self, mutant: &mut Carried) -> bool {
        let edit = &mutant.edit;
        let is_touched = |it: &Range<usize>| it.start < edit.range.end && edit.range.start < it.end;
        let changes_returns =
            self.returns.iter().any(is_touched) || mentions(&edit.replacement, &["return"]);
        mutant.ladder.retain(|it| {
            let declares = self.locals.iter().any(|local| holds(&it.range, &local.0));
            !holds(&self.function, &it.range) || !(declares || changes_returns)
        });
        !mutant.ladder.is_empty()
    }
}

/// The name that an expression is, or that a declarator gives to an object.
fn name(mut node: Node) -> Option<Range<usize>> {
    loop {
        node = match node.kind() {
            "identifier" => return Some(node.byte_range()),
            "parenthesized_expression" => node.named_child(0)?,
            // `Box box(size);` reads as a function.
            "init_declarator" | "function_declarator" => node.child_by_field_name("declarator")?,
            _ => return None,
        };
    }
}

fn has_harmless_type(node: &Node, text: &[u8]) -> bool {
    node.child_by_field_name("type").is_some_and(|it| {
        matches!(it.kind(), "primitive_type" | "sized_type_specifier")
            || STANDARD.is_match(&text[it.byte_range()])
    })
}
