//! The other code of a file that one needs to write a test for a function in it.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::path::Path;

use bstr::ByteSlice;
use serde::Serialize;
use tree_sitter::{Node, Point, Tree};

use super::excerpt::excerpt;
use crate::language;
use crate::language::syntax::SyntaxNode;
use crate::text::lines::line_start;

/// Of each relation.
const MAX_COUNT: usize = 2;
const MAX_BYTES: usize = 3_500;
/// Of a name that is used more often, only the first uses are looked at.
const MAX_USES: usize = 50;

#[derive(Clone, Debug, Serialize)]
pub(super) struct Related {
    relation: Relation,
    scope: String,
    /// `None` where the prompt shows it elsewhere.
    pub source: Option<String>,
    #[serde(skip)]
    pub bytes: Range<usize>,
}

#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "kebab-case")]
enum Relation {
    /// The change is in a decorator of this.
    Decorates,
    /// It makes the object that the changed method belongs to.
    Constructor,
    /// A changed line calls it.
    Calls,
    /// A test can get at private code or a constant through it.
    UsedBy,
    /// A line outside any function, such as an export or an entry of a table.
    NamedIn,
}

/// The tree of a file, in the languages whose related code is shown.
pub(super) fn parse(file: &str, source: &[u8]) -> Option<Tree> {
    let language = language::for_path(Path::new(file)).filter(|it| !it.is_compiled());
    language.map(|it| it.parse(source, &Default::default()))
}

/// A file, indexed once for all its functions.
pub(super) struct FileIndex<'a> {
    source: &'a [u8],
    top: Option<Node<'a>>,
    /// Where each name stands, but for its definitions.
    uses: HashMap<&'a [u8], Vec<Node<'a>>>,
    /// Each function by its class and its name.
    functions: HashMap<(Option<Node<'a>>, &'a [u8]), Node<'a>>,
}

impl<'a> FileIndex<'a> {
    pub fn new(tree: Option<&'a Tree>, source: &'a [u8]) -> Self {
        let top = tree.map(Tree::root_node);
        let (mut uses, mut functions) = (HashMap::<_, Vec<_>>::new(), HashMap::new());
        let mut defined = HashSet::new();
        for node in top.into_iter().flat_map(Node::subtree) {
            let declares = is_function(node) || node.kind() == "variable_declarator";
            if let Some(name) = node.field("name").filter(|_| declares) {
                defined.insert(name);
                let value = node.field("value").unwrap_or(node);
                // Overloads come before the function itself, so the last one stays.
                if is_function(value) {
                    functions.insert((class_of(value), name.bytes_in(source)), value);
                }
            } else if node.kind().ends_with("identifier") && !defined.contains(&node) {
                uses.entry(node.bytes_in(source)).or_default().push(node);
            }
        }
        Self {
            source,
            top,
            uses,
            functions,
        }
    }

