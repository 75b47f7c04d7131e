//! Parses one statement, and tells how far the grammar gets.

use std::cell::Cell;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use bstr::ByteSlice;
use tree_sitter::{Language, LogType, Node, Parser, Tree};

use super::is_c;
use super::lexer::{is_one_of, is_word};
use crate::language::parser;
use crate::language::syntax::SyntaxNode;

/// The grammar takes a keyword for a name wherever the keyword itself cannot stand.
const KEYWORDS: &str = "struct union enum typedef return if else for while do switch case break \
    continue goto const static inline void int bool char double float extern";
const CPP_KEYWORDS: &str = "namespace template class using public private protected try catch \
    throw virtual explicit friend constexpr typename operator new delete";

/// Why a statement did not parse, with the end of the token at fault. Of two failures, the greater
/// is nearer to success.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Failure {
    Stuck(usize),
    Misread(usize),
}

pub(super) struct StatementParser {
    plain: Parser,
    logged: Parser,
    is_stuck: Arc<AtomicBool>,
}

impl StatementParser {
    pub fn new(grammar: &Language) -> Self {
        let (plain, mut logged) = (parser::new(grammar), parser::new(grammar));
        // A tree shows where the parser recovered. Only its log shows where it got stuck.
        let is_stuck = Arc::new(AtomicBool::new(false));
        let flag = is_stuck.clone();
        logged.set_logger(Some(Box::new(move |kind, message| {
            if kind == LogType::Parse && message.starts_with("resume version") {
                flag.store(true, Relaxed);
            }
        })));
        Self {
            plain,
            logged,
            is_stuck,
        }
    }

    /// Parses without logging, which is quicker for a statement that probably has no error.
    pub fn parse(&mut self, text: &[u8]) -> Tree {
        parser::run(&mut self.plain, text, None)
    }

    /// Parses a statement, and stops as soon as the parser gets stuck.
    pub fn check(&mut self, text: &[u8]) -> Result<Tree, Failure> {
        self.is_stuck.store(false, Relaxed);
        let reached = Cell::new(0);
        let mut next_character = |at: usize, _| {
            if self.is_stuck.load(Relaxed) || at >= text.len() {
                return &text[..0];
            }
            reached.set(reached.get().max(at));
            let rest = text[at + 1..].iter().take_while(|it| **it & 0xc0 == 0x80);
            &text[at..=at + rest.count()]
        };
        let tree = self
            .logged
            .parse_with_options(&mut next_character, None, None);
        let tree = tree.expect("nothing cancels a parse");
        if self.is_stuck.load(Relaxed) || tree.root_node().has_error() {
            return Err(Failure::Stuck(reached.get()));
        }
        let wrong = misreading(&tree, text)
            .or_else(|| wrong_return_type(&tree, text))
            .or_else(|| false_product(&tree));
        wrong.map_or(Ok(tree), |at| Err(Failure::Misread(at)))
    }
}

/// The ranges of the syntax errors and of the [`false_functions`], sorted and merged.
pub(super) fn error_ranges(tree: &Tree, text: &[u8]) -> Vec<Range<usize>> {
    let mut found: Vec<Range<usize>> = Vec::new();
    let errors = tree
        .root_node()
        .descendants(|it| it.has_error() && !it.is_error());
    let errors = errors.filter(|it| it.is_error() || it.is_missing());
    let mut all = false_functions(tree, text);
    all.extend(errors.map(|it| it.byte_range()));
    all.sort_by_key(|it| it.start);
    for bytes in all {
        match found.last_mut().filter(|it| it.end >= bytes.start) {
            Some(last) => last.end = last.end.max(bytes.end),
            None => found.push(bytes),
        }
    }
    found
}

