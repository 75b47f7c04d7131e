//! A copy of a function's body with no switches, for a process whose mutant is elsewhere.
//!
//! Without it, asking at every statement doubles the time of an unoptimised test.

use std::ops::Range;

use tree_sitter::Node;

use super::text::{can_be_copied, mentions};
use super::tree;
use crate::language::syntax::SyntaxNode;

/// With fewer mutants, a function is as quick without a bypass.
pub(super) const WORTH_BYPASSING: usize = 3;

pub(super) struct Bypass {
    /// What is between the body's braces.
    pub inside: Range<usize>,
    /// The labels in it, of which the copy needs its own.
    pub labels: Vec<String>,
}

impl Bypass {
    /// `None` where a second body is known not to compile. The compiler finds the other cases.
    pub fn of(function: Node, text: &[u8]) -> Option<Self> {
        let body = function.field("body")?;
        let head = &text[function.start_byte()..body.start_byte()];
        let is_plain = function.kind() == "function_definition"
            && body.kind() == "compound_statement"
            && !function.has_error()
            && !mentions(head, &["auto", "constexpr", "consteval"]);
        if !is_plain {
            return None;
        }
        let inside = body.start_byte() + 1..body.end_byte() - 1;
        can_be_copied(&text[inside.clone()]).then(|| Self {
            inside,
            labels: tree::label_names(&tree::labels(body), text),
        })
    }
}
