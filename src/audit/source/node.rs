//! A node of a test file, with its kind and its fields by name.

use std::borrow::Cow;
use std::ops::Range;

use crate::language::Language;
use crate::language::syntax::{NodeId, Syntax};

#[derive(Clone, Copy)]
pub(super) struct Node<'a> {
    syntax: &'a Syntax<'a>,
    language: &'static Language,
    id: NodeId,
}

impl<'a> Node<'a> {
    pub fn root(syntax: &'a Syntax<'a>, language: &'static Language) -> Self {
        Self {
            syntax,
            language,
            id: 0,
        }
    }

    fn at(self, id: NodeId) -> Self {
        Self { id, ..self }
    }

    pub fn kind(self) -> &'static str {
        let kind = self.syntax.nodes[self.id].kind;
        let name = self.language.grammar.node_kind_for_id(kind);
        name.unwrap_or_default()
    }

    pub fn span(self) -> Range<usize> {
        self.syntax.range(self.id)
    }

    pub fn text(self) -> Cow<'a, str> {
        String::from_utf8_lossy(self.syntax.text(self.id))
    }

    pub fn source(self) -> &'a [u8] {
        self.syntax.source
    }

    pub fn field(self, name: &str) -> Option<Self> {
        let field = self.language.grammar.field_id_for_name(name)?;
        let mut found = self.syntax.children_in(self.id, field.into());
        found.next().map(|it| self.at(it))
    }

    pub fn parent(self) -> Option<Self> {
        self.syntax.parent(self.id).map(|it| self.at(it))
    }

    pub fn is_field_of_parent(self, name: &str) -> bool {
        let found = self.parent().and_then(|it| it.field(name));
        found.is_some_and(|it| it.id == self.id)
    }

    pub fn children(self) -> impl Iterator<Item = Self> {
        self.syntax.children(self.id).map(move |it| self.at(it))
    }

    pub fn named_children(self) -> impl Iterator<Item = Self> {
        let children = self.syntax.named_children(self.id);
        children.map(move |it| self.at(it))
    }

    /// The node and all below it, in order of position.
    pub fn subtree(self) -> impl Iterator<Item = Self> {
        self.syntax.subtree(self.id).map(move |it| self.at(it))
    }

    pub fn without_parentheses(mut self) -> Self {
        while let ("parenthesized_expression", Some(inner)) =
            (self.kind(), self.named_children().next())
        {
            self = inner;
        }
        self
    }
}