/// The heads of what the grammar wrongly takes for functions: `class EXPORT Box {}` anywhere, and
/// `FOR_EACH(a, b) {}` inside a function.
fn false_functions(tree: &Tree, text: &[u8]) -> Vec<Range<usize>> {
    let language = tree.language();
    let kind = |name| language.id_for_node_kind(name, true);
    let (function, block) = (kind("function_definition"), kind("compound_statement"));
    let class = kind("field_declaration_list");
    // Where each block and class around the node ends, and whether it is a block.
    let mut around: Vec<(usize, bool)> = Vec::new();
    let head = |node: Node| {
        let kind = node.kind_id();
        if ![function, block, class].contains(&kind) {
            return None;
        }
        while around.pop_if(|it| it.0 <= node.start_byte()).is_some() {}
        if kind != function {
            around.push((node.end_byte(), kind == block));
            return None;
        }
        let declarator = node.field("declarator")?.byte_range();
        let is_false =
            around.last().is_some_and(|it| it.1) || !text[declarator.clone()].contains(&b'(');
        is_false.then_some(node.start_byte()..declarator.end)
    };
    let has_braces = |it: Node| text[it.byte_range()].find_byte(b'{').is_some();
    tree.root_node()
        .descendants(has_braces)
        .filter_map(head)
        .collect()
}

/// The first place where a tree without errors holds something that cannot be C++.
pub(super) fn misreading(tree: &Tree, text: &[u8]) -> Option<usize> {
    let is_name = |it: &Node| it.kind().ends_with("identifier") && it.child_count() == 0;
    let mut names = tree.root_node().subtree().filter(is_name);
    let more = if is_c(&tree.language()) {
        KEYWORDS
    } else {
        CPP_KEYWORDS
    };
    let is_keyword = |word| is_one_of(KEYWORDS, word) || is_one_of(more, word);
    let keyword = names.find(|it| is_keyword(&text[it.byte_range()]));
    let function = false_functions(tree, text).into_iter().next();
    // No block stands outside a function.
    let mut blocks = tree
        .root_node()
        .descendants(|it| it.kind() == "translation_unit")
        .filter(|it| it.kind() == "compound_statement");
    let ends = [
        keyword.map(|it| it.end_byte()),
        function.map(|it| it.end),
        blocks.next().map(|it| it.start_byte() + 1),
    ];
    ends.into_iter().flatten().min()
}

/// The end of the name of a constructor that has a return type, or of another function that has none.
fn wrong_return_type(tree: &Tree, text: &[u8]) -> Option<usize> {
    let of = |node: Node| &text[node.byte_range()];
    let mut functions = tree
        .root_node()
        .subtree()
        .filter(|it| it.kind() == "function_definition");
    functions.find_map(|function| {
        let declarator = function.field("declarator");
        let declarator = declarator.filter(|it| it.kind() == "function_declarator")?;
        let mut name = declarator.field("declarator")?;
        let class = function
            .outward()
            .find(|it| it.kind().ends_with("_specifier"));
        let mut class = class.and_then(|it| it.field("name"));
        while name.kind() == "qualified_identifier" {
            class = name.field("scope");
            name = name.field("name")?;
        }
        let bare = |node| of(node).split(|it| !is_word(*it)).next();
        let is_special = name.kind() == "destructor_name" || class.map(bare) == Some(bare(name));
        // A name in capitals may be a macro that stands for a function's whole head.
        let is_plain = !is_special && of(name).iter().any(u8::is_ascii_lowercase);
        let is_wrong = match function.field("type") {
            Some(_) => is_special,
            None => is_plain,
        };
        is_wrong.then(|| name.end_byte())
    })
}

/// The end of the sign in `T* a = b;`, where that is read as an expression because no declaration fits.
fn false_product(tree: &Tree) -> Option<usize> {
    let mut operations = tree
        .root_node()
        .subtree()
        .filter(|it| it.kind() == "binary_expression");
    operations.find_map(|it| {
        let sign = it.field("operator")?;
        let assigns = it.field("right")?.kind() == "assignment_expression";
        (assigns && matches!(sign.kind(), "*" | "&" | "&&" | ">")).then(|| sign.end_byte())
    })
}