    /// For the code at these bytes, which has mutants on `lines`. Its users are given only where
    /// `is_tested` does not know its name.
    pub fn of(
        &self,
        [start, end]: [usize; 2],
        lines: &[usize],
        is_tested: impl Fn(&str) -> bool,
    ) -> Vec<Related> {
        let own = (self.top).and_then(|it| it.named_descendant_for_byte_range(start, end));
        let Some(own) = own else {
            return Vec::new();
        };
        let mut found = Vec::new();
        let mut add = |relation, nodes: Vec<Node>| {
            let is_apart = |it: &Node| it.end_byte() <= start || end <= it.start_byte();
            let fit = nodes
                .into_iter()
                .filter(|it| is_apart(it) && it.span().len() <= MAX_BYTES);
            let named =
                fit.filter_map(|it| Some(self.piece(relation, self.defined_by(it)?, it.span())));
            found.extend(named.take(MAX_COUNT));
        };
        let decorated = own.parent().filter(|_| own.kind() == "decorator");
        add(
            Relation::Decorates,
            Vec::from_iter(decorated.and_then(|it| it.field("definition"))),
        );
        let class = class_of(own);
        let makers = ["__init__", "constructor"].map(|it| self.function(class, it));
        let makers = makers.into_iter().flatten().filter(|_| class.is_some());
        add(Relation::Constructor, makers.collect());
        add(Relation::Calls, self.callees(own, lines));
        let Some(name) = self.defined_by(own).filter(|it| !is_tested(it)) else {
            return found;
        };
        let uses = self.uses.get(name.as_bytes()).into_iter().flatten();
        let uses = uses.filter(|it| !(start..end).contains(&it.start_byte()));
        let uses = Vec::from_iter(uses.take(MAX_USES));
        let user = |it: Node<'a>| it.outward().filter(|it| is_function(*it)).last();
        let mut users = Vec::from_iter(uses.iter().filter_map(|it| user(**it)));
        users.sort_by_key(|it| (it.span().len(), it.start_byte()));
        users.dedup();
        add(Relation::UsedBy, users);
        if let Some(outside) = uses.iter().find(|it| user(***it).is_none()) {
            let at = outside.start_byte();
            let rest = self.source[at..].lines().next().map_or(0, <[u8]>::len);
            let line = line_start(self.source, at)..at + rest;
            found.extend(
                (line.len() <= MAX_BYTES).then(|| self.piece(Relation::NamedIn, name, line)),
            );
        }
        found
    }

    fn piece(&self, relation: Relation, scope: String, bytes: Range<usize>) -> Related {
        let source = Some(excerpt(self.source, [bytes.start, bytes.end]));
        Related {
            relation,
            scope,
            source,
            bytes,
        }
    }

    /// The functions that `own` calls on these lines, where the name leaves no equivalence_risk.
    fn callees(&self, own: Node<'a>, lines: &[usize]) -> Vec<Node<'a>> {
        let row = |point: Point| point.row + 1;
        let (first, last) = (lines.iter().min(), lines.iter().max());
        let is_elsewhere = |it: Node| {
            Some(&row(it.end_position())) < first || last < Some(&row(it.start_position()))
        };
        let calls = own.descendants(|it| !is_elsewhere(it)).skip(1);
        let calls = calls.filter(|it| {
            it.kind().starts_with("call") && lines.contains(&row(it.start_position()))
        });
        let definition = |call: Node| {
            let callee = call.field("function")?.text_in(self.source);
            let method = ["self.", "this.", "cls."]
                .iter()
                .find_map(|it| callee.strip_prefix(it));
            self.function(
                method.and_then(|_| class_of(own)),
                method.unwrap_or(&callee),
            )
        };
        let mut seen = HashSet::new();
        let functions = calls.filter_map(definition);
        functions.filter(|it| seen.insert(*it)).collect()
    }

    fn function(&self, class: Option<Node<'a>>, name: &str) -> Option<Node<'a>> {
        let functions: &HashMap<(_, &[u8]), _> = &self.functions;
        functions.get(&(class, name.as_bytes())).copied()
    }

    fn defined_by(&self, node: Node) -> Option<String> {
        let name_in = |it: Node<'_>| {
            let name = ["name", "left"].iter().find_map(|field| it.field(field))?;
            (name.kind().ends_with("identifier")).then(|| name.text_in(self.source).into_owned())
        };
        match is_function(node) {
            true => node.outward().take(2).find_map(name_in),
            false => std::iter::successors(Some(node), |it| it.named_child(0))
                .take(3)
                .find_map(name_in),
        }
    }
}

fn is_function(node: Node) -> bool {
    node.is_named() && (node.kind().contains("function") || node.kind() == "method_definition")
}

fn class_of(node: Node<'_>) -> Option<Node<'_>> {
    node.outward().find(|it| {
        matches!(
            it.kind(),
            "class" | "class_definition" | "class_declaration"
        )
    })
}
