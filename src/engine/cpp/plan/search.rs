//! Finding the regions that can hold a mutant without changing what the code means.

use std::ops::Range;

use bstr::ByteSlice;
use tree_sitter::Node;

use super::region::{Region, Shape};
use super::text::{can_be_copied, holds, mentions};
use super::tree;
use crate::catalog::Source;
use crate::language::Edit;
use crate::language::is_word;
use crate::language::syntax::SyntaxNode;

/// How many regions are tried for one mutant before it is built alone.
const MAX_REGIONS: usize = 2;
const MAX_COPY_BYTES: usize = 32 << 10;

/// The regions that can hold `edit`, smallest first. `path` holds the nodes around it, from the inside.
pub(super) fn regions(source: &Source, path: &[Node], edit: &Edit) -> Vec<Region> {
    let search = Search {
        source,
        text: &source.bytes,
        edit,
    };
    if search.changes_how_the_function_ends(path) {
        return Vec::new();
    }
    let bounds = search.parallel_bodies(path);
    let regions = (0..path.len().saturating_sub(1)).filter_map(|at| {
        let mut region = search
            .region(&path[at..])
            .filter(|it| search.is_sound(it) && bounds.iter().all(|body| holds(body, &it.range)))?;
        if region.shape == Shape::Condition || tree::is_simple(&path[at]) {
            region.operand = search.operand(&path[..=at]);
        }
        Some(region)
    });
    regions.take(MAX_REGIONS).collect()
}

struct Search<'a> {
    source: &'a Source,
    text: &'a [u8],
    edit: &'a Edit,
}

