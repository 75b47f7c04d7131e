//! What the parses of one file share. It is parsed for each arm of its `#if`s, with repairs and
//! without, and most of those texts and statements are the same.

use std::collections::HashMap;

use tree_sitter::{Parser, Tree};

use super::repair::Repairs;
use crate::language::parser;

/// A tree takes some thirty times the memory of its text, so only this much text keeps its trees.
const MAX_KEPT_BYTES: usize = 1 << 20;

/// It serves one grammar and one set of macros.
#[derive(Default)]
pub(crate) struct ParseMemo {
    trees: HashMap<Vec<u8>, Tree>,
    kept_bytes: usize,
    pub(super) repairs: Repairs,
}

impl ParseMemo {
    pub(super) fn parse(&mut self, parser: &mut Parser, text: &[u8]) -> Tree {
        if let Some(tree) = self.trees.get(text) {
            return tree.clone();
        }
        let tree = parser::run(parser, text, None);
        if self.kept_bytes + text.len() <= MAX_KEPT_BYTES {
            self.kept_bytes += text.len();
            self.trees.insert(text.to_vec(), tree.clone());
        }
        tree
    }
}
