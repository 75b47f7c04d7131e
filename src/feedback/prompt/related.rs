//! The other code of a file that one needs to write a test for a function in it.

use std::ops::Range;
use std::path::Path;

use bstr::ByteSlice;
use serde::Serialize;
use tree_sitter::{Node, Tree};

use super::excerpt::excerpt;
use crate::feedback::test_files::mentions;
use crate::feedback::tree::{below, line_start, outward, parts, text};
use crate::language;

/// Of each relation.
const MAX_COUNT: usize = 2;
const MAX_BYTES: usize = 3_500;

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

pub(super) struct Neighbours<'a> {
    source: &'a [u8],
    tree: Option<Tree>,
}

impl<'a> Neighbours<'a> {
    pub fn new(file: &str, source: &'a [u8]) -> Self {
        let language = language::for_path(Path::new(file)).filter(|it| it.name != "cpp");
        let tree = language.map(|it| it.parse(source, &Default::default()));
        Self { source, tree }
    }

    /// For the code at these bytes, which has mutants on `lines`. Its users are given only where
    /// `is_tested` does not know its name.
    pub fn of(
        &self,
        [start, end]: [usize; 2],
        lines: &[usize],
        is_tested: impl Fn(&str) -> bool,
    ) -> Vec<Related> {
        let Some(top) = self.tree.as_ref().map(Tree::root_node) else {
            return Vec::new();
        };
        let Some(own) = top.named_descendant_for_byte_range(start, end) else {
            return Vec::new();
        };
        let mut found = Vec::new();
        let mut add = |relation, nodes: Vec<Node>| {
            let is_apart = |it: &Node| it.end_byte() <= start || end <= it.start_byte();
            let fit = nodes
                .into_iter()
                .filter(|it| is_apart(it) && it.byte_range().len() <= MAX_BYTES);
            let named = fit
                .filter_map(|it| Some(self.piece(relation, self.defined_by(it)?, it.byte_range())));
            found.extend(named.take(MAX_COUNT));
        };
        let decorated = own.parent().filter(|_| own.kind() == "decorator");
        add(
            Relation::Decorates,
            Vec::from_iter(decorated.and_then(|it| it.child_by_field_name("definition"))),
        );
        let members = class_of(own)
            .and_then(|it| it.child_by_field_name("body"))
            .map(parts);
        let makes = |it: &Node| {
            matches!(
                self.defined_by(*it).as_deref(),
                Some("__init__" | "constructor")
            )
        };
        add(
            Relation::Constructor,
            members.into_iter().flatten().filter(makes).collect(),
        );
        add(Relation::Calls, self.callees(top, own, lines));
        let Some(name) = self.defined_by(own).filter(|it| !is_tested(it)) else {
            return found;
        };
        let mut uses = self.identifiers(top, &name);
        uses.retain(|it| !(start..end).contains(&it.start_byte()) && !is_definition(*it));
        let user = |it: &Node<'_>| {
            outward(*it)
                .filter(|it| is_function(*it))
                .last()
                .map(|it| it.byte_range())
        };
        let mut users = Vec::from_iter(uses.iter().filter_map(user));
        users.sort_by_key(|it| (it.len(), it.start));
        users.dedup();
        let users = users
            .iter()
            .filter_map(|it| top.named_descendant_for_byte_range(it.start, it.end));
        add(Relation::UsedBy, users.collect());
        if let Some(at) = uses
            .iter()
            .find(|it| user(it).is_none())
            .map(Node::start_byte)
        {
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

    /// The functions that `own` calls on these lines, where the name leaves no doubt.
    fn callees<'b>(&self, top: Node<'b>, own: Node<'b>, lines: &[usize]) -> Vec<Node<'b>> {
        let calls = below(own, |_| false).into_iter();
        let calls = calls.filter(|it| {
            it.kind().starts_with("call") && lines.contains(&(it.start_position().row + 1))
        });
        let definition = |call: Node<'b>| {
            let callee = text(call.child_by_field_name("function")?, self.source);
            let method = ["self.", "this.", "cls."]
                .iter()
                .find_map(|it| callee.strip_prefix(it));
            let (name, class) = (
                method.unwrap_or(&callee),
                method.and_then(|_| class_of(own)),
            );
            let names = self.identifiers(class.unwrap_or(top), name).into_iter();
            let holders = names
                .filter(|it| is_definition(*it))
                .filter_map(|it| it.parent());
            let functions = holders.map(|it| it.child_by_field_name("value").unwrap_or(it));
            // Overloads come before the function itself.
            functions
                .rev()
                .find(|it| is_function(*it) && class_of(*it) == class)
        };
        let mut found = Vec::new();
        for function in calls.filter_map(definition) {
            found.extend((!found.contains(&function)).then_some(function));
        }
        found
    }

    fn identifiers<'b>(&self, top: Node<'b>, name: &str) -> Vec<Node<'b>> {
        let mut nodes = below(top, |it| !mentions(&self.source[it.byte_range()], name));
        nodes.retain(|it| it.kind().ends_with("identifier") && text(*it, self.source) == name);
        nodes
    }

    fn defined_by(&self, node: Node) -> Option<String> {
        let name_in = |it: Node<'_>| {
            let name = ["name", "left"]
                .iter()
                .find_map(|field| it.child_by_field_name(field))?;
            (name.kind().ends_with("identifier")).then(|| text(name, self.source).into_owned())
        };
        match is_function(node) {
            true => outward(node).take(2).find_map(name_in),
            false => std::iter::successors(Some(node), |it| it.named_child(0))
                .take(3)
                .find_map(name_in),
        }
    }
}

fn is_function(node: Node) -> bool {
    node.is_named() && (node.kind().contains("function") || node.kind() == "method_definition")
}

/// Whether this name is that of the function or the variable that is declared here.
fn is_definition(name: Node) -> bool {
    let declares = |it: &Node| is_function(*it) || it.kind() == "variable_declarator";
    (name.parent().filter(declares)).is_some_and(|it| it.child_by_field_name("name") == Some(name))
}

fn class_of(node: Node<'_>) -> Option<Node<'_>> {
    outward(node).find(|it| {
        matches!(
            it.kind(),
            "class" | "class_definition" | "class_declaration"
        )
    })
}
