//! Repairs for C++ that the grammar gets wrong, each guided by a first parse.

use std::ops::Range;

use bstr::ByteSlice;
use tree_sitter::{Node, Tree};

use super::lexer::{Kind, Token, is_word, tokens};
use super::parse::blank;

/// Changes the text, at equal length, and says whether it did.
type Repair = fn(&Tree, &mut [u8]) -> bool;

pub(super) const REPAIRS: [Repair; 2] = [preprocessor, false_templates];

/// The directives of one `#if`, down to its `#endif`.
struct Conditional {
    directives: Vec<Range<usize>>,
}

fn conditionals(text: &[u8]) -> Vec<Conditional> {
    let (mut open, mut closed) = (Vec::new(), Vec::new());
    for token in tokens(text).filter(|token| token.kind == Kind::Directive) {
        let name = text[token.range.clone()][1..].trim_ascii_start();
        if name.starts_with(b"if") {
            let directives = vec![token.range];
            open.push(Conditional { directives });
        } else if let Some(innermost) = open.last_mut()
            && (name.starts_with(b"el") || name.starts_with(b"endif"))
        {
            innermost.directives.push(token.range);
            if name.starts_with(b"endif") {
                closed.extend(open.pop());
            }
        }
    }
    closed
}

impl Conditional {
    fn arms(&self) -> impl Iterator<Item = Range<usize>> {
        self.directives.windows(2).map(|it| it[0].end..it[1].start)
    }

    /// Whether each arm is whole statements or declarations, which is all that the grammar reads.
    fn is_whole(&self, text: &[u8]) -> bool {
        self.arms().all(|arm| {
            let arm = &text[arm];
            let mut code = tokens(arm)
                .filter(|it| it.kind != Kind::Directive)
                .peekable();
            let first = code.peek().map(|it| &arm[it.range.clone()]);
            let continues = matches!(first, Some(b"else" | b"catch" | b"," | b":"));
            let (mut depth, mut last) = (0, b';');
            for token in code {
                last = arm[token.range.start];
                depth += i32::from(b"({".contains(&last)) - i32::from(b")}".contains(&last));
                if depth < 0 {
                    return false;
                }
            }
            !continues && depth == 0 && b";}".contains(&last)
        })
    }
}

fn preprocessor(tree: &Tree, text: &mut [u8]) -> bool {
    tree.root_node().has_error() && (split_constructs(text) | simplify_directives(text))
}

/// Empties directives of what the grammar trips on, such as `__has_include(<x>)` or a comment in a
/// macro's body. None of it is ever mutated.
fn simplify_directives(text: &mut [u8]) -> bool {
    let directives: Vec<_> = tokens(text)
        .filter(|it| it.kind == Kind::Directive)
        .collect();
    for Token { range, .. } in &directives {
        let words: Vec<_> = tokens(&text[range.start + 1..range.end]).take(2).collect();
        let line = &mut text[range.start + 1..range.end];
        let word = |index: usize| words.get(index).map(|it| &line[it.range.clone()]);
        match (word(0), word(1)) {
            (Some(b"if" | b"elif"), Some(condition)) if condition != b"0" => {
                let rest = &mut line[words[0].range.end..];
                blank(rest);
                rest[1.min(rest.len() - 1)] = b'1';
            }
            (Some(b"define" | b"undef" | b"pragma" | b"error" | b"warning"), _) => {
                blank(&mut text[range.clone()])
            }
            _ => {}
        }
    }
    !directives.is_empty()
}

/// Where `#if` cuts through a statement or a declaration, keeps one arm as plain code.
fn split_constructs(text: &mut [u8]) -> bool {
    let mut changed = false;
    for conditional in conditionals(text) {
        if conditional.is_whole(text) {
            continue;
        }
        let opening = &text[conditional.directives[0].clone()];
        let mut condition = tokens(&opening[1..])
            .skip(1)
            .map(|it| &opening[1..][it.range]);
        let kept = usize::from(condition.next() == Some(b"0") && condition.next().is_none());
        drop(condition);
        let others = conditional.arms().enumerate().filter(|it| it.0 != kept);
        for range in others.map(|it| it.1).chain(conditional.directives.clone()) {
            blank(&mut text[range]);
        }
        changed = true;
    }
    changed
}

/// `a < lo || a > (hi)` reads as a call of the template `a`. With `>` for its `<`, it cannot.
fn false_templates(tree: &Tree, text: &mut [u8]) -> bool {
    let root = tree.root_node();
    let is_false_template = |at: &usize| {
        // A cheap look at the text spares most searches of the tree.
        let ahead = &text[at + 1..text.len().min(at + 400)];
        let inside = &ahead[..ahead.find_byteset(";{<").unwrap_or(ahead.len())];
        let logical = ["||", "&&", " or ", " and "]
            .iter()
            .find_map(|it| inside.find(it));
        logical.is_some_and(|from| inside[from..].contains(&b'>'))
            && root
                .descendant_for_byte_range(*at, at + 1)
                .and_then(|token| token.parent())
                .is_some_and(|list| is_comparison(list, text))
    };
    let found: Vec<usize> = text.find_iter("<").filter(is_false_template).collect();
    for at in &found {
        text[*at] = b'>';
    }
    !found.is_empty()
}

fn is_comparison(list: Node, text: &[u8]) -> bool {
    let is_logical = |argument: Node| {
        let operator = argument.child_by_field_name("operator");
        operator.is_some_and(|it| matches!(it.kind(), "||" | "&&" | "or" | "and"))
    };
    if list.kind() != "template_argument_list" || !list.named_child(0).is_some_and(is_logical) {
        return false;
    }
    // A real template's arguments are constants: traits, `sizeof` or capitalised parameters.
    let arguments = &text[list.byte_range()];
    let mut words = arguments.split(|byte| !is_word(*byte));
    let is_constant = arguments.contains_str("::")
        || arguments.contains_str("sizeof")
        || words.all(|word| !word.first().is_some_and(u8::is_ascii_lowercase));
    let is_spaced = text[list.start_byte() - 1].is_ascii_whitespace();
    let is_type = list.parent().is_some_and(|it| it.kind() == "template_type");
    is_spaced && arguments[1].is_ascii_whitespace() || !is_constant && !is_type
}
