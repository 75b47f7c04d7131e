//! Parses one statement, and tells how far the grammar gets.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use tree_sitter::{Language, LogType, Node, Parser, Tree};

use super::lexer::{is_listed, is_word};

/// The grammar takes a keyword for a name wherever the keyword itself cannot stand.
const KEYWORDS: &str = "namespace template class struct union enum typedef using public private \
    protected return if else for while do switch case break continue goto try catch throw const \
    static inline virtual explicit friend void int bool char double float \
    constexpr typename operator new delete extern";

/// Each with the end of the token at fault. The greater is the nearer to success.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Failure {
    Stuck(usize),
    Misread(usize),
}

pub(super) struct Trials {
    plain: Parser,
    watched: Parser,
    is_stuck: Arc<AtomicBool>,
}

impl Trials {
    pub fn new(grammar: &Language) -> Self {
        let [plain, mut watched] = [(); 2].map(|()| {
            let mut parser = Parser::new();
            parser
                .set_language(grammar)
                .expect("it has parsed the file");
            parser
        });
        // A tree shows where the parser recovered. Only its log shows where it got stuck.
        let is_stuck = Arc::new(AtomicBool::new(false));
        let flag = is_stuck.clone();
        watched.set_logger(Some(Box::new(move |kind, message| {
            if kind == LogType::Parse && message.starts_with("resume version") {
                flag.store(true, Relaxed);
            }
        })));
        Self {
            plain,
            watched,
            is_stuck,
        }
    }

    /// The quickest way to the tree of a statement that is likely to be sound.
    pub fn parse(&mut self, text: &[u8]) -> Tree {
        self.plain
            .parse(text, None)
            .expect("nothing cancels a parse")
    }

    pub fn read(&mut self, text: &[u8]) -> Result<Tree, Failure> {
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
            .watched
            .parse_with_options(&mut next_character, None, None);
        let tree = tree.expect("nothing cancels a parse");
        if self.is_stuck.load(Relaxed) || tree.root_node().has_error() {
            return Err(Failure::Stuck(reached.get()));
        }
        let wrong = misreading(&tree, text).or_else(|| wrong_return_type(&tree, text));
        wrong.map_or(Ok(tree), |at| Err(Failure::Misread(at)))
    }
}

/// The nodes of a tree in order, without entering those that `enter` turns down.
pub(super) fn nodes(tree: &Tree, enter: impl Fn(&Node) -> bool) -> impl Iterator<Item = Node<'_>> {
    let (mut cursor, mut is_done) = (tree.walk(), false);
    std::iter::from_fn(move || {
        let node = (!is_done).then(|| cursor.node())?;
        if !(enter(&node) && cursor.goto_first_child()) {
            while !is_done && !cursor.goto_next_sibling() {
                is_done = !cursor.goto_parent();
            }
        }
        Some(node)
    })
}

/// Where a tree with no error first says what no compiler would.
pub(super) fn misreading(tree: &Tree, text: &[u8]) -> Option<usize> {
    nodes(tree, |_| true).find_map(|node| match node.kind() {
        "identifier" | "type_identifier" | "field_identifier" | "namespace_identifier" => {
            is_listed(KEYWORDS, &text[node.byte_range()]).then(|| node.end_byte())
        }
        // `class EXPORT Box {}` reads as a function without parameters.
        "function_definition" => {
            let declarator = node.child_by_field_name("declarator")?;
            (!text[declarator.byte_range()].contains(&b'(')).then(|| declarator.end_byte())
        }
        _ => None,
    })
}

/// The end of the name of a constructor that has a return type, or of another function that has none.
fn wrong_return_type(tree: &Tree, text: &[u8]) -> Option<usize> {
    let of = |node: Node| &text[node.byte_range()];
    let mut functions = nodes(tree, |_| true).filter(|it| it.kind() == "function_definition");
    functions.find_map(|function| {
        let declarator = function.child_by_field_name("declarator");
        let declarator = declarator.filter(|it| it.kind() == "function_declarator")?;
        let mut name = declarator.child_by_field_name("declarator")?;
        let mut outer = std::iter::successors(Some(function), Node::parent);
        let class = outer.find(|it| it.kind().ends_with("_specifier"));
        let mut class = class.and_then(|it| it.child_by_field_name("name"));
        while name.kind() == "qualified_identifier" {
            class = name.child_by_field_name("scope");
            name = name.child_by_field_name("name")?;
        }
        let bare = |node| of(node).split(|it| !is_word(*it)).next();
        let is_special = name.kind() == "destructor_name" || class.map(bare) == Some(bare(name));
        // A name in capitals may be a macro that stands for a function's whole head.
        let is_plain = !is_special && of(name).iter().any(u8::is_ascii_lowercase);
        let is_wrong = match function.child_by_field_name("type") {
            Some(_) => is_special,
            None => is_plain,
        };
        is_wrong.then(|| name.end_byte())
    })
}
