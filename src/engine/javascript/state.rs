//! Whether a module may remember something from one call to the next. In doubt, it may.

use std::collections::HashSet;

use tree_sitter::Node;

use super::is_function;
use crate::language::syntax::SyntaxNode;

/// What a module may call while it loads, and get nothing that can change.
const PURE_CALLEES: &str = "require import RegExp Symbol Symbol.for Object.defineProperty \
    Object.freeze";
/// The built-in methods that change the object that they are called on.
const CHANGING_METHODS: &str = "add clear copyWithin delete fill pop push reverse set shift sort \
    splice unshift";
/// The built-in functions that change their first argument.
const CHANGING_FUNCTIONS: &str = "Object.assign Object.defineProperties Object.defineProperty \
    Reflect.deleteProperty Reflect.set";

pub(super) fn is_kept(root: Node, source: &[u8]) -> bool {
    root.descendants(|it| !is_function(it))
        .any(|it| is_impure_call(it, source) || is_function(it) && writes_outside(it, source))
}

/// Whether it is a call that may give something which can change.
pub(super) fn is_impure_call(node: Node, source: &[u8]) -> bool {
    let callee = match node.kind() {
        "call_expression" => node.field("function"),
        "new_expression" => node.field("constructor"),
        _ => return false,
    };
    !callee.is_some_and(|it| is_among(it, PURE_CALLEES, source))
}

pub(super) fn is_among(node: Node, names: &str, source: &[u8]) -> bool {
    (names.split_whitespace()).any(|it| it.as_bytes() == node.bytes_in(source))
}

/// The variables and parameters that are declared anywhere in `top`.
pub(super) fn declared_in<'s>(top: Node, source: &'s [u8]) -> HashSet<&'s [u8]> {
    let declarations = top.subtree().filter_map(|it| match it.kind() {
        "variable_declarator" => it.field("name"),
        "formal_parameters" => Some(it),
        "for_in_statement" => it.field("kind").and(it.field("left")),
        _ => it.field("parameter"),
    });
    let names = declarations.flat_map(|it| it.subtree());
    names.map(|it| it.bytes_in(source)).collect()
}

/// Whether `function` changes something that it has neither declared nor been given.
pub(super) fn writes_outside(function: Node, source: &[u8]) -> bool {
    let own = declared_in(function, source);
    let is_static = function.child(0).is_some_and(|it| it.kind() == "static");
    let has_one_receiver = || {
        is_static || (function.parent()).is_some_and(|it| matches!(it.kind(), "object" | "pair"))
    };
    let mut targets = function.subtree().filter_map(|it| changed_by(it, source));
    targets.any(|mut target| {
        while let Some(object) = target.field("object") {
            target = object.without_parentheses();
        }
        match target.kind() {
            "this" => has_one_receiver(),
            "array" | "object" => false,
            _ => !own.contains(target.bytes_in(source)),
        }
    })
}

pub(super) fn changed_by<'t>(node: Node<'t>, source: &[u8]) -> Option<Node<'t>> {
    match node.kind() {
        "assignment_expression" | "augmented_assignment_expression" => node.field("left"),
        "update_expression" => node.field("argument"),
        "unary_expression" if node.child(0)?.kind() == "delete" => node.field("argument"),
        "call_expression" => {
            let callee = node.field("function")?;
            match is_among(callee, CHANGING_FUNCTIONS, source) {
                true => node.field("arguments")?.parts().next(),
                false => {
                    is_among(callee.field("property")?, CHANGING_METHODS, source).then_some(callee)
                }
            }
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::super::File;
    use super::*;

    fn keeps_state(source: &str) -> bool {
        let file = File::parse("a.js", source.as_bytes()).unwrap();
        is_kept(file.tree.root_node(), source.as_bytes())
    }

    #[test]
    fn a_write_to_anything_that_outlasts_a_call_is_state() {
        for source in [
            "let n; export const f = () => (n ??= 1);",
            "const seen = []; function f(x) { seen.push(x); }",
            "const options = {}; function f(x) { Object.assign(options, x); }",
            "function f() { globalThis.a.b++; }",
            "export const store = { set(x) { this.x = x; } };",
            "class A { static f() { this.n = 1; } }",
            "export const next = makeCounter();",
            "(function () { var n = 0; exports.f = () => n++; })();",
        ] {
            assert!(keeps_state(source), "{source}");
        }
    }

    #[test]
    fn a_write_to_a_local_or_to_an_instance_is_none() {
        for source in [
            "const a = require('a'); exports.f = (x) => { const y = []; y.push(x); x.n++; };",
            "function f(all) { let sum = 0; all.forEach((it) => { sum += it; }); }",
            "class A { f() { this.n = 1; } }",
        ] {
            assert!(!keeps_state(source), "{source}");
        }
    }
}
