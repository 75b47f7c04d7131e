//! Finds the rewrites with which a statement parses. Each must take the parser further than the last.

use std::cmp::Reverse;
use std::ops::Range;

use tree_sitter::Tree;

use super::failure::{Failure, StatementParser};
use super::rewrite::{Fill, Rewrite};

/// The most parses of one statement.
const MAX_PARSES: usize = 100;
/// The most suspects that are tried for one failure.
const MAX_SUSPECTS: usize = 12;

/// Bytes that may be the cause of a syntax error.
pub(super) struct Suspect {
    pub bytes: Range<usize>,
    /// What to try in their place, the likeliest first.
    pub rewrites: Vec<Rewrite>,
}

impl From<Rewrite> for Suspect {
    fn from(only: Rewrite) -> Self {
        Self {
            bytes: only.bytes.clone(),
            rewrites: vec![only],
        }
    }
}

struct Search<'a> {
    text: &'a [u8],
    suspects: &'a [Suspect],
    parser: &'a mut StatementParser,
    parses_left: usize,
    chosen: Vec<Rewrite>,
}

pub(super) fn run(
    text: &[u8],
    suspects: &[Suspect],
    parser: &mut StatementParser,
) -> Option<(Tree, Vec<Rewrite>)> {
    let mut search = Search {
        text,
        suspects,
        parser,
        parses_left: MAX_PARSES,
        chosen: Vec::new(),
    };
    let tree = match search.try_chosen()? {
        Ok(tree) => tree,
        Err(failure) => search.get_past(failure)?,
    };
    Some((tree, search.chosen))
}

impl<'a> Search<'a> {
    /// `None` once the parses are used up.
    fn try_chosen(&mut self) -> Option<Result<Tree, Failure>> {
        self.parses_left = self.parses_left.checked_sub(1)?;
        let mut text = self.text.to_vec();
        self.chosen.iter().for_each(|it| it.apply(&mut text));
        Some(self.parser.check(&text).and_then(|tree| {
            let mut blanks = self.chosen.iter().filter(|it| it.fill == Fill::Spaces);
            match blanks.any(|it| in_expression(&tree, &text, &it.bytes)) {
                true => Err(Failure::Stuck(0)),
                false => Ok(tree),
            }
        }))
    }

    fn get_past(&mut self, failure: Failure) -> Option<Tree> {
        for rewrites in self.rewrites_near(failure) {
            let mut promising = Vec::new();
            for rewrite in rewrites {
                self.chosen.push(rewrite.clone());
                match self.try_chosen()? {
                    Ok(tree) => return Some(tree),
                    Err(next) => promising.extend((next > failure).then_some((next, rewrite))),
                }
                self.chosen.pop();
            }
            promising.sort_by_key(|it| Reverse(it.0));
            for (next, rewrite) in promising {
                self.chosen.push(rewrite.clone());
                if let Some(tree) = self.get_past(next) {
                    return Some(tree);
                }
                self.chosen.pop();
            }
        }
        None
    }

    /// The rewrites of each suspect that starts before a failure. The nearest suspect comes first,
    /// and an inner one comes before the one around it.
    fn rewrites_near(&self, failure: Failure) -> Vec<Vec<&'a Rewrite>> {
        let (Failure::Stuck(at) | Failure::Misread(at)) = failure;
        let mut near = Vec::from_iter(self.suspects.iter().filter(|it| it.bytes.start < at));
        near.sort_by_key(|it| (at.saturating_sub(it.bytes.end), at - it.bytes.start));
        let is_free = |it: &&Rewrite| {
            let mut taken = self.chosen.iter().map(|it| &it.bytes);
            taken.all(|other| other.end <= it.bytes.start || it.bytes.end <= other.start)
        };
        let free = near
            .into_iter()
            .map(|it| Vec::from_iter(it.rewrites.iter().filter(is_free)));
        free.filter(|it| !it.is_empty())
            .take(MAX_SUSPECTS)
            .collect()
    }
}

/// Whether these spaces touch an expression or its statement, whose span would then lack them.
fn in_expression(tree: &Tree, text: &[u8], bytes: &Range<usize>) -> bool {
    let root = tree.root_node();
    let around = root.named_descendant_for_byte_range(bytes.start, bytes.end);
    let next = text.len() - text[bytes.end..].trim_ascii_start().len();
    let kind = around.map_or("", |it| it.kind());
    let is_value = text[..bytes.start].trim_ascii_end().ends_with(b"=");
    let after = root.named_descendant_for_byte_range(next, next + 1);
    let starts_here = std::iter::successors(after, |it| it.parent());
    let mut starts_here = starts_here.take_while(|it| it.start_byte() == next);
    is_value
        || starts_here.any(|it| it.kind().ends_with("_expression"))
        || kind.ends_with("_expression") && kind != "lambda_expression"
        || matches!(
            kind,
            "argument_list" | "return_statement" | "condition_clause" | "expression_statement"
        )
}
