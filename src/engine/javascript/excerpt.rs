//! A file with its long lists thinned out around one mutant.
//!
//! Each mutant is parsed to see how far it spreads. To parse it in the whole file would cost the
//! square of a table's size, and the items that lie beyond its neighbours tell nothing.

use std::collections::HashMap;
use std::ops::Range;

use tree_sitter::{Node, Tree};

use crate::language::Language;
use crate::language::syntax::SyntaxNode;

/// A node of up to this many bytes is kept whole.
const SMALL_BYTES: usize = 4096;
/// An excerpt may hold this much beside the mutant itself.
const MAX_BYTES: usize = 64 * 1024;
/// How many nodes are looked at for one mutant. Those beyond are kept whole.
const MAX_VISITS: usize = 512;

/// Nodes that parse the same with fewer of their items.
const LISTS: [&str; 18] = [
    "arguments",
    "array",
    "class_body",
    "enum_body",
    "export_clause",
    "interface_body",
    "jsx_element",
    "lexical_declaration",
    "named_imports",
    "object",
    "object_type",
    "program",
    "sequence_expression",
    "statement_block",
    "switch_body",
    "switch_case",
    "template_string",
    "variable_declaration",
];

pub(super) struct Excerpt {
    pub text: Vec<u8>,
    pub tree: Tree,
    /// The bytes of the file that are left out, in order.
    cuts: Vec<Range<usize>>,
}

impl Excerpt {
    /// Where bytes of the file that no cut touches lie in the excerpt.
    pub(super) fn range_of(&self, range: Range<usize>) -> Range<usize> {
        let before = self.cuts.iter().filter(|cut| cut.end <= range.start);
        let gone: usize = before.map(Range::len).sum();
        range.start - gone..range.end - gone
    }

    /// The offset in the file of what starts at `offset` in the excerpt.
    pub(super) fn start_in_file(&self, offset: usize) -> usize {
        let pass = |at, cut: &Range<usize>| if cut.start <= at { at + cut.len() } else { at };
        self.cuts.iter().fold(offset, pass)
    }

    /// The offset in the file of what ends at `offset` in the excerpt.
    pub(super) fn end_in_file(&self, offset: usize) -> usize {
        offset
            .checked_sub(1)
            .map_or(0, |last| self.start_in_file(last) + 1)
    }

    /// Whether nothing of `node` is left out.
    pub(super) fn is_whole(&self, node: Node) -> bool {
        let start = self.start_in_file(node.start_byte());
        self.end_in_file(node.end_byte()) <= start + node.byte_range().len()
    }
}

/// Makes the excerpts of one file. Neighbouring mutants share theirs.
pub(super) struct Excerpts<'t> {
    source: &'t [u8],
    tree: &'t Tree,
    /// The items of each long list, by the list's ID.
    items: HashMap<usize, Vec<Node<'t>>>,
    last: Option<Excerpt>,
}

impl<'t> Excerpts<'t> {
    pub(super) fn new(source: &'t [u8], tree: &'t Tree) -> Self {
        Self {
            source,
            tree,
            items: HashMap::new(),
            last: None,
        }
    }

    /// `None` where the code around `focus` is long and has no list to thin out.
    pub(super) fn around(&mut self, focus: &Range<usize>, language: &Language) -> Option<&Excerpt> {
        let cuts = self.cuts(focus);
        let gone: usize = cuts.iter().map(Range::len).sum();
        if self.source.len() - gone > MAX_BYTES + focus.len() {
            return None;
        }
        if self.last.as_ref().is_none_or(|last| last.cuts != cuts) {
            let starts = [0].into_iter().chain(cuts.iter().map(|cut| cut.end));
            let ends = cuts.iter().map(|cut| cut.start).chain([self.source.len()]);
            let kept = starts
                .zip(ends)
                .map(|(start, end)| &self.source[start..end]);
            let text = Vec::from_iter(kept).concat();
            let tree = match cuts.is_empty() {
                true => self.tree.clone(),
                false => language.parse_script(&text, None),
            };
            self.last = Some(Excerpt { text, tree, cuts });
        }
        self.last.as_ref()
    }

    fn cuts(&mut self, focus: &Range<usize>) -> Vec<Range<usize>> {
        let (mut cuts, mut waiting) = (Vec::new(), vec![self.tree.root_node()]);
        let mut visits = 0;
        while let Some(node) = waiting.pop().filter(|_| visits < MAX_VISITS) {
            let range = node.byte_range();
            let is_replaced = focus.start <= range.start && range.end <= focus.end;
            if range.len() <= SMALL_BYTES || is_replaced {
                continue;
            }
            let first = waiting.len();
            if LISTS.contains(&node.kind()) {
                self.thin(node, focus, &mut cuts, &mut waiting);
            } else if node.kind() == "string_fragment" && !touches(&range, focus) {
                cuts.push(range);
            } else {
                waiting.extend(node.named_children(&mut node.walk()).take(MAX_VISITS));
            }
            visits += waiting.len() - first;
            // The way down to the mutant comes first, in case the visits run out.
            waiting[first..].sort_by_key(|it| touches(&it.byte_range(), focus));
        }
        cuts.sort_by_key(|cut| cut.start);
        cuts
    }

    /// Keeps a list's first and last item, those that `focus` touches, and one on either side.
    fn thin(
        &mut self,
        list: Node<'t>,
        focus: &Range<usize>,
        cuts: &mut Vec<Range<usize>>,
        kept: &mut Vec<Node<'t>>,
    ) {
        let items = self
            .items
            .entry(list.id())
            .or_insert_with(|| list.parts().collect());
        let Some(last) = items.len().checked_sub(1) else {
            return;
        };
        let before = items.partition_point(|it| it.end_byte() < focus.start);
        let after = items.partition_point(|it| it.start_byte() <= focus.end);
        let near = before.saturating_sub(1)..=after.min(last);
        let mut indices = Vec::from_iter([0].into_iter().chain(near).chain([last]));
        indices.dedup();
        // A cut runs from the start of one item to the start of another, so separators stay right.
        let gaps = indices.windows(2).filter(|pair| pair[0] + 1 < pair[1]);
        cuts.extend(gaps.map(|pair| items[pair[0] + 1].start_byte()..items[pair[1]].start_byte()));
        let is_replaced = |at: &usize| before < *at && at + 1 < after;
        kept.extend(
            indices
                .into_iter()
                .filter(|at| !is_replaced(at))
                .map(|at| items[at]),
        );
    }
}

fn touches(a: &Range<usize>, b: &Range<usize>) -> bool {
    a.start <= b.end && b.start <= a.end
}
