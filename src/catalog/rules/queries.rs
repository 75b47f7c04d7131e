//! The queries of many rules, combined into one so that a file's tree is walked only once.

use std::collections::HashMap;
use std::ops::Range;

use tree_sitter::{Query, QueryCursor, QueryError, StreamingIterator, Tree};

use crate::language::Language;
use crate::language::syntax::{NodeId, Syntax};

/// The nodes that one match of a query captured, each with the index of its capture.
pub type Captures = [(u32, NodeId)];

pub(crate) struct Queries {
    pub combined: Query,
    /// The index of each distinct query by its text. Rules that share a query share its cost.
    indices: HashMap<String, usize>,
    /// For each pattern of the combined query, the index of the query that it came from.
    query_of_pattern: Vec<usize>,
}

/// The matches of each query in one file.
pub struct Matches {
    captures: Vec<(u32, NodeId)>,
    /// For each query, the part of `captures` that each of its matches takes.
    by_query: Vec<Vec<Range<usize>>>,
}

impl Queries {
    pub fn new<'a>(
        language: &Language,
        texts: impl IntoIterator<Item = &'a String>,
    ) -> Result<Self, QueryError> {
        let (mut source, mut starts, mut indices) = (String::new(), Vec::new(), HashMap::new());
        for text in texts {
            indices.entry(text.clone()).or_insert_with(|| {
                starts.push(source.len());
                source.extend([text, "\n"]);
                starts.len() - 1
            });
        }
        // Without the last line break, an error at the end of a query is on that query's last line.
        source.pop();
        let combined = Query::new(&language.grammar, &source)?;
        let patterns = (0..combined.pattern_count()).map(|it| combined.start_byte_for_pattern(it));
        let query_at = |offset| starts.partition_point(|it| *it <= offset) - 1;
        Ok(Self {
            query_of_pattern: patterns.map(query_at).collect(),
            combined,
            indices,
        })
    }

    pub(super) fn index_of(&self, text: &str) -> usize {
        self.indices[text]
    }

    pub fn matches(&self, tree: &Tree, syntax: &Syntax) -> Matches {
        let (mut captures, mut by_query) = (Vec::new(), vec![Vec::new(); self.indices.len()]);
        let mut cursor = QueryCursor::new();
        let mut found = cursor.matches(&self.combined, tree.root_node(), syntax.source);
        while let Some(found) = found.next() {
            let (start, all) = (captures.len(), found.captures().iter());
            captures.extend(all.filter_map(|it| Some((it.index, syntax.find(it.node)?))));
            by_query[self.query_of_pattern[found.pattern_index]].push(start..captures.len());
        }
        Matches { captures, by_query }
    }
}

impl Matches {
    pub fn of(&self, query: usize) -> impl DoubleEndedIterator<Item = &Captures> {
        (self.by_query[query].iter()).map(|it| &self.captures[it.clone()])
    }
}
