//! Tells a minified file by its content, and tells it from a file with a long line of data.

use std::collections::BTreeMap;
use std::ops::Range;

use bstr::ByteSlice;

use super::outline::Outline;
use crate::language::is_word;
use crate::language::syntax::{NodeId, Syntax};

/// People keep their lines of code shorter than this many bytes.
const LONG: usize = 250;
/// Nor do they put this many statements and functions on a long line.
const CROWD: usize = 10;

/// Whether most statements and functions crowd on long lines, or all are on long lines that have no
/// space to spare.
pub(super) fn is_minified(file: &Outline) -> bool {
    let syntax = &file.syntax;
    let lines = syntax.source.lines_with_terminator().scan(0, |end, line| {
        *end += line.len();
        Some(*end - line.len()..*end)
    });
    let long = Vec::from_iter(lines.filter(|it| it.len() > LONG));
    if long.is_empty() {
        return false;
    }
    let is_unit = |it: &NodeId| file.is_statement(*it) || file.is_function(*it);
    let (mut total, mut on_line) = (0, BTreeMap::<usize, usize>::new());
    for unit in syntax.subtree(0).filter(is_unit) {
        let start = syntax.range(unit).start;
        let line = long.partition_point(|it| it.end <= start);
        total += 1;
        if long.get(line).is_some_and(|it| it.contains(&start)) {
            *on_line.entry(line).or_default() += 1;
        }
    }
    let crowded: usize = on_line.values().filter(|count| **count >= CROWD).sum();
    let is_all_long = total > 0 && on_line.values().sum::<usize>() == total;
    2 * crowded > total || is_all_long && on_line.keys().all(|it| is_tight(syntax, &long[*it]))
}

/// Whether the only spaces between a line's tokens are those that keep two tokens apart.
fn is_tight(syntax: &Syntax, line: &Range<usize>) -> bool {
    let nodes = syntax.first_from(line.start).unwrap_or(syntax.nodes.len())..syntax.nodes.len();
    let starts = nodes.map(|it| syntax.range(it).start);
    let mut starts = starts.take_while(|it| *it < line.end);
    starts.all(|start| match syntax.source.get(line.start..=start) {
        Some(&[.., left, b' ', right]) => is_word(left) && is_word(right) || left == right,
        _ => true,
    })
}