impl Search<'_> {
    /// Running off the end of a function is undefined, and two builds need not agree on it.
    /// Without its last `co_await`, a function is no longer a coroutine.
    fn changes_how_the_function_ends(&self, path: &[Node]) -> bool {
        let old = &self.text[self.edit.range.clone()];
        let drops = |words| mentions(old, words) && !mentions(&self.edit.text, words);
        drops(&["co_await", "co_return", "co_yield"])
            || drops(&["throw", "return"]) && tree::ends_valued_function(path, self.text)
    }

    /// The innermost body of each nest of parallel loops on `path`, which no region may leave.
    fn parallel_bodies(&self, path: &[Node]) -> Vec<Range<usize>> {
        let innermost = |it: &Node| {
            let last = tree::parallel_nest(*it, self.text).pop()?;
            Some(last.field("body")?.byte_range())
        };
        path.iter().filter_map(innermost).collect()
    }

    fn is_sound(&self, region: &Region) -> bool {
        let range = &region.range;
        holds(range, &self.edit.range)
            && range.len() <= MAX_COPY_BYTES
            && can_be_copied(&self.text[range.clone()])
            && can_be_copied(&self.edit.apply_within(self.text, range))
    }

    /// The region at `path[0]`, if it is a node that can be one.
    fn region(&self, path: &[Node]) -> Option<Region> {
        let (node, parent) = (path[0], path[1]);
        let in_body = path.iter().any(|it| it.kind() == "compound_statement")
            && path.iter().any(tree::is_function);
        if !holds(&node.byte_range(), &self.edit.range) {
            None
        } else if !in_body {
            self.value(path)
        } else if node.kind() == "compound_statement" {
            self.tail(node, parent).or_else(|| self.statement(path))
        } else if self.is_condition(path) {
            self.expression(Shape::Condition, node)
        } else if parent.kind() == "for_statement" && parent.field("update") == Some(node) {
            self.expression(Shape::Effect, node)
        } else {
            self.statement(path)
        }
    }

    fn is_condition(&self, path: &[Node]) -> bool {
        let [node, parent, owner, ..] = path else {
            return false;
        };
        match (parent.kind(), owner.kind()) {
            ("for_statement", _) => parent.field("condition") == Some(*node),
            ("parenthesized_expression", "do_statement") => true,
            // C's grammar has no clause, as nothing can be declared there.
            ("parenthesized_expression", "if_statement" | "while_statement") => {
                !tree::is_static_if(owner, self.text)
            }
            ("condition_clause", "if_statement" | "while_statement") => {
                parent.field("value") == Some(*node) && !tree::is_static_if(owner, self.text)
            }
            _ => false,
        }
    }

    /// Parses the mutated form of `node`, between these two texts, as the body of a function.
    /// Gives what `look` makes of it, if it is one statement.
    fn reparse<T>(
        &self,
        node: Node,
        [before, after]: [&str; 2],
        look: impl Fn(Node, &[u8]) -> T,
    ) -> Option<T> {
        let copy = self.edit.apply_within(self.text, &node.byte_range());
        let text = [
            b"void f() {",
            before.as_bytes(),
            &copy,
            b"\n",
            after.as_bytes(),
            b"}",
        ]
        .concat();
        let tree = self.source.language.parse(&text, &self.source.macros);
        let root = Some(tree.root_node()).filter(|it| !it.has_error() && !node.has_error())?;
        let body = root.named_child(0)?.field("body")?;
        let mut statements = body.parts();
        let only = statements.next().filter(|_| statements.next().is_none())?;
        Some(look(only, &text))
    }

    fn expression(&self, shape: Shape, node: Node) -> Option<Region> {
        self.reparse(node, ["return (", ");"], |_, _| ())?;
        (node.kind() != "declaration").then(|| Region::new(shape, node.byte_range()))
    }

    fn statement(&self, path: &[Node]) -> Option<Region> {
        let (node, parent) = (path[0], path[1]);
        let in_block = tree::is_block(&parent)
            || parent.kind() == "labeled_statement" && path[2].kind() == "compound_statement";
        let is_branch = parent.kind() == "else_clause"
            || parent.field("consequence") == Some(node)
            || tree::is_loop(&parent) && parent.field("body") == Some(node);
        if !(is_whole(&node) && (in_block || is_branch) && tree::labels(node).is_empty()) {
            return None;
        }
        // A macro that was read as the head of an `if` may declare something for later statements.
        let keyword = self.text[node.start_byte()..]
            .split(|it| !is_word(*it))
            .next();
        if node.kind() == "if_statement" && keyword != Some(b"if") {
            return None;
        }
        let name = callee(node, self.text);
        let keeps_its_kind = |copy: Node, text: &[u8]| {
            let is_closed = tree::is_simple(&copy) || copy.kind() == "compound_statement";
            (is_closed || copy.kind() == node.kind())
                && callee(copy, text).is_none_or(|it| Some(it) == name)
        };
        self.reparse(node, ["", ""], keeps_its_kind)
            .filter(|&it| it)?;
        // After a macro that the grammar could not read, such as a loop's head, this is its body.
        let stands_in_block = in_block && !tree::follows_unread_code(node, self.text);
        let is_call = name.is_some() && stands_in_block;
        let may_hold_literal = tree::is_c(&node) || tree::has_compound_literal(node, self.text);
        // A constexpr function may hold no `goto`.
        if is_call && path.iter().any(|it| tree::is_constexpr(it, self.text)) {
            return None;
        }
        let is_expression = node.kind() == "expression_statement";
        let shape = if may_hold_literal && is_expression && stands_in_block {
            Shape::Inline
        } else if is_call {
            Shape::Call
        } else {
            Shape::Statement
        };
        Some(Region {
            // In C a jump may pass a declaration, so only this shows that a macro makes one.
            may_be_macro: name.is_some_and(|it| {
                let in_switch = path.iter().any(|it| it.kind() == "switch_statement");
                tree::is_macro_name(it) || tree::is_c(&node) || in_switch
            }),
            ..Region::new(shape, node.byte_range())
        })
    }

    fn tail(&self, block: Node, parent: Node) -> Option<Region> {
        let inside = block.start_byte() + 1..block.end_byte() - 1;
        if parent.kind() == "switch_statement" || !holds(&inside, &self.edit.range) {
            return None;
        }
        let labels = tree::labels(block);
        if !labels.is_empty() && !tree::is_function(&parent) {
            return None;
        }
        let mut cursor = block.walk();
        let mut statements = block.named_children(&mut cursor);
        let first = statements.find(|it| it.end_byte() > self.edit.range.start);
        // Starting just after what comes before takes in the specifier macros that were blanked.
        let start = match first.and_then(|it| it.prev_sibling()) {
            Some(previous) if labels.is_empty() && !block.has_error() => previous.end_byte(),
            _ => inside.start,
        };
        Some(Region {
            labels: tree::label_names(&labels, self.text),
            ..Region::new(Shape::Tail, start..inside.end)
        })
    }

    fn value(&self, path: &[Node]) -> Option<Region> {
        let (node, parent) = (path[0], path[1]);
        let is_list = matches!(parent.kind(), "argument_list" | "initializer_list");
        let (value, owner) = if is_list {
            (parent, *path.get(2)?)
        } else {
            (node, parent)
        };
        let declaration = &self.text[owner.start_byte()..value.start_byte()];
        let is_evaluated_on_use = match owner.kind() {
            "field_initializer" => is_list,
            "field_declaration" | "optional_parameter_declaration" => {
                owner.field("default_value") == Some(value)
                    && !mentions(declaration, &["static", "constexpr"])
                    && !path.iter().any(|it| it.kind() == "template_parameter_list")
            }
            _ => false,
        };
        let is_one_line =
            !self.text[node.byte_range()].contains(&b'\n') && !self.edit.text.contains(&b'\n');
        let is_expression = !matches!(node.kind(), "argument_list" | "initializer_list");
        if !(is_evaluated_on_use && is_one_line && is_expression) {
            return None;
        }
        let is_string = owner.kind() != "field_initializer" && mentions(declaration, &["string"]);
        Some(Region {
            is_text: is_string && node.kind() == "string_literal",
            ..self.expression(Shape::Value, node)?
        })
    }

    /// The innermost operand on `path` that holds the edit and may go unevaluated.
    fn operand(&self, path: &[Node]) -> Option<Range<usize>> {
        let is_constant = |it: &Node| {
            matches!(
                it.kind(),
                "template_argument_list" | "sizeof_expression" | "decltype"
            )
        };
        // A looser operator would pull the operand out of its place.
        let may_regroup = self.edit.text.find_byteset("|?,").is_some()
            || mentions(&self.edit.text, &["or"])
            || self.text[self.edit.range.clone()]
                .find_byteset("()")
                .is_some();
        if may_regroup || path.iter().any(is_constant) {
            return None;
        }
        let is_optional = |pair: &&[Node]| {
            let (node, parent) = (pair[0], pair[1]);
            let operator = parent.field("operator");
            match operator.map(|it| &self.text[it.byte_range()]) {
                Some(b"&&" | b"||" | b"and" | b"or") => parent.field("right") == Some(node),
                // A bare literal or name may be a null pointer, which it is not after a comma.
                _ => {
                    parent.kind() == "conditional_expression"
                        && parent.field("condition") != Some(node)
                        && matches!(node.kind(), "binary_expression" | "call_expression")
                }
            }
        };
        let operand = path.windows(2).find(is_optional)?[0].byte_range();
        holds(&operand, &self.edit.range).then_some(operand)
    }
}

/// A statement that declares nothing for those after it.
fn is_whole(node: &Node) -> bool {
    let kind = node.kind();
    tree::is_simple(node)
        || tree::is_loop(node)
        || matches!(
            kind,
            "if_statement" | "switch_statement" | "try_statement" | "compound_statement"
        )
}

fn callee<'t>(statement: Node, text: &'t [u8]) -> Option<&'t [u8]> {
    let is_expression = statement.kind() == "expression_statement";
    tree::called_name(&statement.named_child(0).filter(|_| is_expression)?, text)
}
